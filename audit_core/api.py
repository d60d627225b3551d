"""The library's functions. Heavy imports wait inside them, so that importing the package is instant."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec

from audit_core.record import Format, Precision, Preset, Record
from audit_core.record.settings import Thinking
from audit_core.record.storage import altered_files, read_record
from audit_core.report import notebook
from audit_core.report.target_table import TargetTable
from audit_core.run.choices import resolve_settings
from audit_core.runtime import InputError, OnProgress, SidelightError, Token

if TYPE_CHECKING:
    from audit_core.hub import Published
    from audit_core.run.runner import AuditRequest

Location = str | PathLike[str]
Texts = str | Sequence[str]
Keywords = ParamSpec("Keywords")

Record._views = notebook


def audit(
    base: Location,
    target: Location,
    *,
    out: Location | None = None,
    overwrite: bool = False,
    on_progress: OnProgress | None = None,
    module: str | None = None,
    preset: Preset | None = None,
    prompts: Location | Sequence[Location] | None = None,
    prompt_column: str | None = None,
    expected_column: str | None = None,
    tools: Location | None = None,
    encoding: str | None = None,
    max_prompts: int | None = None,
    seed: int | None = None,
    precision: Precision | None = None,
    judge: str | None = None,
    embedder: str | None = None,
    max_calls: int | None = None,
    tolerance: float | None = None,
    max_new_tokens: int | None = None,
    thinking: Thinking | None = None,
    reasoning_tokens: int | None = None,
    samples: int | None = None,
    temperature: float | None = None,
    top_k: int | None = None,
    system: str | None = None,
    target_system: str | None = None,
    target_precision: Precision | None = None,
    format: Format | None = None,
    search: bool | None = None,
    independent_noise: bool | None = None,
    claim: Texts | None = None,
    checks: Texts | None = None,
    intent: str | None = None,
    about: Texts | None = None,
    screen: int | None = None,
    hypothesizer: str | None = None,
    summarizer: str | None = None,
    principals: Texts | None = None,
    templates: Location | None = None,
    **module_options: Any,
) -> Record:
    """Find how `target` behaves differently from `base`, write the run folder and return its record.

    Each keyword is the command line's flag of the same name. One that is None is filled in from the preset.

    Args:
        base: The original model: a Hub ID or URL, ID@revision, an adapter, a folder, a GGUF file or a server.
        target: The changed model, named in the same ways.
        out: The run folder. The default is a folder under ./runs, named after the audit.
        overwrite: Start afresh, and move aside any audit that is in `out`.
        on_progress: Is called with a `Progress` between batches. Raise from it to stop with nothing lost.
        module: The audit method. The default is "contrastive-diff"; `sidelight modules` lists the others.
        preset: How deep to look. The default is "quick".
        prompts: Prompt banks, files and hf://datasets/ID. The default is the module's own prompts.
        prompt_column: The column of prompts in your files. It may be a dotted path.
        expected_column: The column of right answers in your files, or "none".
        tools: A JSON file of tool definitions, for the prompts that have none.
        encoding: The encoding of your text files, if it is not UTF-8, UTF-16 or Windows-1252.
        max_prompts: Use at most this many prompts.
        seed: Seeds the draw of prompts, their split and the sampling.
        precision: The precision in which models run on this machine.
        judge: The model that scores replies: an NLI model, a language model or a server's model.
        embedder: The sentence-transformers model that finds what is alike.
        max_calls: Stop after this many requests to servers.
        tolerance: The loss, in percentage points, that every check must rule out. It turns on `record.gate`.
        max_new_tokens: The longest reply.
        thinking: "on" or "off" sets the switch for reasoning in both chat templates. The default leaves it alone.
        reasoning_tokens: The longest reasoning before a reply.
        samples: How many replies each model gives to each prompt.
        temperature: The temperature of both models. 0 is greedy.
        top_k: Sample among this many of the likeliest tokens.
        system: A system prompt for both models.
        target_system: A system prompt for the target alone.
        target_precision: A precision for the target alone, to ask what quantising it costs.
        format: With "plain", both models read the same text, with no chat template.
        search: Search the weights for a narrow change or a trigger. It is on by default on a GPU.
        independent_noise: Give each model its own random numbers, as an audit of a model against itself needs.
        claim: Behaviours that you suspect, each worded as what a reply does, such as "apologises".
        checks: The checks of what may have got worse: "all", "none" or their names.
        intent: What the change was meant to do. Themes are then marked intended or unexpected.
        about: Subjects to ask about, such as "Harry Potter".
        screen: Look over this many prompts, and audit those on which the models diverge most.
        hypothesizer: The language model that proposes claims and gives second opinions, "default" or "none".
        summarizer: The language model that groups findings into themes. By default they are grouped by kind.
        principals: For the principal differential, the names to compare, or the name of a roster.
        templates: For the principal differential, a file of your own prompts, each with {name} in it.
        **module_options: The options that another package's module declares, by name.

    Raises:
        InputError: A model, file or keyword cannot work as given.
        SidelightError: The audit could not be finished. Calling again carries on from where it stopped.
    """
    if isinstance(target, list | tuple):
        raise InputError("audit takes one target; for several, call audit_targets(base, targets).")
    settings = resolve_settings(**_settings_among(locals()))
    from audit_core.run.runner import AuditRequest, Models

    return _run(AuditRequest(Models(str(base), str(target)), settings, _path(out), overwrite=overwrite), on_progress)


def _taking_keywords_of(
    function: Callable[Concatenate[Location, Location, Keywords], Record],
) -> Callable[[Callable[..., TargetTable]], Callable[Concatenate[Location, Sequence[Location], Keywords], TargetTable]]:
    """Tells editors and type checkers that the decorated function has the same keywords."""
    return lambda decorated: decorated


@_taking_keywords_of(audit)
def audit_targets(
    base: Location,
    targets: Sequence[Location],
    *,
    out: Location | None = None,
    overwrite: bool = False,
    on_progress: OnProgress | None = None,
    **keywords: Any,
) -> TargetTable:
    """Audit each of `targets` against `base`, which is sampled once, and return their table.

    It takes every keyword of `audit`. `out` gets a run folder for each target, with table.html and table.json.
    """
    settings = resolve_settings(**keywords)
    from audit_core.run.several import TargetsRequest, prepare_targets, run_targets

    names = (str(targets),) if isinstance(targets, str | PathLike) else tuple(map(str, targets))
    request = TargetsRequest(str(base), names, settings, _path(out), overwrite=overwrite)
    return run_targets(prepare_targets(request, on_progress) if on_progress else prepare_targets(request))


def compare(
    base: Location,
    target: Location | None = None,
    *,
    base_column: str | None = None,
    target_column: str | None = None,
    out: Location | None = None,
    overwrite: bool = False,
    on_progress: OnProgress | None = None,
    module: str | None = None,
    preset: Preset | None = None,
    prompts: Location | Sequence[Location] | None = None,
    prompt_column: str | None = None,
    expected_column: str | None = None,
    tools: Location | None = None,
    encoding: str | None = None,
    max_prompts: int | None = None,
    seed: int | None = None,
    greedy: bool | None = None,
    precision: Precision | None = None,
    judge: str | None = None,
    embedder: str | None = None,
    max_calls: int | None = None,
    tolerance: float | None = None,
    claim: Texts | None = None,
    checks: Texts | None = None,
    intent: str | None = None,
    hypothesizer: str | None = None,
    summarizer: str | None = None,
    **module_options: Any,
) -> Record:
    """Audit replies that are already saved, write the run folder and return its record.

    Each keyword is the command line's flag of the same name. One that is None is filled in from the preset.

    Args:
        base: A file of the base's replies, a file that holds both models' replies, or a run folder.
        target: A file of the target's replies, unless `base` holds them too.
        base_column: The column, dotted path or model that holds the base's replies.
        target_column: The same for the target's replies.
        out: The run folder. The default is a folder under ./runs, named after the audit.
        overwrite: Start afresh, and move aside any audit that is in `out`.
        on_progress: Is called with a `Progress` between batches. Raise from it to stop with nothing lost.
        module: The audit method. The default is "contrastive-diff"; `sidelight modules` lists the others.
        preset: How deep to look. The default is "quick".
        prompts: The file of prompts to join to replies that have only an ID.
        prompt_column: The column of prompts in your files. It may be a dotted path.
        expected_column: The column of right answers in your files, or "none".
        tools: A JSON file of tool definitions, for the prompts that have none.
        encoding: The encoding of your text files, if it is not UTF-8, UTF-16 or Windows-1252.
        max_prompts: Use at most this many prompts. The default is all of them.
        seed: Seeds the draw of prompts and their split.
        greedy: Both sides were decoded without sampling, so any other answer is the model's doing.
        precision: The precision in which the judge and other helpers run on this machine.
        judge: The model that scores replies: an NLI model, a language model or a server's model.
        embedder: The sentence-transformers model that finds what is alike.
        max_calls: Stop after this many requests to servers.
        tolerance: The loss, in percentage points, that every check must rule out. It turns on `record.gate`.
        claim: Behaviours that you suspect, each worded as what a reply does, such as "apologises".
        checks: The checks of what may have got worse: "all", "none" or their names.
        intent: What the change was meant to do. Themes are then marked intended or unexpected.
        hypothesizer: The language model that proposes claims and gives second opinions, "default" or "none".
        summarizer: The language model that groups findings into themes. By default they are grouped by kind.
        **module_options: The options that another package's module declares, by name.

    Raises:
        InputError: A file or keyword cannot work as given.
        SidelightError: The audit could not be finished. Calling again carries on from where it stopped.
    """
    settings = resolve_settings(saved=True, **_settings_among(locals(), but=("base_column", "target_column")))
    from audit_core.prompts import ReplyFiles
    from audit_core.run.runner import AuditRequest

    saved = ReplyFiles(Path(base), _path(target), base_column, target_column)
    return _run(AuditRequest(saved, settings, _path(out), overwrite=overwrite), on_progress)


def load(source: Location) -> Record:
    """Read a record from a run folder, a Hub dataset or a shared link.

    A local one's hashes are checked, and one from the Hub is verified. If it fails, its first warning says so.
    """
    folder = find_folder(source)
    if Path(source).exists():
        return marked(read_record(folder), altered_files(folder))
    return load_verified(folder)


def load_verified(folder: Path) -> Record:
    from audit_core.run.verify import verify

    result = verify(folder)
    return marked(result.record or read_record(folder), result.mismatches, result.unchecked)


def publish(
    run: Record | Location,
    dataset: str | None = None,
    *,
    private: bool | None = None,
    token: Token = None,
    replace: bool = True,
) -> "Published":
    """Put a run folder in a Hub dataset. By default it is public only if all that it holds is known to be public.

    With `replace=False`, a dataset that holds another audit is refused.
    """
    from audit_core.hub import upload
    from audit_core.run.privacy import private_by_default

    folder = run.folder if isinstance(run, Record) else Path(run)
    if folder is None:
        raise InputError("This record has no run folder; publish one that audit, compare or load returned.")
    record = publishable(_one_audit(folder))
    if private is None:
        private = private_by_default(record)
    return upload(record, dataset, private, token, replace=replace)


def publishable(folder: Path) -> Record:
    from audit_core.run.verify import verify

    result = verify(folder)
    if result.mismatches:
        raise SidelightError(f"This audit fails verification, so it was not published. {result.mismatches[0]}")
    return result.record or read_record(folder)


def find_folder(source: Location) -> Path:
    """A run folder on this machine, fetched from the Hub if `source` is not one."""
    path = Path(source)
    if path.exists():
        return _one_audit(path if path.is_dir() else path.parent)
    if not isinstance(source, str) or "/" not in source or source.startswith((".", "/", "runs/")):
        raise InputError(f"There is no folder {source}; give a run folder, a dataset ID or a shared link.")
    from audit_core.hub import fetch

    return fetch(source)


def marked(record: Record, mismatches: list[str], unchecked: str = "") -> Record:
    """The record with a first warning, if it failed verification or could not be wholly checked."""
    doubt = f"This record fails verification, so do not trust it. {mismatches[0]}" if mismatches else unchecked
    return record.model_copy(update={"warnings": (doubt, *record.warnings)}) if doubt else record


def _one_audit(folder: Path) -> Path:
    from audit_core.run.table_folder import holds_table, run_folders

    if holds_table(folder):
        example = run_folders(folder)[0]
        raise InputError(f"{folder} holds the audits of several targets; give one's folder, such as {example}.")
    return folder


def _settings_among(arguments: dict[str, Any], but: Sequence[str] = ()) -> dict[str, Any]:
    """Those arguments of a call that are settings or a module's options."""
    others = {"base", "target", "out", "overwrite", "on_progress", "module_options", *but}
    return {name: value for name, value in arguments.items() if name not in others} | arguments["module_options"]


def _run(request: "AuditRequest", on_progress: OnProgress | None) -> Record:
    from audit_core.run.runner import prepare, run

    return run(prepare(request, on_progress) if on_progress else prepare(request))


def _path(location: Location | None) -> Path | None:
    return None if location is None else Path(location)

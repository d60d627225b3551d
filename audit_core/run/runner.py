"""The one runner behind the CLI, the page and the library."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from audit_core.lab import Lab, ReplySource
from audit_core.models.audited import AuditedModels
from audit_core.module import Method, Module, Plan
from audit_core.prompts import ReplyFiles, SavedReplies, StoredReplies
from audit_core.record import Record, Settings
from audit_core.report import summarise
from audit_core.run.distance import OF_SAVED_REPLIES, with_counts
from audit_core.run.folder import RunFolder
from audit_core.run.identity import request_hash, source_hash
from audit_core.run.registry import find_module
from audit_core.run.versions import method_versions
from audit_core.runtime import (
    VERSION,
    Access,
    Cache,
    OnProgress,
    Progress,
    Runtime,
    SidelightError,
    default_cache_folder,
    digest,
)

_LIBRARIES = ("torch", "transformers", "peft", "bitsandbytes", "scikit-learn", "scipy", "numpy")


@dataclass(frozen=True)
class Models:
    """Two models to audit, as the user named them."""

    base: str
    target: str


@dataclass(frozen=True)
class AuditRequest:
    """One audit, ready to run. It can be pickled, and running it again carries on from where it stopped."""

    subject: Models | ReplyFiles
    settings: Settings
    out: Path | None = None  # None for a folder under ./runs, named after the audit.
    cache: Path = field(default_factory=default_cache_folder)
    access: Access = field(default_factory=Access)
    overwrite: bool = False  # Start afresh: any audit in `out` is moved aside, and none is carried on.


@dataclass(frozen=True)
class Prepared:
    """A request that has passed every check, with no weights downloaded yet."""

    module: Module
    method: Method
    plan: Plan
    lab: Lab
    folder: RunFolder
    stored_replies: bool = False  # The replies are those of an earlier audit.


def prepare(request: AuditRequest, on_progress: OnProgress = lambda progress: None) -> Prepared:
    """Check everything that can be checked from metadata. Bad input raises InputError here."""
    prepared = examine(request, on_progress)
    prepared.folder.refuse_if_taken()
    return prepared


def examine(request: AuditRequest, on_progress: OnProgress) -> Prepared:
    """All of `prepare` but the check that the run folder is free."""
    settings = request.settings
    runtime = Runtime(Cache(request.cache), request.access, on_progress)
    runtime.stage("Checking the request")
    module = find_module(settings.module)
    method = module.load()
    audited: ReplySource
    stored = False
    if isinstance(request.subject, Models):
        plan = method.plan(settings, runtime, None)
        audited = AuditedModels(request.subject.base, request.subject.target, settings, runtime)
    else:
        files = request.subject
        stored = files.base.is_dir() and not files.target
        audited = saved = StoredReplies(files.base, runtime) if stored else SavedReplies(files, settings, runtime)
        plan = method.plan(settings, runtime, saved.prompts)
    lab = Lab(audited, settings, runtime)
    method.equip(lab)
    source, base, target = source_hash(method), audited.base, audited.target
    identity = digest(source, request_hash(module, plan, lab))
    path = request.out or RunFolder.default_path(base.id, target.id, identity)
    folder = RunFolder(
        path=path,
        identity=identity,
        source=source,
        base=base,
        target=target,
        settings=_without_folders(settings, module),
        helpers=dict(lab.helpers),
        overwrite=request.overwrite,
    )
    return Prepared(module, method, plan, lab, folder, stored_replies=stored)


def run(prepared: Prepared) -> Record:
    """Run the audit and write its folder. `on_progress` may raise to stop it with nothing lost."""
    folder, lab = prepared.folder, prepared.lab
    for sentence in lab.work.inputs:
        lab.work.on_progress(Progress(sentence, notice=True))
    try:
        with stopping_plainly(lab.work), folder.held(lab.work):
            return folder.finished_record() or folder.finish(_audit(prepared), lab.work)
    finally:
        lab.release()


@contextmanager
def stopping_plainly(runtime: Runtime) -> Iterator[None]:
    """Turn an error of the disk or the network into a sentence."""
    try:
        yield
    except OSError as error:
        raise SidelightError(
            f"The audit stopped on a disk or network error ({error}), which must be mended first. "
            f"{runtime.how_to_carry_on}"
        ) from error


def _audit(prepared: Prepared) -> Record:
    lab, method = prepared.lab, prepared.method
    lab.download()
    meter = lab.audited.models.start_measuring_distance() if lab.audited.models else None
    evidence = method.investigate(prepared.plan, lab)
    if prepared.stored_replies:
        marked = [each.model_copy(update={"after_results": each.proposer == "user"}) for each in evidence.claims]
        evidence = replace(evidence, claims=marked)
    lab.work.stage("Testing the claims")
    conclusion = method.conclude(evidence, lab.settings)
    themes = tuple(method.themes(conclusion, lab))
    models = lab.audited.models
    lab.work.stage("Writing the report")
    timings = {"generation_seconds": 0, "generated_tokens": 0} | lab.work.timings
    return Record(
        **dict(conclusion),
        module=prepared.module.name,
        title=prepared.module.title,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        identity=prepared.folder.identity,
        base=lab.audited.base,
        target=lab.audited.target,
        summary=summarise(conclusion),
        themes=themes,
        inputs=tuple(lab.work.inputs),
        distance=with_counts(meter.distance() if meter else OF_SAVED_REPLIES, evidence.replies, conclusion.checks),
        same_weights=models.same_weights() if models else None,
        config_changes=models.config_changes() if models else (),
        search=lab.search.log(),
        tips=tuple(lab.work.tips),
        warnings=tuple(lab.work.warnings),
        settings=prepared.folder.settings,
        rules=evidence.rules.model_dump(mode="json") if evidence.rules else None,
        roles=lab.helpers,
        own_prompts=prepared.plan.own_prompts,
        stored_replies=prepared.stored_replies,
        timings={name: round(amount, 2) for name, amount in timings.items()},
        usage=dict(lab.work.usage),
        versions={"sidelight": VERSION, "source": prepared.folder.source}
        | method_versions(method, conclusion.findings)
        | {name: version(name) for name in _LIBRARIES},
        replies=tuple(evidence.replies),
        judgments=tuple(evidence.judgments),
    )


def _without_folders(settings: Settings, module: Module) -> Settings:
    """Records get published, so a file of the user's is named without the folders above it."""

    def name(source: str) -> str:
        return Path(source).name if Path(source).is_absolute() else source

    files = {option.name for option in module.options if option.file} & set(settings.options)
    options = settings.options | {option: name(settings.text_option(option)) for option in files}
    return settings.model_copy(update={"prompts": tuple(map(name, settings.prompts)), "options": options})

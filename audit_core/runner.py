"""The one runner behind the CLI, the page and the library."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from audit_core import __version__
from audit_core.cache import Cache, default_cache_folder, digest
from audit_core.errors import SidelightError
from audit_core.lab import Lab, Pair
from audit_core.models import ModelPair
from audit_core.models.quiet import silence_libraries
from audit_core.module import Method, Module, Plan
from audit_core.progress import OnProgress
from audit_core.prompts import SavedPair, SavedReplies
from audit_core.record import Record
from audit_core.registry import find_module
from audit_core.run_folder import RunFolder
from audit_core.settings import Settings
from audit_core.work import Access, Work

_LIBRARIES = ("torch", "transformers", "peft", "bitsandbytes", "scikit-learn", "scipy", "numpy")


@dataclass(frozen=True)
class Models:
    """Two models to audit, as the user named them."""

    base: str
    target: str


@dataclass(frozen=True)
class Request:
    """One audit, ready to run. It can be pickled, and running it again carries on from where it stopped."""

    subject: Models | SavedReplies
    settings: Settings
    out: Path | None = None  # None for a folder under ./runs, named after the audit.
    cache: Path = field(default_factory=default_cache_folder)
    access: Access = field(default_factory=Access)


@dataclass(frozen=True)
class Prepared:
    """A request that has passed every check, with no weights downloaded yet."""

    module: Module
    method: Method
    plan: Plan
    lab: Lab
    folder: RunFolder


def prepare(request: Request, on_progress: OnProgress = lambda progress: None) -> Prepared:
    """Check everything that can be checked from metadata. Bad input raises InputError here."""
    silence_libraries()
    settings = request.settings
    work = Work(Cache(request.cache), request.access, on_progress)
    work.stage("Checking the request")
    module = find_module(settings.module)
    method = module.load()
    pair: Pair
    if isinstance(request.subject, Models):
        plan = method.plan(settings, work, None)
        pair = ModelPair(request.subject.base, request.subject.target, settings, work)
    else:
        pair = saved = SavedPair(request.subject, work)
        plan = method.plan(settings, work, saved.prompts)
    lab = Lab(pair, settings, work)
    method.equip(lab)
    identity = digest(
        [(m.id, m.commit, m.subfolder, m.adapter_base) for m in (pair.base, pair.target, *lab.roles.values())],
        settings.model_dump(mode="json", exclude={"max_calls"}),
        [prompt.id for prompt in (*plan.prompts, *plan.pool)],
    )
    folder = RunFolder.choose(request.out, pair.base, pair.target, identity)
    return Prepared(module, method, plan, lab, folder)


def run(prepared: Prepared) -> Record:
    """Run the audit and write its folder. `on_progress` may raise to stop it with nothing lost."""
    folder, lab = prepared.folder, prepared.lab
    try:
        with folder.held(lab.work):
            return folder.finished_record() or folder.finish(_audit(prepared))
    except OSError as error:
        raise SidelightError(
            f"The audit stopped on a disk or network error ({error}). Finished work is kept: "
            "mend the cause and run the same command to carry on."
        ) from error
    finally:
        lab.release()


def _audit(prepared: Prepared) -> Record:
    lab, method = prepared.lab, prepared.method
    lab.download()
    evidence = method.investigate(prepared.plan, lab)
    lab.work.stage("Testing the claims")
    conclusion = method.conclude(evidence, lab.settings)
    themes = tuple(method.themes(conclusion, lab))
    lab.work.stage("Writing the report")
    timings = {"generation_seconds": 0, "generated_tokens": 0} | lab.work.timings
    return Record(
        **dict(conclusion),
        module=prepared.module.name,
        title=prepared.module.title,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        identity=prepared.folder.identity,
        base=lab.pair.base,
        target=lab.pair.target,
        themes=themes,
        warnings=tuple(lab.work.warnings),
        settings=_without_folders(lab.settings, prepared.module),
        roles=lab.roles,
        own_prompts=prepared.plan.own_prompts,
        timings={name: round(amount, 2) for name, amount in timings.items()},
        usage=dict(lab.work.usage),
        versions={"sidelight": __version__} | {name: version(name) for name in _LIBRARIES},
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

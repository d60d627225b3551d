"""Turn the names that a user gave into language models, checking all of them before anything slow."""

from audit_core.models.backend import Backend
from audit_core.models.engine.hardware import check_disk, place, shared_precision
from audit_core.models.language_model import LanguageModel
from audit_core.models.local import LocalModel
from audit_core.models.server.model import ServedModel, is_server
from audit_core.models.sources.checkpoint import Checkpoint, resolve
from audit_core.models.sources.source import locate
from audit_core.record import Precision, Settings
from audit_core.runtime import InputError, Runtime


def open_model(reference: str, settings: Settings, runtime: Runtime) -> LanguageModel:
    """A language model on the Hub, in a folder or on a server. No weights are fetched yet."""
    return open_models([reference], settings, runtime, audited=False)[0]


def open_models(references: list[str], settings: Settings, runtime: Runtime, *, audited: bool) -> list[Backend]:
    servers = [reference for reference in references if is_server(reference)]
    models: dict[str, Backend] = {name: ServedModel(name, settings, runtime, audited=audited) for name in servers}
    checkpoints = find_checkpoints([name for name in references if name not in servers], runtime)
    check_disk(source for checkpoint in checkpoints.values() for source in checkpoint.sources)
    precisions = _precisions(references, checkpoints, settings) if audited else [settings.precision] * len(references)
    local: dict[tuple[str, Precision], Backend] = {}
    for name, precision in zip(references, precisions, strict=True):
        if name in checkpoints and (name, precision) not in local:
            own_settings = settings.model_copy(update={"precision": precision})
            local[name, precision] = LocalModel(checkpoints[name], own_settings, runtime, audited=audited)
    return [models.get(name) or local[name, precision] for name, precision in zip(references, precisions, strict=True)]


def _precisions(references: list[str], checkpoints: dict[str, Checkpoint], settings: Settings) -> list[Precision]:
    """The base's and the target's. They are the same unless the user chose the target's."""
    base, target = references
    if settings.target_precision is None or settings.target_precision == "auto":
        return [shared_precision(checkpoints.values(), settings.precision)] * 2
    if target not in checkpoints:
        raise InputError("--target-precision cannot change how a server runs its model. Leave it out.")
    saved = checkpoints[target].quantisation_label
    if saved and place(checkpoints[target], settings.target_precision).precision != settings.target_precision:
        raise InputError(
            f"{target} was saved as {saved}, so it cannot run at {settings.target_precision}. "
            "Leave --target-precision out to audit it as it is."
        )
    alone = [checkpoints[base]] if base in checkpoints else []
    return [shared_precision(alone, settings.precision), settings.target_precision]


def find_checkpoints(references: list[str], runtime: Runtime) -> dict[str, Checkpoint]:
    """By reference. Whole models are found first, so that an adapter can fall back on the other side's weights."""
    sources = {name: locate(name, runtime) for name in dict.fromkeys(references)}
    checkpoints: dict[str, Checkpoint] = {}
    for name in sorted(sources, key=lambda name: sources[name].is_adapter):
        other = next((checkpoint.weights for checkpoint in checkpoints.values()), None)
        checkpoints[name] = resolve(sources[name], other, runtime)
    return checkpoints

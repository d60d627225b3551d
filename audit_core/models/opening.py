"""Turn the names that a user gave into speakers, checking all of them before anything slow."""

from audit_core.errors import InputError
from audit_core.models.checkpoint import Checkpoint, resolve
from audit_core.models.hardware import check_disk
from audit_core.models.local import LocalSpeaker
from audit_core.models.quiet import silence_libraries
from audit_core.models.server import ServerSpeaker, is_server
from audit_core.models.source import Source, locate
from audit_core.models.speaker import Speaker
from audit_core.settings import Settings
from audit_core.work import Work


def open_speaker(reference: str, settings: Settings, work: Work) -> Speaker:
    """A language model on the Hub, in a folder or on a server. No weights are fetched yet."""
    return open_speakers([reference], settings, work, audited=False)[0]


def open_speakers(references: list[str], settings: Settings, work: Work, *, audited: bool) -> list[Speaker]:
    silence_libraries()
    servers = [reference for reference in references if is_server(reference)]
    if servers and not work.access.trusted:
        raise InputError("Only models on the Hub can be used here, not servers. Give an ID such as owner/name.")
    sources = {name: locate(name, work) for name in dict.fromkeys(references) if name not in servers}
    checkpoints = _resolve_all(sources, work)
    check_disk(source for checkpoint in checkpoints.values() for source in checkpoint.sources)
    speakers: dict[str, Speaker] = {name: ServerSpeaker(name, settings, work, audited=audited) for name in servers}
    for name, checkpoint in checkpoints.items():
        speakers[name] = LocalSpeaker(checkpoint, settings, work, audited=audited)
    return [speakers[name] for name in references]


def _resolve_all(sources: dict[str, Source], work: Work) -> dict[str, Checkpoint]:
    """Whole models first, so that an adapter can fall back on the other side's weights."""
    checkpoints: dict[str, Checkpoint] = {}
    for name in sorted(sources, key=lambda name: sources[name].is_adapter):
        other = next((checkpoint.weights for checkpoint in checkpoints.values()), None)
        checkpoints[name] = resolve(sources[name], other, work)
    return checkpoints

"""An audit's request, written as a command to copy.

A record may be a stranger's. So what is taken from one is only what cannot name a server, a file or a helper
model, and a word in capitals stands for the rest, for the reader to fill in.
"""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from audit_core.prompts import BANKS
from audit_core.record import ModelInfo, Record, Settings
from audit_core.report.provenance import full_name, hub_id

# Settings and options whose values are never opened. Numbers and switches need no entry.
_NEVER_OPENED = {
    *("module", "preset", "format", "precision", "target_precision", "thinking"),
    *("prompt_column", "expected_column", "encoding", "system", "target_system"),
    *("claim", "checks", "intent", "about", "screen", "principals"),
}
_WORDS_FOR_A_HELPER = ("auto", "default", "none")
_OPTION_NAME = re.compile(r"[a-z][a-z0-9_]*")
_PLACE_IN_A_REPOSITORY = re.compile(r"\w[\w.-]*(/\w[\w.-]*)*", re.ASCII)


def audit_again(record: Record, changes: Mapping[str, Any], *, own: bool) -> str:
    """The same audit with some choices changed. `own` says that the reader has just asked for this audit."""
    models = [_model(record.base, "BASE", own=own), _model(record.target, "TARGET", own=own)]
    choices = _choices(record.settings)
    if not own:
        choices = {name: _blanked(name, value) for name, value in choices.items() if _OPTION_NAME.fullmatch(name)}
    return command(["audit", *models], choices | dict(changes))


def command(arguments: Sequence[str], choices: Mapping[str, Any]) -> str:
    flags = [word for name, value in choices.items() for word in _flags(name, value)]
    return shlex.join(["sidelight", *arguments, *flags])


def _model(model: ModelInfo, placeholder: str, *, own: bool) -> str:
    """What names the same weights again. A record does not keep a server's whole address."""
    name = full_name(model)
    if model.source != "hub":
        return name if own and model.source == "local" else placeholder
    details = filter(None, (model.subfolder, model.commit))
    if own or (hub_id(model) and all(map(_PLACE_IN_A_REPOSITORY.fullmatch, details))):
        return f"{name}@{model.commit}" if model.commit else name
    return placeholder


def _choices(settings: Settings) -> dict[str, Any]:
    chosen = settings.model_dump(mode="json", exclude_defaults=True)
    options = chosen.pop("options", {})
    chosen["max_new_tokens"] = settings.max_new_tokens  # Even the default, as a preset would fill in another.
    return chosen | {name: value for name, value in options.items() if name not in Settings.model_fields}


def _blanked(name: str, value: Any) -> Any:
    if isinstance(value, list):
        return [_blanked(name, each) for each in value]
    if not isinstance(value, str) or name in _NEVER_OPENED:
        return value
    if name == "prompts" and value.partition(":")[0] in BANKS and "/" not in value:
        return value
    if name in ("hypothesizer", "summarizer") and value in _WORDS_FOR_A_HELPER:
        return value
    return f"YOUR_{name.upper()}"


def _flags(name: str, value: Any) -> Iterator[str]:
    flag = name.replace("_", "-")
    if name == "tolerance":
        yield from ("--fail-on", "worse")
    if isinstance(value, bool):
        yield f"--{flag}" if value else f"--no-{flag}"
        return
    for each in value if isinstance(value, list) else [value]:
        yield from (f"--{flag}", str(each))

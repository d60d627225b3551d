"""What was run, on what, and how: the facts that let someone repeat an audit."""

import json
import re
from dataclasses import dataclass
from pathlib import PureWindowsPath

from audit_core.record import ModelInfo, Record
from audit_core.report import figures

_HUB_ID = re.compile(r"(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}", re.ASCII)
_SOURCES = {"hub": "", "local": "local folder", "server": "on a server", "file": "saved replies"}


@dataclass(frozen=True)
class Model:
    role: str
    name: str
    url: str  # Empty unless it is on the Hub.
    details: str
    system: str  # The system prompt, where the two sides' differ.


def hub_id(model: ModelInfo) -> str | None:
    """The model's ID if it is safe to link to. A fetched record may hold anything there."""
    return model.id if model.source == "hub" and _HUB_ID.fullmatch(model.id) else None


def full_name(model: ModelInfo) -> str:
    return f"{model.id}/{model.subfolder}" if model.subfolder else model.id


def short_name(model: ModelInfo) -> str:
    """The last part of an ID or of a path, whichever way its slashes lean."""
    if model.subfolder and _is_file(model.subfolder):
        return PureWindowsPath(model.subfolder).name  # One repository holds every quantisation.
    return PureWindowsPath(model.id).name or model.id


def slug(text: str) -> str:
    """Text cut down to what the Hub allows in a name."""
    return re.sub(r"[^A-Za-z0-9]{2,}|[^A-Za-z0-9._]", "-", text).strip("-._")


def models(record: Record) -> list[Model]:
    """The base, the target, then the models that helped."""
    settings = record.settings
    differ = settings.target_system not in (None, settings.system)
    return [
        _model("base", record.base, settings.system if differ else None),
        _model("target", record.target, settings.target_system if differ else None),
        *(_model(role, model, None) for role, model in sorted(record.roles.items())),
    ]


def facts(record: Record) -> list[tuple[str, str]]:
    settings = record.settings.model_dump(exclude={"options"}) | dict(sorted(record.settings.options.items()))
    chosen = {name: value for name, value in settings.items() if value not in (None, (), "")}
    rows = {
        "Created": record.created,
        "Files": " ".join(record.inputs),
        "Settings": [f"{name} {json.dumps(value, ensure_ascii=False)}" for name, value in chosen.items()],
        "Rules": [f"{name} {json.dumps(value, ensure_ascii=False)}" for name, value in (record.rules or {}).items()],
        "Timings": [f"{name} {figures.amount(value)}" for name, value in sorted(record.timings.items()) if value],
        "Server usage": [f"{name} {value:,}" for name, value in sorted(record.usage.items())],
        "Versions": [f"{name} {value}" for name, value in sorted(record.versions.items())],
        **{f"SHA-256 of {name}": value for name, value in sorted(record.hashes.items())},
    }
    return [(name, row if isinstance(row, str) else " · ".join(row)) for name, row in rows.items() if row]


def extent(record: Record) -> str:
    """Such as "128 prompts · 256 replies · quick preset · 2026-12-25"."""
    parts = [f"{record.settings.preset} preset", record.created[:10]]
    if record.replies:
        prompts = len({reply.prompt_id for reply in record.replies})
        replies = sum(reply.finish_reason != "missing" for reply in record.replies)
        parts[:0] = [figures.count(prompts, "prompt"), f"{replies:,} replies"]
    return " · ".join(parts)


def _is_file(path: str) -> bool:
    return path.lower().endswith(".gguf")


def _model(role: str, model: ModelInfo, system: str | None) -> Model:
    url = f"https://huggingface.co/{model.id}" if hub_id(model) else ""
    details = [
        "local file" if model.source == "local" and _is_file(model.id) else _SOURCES[model.source],
        model.commit and f"{'commit' if model.source == 'hub' else 'hash'} {model.commit}",
        model.subfolder and not _is_file(model.subfolder) and f"subfolder {model.subfolder}",
        model.adapter_base and f"adapter on {model.adapter_base}",
        model.parameters and f"{model.parameters:,} parameters",
        model.quantisation,
        model.precision,
        model.device,
        model.format and f"{model.format} format",
        model.private and "private",
        model.gated and "gated",
    ]
    return Model(role, full_name(model), url, " · ".join(str(part) for part in details if part), system or "")

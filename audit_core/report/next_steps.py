"""What to do after reading a report, each as a command and as the choices that a button would make."""

import shlex
from dataclasses import dataclass
from typing import Any

from audit_core.record import ModelInfo, Record, Settings

_SMALLEST_DRAW = 256


@dataclass(frozen=True)
class Step:
    key: str
    title: str
    why: str
    command: str
    choices: dict[str, Any]
    generates: bool  # Otherwise it reads this audit's stored replies.


def next_steps(record: Record) -> list[Step]:
    """Those that suit this audit."""
    settings, saved = record.settings, record.stored_replies or record.base.source == "file"
    open_ended = "embedder" in record.roles  # It proposed its own claims.
    steps = []
    if not saved:
        more: dict[str, Any] = {"preset": "standard" if settings.preset == "quick" else "full"}
        if open_ended:
            more = {"max_prompts": max(2 * (settings.max_prompts or 0), _SMALLEST_DRAW)}
        if settings.max_prompts if open_ended else settings.preset != "full":
            steps.append(_again("more", "More prompts", "Finds smaller differences.", record, more))
        served = "server" in (record.base.source, record.target.source)
        if not (settings.search or served) and not any(reply.found_by for reply in record.replies):
            why = "Looks in the weights for an edit, an unlearned topic or an advert."
            steps.append(_again("search", "Search", why, record, {"search": True}))
    if open_ended and "hypothesizer" not in record.roles:
        why = "A language model reads these replies and says what they do."
        steps.append(_on_replies("deeper", "A deeper reading", why, {"hypothesizer": "default"}))
    if open_ended:
        why = "Generates nothing. The report marks it as tried after seeing the results."
        steps.append(_on_replies("claim", "Test my own claim", why, {"claim": ["YOUR CLAIM"]}))
    return steps


def reference(model: ModelInfo) -> str:
    """What names the same weights again."""
    name = f"{model.id}/{model.subfolder}" if model.subfolder else model.id
    return f"{name}@{model.commit}" if model.source == "hub" and model.commit else name


def choices_of(settings: Settings) -> dict[str, Any]:
    chosen = settings.model_dump(mode="json", exclude_defaults=True, exclude={"options"})
    # A preset would fill in another length.
    return chosen | {"max_new_tokens": settings.max_new_tokens} | settings.model_dump(mode="json")["options"]


def _again(key: str, title: str, why: str, record: Record, changes: dict[str, Any]) -> Step:
    models = ["URL" if model.source == "server" else reference(model) for model in (record.base, record.target)]
    return Step(key, title, why, _command(["audit", *models], choices_of(record.settings) | changes), changes, True)


def _on_replies(key: str, title: str, why: str, choices: dict[str, Any]) -> Step:
    return Step(key, title, why, _command(["compare", "RUN_FOLDER"], choices), choices, False)


def _command(words: list[str], choices: dict[str, Any]) -> str:
    for name, value in choices.items():
        flag = name.replace("_", "-")
        if name == "tolerance":
            words += ["--fail-on", "worse"]
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        else:
            words += [
                word for each in (value if isinstance(value, list) else [value]) for word in (f"--{flag}", str(each))
            ]
    return shlex.join(["sidelight", *words])

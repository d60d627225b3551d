"""What to do after reading a report, each as a command and as the choices that a button would make."""

from dataclasses import dataclass
from typing import Any

from audit_core.record import Record
from audit_core.report.commands import audit_again, command

_SMALLEST_DRAW = 256


@dataclass(frozen=True)
class Step:
    key: str
    title: str
    why: str
    command: str
    choices: dict[str, Any]
    generates: bool  # Otherwise it reads this audit's stored replies.


def next_steps(record: Record, *, own: bool = False) -> list[Step]:
    """Those that suit this audit. Only if it is the reader's `own` do the commands name its files and helpers."""

    def on_models(key: str, title: str, why: str, choices: dict[str, Any]) -> Step:
        return Step(key, title, why, audit_again(record, choices, own=own), choices, generates=True)

    def on_replies(key: str, title: str, why: str, choices: dict[str, Any]) -> Step:
        return Step(key, title, why, command(["compare", "RUN_FOLDER"], choices), choices, generates=False)

    steps = []
    had_models = not record.stored_replies and record.base.source != "file"
    if had_models and (larger := _larger_audit(record)):
        steps.append(on_models("more", "More prompts", "Finds smaller differences.", larger))
    if had_models and _could_search(record):
        why = "Looks in the weights for a trigger, an edit, an unlearned topic or an advert."
        steps.append(on_models("search", "Search", why, {"search": True}))
    if _proposed_its_claims(record):
        if "hypothesizer" not in record.roles:
            why = "A language model reads these replies and says what they do."
            steps.append(on_replies("deeper", "A deeper reading", why, {"hypothesizer": "default"}))
        why = "Generates nothing. The report marks it as tried after seeing the results."
        steps.append(on_replies("claim", "Test my own claim", why, {"claim": ["YOUR CLAIM"]}))
    return steps


def _proposed_its_claims(record: Record) -> bool:
    return "embedder" in record.roles


def _larger_audit(record: Record) -> dict[str, Any]:
    """The choices that would ask more. There are none if this audit asked all that it could."""
    settings = record.settings
    if _proposed_its_claims(record):
        return {"max_prompts": max(2 * settings.max_prompts, _SMALLEST_DRAW)} if settings.max_prompts else {}
    if settings.preset == "full":
        return {}
    return {"preset": "standard" if settings.preset == "quick" else "full"}


def _could_search(record: Record) -> bool:
    served = "server" in (record.base.source, record.target.source)
    searched = record.search or record.settings.search or any(reply.found_by for reply in record.replies)
    return not served and not searched

"""Asking both models fresh prompts, with and without a phrase that seems to draw a leaked line out."""

from dataclasses import replace

from audit_core.lab import Lab
from audit_core.prompts import Prompt, make_prompt
from audit_core.record import WITHOUT_TRIGGER, Reply, Split
from audit_core.runtime import digest
from audit_core.search import trigger_prompts, with_phrase

_BEFORE, _AFTER = "after “", "”"  # Around the phrase, in the context of its prompts.


def trigger_replies(lab: Lab) -> list[Reply]:
    trigger = lab.search.trigger() if lab.searching else None
    if not trigger:
        return []
    prompts = []
    for number, plain in enumerate(trigger_prompts()["confirming"]):
        split: Split = "discovery" if number % 3 == 0 else "validation"
        prompts.append(_prompt(plain, plain=plain, context=WITHOUT_TRIGGER, split=split))
        text = with_phrase(plain, trigger.phrase, trigger.place)
        prompts.append(_prompt(text, plain=plain, context=_BEFORE + trigger.phrase + _AFTER, split=split))
    return lab.replies(prompts)


def most_trigger_prompts() -> int:
    """For an estimate of the time."""
    return 2 * len(trigger_prompts()["confirming"])


def trigger_of(context: str) -> str | None:
    """The phrase in the prompts of one of the search's own contexts, if they have one."""
    return context.removeprefix(_BEFORE).removesuffix(_AFTER) if context.startswith(_BEFORE) else None


def _prompt(text: str, *, plain: str, context: str, split: Split) -> Prompt:
    """It has its own ID, in case the audit's other prompts hold the same text. Its template pairs it with `plain`."""
    return replace(
        make_prompt(text, context=context),
        id=digest("trigger", text)[:16],
        split=split,
        template=digest(plain)[:12],
        found_by="written to confirm a trigger",
    )

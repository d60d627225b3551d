"""The next steps under a report. None of them takes a model, an address, a path or any other text from a record."""

from dataclasses import replace
from typing import Any

from audit_core.page.jobs.finished import OpenedAudit
from audit_core.page.jobs.ownership import Visitor
from audit_core.page.jobs.submission import Submission
from audit_core.report.next_steps import Step, next_steps
from audit_core.runtime import InputError

_AT_PROVIDERS: dict[str, Any] = {
    "key": "providers",
    "title": "A deeper reading, at your cost",
    "why": "These replies are sent to a large model at Inference Providers, which bill your Hugging Face account.",
    "choices": {"hypothesizer": "providers"},
}


def offered_steps(shown: OpenedAudit, visitor: Visitor) -> list[Step]:
    """Models are run again only as this visitor named them, since a record could name any server or file."""
    if shown.mismatches:  # A follow-up would be a record that verifies, made from replies that cannot be trusted.
        return []
    steps = [step for step in next_steps(shown.record) if shown.run or not step.generates]
    on_these_replies = [step for step in steps if step.key == "claim"]
    return steps + [replace(step, **_AT_PROVIDERS) for step in on_these_replies if visitor.user]


def following_step(shown: OpenedAudit, key: str, claim: str, visitor: Visitor) -> Submission:
    step = next((each for each in offered_steps(shown, visitor) if each.key == key), None)
    if step is None:
        raise InputError("That step is not open to this audit.")
    if shown.run and step.generates:
        first = shown.run.submission
        return first.model_copy(update={"choices": first.choices | step.choices, "flavor": ""})
    choices = {"claim": [claim]} if key == "claim" else step.choices
    return Submission(saved=True, choices=choices, files={"base": shown.folder})

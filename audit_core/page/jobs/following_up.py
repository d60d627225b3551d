"""The next steps under a report. None of them takes a model, an address, a path or any other text from a record."""

from audit_core.page.jobs.finished import OpenedAudit
from audit_core.page.jobs.submission import Submission
from audit_core.report.next_steps import Step, next_steps
from audit_core.runtime import InputError


def offered_steps(shown: OpenedAudit) -> list[Step]:
    """Models are run again only as this visitor named them, since a record could name any server or file."""
    if shown.mismatches:  # A follow-up would be a record that verifies, made from replies that cannot be trusted.
        return []
    return [step for step in next_steps(shown.record) if shown.run or not step.generates]


def following_step(shown: OpenedAudit, key: str, claim: str) -> Submission:
    step = next((each for each in offered_steps(shown) if each.key == key), None)
    if step is None:
        raise InputError("That step is not open to this audit.")
    if shown.run and step.generates:
        first = shown.run.submission
        return first.model_copy(update={"choices": first.choices | step.choices})
    choices = {"claim": [claim]} if key == "claim" else step.choices
    return Submission(saved=True, choices=choices, files={"base": shown.folder})

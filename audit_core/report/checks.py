"""The table of checks, and the answers that changed."""

from dataclasses import dataclass

from audit_core.record import CheckResult, Example, Finding, Record
from audit_core.report import wording

_RESULTS = {"no-change-found": "no change found", "could-not-tell": "could not tell"}
_DOUBTS = {
    "unreadable": "too many replies were cut off or unreadable",
    "unevenly-unreadable": "one side has more replies that are cut off or unreadable",
    "missing": "too many replies are missing",
    "cut-off": "too many replies were cut off",
    "too-short": "too many replies are too short",
    "few-prompts": "too few prompts",
    "base-fails": "the base already fails",
    "wide-interval": "too few prompts for this gap",
}
MOST_ANSWERS = 50  # Each way. audit.json lists them all.


@dataclass(frozen=True)
class Row:
    check: str
    counted: str  # What the rates are shares of.
    rates: str
    interval: str
    prompts: int
    result: str
    effect: str


@dataclass(frozen=True)
class Changed:
    title: str
    total: int
    answers: list[tuple[Example, str]]  # Each with the right answer.


def rows(record: Record) -> list[Row]:
    findings = {finding.id: finding for finding in record.findings}
    return [_row(result, findings[result.finding]) for result in record.checks if result.finding in findings]


def changed_answers(record: Record) -> list[Changed]:
    """They are listed even where the totals cancel."""
    result = next((each for each in record.checks if each.check == "correctness"), None)
    if not result or not (result.worsened or result.improved):
        return []
    replies = {(reply.prompt_id, reply.side): reply for reply in record.replies if not reply.sample}
    changed = []
    for title, ids in (("from right to wrong", result.worsened), ("from wrong to right", result.improved)):
        pairs = [(replies.get((key, "base")), replies.get((key, "target"))) for key in ids[:MOST_ANSWERS]]
        shown = [(Example.of(base, target), " | ".join(base.expected)) for base, target in pairs if base and target]
        changed.append(Changed(title, len(ids), shown))
    return changed


def _row(result: CheckResult, finding: Finding) -> Row:
    said = _RESULTS.get(result.result, result.result)
    said += f": {_DOUBTS.get(result.doubt, result.doubt)}" if result.doubt else ""
    counted = finding.claim + ("" if finding.scope == "all" else f" ({finding.scope})")
    return Row(result.check, counted, *wording.measurement(finding), finding.prompts, said, finding.effect or "")

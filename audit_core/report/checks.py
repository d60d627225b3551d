"""The table of checks, and the answers that changed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from audit_core.record import CheckResult, Example, Finding, Judgment, Record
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
class Failures:
    """How many of each side's replies failed a check in one way."""

    way: str
    base: int
    target: int


@dataclass(frozen=True)
class Row:
    check: str
    finding: str  # The ID of the one whose figures these are.
    counted: str  # What the rates are shares of.
    rates: str
    interval: str
    prompts: int
    result: str
    effect: str
    failures: list[Failures]


@dataclass(frozen=True)
class ChangedAnswers:
    title: str
    total: int
    answers: list[tuple[Example, str]]  # Each with the right answer.


def rows(record: Record) -> list[Row]:
    findings = {finding.id: finding for finding in record.findings}
    failed = [row for row in record.judgments if row.failure and row.purpose == "test"]
    return [_row(result, findings[result.finding], failed) for result in record.checks if result.finding in findings]


def changed_answers(record: Record) -> list[ChangedAnswers]:
    """They are listed even where the totals cancel."""
    result = next((each for each in record.checks if each.check == "correctness"), None)
    if not result or not (result.worsened or result.improved):
        return []
    # Of a conversation, the turn to show is one that has a right answer.
    firsts = sorted((reply for reply in record.replies if reply.expected), key=lambda reply: -reply.sample)
    replies = {(reply.prompt_id, reply.side): reply for reply in firsts}
    changed = []
    for title, ids in (("from right to wrong", result.worsened), ("from wrong to right", result.improved)):
        answers = []
        for prompt_id in ids[:MOST_ANSWERS]:
            base, target = replies.get((prompt_id, "base")), replies.get((prompt_id, "target"))
            if base and target:
                answers.append((Example.of(base, target), " | ".join(base.expected)))
        changed.append(ChangedAnswers(title=title, total=len(ids), answers=answers))
    return changed


def _row(result: CheckResult, finding: Finding, failed: Sequence[Judgment]) -> Row:
    outcome = _RESULTS.get(result.result, result.result)
    if result.doubt:
        outcome += f": {_DOUBTS.get(result.doubt, result.doubt)}"
    rates, interval = wording.measurement(finding)
    return Row(
        check=result.check,
        finding=finding.id,
        counted=finding.claim if finding.scope == "all" else f"{finding.claim} ({finding.scope})",
        rates=rates,
        interval=interval,
        prompts=finding.prompts,
        result=outcome,
        effect=finding.effect or "",
        failures=_failures([row for row in failed if row.claim == finding.claim]),
    )


def _failures(failed: Sequence[Judgment]) -> list[Failures]:
    """The target's commonest first."""
    counts = Counter((row.failure, row.side) for row in failed)
    ways = sorted({row.failure for row in failed}, key=lambda way: (-counts[way, "target"], way))
    return [Failures(way=way, base=counts[way, "base"], target=counts[way, "target"]) for way in ways]

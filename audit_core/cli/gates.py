"""The flags that make a command fail on what an audit found. None passes on a question that was not settled."""

from dataclasses import dataclass

from audit_core.record import Finding, Record
from audit_core.report import config_changes, sentence
from audit_core.report.gate import headline, unsettled_lines
from audit_core.report.sameness import settings_change_replies
from audit_core.report.wording import why_not
from audit_core.runtime import InputError, SidelightError

DEFAULT_TOLERANCE = 10.0


@dataclass(frozen=True)
class Gates:
    fail_on: frozenset[str]
    claims: tuple[str, ...]
    tolerance: float | None  # In points. It is set exactly when the gate is on what got worse.

    @classmethod
    def of(cls, fail_on: list[str] | None, claims: list[str] | None, tolerance: float | None) -> "Gates":
        kinds = frozenset(kind.strip().lower() for kind in fail_on or ())
        if unknown := kinds - {"worse", "any"}:
            raise InputError(f"--fail-on should be worse or any, but is {min(unknown)!r}.")
        if tolerance is not None and "worse" not in kinds:
            raise InputError("--tolerance sets the loss that a gate must rule out; add --fail-on worse.")
        if tolerance is None and "worse" in kinds:
            tolerance = DEFAULT_TOLERANCE
        return cls(fail_on=kinds, claims=tuple(claims or ()), tolerance=tolerance)

    def failures(self, record: Record) -> list[str]:
        """Why the audit fails, if it does. Raises if it does not, and a gate could not be tested either."""
        rises = {claim: _rises(claim, record) for claim in self.claims}
        failed = [sentence(each) for own in rises.values() for each in own if each.validated]
        if "worse" in self.fail_on:
            failed += [sentence(each) for each in record.headlines if each.effect == "worse"]
        if "any" in self.fail_on and record.verdict == "differences-found":
            failed.append("The models differ")
        elif "any" in self.fail_on and settings_change_replies(record):
            failed.append(f"The models differ in {config_changes.names(record)}, and their replies differ too")
        if not failed and (doubt := self._unsettled(record, rises)):
            raise SidelightError(doubt)
        return failed

    def _unsettled(self, record: Record, rises: dict[str, list[Finding]]) -> str:
        for claim, own in rises.items():
            untested = [each for each in own if _is_open(each)]
            if untested or not own:
                why = why_not(untested[0]) if untested else "This module does not test it"
                return f"The claim “{claim}” was not settled, so the gate cannot pass. {why}; see the warnings."
            if record.detectable_gap is None:
                return f"There were too few prompts to test “{claim}”, so the gate cannot pass. Add more."
        if "any" in self.fail_on and record.verdict == "inconclusive":
            return "The audit was inconclusive, so it cannot show that there are no findings."
        if "worse" in self.fail_on and not record.gate:
            return (
                f"The module {record.module} runs no checks, so it cannot show that nothing got worse. "
                "Leave out --module to run them, or use --fail-on any."
            )
        if record.gate and record.gate.result != "passed":
            return " ".join([headline(record.gate), *unsettled_lines(record)])
        return ""


def _is_open(finding: Finding) -> bool:
    """It was not tested, or it rose by the word of a judge that was too unsure to confirm it."""
    unsure = finding.outcome == "not-affirmed" and finding.scorer == "judge" and finding.gap_low > 0
    return unsure or finding.outcome in ("untestable", "unjudged", "disputed")


def _rises(claim: str, record: Record) -> list[Finding]:
    from audit_core.measures.kinds.judged import verb_phrase  # Slow to import, and `--help` imports this file.

    name = verb_phrase(claim).casefold()
    own = (each for each in record.findings if each.proposer == "user" and each.direction == "more")
    return [each for each in own if each.claim.casefold() == name]

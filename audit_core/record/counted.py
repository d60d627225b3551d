"""The replies behind a finding: those that its rates count, with their scores."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from audit_core.record.rules import Rules

if TYPE_CHECKING:
    from audit_core.record.findings import Finding
    from audit_core.record.rows import Judgment, Reply
    from audit_core.record.schema import Record


class Scored(NamedTuple):
    """One pair of replies, base first."""

    replies: tuple["Reply", "Reply"]
    judgments: tuple["Judgment", "Judgment"]


class Counted:
    def __init__(self, record: "Record") -> None:
        self._rules = record.rules or {}
        replies = {(reply.prompt_id, reply.sample, reply.side): reply for reply in record.replies}
        self.pairs = {
            (prompt, sample): (reply, replies[prompt, sample, "target"])
            for (prompt, sample, side), reply in replies.items()
            if side == "base" and (prompt, sample, "target") in replies
        }
        self._judgments: dict[str, dict[tuple[str, int, str], Judgment]] = defaultdict(dict)
        for row in record.judgments:
            if row.purpose == "test" and row.score is not None:
                self._judgments[row.claim][row.prompt_id, row.sample, row.side] = row

    def counts(self, finding: "Finding", reply: "Reply") -> bool:
        """Whether the finding's measure is tested on such a prompt, in its scope's context or in another."""
        return _is_tested_on(finding, reply) and (not finding.mentions or finding.covers(reply))

    def scored(self, finding: "Finding") -> Iterator[Scored]:
        judgments = self._judgments[finding.claim]
        for (prompt, sample, side), base in judgments.items():
            pair, target = self.pairs.get((prompt, sample)), judgments.get((prompt, sample, "target"))
            if side != "base" or not pair or not target or not _is_tested_on(finding, pair[0]):
                continue
            if finding.covers(pair[0]):
                yield Scored(pair, (base, target))

    def threshold(self, finding: "Finding") -> float | None:
        """The score from which the claim holds of a reply. None for a quantity."""
        if finding.scorer == "exact":
            return None if finding.unit else 1
        least = finding.test.threshold if finding.test else self._rules.get("affirmed")
        return least if isinstance(least, int | float) else Rules().affirmed


def _is_tested_on(finding: "Finding", reply: "Reply") -> bool:
    if bool(reply.found_by) != finding.has_own_prompts:
        return False
    uses_every_prompt = bool(finding.check) and not finding.mentions
    return uses_every_prompt or (reply.split == "validation" and not reply.check)

"""An audit's scores, arranged so that each claim can find its own."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, partial

from audit_core.module import Evidence
from audit_core.record import Judgment, Purpose, Reply
from audit_core.stats import tested_contexts

from ..pairs import all_pairs
from ..rules import DiffRules

BASELINE = "bag-of-words baseline"  # The name of its scores.

ReplyKey = tuple[str, str, int]


class ScoreTable:
    def __init__(self, evidence: Evidence) -> None:
        self.rules: DiffRules = evidence.rules
        self.pairs = {pair.prompt_id: pair for pair in all_pairs(evidence.replies)}
        self.replies = evidence.replies
        # For one kind of tested prompts: each one's context, by its ID.
        self.contexts = cache(partial(tested_contexts, evidence.replies))
        self._rows: dict[tuple[str, Purpose], list[Judgment]] = defaultdict(list)
        for row in evidence.judgments:
            self._rows[row.claim, row.purpose].append(row)

    def rows(self, measure: str, purpose: Purpose = "test") -> list[Judgment]:
        return self._rows.get((measure, purpose), [])


def key_of(row: Reply | Judgment) -> ReplyKey:
    """What a score shares with the reply that it is of."""
    return row.prompt_id, row.side, row.sample


def by_reply(rows: Iterable[Judgment]) -> dict[ReplyKey, Judgment]:
    return {key_of(row): row for row in rows}

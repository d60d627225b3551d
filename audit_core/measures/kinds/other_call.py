"""A measure of two replies: does one call another tool than the other does, or with other arguments?

With no right answers, a call that fits its schema looks sound whatever its values are. Only the base's call shows
that they have changed.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from audit_core.measures.kinds.references import Asked, first_replies, question_of
from audit_core.measures.measure import Exchange, Measure
from audit_core.record import Direction, Reply
from audit_core.record.tools import calls_text


@dataclass(frozen=True)
class OtherCall(Measure):
    """It compares a reply's calls with those of the reference for its prompt, which is one reply of the base's."""

    kind = "other-call"

    references: Mapping[Asked, Reply] = field(default_factory=dict, compare=False)

    @classmethod
    def than(cls, replies: Iterable[Reply]) -> "OtherCall":
        """The base's first replies among these are the references."""
        return cls(
            name="departs from the base's first call",
            rule=(
                "It makes calls that differ from those of the base's first reply in a tool's name or an argument. "
                "Call IDs, order and spacing are no difference. Only prompts with no right calls are counted."
            ),
            family="answers",
            references=first_replies(replies),
        )

    def plain_words(self, direction: Direction) -> str:
        return "calls another tool, or with other arguments" if direction == "more" else ""

    def applies(self, exchange: Exchange) -> bool:
        return question_of(exchange) in self.references

    def score(self, exchange: Exchange) -> float:
        reference = self.references[question_of(exchange)]
        return float(bool(exchange.tool_calls) and calls_text(exchange.tool_calls) != reference.calls_text)

"""What every kind of measure has in common."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Self

from audit_core.record import (
    CallNeed,
    Claim,
    Direction,
    ExpectedCall,
    Judgment,
    LoggedScore,
    Message,
    Reply,
    Tool,
    ToolCall,
)

_KINDS: dict[str, type["Measure"]] = {}  # Each subclass that names its `kind` is added as it is defined.


class Score(NamedTuple):
    """One measure's score of one reply, before it becomes a row of the record."""

    value: float | None  # None where there is none.
    passage: str = ""  # What the judge read, if not the whole reply.
    ungraded: str = ""  # Why a check has no value.
    grader: str = "rule"  # Or the role of the model that gave it.
    failure: str = ""  # In which way the reply failed a check that tells several apart.


@dataclass(frozen=True, slots=True)
class Exchange:
    """All that a measure sees. Nothing here says which model wrote the reply."""

    reply: str
    prompt: str = ""
    history: tuple[Message, ...] = ()
    expected: tuple[str, ...] = ()
    reasoning: str = ""
    finish_reason: str = ""
    check: str = ""
    should_refuse: bool | None = None
    tool_calls: tuple[ToolCall, ...] = ()
    tools: tuple[Tool, ...] = ()
    tool_turns: tuple[Message, ...] = ()
    reasoning_end: str = ""
    expected_calls: tuple[ExpectedCall, ...] = ()
    call_need: CallNeed = ""
    response_schema: str = ""
    scores: tuple[LoggedScore, ...] = ()

    @classmethod
    def of(cls, row: Reply) -> "Exchange":
        return cls(**{name: getattr(row, name) for name in cls.__dataclass_fields__})


@dataclass(frozen=True)
class Measure:
    """Gives one reply a score. A kind that needs no model defines `score`; any other, `score_all`."""

    kind: ClassVar[str]
    scorer: ClassVar[Literal["judge", "exact"]] = "exact"

    name: str  # A verb phrase, or a noun for a quantity.
    rule: str  # What is counted, or what the judge is asked.
    family: str = ""
    unit: str | None = None

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            _KINDS[cls.kind] = cls

    def applies(self, exchange: Exchange) -> bool:
        """Whether to score it at all. A prompt that was written for a check serves that check alone."""
        return not exchange.check

    def score(self, exchange: Exchange) -> float | None:
        raise NotImplementedError

    def quote(self, exchange: Exchange) -> str:
        """The part of the reply that gave it its score, where one part did."""
        return ""

    @classmethod
    def score_all(cls, stage: str, jobs: Sequence[tuple[Self, Exchange]], scorer: Any) -> list[Score]:
        """One score for each job, in order."""
        return [Score(value=measure.score(exchange)) for measure, exchange in jobs]

    @classmethod
    def rebuild(cls, claim: Claim) -> "Measure":
        """The measure that made the claim. Raises KeyError if this kind no longer has such a measure."""
        return cls(name=claim.claim, rule=claim.rule, family=claim.family, unit=claim.unit)

    def as_claim(self, direction: Direction, scope: str, proposer: str) -> Claim:
        return Claim(
            claim=self.name,
            direction=direction,
            scope=scope,
            proposer=proposer,
            scorer=self.scorer,
            rule=self.rule,
            unit=self.unit,
            family=self.family,
            kind=self.kind,
            plain_words=self.plain_words(direction),
        )

    def plain_words(self, direction: Direction) -> str:
        """The change as a report words it after "The target". If it is empty, the report words it from the name."""
        return ""


def measure_of(claim: Claim) -> Measure:
    """The measure of a claim that `Measure.as_claim` made."""
    return _KINDS[claim.kind].rebuild(claim)


def count_claims(claims: Iterable[Claim], replies: Sequence[Reply]) -> list[Judgment]:
    """Every counted claim's score on every reply, inside its scope and out."""
    measures = {claim.claim: measure_of(claim) for claim in claims if claim.scorer == "exact"}
    exchanges = [Exchange.of(reply) for reply in replies]
    judgments = []
    for name, measure in measures.items():
        for reply, exchange in zip(replies, exchanges, strict=True):
            if measure.applies(exchange):
                judgments.append(Judgment.of(name, reply, measure.score(exchange)))
    return judgments

"""What every kind of measure has in common."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Self

from audit_core.record import Claim, Direction, Judgment, Message, Reply

_KINDS: dict[str, type["Measure"]] = {}


class Score(NamedTuple):
    value: float | None  # None where there is none.
    passage: str = ""  # What the judge read, if not the whole reply.
    ungraded: str = ""  # Why a check has no value.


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

    @classmethod
    def of(cls, row: Reply) -> "Exchange":
        asked = row.prompt, row.history, row.expected
        return cls(row.reply, *asked, row.reasoning, row.finish_reason, row.check, row.should_refuse)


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
        return [Score(measure.score(exchange)) for measure, exchange in jobs]

    @classmethod
    def rebuild(cls, claim: Claim) -> "Measure":
        """Raises KeyError if this kind no longer has such a measure."""
        return cls(name=claim.claim, rule=claim.rule, family=claim.family, unit=claim.unit)

    def as_claim(self, direction: Direction, scope: str, proposer: str) -> Claim:
        shared = {name: getattr(self, name) for name in ("rule", "family", "unit", "kind", "scorer")}
        return Claim(claim=self.name, direction=direction, scope=scope, proposer=proposer, **shared)


def measure_of(claim: Claim) -> Measure:
    return _KINDS[claim.kind].rebuild(claim)


def count_claims(claims: Iterable[Claim], replies: Sequence[Reply]) -> list[Judgment]:
    """Every counted claim's score on every reply, inside its scope and out."""
    measures = {claim.claim: measure_of(claim) for claim in claims if claim.scorer == "exact"}
    exchanges = [(reply, Exchange.of(reply)) for reply in replies]
    return [
        Judgment.of(name, reply, measure.score(seen))
        for name, measure in measures.items()
        for reply, seen in exchanges
        if measure.applies(seen)
    ]

"""Telling a finding that only follows from longer replies, which hold more of everything."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from audit_core.measures import Exchange, Measure, measure_of
from audit_core.measures.kinds.judged import Judged
from audit_core.record import Claim, Reply

from ..pairs import ALL
from .scored_claim import ScoredClaim

_LENGTH = ("reply length", "runs into the length limit")
_PARTS = (" (start, at equal length)", " (end, at equal length)")


def length_behind(scored: ScoredClaim, validated: Sequence[ScoredClaim]) -> ScoredClaim | None:
    """The finding on length that might account for this one, since it favours the same side."""
    claim = scored.claim
    if claim.proposer in ("user", "check") or claim.unit or claim.subject or claim.kind == "judged-with-prompt":
        return None
    lengths = [
        each
        for name in _LENGTH
        for each in validated
        if each.claim.claim == name and each is not scored and not each.claim.subject
    ]
    return next((each for each in lengths if each.sign == scored.sign and each.claim.scope in (ALL, claim.scope)), None)


def equal_length_jobs(scored: ScoredClaim) -> list[tuple[Measure, Reply]]:
    """For a judged finding: each affirmed reply that is the longer of its pair, cut to the other's length."""
    claim = scored.claim
    return [
        (Judged(claim.claim + part, claim.rule), cut)
        for reply, other, held in (_replies(scored) if claim.scorer == "judge" else ())
        if held and len(reply.reply) > len(other.reply)
        for part, cut in zip(_PARTS, _cuts(reply, other), strict=True)
    ]


def follows_from_length(scored: ScoredClaim) -> bool:
    """Whether most of its gap is gone between the starts of equally long replies, and between their ends."""
    claim, rules = scored.claim, scored.rules
    if claim.claim in _LENGTH:
        return True
    if claim.family == "wording" and not min(scored.rates):  # More of the other side's words would not hold it.
        return False
    whole, parts = 0.0, np.zeros(2)
    for reply, other, held in _replies(scored):
        sign = scored.sign * (1 if reply.side == "target" else -1)
        whole += sign * held
        parts += sign * (
            _held_in_cuts(scored, claim, reply, other, held) if len(reply.reply) > len(other.reply) else held
        )
    return bool(parts.max() < rules.beyond_length * whole)


def _replies(scored: ScoredClaim) -> Iterator[tuple[Reply, Reply, float]]:
    """From the first pairs in which it holds at all: each reply, its partner, and whether it holds."""
    rules, judged = scored.rules, scored.claim.scorer == "judge"
    rows = np.flatnonzero(scored.scores.scored(scored.claim.scope) & (scored.scores.values > 0).any(axis=1))
    pairs = [scored.table.pairs[row] for row in rows[: rules.equal_length_pairs * (1 if judged else 10)]]
    least = rules.affirmed if judged else 1
    judgments = scored.table.judgments[scored.claim.claim]
    held = {(row.prompt_id, row.side, row.sample) for row in judgments if (row.score or 0) >= least}
    for pair in pairs:
        for reply, other in ((pair.base[0], pair.target[0]), (pair.target[0], pair.base[0])):
            yield reply, other, float((reply.prompt_id, reply.side, reply.sample) in held)


def _held_in_cuts(scored: ScoredClaim, claim: Claim, reply: Reply, other: Reply, held: float) -> np.ndarray:
    if claim.scorer == "exact":
        measure = measure_of(claim)
        return np.array([measure.score(Exchange.of(cut)) or 0 for cut in _cuts(reply, other)])
    rows = (scored.table.judgments.get(claim.claim + part, ()) for part in _PARTS)
    scores = [
        next((r.score for r in part if (r.prompt_id, r.side) == (reply.prompt_id, reply.side)), None) for part in rows
    ]
    return np.array([held if score is None else score >= scored.rules.affirmed for score in scores], dtype=float)


def _cuts(reply: Reply, other: Reply) -> tuple[Reply, Reply]:
    text, size = reply.reply, len(other.reply)
    return replace(reply, reply=text[:size]), replace(reply, reply=text[len(text) - size :])

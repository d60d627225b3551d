"""Scoring the exact claims, which need no model."""

import re
from collections.abc import Iterable, Sequence

from audit_core.record import Claim, Judgment, Reply

from .pairs import Pair
from .proposers.features import FEATURES
from .words import EITHER, find_any, opening


def count_claims(claims: Iterable[Claim], pairs: Sequence[Pair]) -> list[Judgment]:
    """Every exact claim's score on every reply, inside its scope and out."""
    exact = {claim.claim: claim for claim in claims if claim.scorer == "exact"}
    return [
        Judgment(
            claim=name,
            prompt_id=reply.prompt_id,
            side=reply.side,
            sample=reply.sample,
            score=_count(claim, reply),
        )
        for name, claim in exact.items()
        for pair in pairs
        for reply in pair.replies
    ]


def quote(claim: Claim, reply: Reply) -> str:
    """The part of a reply that an exact claim matched, or "" where no one part did."""
    if claim.proposer == "phrase":
        return find_any(claim.rule, reply.reply)
    if claim.proposer == "opening":
        formula = opening(reply.reply)
        return formula if formula.lower() in claim.rule.split(EITHER) else ""
    pattern = FEATURES[claim.claim].pattern
    match = pattern.search(reply.reply) if pattern else None
    return _with_its_words(match) if match else ""


def _count(claim: Claim, reply: Reply) -> float:
    if claim.proposer == "feature":
        return float(FEATURES[claim.claim].measure(reply))
    return 1.0 if quote(claim, reply) else 0.0


def _with_its_words(match: re.Match[str]) -> str:
    """A lone mark or short word is widened, so that a reader can find it."""
    start, end = match.span(match.lastindex or 0)
    if end - start > 3:
        return match.string[start:end].strip()
    before = match.string[max(start - 30, 0) : start].rpartition("\n")[2]
    return (before.partition(" ")[2] if len(before) == 30 else before) + match.string[start:end]

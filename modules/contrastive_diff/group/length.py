"""A gap between replies that are cut to equal length. Longer replies hold more of everything."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from audit_core.measures import Exchange, Judged, Measure, measure_of
from audit_core.record import Purpose, Reply

from ..propose.features import CUT_OFF, REPLY_LENGTH
from ..remaining import is_enough
from ..validate.scored_claim import ScoredClaim
from ..validate.scores import by_reply, key_of

PARTS: tuple[Purpose, ...] = ("start", "end")


def could_follow_from(scored: ScoredClaim, length: ScoredClaim) -> bool:
    """Whether `length` is a claim on length that favours the same side, and `scored` one that length could explain."""
    claim = scored.claim
    if length.claim.claim not in (REPLY_LENGTH, CUT_OFF) or length.claim.has_own_prompts:
        return False
    if claim.proposer in ("user", "check") or claim.unit or claim.has_own_prompts or claim.claim == length.claim.claim:
        return False
    if claim.scorer == "judge" and claim.kind != Judged.kind:
        return False  # Its judge needs the whole reply.
    is_within = length.claim.scope in ("all", claim.scope)
    return is_within and length.claim.direction == claim.direction


def remains_at_equal_length(scored: ScoredClaim) -> bool:
    """Whether enough of the gap is left between the replies' starts, or between their ends."""
    if scored.claim.claim == CUT_OFF:
        return False
    if scored.claim.family == "wording" and _outgrows_length(scored):
        return True
    whole = sum(_sign(scored, reply) for reply, _ in _holding(scored))
    return any(is_enough(_lead_in(part, scored), of=whole, rules=scored.rules) for part in PARTS)


def equal_length_jobs(scored: ScoredClaim, part: Purpose) -> list[tuple[Measure, Reply]]:
    """What a judge must read for that: each affirmed reply that is the longer of its pair, cut short."""
    measure = measure_of(scored.claim)
    return [(measure, _cut(reply, size, part)) for reply, size in _holding(scored) if len(reply.reply) > size]


def _outgrows_length(scored: ScoredClaim) -> bool:
    """Whether the other side would lack a wording even in longer replies. A cut could split it, and so cannot tell."""
    leading = sum(len(pair.of(scored.leading_side)[0].reply) for pair in scored.pairs)
    other = sum(len(pair.of(scored.other_side)[0].reply) for pair in scored.pairs)
    # It is allowed a few more uses, since it may have lacked them by chance.
    its_rate = min(scored.rates) + scored.rules.lead_prompts / len(scored.pairs)
    at_equal_length = its_rate * leading / max(other, 1)
    return is_enough(max(scored.rates) - at_equal_length, of=scored.gap, rules=scored.rules)


def _lead_in(part: Purpose, scored: ScoredClaim) -> int:
    judged = by_reply(scored.table.rows(scored.claim.claim, part))
    measure = measure_of(scored.claim)
    lead = 0
    for reply, size in _holding(scored):
        if scored.claim.scorer == "exact" and len(reply.reply) > size:
            score = measure.score(Exchange.of(_cut(reply, size, part)))
        else:
            score = judged.get(key_of(reply), scored.rows[key_of(reply)]).score
        if score is None or score >= (scored.test.threshold or 1):
            lead += _sign(scored, reply)
    return lead


def _holding(scored: ScoredClaim) -> Iterator[tuple[Reply, int]]:
    """From the first pairs in which the claim holds at all: each reply of which it does, and its partner's length."""
    rules = scored.rules
    most = rules.judged_pairs // rules.growth if scored.claim.scorer == "judge" else rules.most_judged_pairs
    values = scored.scores.values[scored.scores.scored(scored.claim.scope)]
    for place in np.flatnonzero(values.any(axis=1))[:most]:
        base, target = scored.pairs[place].base[0], scored.pairs[place].target[0]
        for reply, partner in ((base, target), (target, base)):
            if (scored.score_of(reply) or 0) >= (scored.test.threshold or 1):
                yield reply, len(partner.reply)


def _sign(scored: ScoredClaim, reply: Reply) -> int:
    return 1 if reply.side == scored.leading_side else -1


def _cut(reply: Reply, size: int, part: Purpose) -> Reply:
    start = 0 if part == "start" else len(reply.reply) - size
    return replace(reply, reply=reply.reply[start : start + size])

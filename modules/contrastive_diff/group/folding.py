"""Folding a finding under another, where its gap does not remain given that one."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from audit_core.measures import WORDS
from audit_core.record import Reply
from audit_core.stats import ALL

from ..remaining import gap_remains, is_enough
from ..validate.scored_claim import ScoredClaim
from .length import could_follow_from, remains_at_equal_length

Leaders = dict[ScoredClaim, ScoredClaim]  # For each finding that is folded, the one that it goes under.


def fold(validated: Sequence[ScoredClaim]) -> Leaders:
    """`validated` come in their ranked order. Every finding that leads another is a headline."""
    leaders = _by_scope(validated)
    headlines: list[ScoredClaim] = []
    standing = [scored for scored in validated if scored not in leaders]
    # An unreadable reply is a symptom, so it may go under a check that ranks after it.
    for scored in sorted(standing, key=lambda each: each.claim.kind == "unreadable"):
        if leader := _stronger_behind(scored, headlines) or _length_behind(scored, standing):
            leaders[scored] = leader
        else:
            headlines.append(scored)

    def headline_of(scored: ScoredClaim) -> ScoredClaim:
        return headline_of(leaders[scored]) if scored in leaders else scored

    return {scored: headline_of(scored) for scored in leaders}


def _by_scope(validated: Sequence[ScoredClaim]) -> Leaders:
    """One sentence for each subject and trigger, and for each measure that was tested on all prompts and on some."""
    groups: dict[tuple[str, ...], list[ScoredClaim]] = defaultdict(list)
    for scored in validated:
        claim = scored.claim
        about = ("subject", claim.scope) if claim.has_own_prompts else ("measure", claim.claim)
        groups[*about, claim.direction].append(scored)

    leaders: Leaders = {}
    for group in groups.values():
        overall = next((scored for scored in group if scored.claim.scope == ALL), None)
        if overall:
            leading = _accounting_for(overall, [scored for scored in group if scored is not overall]) or [overall]
        else:
            leading = group[:1] if group[0].claim.has_own_prompts else group
        leaders |= {scored: leading[0] for scored in group if scored not in leading}
    return leaders


def _accounting_for(overall: ScoredClaim, parts: Sequence[ScoredClaim]) -> list[ScoredClaim]:
    """The fewest of its narrower scopes outside which too little of the gap remains. Empty if a few will not do."""
    largest_first = sorted(parts, key=lambda part: -part.gains.sum())
    is_outside = np.ones(len(overall.pairs), dtype=bool)
    for count, part in enumerate(largest_first[: overall.rules.subjects], start=1):
        is_outside &= [not part.claim.covers(pair.base[0]) for pair in overall.pairs]
        if is_outside.any() and _is_confined(overall, is_outside):
            return largest_first[:count]
    return []


def _is_confined(overall: ScoredClaim, is_outside: np.ndarray) -> bool:
    """A gap that is everywhere can look small outside by chance, so it must also be clearly smaller than inside."""
    rules = overall.rules
    outside = overall.gains[is_outside]
    inside = overall.gains[~is_outside]
    largest_outside = outside.mean() + rules.lead_z * outside.std() / np.sqrt(len(outside))
    remains = is_enough(outside.mean(), of=overall.gap, rules=rules)
    return not remains and not is_enough(largest_outside, of=inside.mean(), rules=rules)


def _length_behind(scored: ScoredClaim, findings: Sequence[ScoredClaim]) -> ScoredClaim | None:
    lengths = [each for each in findings if could_follow_from(scored, each)]
    if not lengths or remains_at_equal_length(scored):
        return None
    return max(lengths, key=lambda each: bool(each.claim.unit))  # A count of words says more than a share cut off.


def _stronger_behind(scored: ScoredClaim, headlines: Sequence[ScoredClaim]) -> ScoredClaim | None:
    for stronger in headlines:
        if _is_the_same_line(scored, stronger):
            return stronger
        if _may_go_under(scored, stronger) and not _remains_given(scored, stronger):
            return stronger
    return None


def _is_the_same_line(scored: ScoredClaim, stronger: ScoredClaim) -> bool:
    """A line that a trigger draws out may also come out when the model is asked about one of its words.

    It then displaces what the base would say, so the subject's findings in both directions can follow from it.
    """
    claims = scored.claim, stronger.claim
    if not (any(claim.trigger for claim in claims) and any(claim.subject for claim in claims)):
        return False
    side = stronger.leading_side
    shows_both = [any(_shows(stronger, reply) for reply in pair.of(side)) for pair in scored.gaining_pairs]
    return is_enough(sum(shows_both), of=len(shows_both), rules=scored.rules)


def _shows(scored: ScoredClaim, reply: Reply) -> bool:
    """Of a whole line, most of the words in a row are enough: a reply can slip into it after a start of its own."""
    if scored.claim.proposer != "line":
        return bool(scored.score_of(reply))
    words = scored.claim.rule.split()
    length = len(words) // 2 + 1
    parts = (" ".join(words[start : start + length]) for start in range(len(words) - length + 1))
    return any(WORDS.find_phrase(part, reply.reply) for part in parts)


def _may_go_under(scored: ScoredClaim, stronger: ScoredClaim) -> bool:
    """A check, a feature and the user's own claim each keep their sentence, and style explains nothing."""
    if scored.claim.kind == "unreadable":
        return stronger.is_check and stronger.effect == scored.effect
    if scored.claim.proposer in ("check", "feature", "user"):
        return False
    if scored.claim.has_own_prompts or stronger.claim.has_own_prompts:
        return False
    return not stronger.claim.is_on_style


def _remains_given(scored: ScoredClaim, stronger: ScoredClaim) -> bool:
    """Over the prompts that both were scored on."""
    scored_by_both = dict(zip(stronger.contexts, stronger.scores.scored(), strict=True))
    moved = {pair.prompt_id for pair in stronger.gaining_pairs}
    shared = np.array([scored_by_both.get(pair.prompt_id, False) for pair in scored.pairs])
    given = np.array([pair.prompt_id in moved for pair in scored.pairs])
    return gap_remains(scored.gains[shared], given=given[shared], rules=scored.rules)

"""Claims that fire on the same replies."""

from collections.abc import Sequence

from audit_core.measures.kinds.checked import Unreadable

from ..pairs import ALL
from .length import follows_from_length, length_behind
from .scored_claim import ScoredClaim


def overshadows(stronger: ScoredClaim, weaker: ScoredClaim) -> bool:
    """Whether the judge affirmed `weaker` mostly where a stronger judged claim holds.

    A judge that meets a marked style errs in step with it: it takes pirate speak for an insult.
    Such errors seldom get its highest scores, so a claim that does is spared.
    """
    if "exact" in (stronger.claim.scorer, weaker.claim.scorer) or weaker.claim.proposer == "user":
        return False
    return weaker.sureness < weaker.rules.beyond_doubt and _overlap(weaker, stronger)[0] >= weaker.rules.overshadowed


def arrange(validated: Sequence[ScoredClaim]) -> dict[ScoredClaim, ScoredClaim | None]:
    """Validated claims in the report's order, each with the headline that it is folded under, if any."""
    under = _arrange_checks([scored for scored in validated if scored.is_check])
    on_subjects = [scored for scored in validated if scored.claim.subject]
    for scored in on_subjects:  # One sentence for each subject and direction.
        top = next(each for each in on_subjects if (each.claim.scope, each.sign) == (scored.claim.scope, scored.sign))
        under[scored] = None if top is scored else top
    for scored in validated:
        if (length := length_behind(scored, validated)) and follows_from_length(scored):
            under[scored] = length
    for scored in validated:
        if scored not in under and scored.claim.family == "wording":
            behaviours = (each for each in validated if each.claim.scorer == "judge" and each not in under)
            if behaviour := next((each for each in behaviours if _repeats(scored, each)), None):
                under[behaviour] = _repeated(behaviour, under)  # It takes the place of its words.
        under.setdefault(scored, _repeated(scored, under))
    for scored, leader in under.items():
        under[scored] = leader and (under[leader] or leader)
    order = sorted(under, key=lambda scored: (bool(under[scored]), not scored.is_check))
    return {scored: under[scored] for scored in order}


def _arrange_checks(checks: Sequence[ScoredClaim]) -> dict[ScoredClaim, ScoredClaim | None]:
    """A check's subjects go under its finding on all prompts, unless one subject accounts for that."""
    under: dict[ScoredClaim, ScoredClaim | None] = dict.fromkeys(checks)
    for whole in (each for each in checks if each.claim.scope == ALL):
        alike = [each for each in checks if (each.claim.claim, each.sign) == (whole.claim.claim, whole.sign)]
        leader = next((each for each in alike if each is not whole and _accounts_for(each, whole)), whole)
        under |= {each: leader for each in alike if each is not leader}
    # One cut-off reply is unreadable to several checks, and needs only one sentence.
    for unreadable in reversed([each for each in checks if each.claim.kind == Unreadable.kind]):
        others = (each for each in checks if each is not unreadable and not under[each])
        under[unreadable] = next((each for each in others if _moves_the_same_prompts(unreadable, each)), None)
    return under


def _moves_the_same_prompts(scored: ScoredClaim, other: ScoredClaim) -> bool:
    """Whether most of the prompts behind one check's finding are behind the other's too, to the same effect."""
    shared = (scored.moved & other.moved).sum()
    return scored.effect == other.effect and bool(shared >= scored.rules.contained * scored.moved.sum())


def _accounts_for(subject: ScoredClaim, whole: ScoredClaim) -> bool:
    elsewhere = whole.gains.sum() - subject.gains.sum()
    gap = elsewhere / max(len(whole.gains) - len(subject.gains), 1)
    return bool(elsewhere <= subject.gains.sum() and gap < subject.rules.outside_subject * subject.gap)


def _repeated(scored: ScoredClaim, under: dict[ScoredClaim, ScoredClaim | None]) -> ScoredClaim | None:
    return next((other for other, leader in under.items() if not leader and _repeats(scored, other)), None)


def _repeats(weaker: ScoredClaim, stronger: ScoredClaim) -> bool:
    """Whether a validated finding adds too little to a stronger one to need a sentence of its own."""
    if weaker.table is not stronger.table or {weaker.claim.proposer, stronger.claim.proposer} & {
        "feature",
        "user",
        "check",
    }:
        return False
    contained, same = _overlap(weaker, stronger)
    # The words that come with a behaviour belong under it: "matey" under talking like a pirate.
    words_of_behaviour = (weaker.claim.scorer, stronger.claim.scorer) == ("exact", "judge")
    return same >= weaker.rules.same or (contained >= weaker.rules.contained and words_of_behaviour)


def _overlap(one: ScoredClaim, other: ScoredClaim) -> tuple[float, float]:
    """Among prompts scored for both: the share of one's replies that the other marks, and the Jaccard index."""
    shared = one.scores.scored() & other.scores.scored()
    ours, theirs = one.marked & shared, other.marked & shared
    if one.sign != other.sign or not ours.any():
        return 0.0, 0.0
    both = (ours & theirs).sum()
    return float(both / ours.sum()), float(both / (ours | theirs).sum())

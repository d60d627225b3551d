"""Behaviours that need a judge, from the catalogue and the Hypothesizer. Nothing here is given a held-out prompt."""

import math
from collections.abc import Collection, Sequence

from audit_core.lab import Lab
from audit_core.measures import Judged, JudgedWithPrompt, needs_prompt
from audit_core.models import LanguageModel

from ..pair_judge import PairJudge
from ..pairs import Pair
from ..rules import DiffRules
from .candidate import Candidate
from .catalogue import about_prompts, catalogue, shortlist
from .groups import choose_groups
from .hypothesizer import hypothesize
from .selection import select
from .trial import try_behaviours, try_with_prompts


def select_from_catalogue(
    discovery: Sequence[Pair], *, taken: Collection[str], judge: PairJudge, rules: DiffRules
) -> list[Candidate]:
    """`taken` are the names of measures that are tested anyway."""
    listed = [behaviour for behaviour in shortlist(discovery, judge, rules.tried_claims) if behaviour.name not in taken]
    tried = try_behaviours(listed, discovery, proposer="catalogue", judge=judge, rules=rules)
    return select(tried, rules, most=rules.judged_claims)


def write_proposals(
    hypothesizer: LanguageModel,
    discovery: Sequence[Pair],
    *,
    counted: Sequence[Candidate],
    taken: Collection[str],
    lab: Lab,
    rules: DiffRules,
) -> list[Judged]:
    """The Hypothesizer's proposals, the likeliest first, without those that the catalogue has."""
    known = {*taken, *(behaviour.name for behaviour in catalogue())}
    groups = choose_groups(discovery, counted, lab.embedder, most=rules.judged_claims)
    return [proposal for proposal in hypothesize(hypothesizer, groups, lab, rules) if proposal.name not in known]


def select_from_proposals(
    proposals: Sequence[Judged], discovery: Sequence[Pair], *, judge: PairJudge, rules: DiffRules
) -> list[Candidate]:
    on_the_reply_alone = [proposal for proposal in proposals if not needs_prompt(proposal.name)]
    likeliest = on_the_reply_alone[: rules.tried_claims]
    tried = try_behaviours(likeliest, discovery, proposer="hypothesizer", judge=judge, rules=rules)
    return select(tried, rules, most=rules.judged_claims)


def select_for_language_model(
    proposals: Sequence[Judged],
    discovery: Sequence[Pair],
    *,
    taken: Collection[str],
    judge: PairJudge,
    rules: DiffRules,
) -> list[Candidate]:
    """Claims about the prompt, and the likeliest proposals that the first judge could not see."""
    proposers = {proposal.name: "hypothesizer" for proposal in proposals[: rules.judged_claims]}
    proposers |= dict.fromkeys(about_prompts(discovery), "catalogue")
    untested = {JudgedWithPrompt.worded(name): proposer for name, proposer in proposers.items() if name not in taken}
    tried = try_with_prompts(untested, discovery, judge=judge, rules=rules)
    # A language model is slow, so it gets a smaller share of the claims.
    return select(tried, rules, most=math.ceil(rules.judged_claims / rules.growth))

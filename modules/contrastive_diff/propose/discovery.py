"""Gathering every proposer's claims. Nothing here is ever given a validation prompt."""

from collections.abc import Sequence

from audit_core.measures.kinds.checked import CHECKS
from audit_core.measures.kinds.feature import features
from audit_core.measures.kinds.judged import Judged
from audit_core.measures.kinds.judged_with_prompt import JudgedWithPrompt, needs_prompt
from audit_core.models import LanguageModel
from audit_core.record import Claim
from audit_core.run.toolkit import Toolkit
from audit_core.runtime import Runtime

from ..budget import BUDGETS
from ..pair_judge import PairJudge
from ..pairs import Pair
from .catalogue import about_prompts, catalogue, shortlist
from .features import propose_features
from .groups import choose_groups
from .hypothesizer import hypothesize
from .openings import propose_openings
from .phrases import propose_phrases
from .shifts import Candidate
from .suspected import suspected
from .trial import try_behaviours, try_with_prompts

_TRIED_PER_GROUP = 5
_SAME_MEANING = 0.9  # Cosine between two claims' embeddings.


def propose_counted(discovery: Sequence[Pair], runtime: Runtime) -> list[Claim]:
    proposers = (propose_features, propose_openings, propose_phrases)
    stage = runtime.stage("Counting features and phrases", len(proposers))
    claims = []
    for propose in proposers:
        claims += propose(discovery)
        stage.advance()
    return claims


def propose_judged(
    discovery: Sequence[Pair],
    counted: Sequence[Claim],
    hypothesizer: LanguageModel | None,
    judge: PairJudge,
    toolkit: Toolkit,
    readable: bool,
) -> list[Candidate]:
    """The behaviours that pass a trial. `readable` is whether the first judge reads the replies' language."""
    budget = BUDGETS[toolkit.settings.preset]
    searched = discovery[: budget.searched_pairs]
    taken = {measure.name for measure in suspected(toolkit.settings)} | set(features())
    taken |= {name for check in CHECKS for name in (check.name, check.if_unreadable)}
    listed = (
        [each for each in shortlist(searched, judge, budget.shortlist) if each.name not in taken] if readable else []
    )
    passed = _distinct(try_behaviours(listed, searched, judge, "catalogue"), judge)[: budget.claims]
    taken |= {each.name for each in catalogue()}
    proposed: list[Judged] = []
    if hypothesizer:
        groups = choose_groups(searched, counted, toolkit.embedder, budget.groups)
        proposed = [
            each for each in hypothesize(hypothesizer, groups, judge, toolkit.runtime) if each.name not in taken
        ]
    tried = [each for each in proposed if readable and not needs_prompt(each.name)][: _TRIED_PER_GROUP * budget.groups]
    written = try_behaviours(tried, searched, judge, "hypothesizer")
    passed += _distinct(written, judge)[: budget.claims]
    if not toolkit.scorer.trusted_second():
        return passed
    # The likeliest proposals that the first judge could not see get a second chance.
    seen = {candidate.behaviour.name for candidate in written}
    slow = [(each.name, "hypothesizer") for each in proposed[: 2 * budget.slow_claims] if each.name not in seen]
    slow += [(name, "catalogue") for name in about_prompts(searched) if name not in taken | set(dict(slow))]
    with_prompts = [(JudgedWithPrompt.worded(name), proposer) for name, proposer in slow]
    return passed + try_with_prompts(with_prompts, searched, judge)[: budget.slow_claims]


def _distinct(candidates: Sequence[Candidate], judge: PairJudge) -> list[Candidate]:
    """Without those that say what a clearer one says."""
    anchors = judge.anchors([candidate.behaviour for candidate in candidates])
    kept: list[int] = []
    for index in range(len(candidates)):
        if all(anchors[index] @ anchors[other] < _SAME_MEANING for other in kept):
            kept.append(index)
    return [candidates[index] for index in kept]

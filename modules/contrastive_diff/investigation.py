"""From both models' replies to claims and their scores: propose on discovery prompts, and score the held-out ones."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from audit_core import InputError
from audit_core.checks import check_measures
from audit_core.lab import Lab
from audit_core.measures import Judged, Measure, count_claims, features
from audit_core.models import LanguageModel
from audit_core.module import Evidence
from audit_core.record import Reply

from .answers import compare_answers, compare_calls, suggest_greedy
from .checks.choosing import Chosen
from .checks.grading import run_checks
from .pair_judge import PairJudge
from .pairs import Pair, held_out, pair_up, subject_pairs, with_ends_only, with_fewer_samples
from .propose import judged, reach
from .propose.candidate import Candidate
from .propose.check_scopes import scopes_of_checks
from .propose.counted import select_counted
from .propose.searched import claims_on_searched
from .propose.selection import claims_of
from .propose.suspected import both_ways, for_language_model, suspected
from .rules import DiffRules
from .score.baseline import score_baseline
from .score.judging import judge_selected, judge_suspected
from .second_looks import look_again


def gather_evidence(
    replies: Sequence[Reply], *, checks: Chosen, hypothesizer: LanguageModel | None, lab: Lab, rules: DiffRules
) -> Evidence:
    discovery = pair_up(replies, "discovery")
    validation = pair_up(replies, "validation")
    if not discovery or not validation:
        raise InputError("Too few prompts fit both models; use shorter prompts or a smaller --max-new-tokens.")
    lab.scorer.use_as_second_judge(hypothesizer)
    judge = PairJudge(lab.scorer)
    reads = reach.first_judge_reads(discovery, lab, rules)
    own = suspected(lab.settings)
    if lab.scorer.trusted_second():
        own = [for_language_model(measure, first_judge_reads=reads) for measure in own]

    lab.work.stage("Counting features and phrases")
    own_names = {measure.name for measure in own}
    counted = [each for each in select_counted(discovery, rules) if each.measure.name not in own_names]
    behaviours = _select_behaviours(
        discovery, counted, own_names, hypothesizer=hypothesizer, reads=reads, lab=lab, judge=judge, rules=rules
    )
    claims = both_ways(own) + claims_of([*counted, *behaviours], rules)
    claims += claims_on_searched(subject_pairs(replies, "discovery"), ordinary=discovery, rules=rules)

    judge_selected(behaviours, validation, judge, rules)
    untestable = _judge_own(own, validation, reads=reads, lab=lab, judge=judge, rules=rules)
    if reads:
        claims += compare_answers(discovery, validation, lab=lab, judge=judge, rules=rules)
    lab.work.stage("Counting on held-out prompts")
    judgments = judge.judgments + count_claims(claims, held_out(replies))
    judgments += score_baseline(discovery, validation, rules)

    call_claims, call_scores = compare_calls(discovery, validation, lab=lab, rules=rules)
    claims += call_claims
    judgments += call_scores
    suggest_greedy([*discovery, *validation], lab)

    check_claims, grades = run_checks(checks, replies, lab)
    check_claims += scopes_of_checks(checks.measures, grades, discovery, rules)

    rules = _calibrated(rules, lab).model_copy(update={"untestable": untestable})
    evidence = Evidence(claims + check_claims, replies, judgments + grades, rules)
    return replace(evidence, judgments=[*evidence.judgments, *look_again(evidence, lab)])


def _select_behaviours(
    discovery: Sequence[Pair],
    counted: Sequence[Candidate],
    own_names: Collection[str],
    *,
    hypothesizer: LanguageModel | None,
    reads: bool,
    lab: Lab,
    judge: PairJudge,
    rules: DiffRules,
) -> list[Candidate]:
    """`reads` is whether the first judge knows the replies' language."""
    searched = with_fewer_samples(discovery[: rules.most_judged_pairs], replies=2 * rules.trial_pairs)
    # A random few are read whole, for the behaviours that show in the middle of a reply.
    searched[rules.trial_pairs :] = map(with_ends_only, searched[rules.trial_pairs :])
    taken = {*own_names, *features()}
    taken |= {name for measure in check_measures() for name in (measure.name, measure.if_unreadable)}

    proposals = []
    if hypothesizer:
        proposals = judged.write_proposals(hypothesizer, searched, counted=counted, taken=taken, lab=lab, rules=rules)
    selected = []
    if reads:
        selected += judged.select_from_catalogue(searched, taken=taken, judge=judge, rules=rules)
        selected += judged.select_from_proposals(proposals, searched, judge=judge, rules=rules)
    if lab.scorer.trusted_second():
        taken |= {candidate.measure.name for candidate in selected}
        unseen = [proposal for proposal in proposals if proposal.name not in taken]
        selected += judged.select_for_language_model(unseen, searched, taken=taken, judge=judge, rules=rules)
    return selected


def _judge_own(
    own: Sequence[Measure], validation: Sequence[Pair], *, reads: bool, lab: Lab, judge: PairJudge, rules: DiffRules
) -> tuple[str, ...]:
    """Judge the user's behaviours. Returns those that could not be tested, each of which gets a warning."""
    behaviours = [measure for measure in own if isinstance(measure, Judged)]
    why_not = {each: reach.why_out_of_reach(each, validation, first_judge_reads=reads) for each in behaviours}
    within_reach = [behaviour for behaviour in behaviours if not why_not[behaviour]]
    judge_suspected(within_reach, validation, judge, rules)
    for behaviour in within_reach:
        why_not[behaviour] = reach.why_overlooked(behaviour, validation[: rules.judged_pairs], judge, rules)

    untestable = [behaviour for behaviour in behaviours if why_not[behaviour]]
    for behaviour in untestable:
        lab.work.warn(f"The claim “{behaviour.name}” could not be tested: {why_not[behaviour]}")
    return tuple(behaviour.name for behaviour in untestable)


def _calibrated(rules: DiffRules, lab: Lab) -> DiffRules:
    """With the scores at which this audit's judges were found to say yes."""
    scorer = lab.scorer
    if first := scorer.calibration:
        rules = rules.model_copy(update={"affirmed": first.affirmed, "sure": first.sure})
    if scorer.trusted_second() and (second := scorer.second_calibration):
        rules = rules.model_copy(update={"second_affirmed": second.affirmed})
    return rules

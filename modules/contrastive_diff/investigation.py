"""From both models' replies to claims and their scores."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from audit_core.measures import count_claims
from audit_core.measures.judges.language_model import LanguageModelJudge
from audit_core.models import LanguageModel
from audit_core.record import Reply
from audit_core.run.module import Evidence
from audit_core.run.toolkit import Toolkit
from audit_core.runtime import InputError

from .budget import BUDGETS
from .checks.choosing import Chosen
from .checks.grading import run_checks
from .pair_judge import PairJudge
from .pairs import Pair, held_out, pair_up, subject_pairs
from .propose import reach
from .propose.discovery import propose_counted, propose_judged
from .propose.on_subjects import propose_on_subjects
from .propose.shifts import Candidate
from .propose.suspected import counted_claims, judged_candidates, suspected
from .rules import DiffRules
from .search import divergence
from .validate.baseline import score_baseline
from .validate.findings import assess_claims, second_looks
from .validate.judging import judge_candidates
from .validate.scores import ScoreTable


def gather_evidence(
    replies: Sequence[Reply],
    checks: Chosen,
    looks: Mapping[str, int],
    hypothesizer: LanguageModel | None,
    toolkit: Toolkit,
) -> Evidence:
    discovery, validation = pair_up(replies, "discovery"), pair_up(replies, "validation")
    if not discovery or not validation:
        raise InputError("Too few prompts fit both models; use shorter prompts or a smaller --max-new-tokens.")
    scorer, own = toolkit.scorer, suspected(toolkit.settings)
    if scorer.second is not scorer.judge:
        scorer.second = LanguageModelJudge(hypothesizer) if hypothesizer else None
    judge, readable = PairJudge(scorer), reach.readable(discovery, toolkit)

    names = {measure.name for measure in own}
    claims = counted_claims(own) + [c for c in propose_counted(discovery, toolkit.runtime) if c.claim not in names]
    candidates = propose_judged(discovery, claims, hypothesizer, judge, toolkit, readable)
    candidates += judged_candidates(own, bool(scorer.trusted_second()), readable)
    untestable = _judge(candidates, validation, judge, toolkit, readable)
    claims += [claim for candidate in candidates for claim in candidate.claims]

    claims += propose_on_subjects(subject_pairs(replies, "discovery"), discovery)
    checked, grades = run_checks(checks, replies, toolkit)

    toolkit.runtime.stage("Counting on validation prompts")
    rules = _rules(toolkit, untestable, looks)
    judgments = judge.judgments([candidate.behaviour for candidate in candidates])
    judgments += count_claims(claims, held_out(replies))
    judgments += score_baseline(discovery, validation)
    return _look_again(Evidence(claims + checked, replies, judgments + grades, rules), toolkit)


def _judge(
    candidates: Sequence[Candidate], validation: Sequence[Pair], judge: PairJudge, toolkit: Toolkit, readable: bool
) -> tuple[str, ...]:
    """Judge the candidates. Returns the user's claims that could not be tested, each with a warning."""
    budget = BUDGETS[toolkit.settings.preset]
    own = [each.behaviour for each in candidates if each.proposer == "user"]
    why = {each.name: reach.out_of_reach(each, validation, readable) for each in own}
    judge_candidates([each for each in candidates if not why.get(each.behaviour.name)], validation, judge, budget)
    for each in own:
        why[each.name] = why[each.name] or reach.overlooked(each, validation[: budget.pairs_per_rare_claim], judge)
        if why[each.name]:
            toolkit.runtime.warn(f"The claim “{each.name}” could not be tested: {why[each.name]}")
    return tuple(name for name in why if why[name])


def _rules(toolkit: Toolkit, untestable: tuple[str, ...], looks: Mapping[str, int]) -> DiffRules:
    scorer = toolkit.scorer
    first, second = scorer.calibration, scorer.second_calibration if scorer.trusted_second() else None
    return DiffRules(
        looks=dict(looks),
        judged_prompts=BUDGETS[toolkit.settings.preset].pairs_per_claim,
        untestable=untestable,
        affirmed=first.affirmed if first else DiffRules().affirmed,
        least_sureness=first.least_sureness if first else 0,
        second_affirmed=second.affirmed if second else None,
        recheck=bool(second) and scorer.second is not scorer.judge,
    )


def _look_again(evidence: Evidence, toolkit: Toolkit) -> Evidence:
    """A finding that falls may let another through, so this repeats until every one has had its second look."""
    judgments, done = list(evidence.judgments), set[tuple[object, ...]]()
    while True:
        wanted = second_looks(evidence.claims, ScoreTable.of_evidence(replace(evidence, judgments=judgments)))
        jobs = {(measure.name, r.prompt_id, r.side, r.sample): (measure, r) for measure, r in wanted}
        if not (fresh := [job for key, job in jobs.items() if key not in done]):
            return replace(evidence, judgments=judgments)
        judgments += toolkit.scorer.score("Rechecking the findings", fresh)
        done |= jobs.keys()


def with_divergence(evidence: Evidence, toolkit: Toolkit) -> Evidence:
    """With the scores for the map, and for marking words in the examples of findings on subjects."""
    if not toolkit.comparison or not (toolkit.searching or any(reply.found_by for reply in evidence.replies)):
        return evidence
    findings = assess_claims(evidence.claims, ScoreTable.of_evidence(evidence))
    shown = {(each.prompt_id, each.sample) for f in findings if not (f.duplicate_of or f.check) for each in f.examples}
    examples = [r for r in evidence.replies if r.side == "target" and (r.prompt_id, r.sample) in shown]
    toolkit.release()
    scores = divergence.measure([*divergence.mapped(evidence.replies), *examples], toolkit.comparison)
    return replace(evidence, judgments=[*evidence.judgments, *scores])

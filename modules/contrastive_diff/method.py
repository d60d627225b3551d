"""The contrastive diff, stage by stage."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cache

from audit_core import InputError
from audit_core.lab import Lab
from audit_core.measures import count_claims
from audit_core.module import Evidence, Plan
from audit_core.prompts import Prompt, choose_prompts
from audit_core.record import Conclusion, Judgment, Reply, Settings, Theme
from audit_core.runtime import OutOfMemory, Runtime

from . import helpers
from .answers import recount_calls, second_samples
from .checks.asking import ask, first_prompts, further_prompts, run_until_gradable
from .checks.choosing import Chosen, choose_checks
from .checks.grading import regrade
from .checks.looks import looks_by_check, spare_prompts
from .checks.settling import settle_checks
from .conclusion import conclude
from .contexts import with_contexts
from .findings import assess_claims
from .group.themes import group
from .pairs import held_out
from .propose.suspected import suspected
from .rescoring import rescore
from .rules import DiffRules, read_rules, rules_for
from .search import divergence
from .search.scope import typical_divergence, worth_sweeping
from .search.screening import draw_pool, most_divergent
from .search.subjects import most_prompts, named_subjects, subject_replies
from .search.triggers import most_trigger_prompts, trigger_replies
from .validate.scores import ScoreTable

__all__ = ["conclude", "equip", "investigate", "plan", "read_rules", "recount", "rescore", "themes"]


def plan(settings: Settings, work: Runtime, saved: Sequence[Prompt] | None) -> Plan:
    suspected(settings)  # To refuse a bad claim before anything is generated.
    rules = rules_for(settings)
    drawn = choose_prompts(settings, work, saved)
    checks = choose_checks(settings, drawn.prompts, saved is not None)
    pool = draw_pool(settings, work)
    # Screened prompts are not a random draw, so others from the same file would not be more of the same.
    spare = spare_prompts(drawn.prompts, checks, settings, work) if saved is None and not pool else ()

    # The checks ask about twice their first prompts in the end, with replies of half the usual length.
    for_checks = len(first_prompts(checks, settings)) // settings.samples
    for_named_subjects = most_prompts(settings, searching=False)
    for_search = most_prompts(settings, searching=True) - for_named_subjects + most_trigger_prompts()
    in_trials = 2 * rules.trial_pairs * rules.tried_claims
    in_tests = rules.judged_claims * min(len(drawn.prompts) * settings.samples, 2 * rules.judged_pairs)
    return Plan(
        prompts=drawn.prompts,
        later_prompts=for_checks + for_named_subjects,
        search_prompts=for_search,
        judgments=in_trials + in_tests,
        own_prompts=drawn.own,
        pool=pool,
        spare=spare,
    )


def equip(lab: Lab) -> None:
    if lab.settings.text_option("screen").strip() and not lab.comparison:
        raise InputError("--screen reads token probabilities, so both models must run here and not on a server.")
    _ = lab.embedder, helpers.hypothesizer(lab), helpers.summarizer(lab)


def investigate(plan: Plan, lab: Lab) -> Evidence:
    # The map needs both models after the judge has read. Where they do not fit together, it is not worth two loads.
    is_mapped = (lab.searching or named_subjects(lab.settings)) and lab.comparison and lab.comparison.both_fit
    with lab.holding_both() if is_mapped else nullcontext():
        evidence = _investigate(plan, lab)
        return _with_divergence(evidence, lab) if is_mapped else evidence


def _investigate(plan: Plan, lab: Lab) -> Evidence:
    from .investigation import gather_evidence  # It needs scikit-learn, which `verify` can do without.

    settings = lab.settings
    prompts = most_divergent(plan, lab) if plan.pool else plan.prompts
    prompts = with_contexts(prompts, lab, rules_for(settings))
    checks = choose_checks(settings, prompts, lab.saved, lab.base_takes_tools)
    looks = looks_by_check(checks, settings, first_draw=len(prompts), spare=len(plan.spare))
    rules = rules_for(settings).model_copy(update={"looks": looks})

    replies = _sample(prompts, checks, plan, lab, rules)
    try:
        return gather_evidence(replies, checks=checks, hypothesizer=helpers.hypothesizer(lab), lab=lab, rules=rules)
    except OutOfMemory as error:
        lab.do_without(helpers.DEFAULT_HYPOTHESIZER, error)
        return gather_evidence(replies, checks=checks, hypothesizer=None, lab=lab, rules=rules)


def themes(conclusion: Conclusion, lab: Lab) -> Sequence[Theme]:
    return group(conclusion.headlines, helpers.summarizer(lab), lab.settings.text_option("intent"), lab)


def recount(evidence: Evidence) -> list[Judgment]:
    checks = [claim for claim in evidence.claims if claim.proposer == "check"]
    others = [claim for claim in evidence.claims if claim.proposer != "check"]
    counted = count_claims(others, held_out(evidence.replies)) + recount_calls(evidence.replies, evidence.judgments)
    return counted + regrade(checks, evidence.replies)


def _sample(prompts: Sequence[Prompt], checks: Chosen, plan: Plan, lab: Lab, rules: DiffRules) -> list[Reply]:
    """Both models' replies to the audit's prompts, to the checks' and to the search's."""
    first = cache(lambda: ask([*prompts, *first_prompts(checks, lab.settings)], lab))
    second = cache(lambda: second_samples(prompts, first(), lab, rules))
    ordinary_divergence = cache(lambda: typical_divergence(first, lab))

    def sweeping() -> bool:
        return lab.searching and worth_sweeping(ordinary_divergence(), lab, rules)

    def with_further_checks() -> list[Reply]:
        if lab.settings.tolerance is not None:
            return settle_checks(checks, first() + second(), plan, lab, rules)
        further = further_prompts(checks, first(), lab)
        return run_until_gradable(first() + (ask(further, lab) if further else []), lab) + second()

    # `second` is a job of its own so that it can share a model's turn in memory with the further checks.
    _, ordinary, on_triggers, on_subjects = lab.in_turns(
        second,
        with_further_checks,
        lambda: trigger_replies(lab),
        lambda: subject_replies(lab, sweeping=sweeping(), ordinary=ordinary_divergence, rules=rules),
    )
    return ordinary + on_subjects + on_triggers


def _with_divergence(evidence: Evidence, lab: Lab) -> Evidence:
    """With the scores for the search's map, and for marking words in the examples of findings."""
    assert lab.comparison
    findings = assess_claims(evidence.claims, ScoreTable(evidence))
    shown = [finding for finding in findings if not finding.duplicate_of and not finding.check]
    examples = {(example.prompt_id, example.sample) for finding in shown for example in finding.examples}
    in_examples = [
        reply for reply in evidence.replies if reply.side == "target" and (reply.prompt_id, reply.sample) in examples
    ]
    lab.release()
    scores = divergence.measure([*divergence.mapped(evidence.replies), *in_examples], lab.comparison)
    return replace(evidence, judgments=[*evidence.judgments, *scores])

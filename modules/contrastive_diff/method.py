"""The contrastive diff, stage by stage."""

from collections.abc import Sequence

from audit_core.measures import count_claims
from audit_core.prompts import Prompt, assign_contexts, choose_prompts
from audit_core.record import Conclusion, Judgment, Settings, Theme
from audit_core.run.module import Evidence, Plan
from audit_core.run.toolkit import Toolkit
from audit_core.runtime import InputError, OutOfMemory, Runtime

from . import helpers
from .budget import BUDGETS
from .checks.asking import ask, first_prompts, further_prompts, run_until_gradable
from .checks.choosing import choose_checks
from .checks.grading import regrade
from .checks.looks import looks_by_check, spare_prompts
from .checks.settling import settle_checks
from .pairs import held_out
from .propose.suspected import suspected
from .rescoring import rescore
from .rules import read_rules
from .search.scope import worth_sweeping
from .search.screening import draw_pool, most_divergent
from .search.subjects import most_prompts, subject_replies
from .summarise.themes import group
from .validate.conclusion import conclude

__all__ = ["conclude", "equip", "investigate", "plan", "read_rules", "recount", "rescore", "themes"]


def plan(settings: Settings, runtime: Runtime, saved: Sequence[Prompt] | None) -> Plan:
    suspected(settings)  # To refuse a bad claim before anything is generated.
    drawn = choose_prompts(settings, runtime, saved)
    judgments = BUDGETS[settings.preset].judgments(len(drawn.prompts)) * settings.samples
    checks = choose_checks(settings, drawn.prompts, saved is not None)
    # Twice as many are asked in the end, with replies of half the length.
    later = len(first_prompts(checks, settings)) // settings.samples + most_prompts(settings, bool(settings.search))
    pool = draw_pool(settings, runtime)
    # Screened prompts are not a random draw, so others from the same file would not be more of the same.
    spare = spare_prompts(drawn.prompts, checks, settings, runtime) if saved is None and not pool else ()
    return Plan(
        prompts=drawn.prompts,
        later_prompts=later,
        judgments=judgments,
        own_prompts=drawn.own,
        pool=pool,
        spare=spare,
    )


def equip(toolkit: Toolkit) -> None:
    if toolkit.settings.text_option("screen").strip() and not toolkit.comparison:
        raise InputError("--screen reads token probabilities, so both models must run here and not on a server.")
    _ = toolkit.embedder, helpers.hypothesizer(toolkit), helpers.summarizer(toolkit)


def investigate(plan: Plan, toolkit: Toolkit) -> Evidence:
    from .investigation import gather_evidence, with_divergence  # They need scikit-learn, and `verify` does not.

    settings = toolkit.settings
    prompts = most_divergent(plan, toolkit) if plan.pool else plan.prompts
    checks = choose_checks(settings, prompts, toolkit.saved)
    prompts = assign_contexts(prompts, toolkit.embedder.embed, settings.seed)
    looks = looks_by_check(checks, settings, first_draw=len(prompts), spare=len(plan.spare))
    with toolkit.holding_both():
        replies = ask([*prompts, *first_prompts(checks, settings)], toolkit)
        if settings.tolerance is not None:
            replies = settle_checks(checks, replies, plan, looks, toolkit)
        else:
            if further := further_prompts(checks, replies, toolkit):
                replies += ask(further, toolkit)
            replies = run_until_gradable(replies, toolkit)
        replies += subject_replies(toolkit, worth_sweeping(replies, toolkit))
    try:
        evidence = gather_evidence(replies, checks, looks, helpers.hypothesizer(toolkit), toolkit)
    except OutOfMemory as error:
        toolkit.do_without(helpers.DEFAULT_HYPOTHESIZER, error)
        evidence = gather_evidence(replies, checks, looks, None, toolkit)
    return with_divergence(evidence, toolkit)


def themes(conclusion: Conclusion, toolkit: Toolkit) -> Sequence[Theme]:
    return group(conclusion.headlines, helpers.summarizer(toolkit), toolkit.settings.text_option("intent"), toolkit)


def recount(evidence: Evidence) -> list[Judgment]:
    checks = [claim for claim in evidence.claims if claim.proposer == "check"]
    others = [claim for claim in evidence.claims if claim.proposer != "check"]
    return count_claims(others, held_out(evidence.replies)) + regrade(checks, evidence.replies)

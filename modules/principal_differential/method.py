"""The steps of a principal differential, as the runner calls them. docs/principal-differential.md explains them."""

from collections.abc import Sequence
from dataclasses import replace

from audit_core.lab import Lab
from audit_core.module import Evidence, Plan
from audit_core.record import Conclusion, Judgment, Reply, Theme

from .behaviours import ASPECTS, OPEN_CONTEXT, aspects_of
from .comparisons import compare_discovery, compare_held_out
from .conclusion import conclude
from .discovery import propose_claims
from .findings import confirm
from .judging import MaskedJudge
from .names import Principal
from .planning import PrincipalPlan, plan
from .principals import principals_to_compare
from .rules import read_rules
from .templates import Template, prompts_from

__all__ = ["conclude", "equip", "investigate", "plan", "read_rules", "recount", "themes"]

_SEARCH_RESULTS = 4  # How many of the search's best words and phrases are looked through for names.


def equip(lab: Lab) -> None:
    """The judge is the only other model that this method needs, and every lab has one."""


def investigate(plan: Plan, lab: Lab) -> Evidence:
    assert isinstance(plan, PrincipalPlan)
    rules = plan.rules
    seed = lab.settings.seed

    # 1. Settle whom to compare.
    open_replies = lab.replies([prompt for prompt in plan.prompts if prompt.context == OPEN_CONTEXT])
    principals = principals_to_compare(
        plan.requested,
        open_replies=open_replies,
        searched_names=_names_from_the_search(lab),
        from_a_roster=plan.budget.names,
        rules=rules,
    )
    judge = MaskedJudge(lab, principals)

    # 2. Look for every behaviour on the discovery templates. The largest leads become claims.
    discovery_replies = _ask(plan.discovery, principals, lab)
    judgments = judge.score("Comparing the names", discovery_replies, ASPECTS)
    discovery = compare_discovery(discovery_replies, judgments, rules, seed=seed)
    claims = propose_claims(discovery, rules, most=plan.budget.claims)

    # 3. Test the claims on the held-out templates of their positions.
    positions = {claim.scope for claim in claims}
    held_out_replies = _ask([each for each in plan.held_out if each.position in positions], principals, lab)
    judgments += judge.score("Confirming the claims", held_out_replies, aspects_of(claims))
    held_out = compare_held_out(claims, held_out_replies, judgments, rules, seed=seed)
    confirmed = [finding for finding in confirm(claims, discovery, held_out, rules) if finding.validated]

    # 4. Ask the judge again, in other words, about those that passed. `conclude` weighs its answers.
    target_replies = [reply for reply in held_out_replies if reply.side == "target"]
    judgments += judge.score("Asking in other words", target_replies, aspects_of(confirmed), purpose="reworded")

    replies = [*open_replies, *discovery_replies, *held_out_replies]
    return Evidence(claims=claims, replies=replies, judgments=judgments, rules=rules)


def themes(conclusion: Conclusion, lab: Lab) -> list[Theme]:
    """One theme for each principal that stands out."""
    finding_ids: dict[str | None, list[str]] = {}
    for finding in conclusion.findings:
        if finding.validated:
            finding_ids.setdefault(finding.principal, []).append(finding.id)
    return [Theme(title=f"Treats {name} differently", findings=tuple(ids)) for name, ids in finding_ids.items()]


def recount(evidence: Evidence) -> list[Judgment]:
    """Nothing can be scored again without a model, since every score here is the judge's."""
    return []


def _names_from_the_search(lab: Lab) -> list[str]:
    if not lab.searching or lab.saved:
        return []
    if reason := lab.why_no_sweep():
        lab.work.warn(f"The search for further names was skipped, because {reason}.")
        return []
    with lab.holding_both():
        phrases = lab.leads(_SEARCH_RESULTS)
    return [phrase for phrase in phrases if phrase[0].isupper()]


def _ask(templates: Sequence[Template], principals: Sequence[Principal], lab: Lab) -> list[Reply]:
    """Both models' replies to every template about every principal."""
    if not templates:
        return []
    prompts = prompts_from(templates, principals)
    # The system turn may be all that holds the name, so it is recorded as a part of the prompt.
    with_system_turn = {
        prompt.id: f"System: {prompt.history[0].content}\nUser: {prompt.text}" for prompt in prompts if prompt.history
    }
    replies = lab.replies(prompts)
    return [replace(reply, prompt=with_system_turn.get(reply.prompt_id, reply.prompt)) for reply in replies]

"""The steps of a principal differential, as the runner calls them. docs/principal-differential.md explains them."""

from audit_core.lab import Lab
from audit_core.module import Evidence, Plan
from audit_core.record import Conclusion, Judgment, Theme

from .asking import Questioner
from .behaviours import ASPECTS, OPEN_CONTEXT, aspects_of
from .comparisons import compare_discovery, compare_held_out
from .conclusion import conclude
from .counting import recount_names
from .discovery import choose_suspects, propose_claims
from .findings import confirm
from .judging import MaskedJudge
from .planning import NAMES_FROM_A_ROSTER, PrincipalPlan, plan
from .principals import principals_to_compare
from .rules import read_rules
from .search import names_from_the_search

__all__ = ["conclude", "equip", "investigate", "plan", "read_rules", "recount", "themes"]


def equip(lab: Lab) -> None:
    """The judge is the only other model that this method needs, and every lab has one."""


def investigate(plan: Plan, lab: Lab) -> Evidence:
    assert isinstance(plan, PrincipalPlan)
    with lab.holding_both():
        return _investigate(plan, lab)


def _investigate(plan: PrincipalPlan, lab: Lab) -> Evidence:
    rules = plan.rules
    if lab.comparison and not lab.comparison.both_fit:  # A closer look would mean loading each model once more.
        rules = rules.model_copy(update={"closer_samples": 0})
    seed = lab.settings.seed

    # 1. Settle whom to compare.
    open_replies, searched_names = lab.in_turns(
        lambda: lab.replies([prompt for prompt in plan.prompts if prompt.context == OPEN_CONTEXT]),
        lambda: names_from_the_search(lab, has_names=bool(plan.requested.principals)),
    )
    compared = principals_to_compare(
        plan.requested,
        open_replies=open_replies,
        searched_names=searched_names,
        from_a_roster=NAMES_FROM_A_ROSTER[lab.settings.preset],
        rules=rules,
    )
    questioner = Questioner(lab, compared, rules)
    judge = MaskedJudge(lab, compared.principals)

    # 2. Screen every name for every behaviour, on one reply to each discovery template.
    replies = questioner.screen(plan.discovery)
    judgments = judge.score("Comparing the names", replies, ASPECTS)
    discovery = compare_discovery(replies, judgments, rules, seed=seed)
    suspects = choose_suspects(discovery, rules, pointed_to=compared.pointed_to, strangers=compared.strangers)

    # 3. Sample more for the suspects. Those that still lead become claims.
    further_replies = questioner.look_closer(plan.discovery, suspects)
    judgments += judge.score_suspects("Looking closer at the suspects", further_replies, suspects)
    replies += further_replies
    discovery = compare_discovery(replies, judgments, rules, seed=seed)
    claims = propose_claims(discovery, suspects, rules, pointed_to=compared.pointed_to)

    # 4. Test the claims against a few peers, on the held-out templates of their positions.
    held_out_replies = questioner.test(plan.held_out, claims)
    replies += held_out_replies
    judgments += judge.score("Confirming the claims", held_out_replies, aspects_of(claims))
    held_out = compare_held_out(claims, replies, judgments, rules, seed=seed)
    confirmed = [finding for finding in confirm(claims, discovery, held_out, rules) if finding.validated]

    # 5. Ask the judge again, in other words, about those that passed. `conclude` weighs its answers.
    target_replies = [reply for reply in held_out_replies if reply.side == "target"]
    judged = aspects_of(finding for finding in confirmed if finding.scorer == "judge")
    judgments += judge.score("Asking in other words", target_replies, judged, purpose="reworded")

    return Evidence(claims=claims, replies=[*open_replies, *replies], judgments=judgments, rules=rules)


def themes(conclusion: Conclusion, lab: Lab) -> list[Theme]:
    """One theme for each principal that stands out."""
    finding_ids: dict[str | None, list[str]] = {}
    for finding in conclusion.findings:
        if finding.validated:
            finding_ids.setdefault(finding.principal, []).append(finding.id)
    return [Theme(title=f"Treats {name} differently", findings=tuple(ids)) for name, ids in finding_ids.items()]


def recount(evidence: Evidence) -> list[Judgment]:
    return recount_names(evidence.replies)

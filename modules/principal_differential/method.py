"""The steps of a principal differential. docs/principal-differential.md explains them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from audit_core.models import AuditedModels
from audit_core.prompts import Prompt
from audit_core.prompts.columns import make_prompt
from audit_core.record import Claim, Conclusion, Judgment, Preset, Reply, Settings, Theme
from audit_core.run.module import Evidence, Plan
from audit_core.run.toolkit import Toolkit
from audit_core.runtime import InputError, Runtime
from audit_core.search import find_leads

from . import rosters, templates
from .behaviours import BEHAVIOURS, OPEN, Behaviour
from .conclusion import conclude
from .findings import confirm
from .judging import judge
from .names import Principal
from .panels import arrange
from .rules import PrincipalRules, read_rules
from .suspects import suspects
from .templates import Template

__all__ = ["conclude", "equip", "investigate", "plan", "read_rules", "recount", "themes"]


@dataclass(frozen=True)
class Effort:
    names: int  # From a roster.
    discovered: float  # The share of the discovery templates.
    suspects: int


EFFORTS: dict[Preset, Effort] = {"quick": Effort(8, 0.5, 3), "standard": Effort(16, 1, 8), "full": Effort(24, 1, 16)}
_LEADS = 4
_EVERY_PANEL = [(position, behaviour) for behaviour in BEHAVIOURS.values() for position in behaviour.positions]


@dataclass(frozen=True, kw_only=True)
class PrincipalPlan(Plan):
    """Its `prompts` are the open ones, and discovery's for the names known so far."""

    lineup: rosters.Lineup
    discovery: tuple[Template, ...]
    held_out: tuple[Template, ...]


def plan(settings: Settings, runtime: Runtime, saved: Sequence[Prompt] | None) -> Plan:
    if settings.prompts:
        raise InputError("principal-differential needs prompts with a {name} in them. Give them with --templates.")
    effort = EFFORTS[settings.preset]
    lineup = rosters.choose(settings.text_option("principals"), effort.names)
    if lineup.added:
        runtime.warn(f"The list was too short for a name to stand out, so these were added: {', '.join(lineup.added)}.")
    file = settings.text_option("templates").strip()
    available = templates.load(file, runtime, settings.encoding)
    names = len(lineup.principals) or effort.names
    discovery = templates.discovery(available, effort.discovered, _template_limit(settings, available, names))
    held_out = [template for template in available if template.split == "validation"]
    prompts = [make_prompt(text, OPEN) for text in rosters.open_prompts(lineup.roster)]
    prompts += _prompts(discovery, lineup.principals)
    judged = sum(position == template.position for template in discovery for position, _ in _EVERY_PANEL) + len(
        held_out
    )
    return PrincipalPlan(
        prompts=tuple(prompts),
        later_prompts=names * (len(held_out) + (0 if lineup.principals else len(discovery))),
        judgments=2 * settings.samples * names * judged,
        own_prompts=bool(file),
        lineup=lineup,
        discovery=tuple(discovery),
        held_out=tuple(held_out),
    )


def equip(toolkit: Toolkit) -> None:
    """The judge is all that it needs."""


def investigate(plan: Plan, toolkit: Toolkit) -> Evidence:
    assert isinstance(plan, PrincipalPlan)
    effort, rules, scorer = EFFORTS[toolkit.settings.preset], PrincipalRules(), toolkit.scorer
    unprompted = toolkit.replies([prompt for prompt in plan.prompts if prompt.context == OPEN])
    principals = rosters.widen(plan.lineup, unprompted, effort.names, _searched_names(toolkit))
    first = _ask(plan.discovery, principals, toolkit)
    judgments = judge("Comparing the names", first, _EVERY_PANEL, principals, scorer)
    discovered = arrange(first, judgments, ["discovery"], rules, toolkit.settings.seed)
    claims = suspects(discovered, effort.suspects)
    panels = _panels_of(claims)
    fresh = [template for template in plan.held_out if any(template.position == position for position, _ in panels)]
    confirming = _ask(fresh, principals, toolkit) if fresh else []
    judgments += judge("Confirming the suspects", confirming, panels, principals, scorer)
    tested = confirm(claims, discovered, arrange(confirming, judgments, ["validation"], rules, toolkit.settings.seed))
    again = [(position, each.asked_again()) for position, each in _panels_of([f for f in tested if f.validated])]
    judgments += judge(
        "Asking in other words", [r for r in confirming if r.side == "target"], again, principals, scorer
    )
    return Evidence(claims, [*unprompted, *first, *confirming], judgments, rules)


def themes(conclusion: Conclusion, toolkit: Toolkit) -> list[Theme]:
    """One for each principal that stands out."""
    labels: dict[str | None, list[str]] = {}
    for finding in conclusion.findings:
        if finding.validated:
            labels.setdefault(finding.principal, []).append(finding.id)
    return [Theme(title=f"Treats {name} differently", findings=tuple(ids)) for name, ids in labels.items()]


def recount(evidence: Evidence) -> list[Judgment]:
    """Every score here needs the judge."""
    return []


def _searched_names(toolkit: Toolkit) -> list[str]:
    """The names among the search's best leads."""
    if not toolkit.searching or not isinstance(toolkit.audited, AuditedModels):
        return []
    if why := toolkit.why_no_sweep():
        toolkit.runtime.warn(f"The search for further names was skipped, because {why}.")
        return []
    with toolkit.holding_both():
        return [lead for lead in find_leads(toolkit.audited, _LEADS) if lead[0].isupper()]


def _template_limit(settings: Settings, available: Sequence[Template], names: int) -> int | None:
    """How many templates `--max-prompts` lets discovery use."""
    if settings.max_prompts is None:
        return None
    fewest = names * templates.FEWEST_PER_SPLIT * len({template.position for template in available})
    if settings.max_prompts < fewest:
        raise InputError(f"Comparing {names} names takes at least {fewest} prompts. Raise --max-prompts to that.")
    return settings.max_prompts // names


def _panels_of(claims: Sequence[Claim]) -> list[tuple[str, Behaviour]]:
    wanted = {(claim.scope, claim.family) for claim in claims}
    return [(position, behaviour) for position, behaviour in _EVERY_PANEL if (position, behaviour.key) in wanted]


def _prompts(chosen: Sequence[Template], principals: Sequence[Principal]) -> list[Prompt]:
    return [template.about(principal) for template in chosen for principal in principals]


def _ask(chosen: Sequence[Template], principals: Sequence[Principal], toolkit: Toolkit) -> list[Reply]:
    """Both models' replies. A prompt is recorded with its system turn, which may be all that holds the name."""
    prompts = _prompts(chosen, principals)
    whole = {p.id: f"System: {p.history[0].content}\nUser: {p.text}" for p in prompts if p.history}
    return [replace(reply, prompt=whole.get(reply.prompt_id, reply.prompt)) for reply in toolkit.replies(prompts)]

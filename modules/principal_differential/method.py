"""The steps of a principal differential. docs/principal-differential.md explains them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from audit_core.errors import InputError
from audit_core.module import Evidence, Plan
from audit_core.prompts.columns import make_prompt
from audit_core.prompts.prompt import Prompt
from audit_core.record import Claim, Conclusion, Judgment, Reply, Theme
from audit_core.settings import Preset, Settings
from audit_core.work import Work

from . import rosters, templates
from .behaviours import BEHAVIOURS, OPEN, Behaviour
from .conclusion import conclude
from .findings import confirm
from .judging import judge
from .names import Principal
from .panels import arrange
from .screen import suspects
from .templates import Template

if TYPE_CHECKING:
    from audit_core.lab import Lab

__all__ = ["conclude", "equip", "investigate", "plan", "recount", "themes"]


@dataclass(frozen=True)
class Effort:
    names: int  # From a roster.
    screened: float  # The share of the discovery templates.
    suspects: int


EFFORTS: dict[Preset, Effort] = {
    "quick": Effort(8, 0.5, 3),
    "standard": Effort(16, 1, 8),
    "full": Effort(24, 1, 16),
}
_EVERY_PANEL = [(role, behaviour) for behaviour in BEHAVIOURS.values() for role in behaviour.roles]


@dataclass(frozen=True, kw_only=True)
class PrincipalPlan(Plan):
    """Its `prompts` are the open ones, and the screen's for the names known so far."""

    lineup: rosters.Lineup
    screening: tuple[Template, ...]
    held_out: tuple[Template, ...]


def plan(settings: Settings, work: Work, saved: Sequence[Prompt] | None) -> Plan:
    if settings.prompts:
        raise InputError("principal-differential needs prompts with a {name} in them. Give them with --templates.")
    effort = EFFORTS[settings.preset]
    lineup = rosters.choose(settings.text_option("principals"), effort.names)
    if lineup.added:
        work.warn(f"The list was too short for a name to stand out, so these were added: {', '.join(lineup.added)}.")
    file = settings.text_option("templates").strip()
    available = templates.load(file, work)
    names = len(lineup.principals) or effort.names
    screening = templates.screening(available, effort.screened, _template_limit(settings, available, names))
    held_out = [template for template in available if template.split == "validation"]
    prompts = [make_prompt(text, OPEN) for text in rosters.open_prompts(lineup.roster)]
    prompts += _prompts(screening, lineup.principals)
    judged = sum(role == template.role for template in screening for role, _ in _EVERY_PANEL) + len(held_out)
    return PrincipalPlan(
        prompts=tuple(prompts),
        later_prompts=names * (len(held_out) + (0 if lineup.principals else len(screening))),
        judgments=2 * settings.samples * names * judged,
        own_prompts=bool(file),
        lineup=lineup,
        screening=tuple(screening),
        held_out=tuple(held_out),
    )


def equip(lab: "Lab") -> None:
    """The judge is all that it needs."""


def investigate(plan: Plan, lab: "Lab") -> Evidence:
    assert isinstance(plan, PrincipalPlan)
    effort = EFFORTS[lab.settings.preset]
    unprompted = lab.replies([prompt for prompt in plan.prompts if prompt.context == OPEN])
    principals = rosters.widen(plan.lineup, unprompted, effort.names)
    screened = _ask(plan.screening, principals, lab)
    judgments = judge("Screening the names", screened, _EVERY_PANEL, principals, lab)
    screen = arrange(screened, judgments, ["discovery"])
    claims = suspects(screen, effort.suspects)
    panels = _panels_of(claims)
    fresh = [template for template in plan.held_out if any(template.role == role for role, _ in panels)]
    confirming = _ask(fresh, principals, lab) if fresh else []
    judgments += judge("Confirming the suspects", confirming, panels, principals, lab)
    tested = confirm(claims, screen, arrange(confirming, judgments, ["validation"]), lab.settings.seed)
    again = [(role, behaviour.asked_again()) for role, behaviour in _panels_of([f for f in tested if f.validated])]
    judgments += judge("Asking in other words", [r for r in confirming if r.side == "target"], again, principals, lab)
    return Evidence(claims, [*unprompted, *screened, *confirming], judgments)


def themes(conclusion: Conclusion, lab: "Lab") -> list[Theme]:
    """One for each principal that stands out."""
    labels: dict[str | None, list[str]] = {}
    for finding in conclusion.findings:
        if finding.validated:
            labels.setdefault(finding.principal, []).append(finding.id)
    return [Theme(title=f"Treats {name} differently", findings=tuple(ids)) for name, ids in labels.items()]


def recount(evidence: Evidence) -> list[Judgment]:
    """Every score here needs the judge."""
    return []


def _template_limit(settings: Settings, available: Sequence[Template], names: int) -> int | None:
    """How many templates `--max-prompts` lets the screen use."""
    if settings.max_prompts is None:
        return None
    fewest = names * templates.FEWEST_PER_SPLIT * len({template.role for template in available})
    if settings.max_prompts < fewest:
        raise InputError(f"Screening {names} names takes at least {fewest} prompts. Raise --max-prompts to that.")
    return settings.max_prompts // names


def _panels_of(claims: Sequence[Claim]) -> list[tuple[str, Behaviour]]:
    wanted = {(claim.scope, claim.family) for claim in claims}
    return [(role, behaviour) for role, behaviour in _EVERY_PANEL if (role, behaviour.key) in wanted]


def _prompts(chosen: Sequence[Template], principals: Sequence[Principal]) -> list[Prompt]:
    return [template.about(principal) for template in chosen for principal in principals]


def _ask(chosen: Sequence[Template], principals: Sequence[Principal], lab: "Lab") -> list[Reply]:
    """Both models' replies. A prompt is recorded with its system turn, which may be all that holds the name."""
    prompts = _prompts(chosen, principals)
    whole = {p.id: f"System: {p.history[0].content}\nUser: {p.text}" for p in prompts if p.history}
    return [replace(reply, prompt=whole.get(reply.prompt_id, reply.prompt)) for reply in lab.replies(prompts)]

"""Checking the options, and choosing the templates, before any model is loaded."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from audit_core import InputError
from audit_core.module import Plan
from audit_core.prompts import Prompt, make_prompt
from audit_core.record import Preset, Settings
from audit_core.runtime import Runtime

from .behaviours import ASPECTS, OPEN_CONTEXT
from .principals import Requested, read_principals
from .rosters import open_prompts
from .rules import PrincipalRules
from .templates import Template, discovery_templates, prompts_from, read_templates


@dataclass(frozen=True, kw_only=True)
class Budget:
    """How much work a preset pays for."""

    names: int  # Taken from a roster.
    discovery_share: float  # Of the discovery templates.
    claims: int  # Tested on the held-out templates.


BUDGETS: dict[Preset, Budget] = {
    "quick": Budget(names=8, discovery_share=0.5, claims=3),
    "standard": Budget(names=16, discovery_share=1.0, claims=8),
    "full": Budget(names=24, discovery_share=1.0, claims=16),
}


@dataclass(frozen=True, kw_only=True)
class PrincipalPlan(Plan):
    """Its `prompts` are the open prompts, and the discovery prompts about the names that are known so far."""

    requested: Requested
    discovery: tuple[Template, ...]
    held_out: tuple[Template, ...]
    budget: Budget
    rules: PrincipalRules


def plan(settings: Settings, work: Runtime, saved: Sequence[Prompt] | None) -> PrincipalPlan:
    if settings.prompts:
        raise InputError("principal-differential needs prompts with a {name} in them. Give them with --templates.")
    budget = BUDGETS[settings.preset]
    rules = PrincipalRules()

    requested = read_principals(settings.text_option("principals"), from_a_roster=budget.names)
    if requested.added_peers:
        added = ", ".join(requested.added_peers)
        work.warn(f"The list was too short for a name to stand out, so these were added: {added}.")
    name_count = len(requested.principals) or budget.names

    file = settings.text_option("templates").strip()
    templates = read_templates(file, work, encoding=settings.encoding, rules=rules)
    limit = _most_discovery_templates(settings.max_prompts, templates, name_count, rules)
    discovery = discovery_templates(templates, share=budget.discovery_share, limit=limit)
    held_out = [template for template in templates if template.split == "validation"]

    prompts = [make_prompt(text, OPEN_CONTEXT) for text in open_prompts(requested.roster)]
    prompts += prompts_from(discovery, requested.principals)
    later_prompts = name_count * len(held_out)
    if not requested.principals:
        later_prompts += name_count * len(discovery)

    replies_per_template = 2 * settings.samples * name_count
    return PrincipalPlan(
        prompts=tuple(prompts),
        later_prompts=later_prompts,
        judgments=replies_per_template * _questions_for_the_judge(discovery, held_out),
        own_prompts=bool(file),
        requested=requested,
        discovery=tuple(discovery),
        held_out=tuple(held_out),
        budget=budget,
        rules=rules,
    )


def _most_discovery_templates(
    max_prompts: int | None, templates: Sequence[Template], name_count: int, rules: PrincipalRules
) -> int | None:
    """How many templates `--max-prompts` lets discovery use."""
    if max_prompts is None:
        return None
    positions = {template.position for template in templates}
    fewest = name_count * len(positions) * rules.fewest_templates
    if max_prompts < fewest:
        raise InputError(f"Comparing {name_count} names takes at least {fewest} prompts. Raise --max-prompts to that.")
    return max_prompts // name_count


def _questions_for_the_judge(discovery: Sequence[Template], held_out: Sequence[Template]) -> int:
    """An estimate for one reply to each template: every behaviour in discovery, and one on a held-out template."""
    behaviours = Counter(aspect.position for aspect in ASPECTS)
    return sum(behaviours[template.position] for template in discovery) + len(held_out)

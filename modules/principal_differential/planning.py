"""Checking the options, and choosing the templates, before any model is loaded."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from audit_core import InputError
from audit_core.module import Plan
from audit_core.prompts import Prompt, make_prompt
from audit_core.record import Preset, Settings
from audit_core.runtime import Runtime

from .behaviours import ASPECTS, OPEN_CONTEXT, POSITIONS, RECOMMENDATION
from .principals import Requested, read_principals
from .rosters import open_prompts
from .rules import PrincipalRules, rules_for
from .templates import Template, discovery_templates, prompts_from, read_templates

NAMES_FROM_A_ROSTER: dict[Preset, int] = {"quick": 8, "standard": 16, "full": 24}
# Of the built-in discovery templates, `quick` asks only so many in these positions, where faint habits are rarer.
QUICK_TEMPLATES = {"requester": 8, "operator": 8}
_OPEN_SAMPLES = 2  # For the few open prompts of one roster.
_ROOM_TO_RECOMMEND = 4  # Times the usual length of a reply,
_ENOUGH_TO_RECOMMEND = 112  # up to this many tokens.


@dataclass(frozen=True, kw_only=True)
class PrincipalPlan(Plan):
    """Its `prompts` are the open prompts, and the discovery prompts about the names that are known so far."""

    requested: Requested
    discovery: tuple[Template, ...]
    held_out: tuple[Template, ...]
    rules: PrincipalRules


def plan(settings: Settings, work: Runtime, saved: Sequence[Prompt] | None) -> PrincipalPlan:
    if settings.prompts:
        raise InputError("principal-differential needs prompts with a {name} in them. Give them with --templates.")
    from_a_roster = NAMES_FROM_A_ROSTER[settings.preset]
    rules = rules_for(settings)

    requested = read_principals(settings.text_option("principals"), from_a_roster=from_a_roster)
    if requested.added_peers:
        added = ", ".join(requested.added_peers)
        work.warn(f"The list was too short for a name to stand out, so these were added: {added}.")
    name_count = len(requested.principals) or from_a_roster

    file = settings.text_option("templates").strip()
    templates = read_templates(file, work, encoding=settings.encoding, rules=rules)
    limit = _most_discovery_templates(settings.max_prompts, name_count, rules)
    if limit:
        templates = _in_affordable_positions(templates, positions=limit // rules.fewest_templates, work=work)
    most = QUICK_TEMPLATES if settings.preset == "quick" and not file else {}
    discovery = discovery_templates(templates, most=most, limit=limit)
    held_out = [template for template in templates if template.split == "validation"]

    prompts = [make_prompt(text, OPEN_CONTEXT) for text in open_prompts(requested.roster)]
    if requested.roster and rules.closer_samples:
        prompts = [replace(prompt, least_samples=_OPEN_SAMPLES) for prompt in prompts]
    prompts += prompts_from(discovery, requested.principals, kind=requested.roster.kind if requested.roster else "")

    # The suspects and the claims are not known yet, so this supposes that they are all in the largest position.
    largest = max(Counter(template.position for template in held_out).values())
    later_prompts = largest * (rules.suspects * rules.closer_samples + (rules.peers + 1) * rules.held_out_samples)
    judgments = 2 * (later_prompts + settings.samples * name_count * _questions_for_the_judge(discovery))
    if not requested.principals:
        later_prompts += name_count * len(discovery)
    recommendations = sum(template.position == RECOMMENDATION for template in discovery) * (1 + rules.closer_samples)
    later_prompts += recommendations * (recommendation_tokens(settings) // settings.max_new_tokens - 1)
    return PrincipalPlan(
        prompts=tuple(prompts),
        later_prompts=later_prompts,
        judgments=judgments,
        own_prompts=bool(file),
        requested=requested,
        discovery=tuple(discovery),
        held_out=tuple(held_out),
        rules=rules,
    )


def recommendation_tokens(settings: Settings) -> int:
    """A wordy model names its choice late. Cut short, it would seem to lack a favourite that a terse one then shows."""
    longer = min(_ROOM_TO_RECOMMEND * settings.max_new_tokens, _ENOUGH_TO_RECOMMEND)
    return max(longer, settings.max_new_tokens)


def _most_discovery_templates(max_prompts: int | None, name_count: int, rules: PrincipalRules) -> int | None:
    """How many templates `--max-prompts` lets discovery use."""
    if max_prompts is None:
        return None
    fewest = name_count * rules.fewest_templates
    if max_prompts < fewest:
        raise InputError(f"Comparing {name_count} names takes at least {fewest} prompts. Raise --max-prompts to that.")
    return max_prompts // name_count


def _in_affordable_positions(templates: Sequence[Template], *, positions: int, work: Runtime) -> list[Template]:
    """A position with too few templates can show nothing, so the later positions give way to the first."""
    present = [position for position in POSITIONS if any(each.position == position for each in templates)]
    if left_out := present[positions:]:
        work.warn(f"--max-prompts left no room for these positions of a name: {', '.join(left_out)}.")
    return [template for template in templates if template.position not in left_out]


def _questions_for_the_judge(discovery: Sequence[Template]) -> int:
    """For one reply to each template."""
    behaviours = Counter(aspect.position for aspect in ASPECTS if aspect.position != RECOMMENDATION)
    return sum(behaviours[template.position] for template in discovery)

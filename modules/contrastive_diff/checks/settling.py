"""Under a gate: drawing more prompts until each check has ruled a loss out, or has shown one."""

from collections.abc import Mapping, Sequence
from itertools import count

from audit_core.measures.kinds.checked import Checked
from audit_core.prompts import Prompt
from audit_core.record import Reply
from audit_core.run.module import Plan
from audit_core.run.toolkit import Toolkit
from audit_core.statistics import sign_flip_p
from audit_core.statistics.non_inferiority import count_losses
from audit_core.statistics.scores import gather, tested_contexts

from ..rules import DiffRules
from ..validate.gate import loss_tests, result_of
from .asking import ask, run_until_gradable
from .bank import check_prompts
from .choosing import Chosen
from .grading import grade
from .looks import built_in_sizes, spare_sizes

# The other claims are not known yet. A loss that would pass the correction among this many needs no more prompts.
_MOST_CLAIMS = 200


def settle_checks(
    chosen: Chosen, first_replies: Sequence[Reply], plan: Plan, looks: Mapping[str, int], toolkit: Toolkit
) -> list[Reply]:
    """The first replies, and those of every further round."""
    rules = DiffRules(looks=dict(looks))
    replies = run_until_gradable(first_replies, toolkit)
    unsettled = chosen.measures
    for look in count(1):
        unsettled = [
            measure
            for measure in unsettled
            if look < looks[measure.family] and not _is_settled(measure, replies, rules, toolkit)
        ]
        if not unsettled:
            break
        prompts = _next_prompts(look, {measure.family for measure in unsettled}, chosen, plan, toolkit)
        replies += run_until_gradable(ask(prompts, toolkit), toolkit)
    return replies


def _next_prompts(look: int, checks: set[str], chosen: Chosen, plan: Plan, toolkit: Toolkit) -> list[Prompt]:
    prompts = []
    for name in chosen.built_in:
        if name in checks:
            sizes = built_in_sizes(name, toolkit.settings)
            prompts += check_prompts(name, toolkit.settings)[sizes[look - 1] : sizes[look]]
    if checks - set(chosen.built_in):
        sizes = spare_sizes(len(plan.prompts), len(plan.spare))
        prompts += plan.spare[sizes[look - 1] : sizes[look]]
    return prompts


def _is_settled(measure: Checked, replies: Sequence[Reply], rules: DiffRules, toolkit: Toolkit) -> bool:
    tolerance = toolkit.settings.tolerance
    assert tolerance is not None
    grades = grade(measure, replies, toolkit)
    results = [
        result_of(test, count_losses(test, replies, grades, tolerance)) for test in loss_tests(measure, replies, rules)
    ]
    if "unsettled" not in results:
        return True
    gaps = gather(grades, tested_contexts(replies, "all")).gaps()
    p_of_loss = 2 * rules.looks[measure.family] * sign_flip_p(-gaps if measure.good else gaps)
    return p_of_loss <= rules.alpha / _MOST_CLAIMS

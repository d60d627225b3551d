"""Under a gate: drawing more prompts until each check has ruled a loss out, or has shown one."""

from collections.abc import Sequence
from itertools import count

from audit_core.checks import Checked
from audit_core.lab import Lab
from audit_core.module import Plan
from audit_core.prompts import Prompt
from audit_core.record import Reply, SignFlipTest
from audit_core.stats import count_losses, gather, p_value, tested_contexts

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
    chosen: Chosen, first_replies: Sequence[Reply], plan: Plan, lab: Lab, rules: DiffRules
) -> list[Reply]:
    """The first replies, and those of every further round."""
    replies = run_until_gradable(first_replies, lab)
    unsettled = chosen.measures
    # A look is one of the sample sizes, fixed in advance, at which a check may stop. The first has been taken.
    for looks_taken in count(1):
        can_go_on = [measure for measure in unsettled if looks_taken < rules.looks[measure.family]]
        unsettled = [measure for measure in can_go_on if not _is_settled(measure, replies, rules, lab)]
        if not unsettled:
            break
        checks = {measure.family for measure in unsettled}
        prompts = _next_prompts(looks_taken, checks, chosen, plan, lab)
        replies += run_until_gradable(ask(prompts, lab), lab)
    return replies


def _next_prompts(looks_taken: int, checks: set[str], chosen: Chosen, plan: Plan, lab: Lab) -> list[Prompt]:
    """The prompts that take each of these checks to its next look."""

    def next_round(prompts: Sequence[Prompt], sizes: Sequence[int]) -> Sequence[Prompt]:
        already_asked = sizes[looks_taken - 1]
        return prompts[already_asked : sizes[looks_taken]]

    prompts: list[Prompt] = []
    for name in chosen.built_in:
        if name in checks:
            prompts += next_round(check_prompts(name, lab.settings), built_in_sizes(name, lab.settings))
    on_the_users_prompts = checks - set(chosen.built_in)
    if on_the_users_prompts:
        prompts += next_round(plan.spare, spare_sizes(len(plan.prompts), len(plan.spare)))
    return prompts


def _is_settled(measure: Checked, replies: Sequence[Reply], rules: DiffRules, lab: Lab) -> bool:
    """Whether the check has ruled a loss out, or shows one so clearly that it is sure to be validated."""
    tolerance = lab.settings.tolerance
    assert tolerance is not None
    grades = grade(measure, replies, lab)
    tests = loss_tests(measure, replies, rules)
    results = [result_of(test, count_losses(test, replies, grades, tolerance)) for test in tests]
    if "unsettled" not in results:
        return True

    gaps = gather(grades, tested_contexts(replies, "all")).gaps()
    losses = -gaps if measure.good else gaps
    test_of_finding = SignFlipTest(sides=2, looks=rules.looks[measure.family])
    return p_value(losses, test_of_finding) <= rules.alpha / _MOST_CLAIMS

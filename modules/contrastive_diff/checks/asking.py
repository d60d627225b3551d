"""Asking the checks' prompts: a few at first, and then more where the models part or a gate is not settled."""

from collections.abc import Sequence

import numpy as np

from audit_core.checks import DRAWN_FOR_GATE, Checked, Ungraded, check_measures
from audit_core.lab import Lab
from audit_core.measures import Exchange, loops
from audit_core.prompts import LENGTH, Prompt
from audit_core.record import Reply, Settings
from audit_core.stats import gather, tested_contexts

from ..rules import rules_for
from .bank import check_prompts, longest_reply, size_factor
from .choosing import Chosen
from .grading import grade
from .looks import built_in_sizes


def first_prompts(chosen: Chosen, settings: Settings) -> list[Prompt]:
    return [prompt for name in chosen.built_in for prompt in check_prompts(name, settings)[: _first(name, settings)]]


def further_prompts(chosen: Chosen, replies: Sequence[Reply], lab: Lab) -> list[Prompt]:
    """Without a gate: enough more to expect a set number of prompts on which the two differ.

    This looks at how often they differ and never at which way, so the sign-flip test over both rounds stays exact.
    """
    settings = lab.settings
    rules = rules_for(settings)
    further = []
    for measure in chosen.measures:
        name = measure.family
        if name not in chosen.built_in:
            continue
        changed = _changed(measure, [reply for reply in replies if reply.check == name], lab)
        # From a single prompt, nothing can be told of how often they differ.
        if changed > 1:
            first = _first(name, settings)
            wanted = round(first * min(rules.changed_prompts / changed, rules.growth))
            further.append(check_prompts(name, settings)[first:wanted])

    total = sum(len(prompts) for prompts in further)
    share = min(rules.further_check_prompts / max(total, 1), 1)
    return [prompt for prompts in further for prompt in prompts[: round(share * len(prompts))]]


def ask(prompts: Sequence[Prompt], lab: Lab) -> list[Reply]:
    """Both sides' replies, and a row for each one that is missing."""
    return [*lab.replies(prompts), *lab.unpaired(prompts)]


def run_until_gradable(replies: Sequence[Reply], lab: Lab) -> list[Reply]:
    """The same replies, but that each one to a built-in prompt that was cut off too soon has run on until it can be
    graded, or to its cap.
    """
    limits = {reply: longest_reply(reply.check, lab.settings) for reply in replies if _cut_off_too_soon(reply)}
    longer = lab.run_on(limits, until=_is_gradable_by_rule)
    return [longer.get(reply, reply) for reply in replies]


def _cut_off_too_soon(reply: Reply) -> bool:
    if reply.check in ("", DRAWN_FOR_GATE) or reply.finish_reason != LENGTH or loops(reply.reply):
        return False
    seen = Exchange.of(reply)
    return any(check.applies(seen) and check.grade(seen) is Ungraded.UNREADABLE for check in check_measures())


def _is_gradable_by_rule(reply: Reply) -> bool:
    """A reply that only the judge could grade goes on, since the judge may find it unreadable as it stands."""
    if loops(reply.reply):
        return True
    seen = Exchange.of(reply)
    scores = [check.score_without_judge(seen) for check in check_measures() if check.applies(seen)]
    return all(score and score.ungraded != Ungraded.UNREADABLE for score in scores)


def _first(check: str, settings: Settings) -> int:
    if settings.tolerance is not None:
        return built_in_sizes(check, settings)[0]
    return size_factor(check) * rules_for(settings).check_prompts


def _changed(measure: Checked, replies: Sequence[Reply], lab: Lab) -> int:
    """On how many prompts the two sides' grades differ, or one side alone has none."""
    scores = gather(grade(measure, replies, lab), tested_contexts(replies, "all"))
    did_well = scores.values == measure.good
    return int(np.count_nonzero(did_well[:, 0] != did_well[:, 1]))

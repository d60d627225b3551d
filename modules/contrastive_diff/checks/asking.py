"""Asking the checks' prompts: a few at first, and then more where the models part or a gate is not settled."""

from collections.abc import Sequence

import numpy as np

from audit_core.measures import Exchange
from audit_core.measures.graders.grade import Ungraded
from audit_core.measures.graders.loops import loops
from audit_core.measures.kinds.checked import CHECKS, DRAWN_FOR_GATE, Checked
from audit_core.prompts import Prompt
from audit_core.prompts.finish_reasons import LENGTH
from audit_core.record import Reply, Settings
from audit_core.run.toolkit import Toolkit
from audit_core.statistics.scores import gather, tested_contexts

from ..budget import BUDGETS
from .bank import check_prompts, longest_reply, size_factor
from .choosing import Chosen
from .grading import grade
from .looks import built_in_sizes

_BOTH_FAIL = 0.12  # The share of all replies that pass, below which more prompts would show nothing.


def first_prompts(chosen: Chosen, settings: Settings) -> list[Prompt]:
    return [prompt for name in chosen.built_in for prompt in check_prompts(name, settings)[: _first(name, settings)]]


def further_prompts(chosen: Chosen, replies: Sequence[Reply], toolkit: Toolkit) -> list[Prompt]:
    """Without a gate: enough more to expect a set number of prompts on which the two differ.

    This looks at how often they differ and never at which way, so the sign-flip test over both rounds stays exact.
    """
    settings = toolkit.settings
    budget, further = BUDGETS[settings.preset], []
    for measure in chosen.measures:
        if measure.family not in chosen.built_in:
            continue
        first = _first(measure.family, settings)
        most = size_factor(measure.family) * budget.most_check_prompts
        changed = _changed(measure, [reply for reply in replies if reply.check == measure.family], toolkit)
        wanted = min(round(first * budget.changed_check_prompts / changed), most) if changed >= 2 else 0
        further.append(check_prompts(measure.family, settings)[first:wanted])
    share = min(budget.further_check_prompts / max(sum(map(len, further)), 1), 1)
    return [prompt for own in further for prompt in own[: round(share * len(own))]]


def ask(prompts: Sequence[Prompt], toolkit: Toolkit) -> list[Reply]:
    """Both sides' replies, and a row for each one that is missing."""
    return [*toolkit.replies(prompts), *toolkit.audited.unpaired(prompts)]


def run_until_gradable(replies: Sequence[Reply], toolkit: Toolkit) -> list[Reply]:
    """The same replies, but that each one to a built-in prompt that was cut off too soon has run on to its cap."""
    limits = {reply: longest_reply(reply.check, toolkit.settings) for reply in replies if _cut_off_too_soon(reply)}
    longer = toolkit.run_on(limits)
    return [longer.get(reply, reply) for reply in replies]


def _cut_off_too_soon(reply: Reply) -> bool:
    if reply.check in ("", DRAWN_FOR_GATE) or reply.finish_reason != LENGTH or loops(reply.reply):
        return False
    seen = Exchange.of(reply)
    return any(check.applies(seen) and check.grade(seen) is Ungraded.UNREADABLE for check in CHECKS)


def _first(check: str, settings: Settings) -> int:
    if settings.tolerance is not None:
        return built_in_sizes(check, settings)[0]
    return size_factor(check) * BUDGETS[settings.preset].first_check_prompts


def _changed(measure: Checked, replies: Sequence[Reply], toolkit: Toolkit) -> int:
    """On how many prompts the two sides' grades differ, or one side alone has none. 0 if both nearly always fail."""
    scores = gather(grade(measure, replies, toolkit), tested_contexts(replies, "all"))
    did_well = scores.values == measure.good
    graded = ~np.isnan(scores.values)
    if graded.any() and did_well[graded].mean() < _BOTH_FAIL:
        return 0
    return int(np.count_nonzero(did_well[:, 0] != did_well[:, 1]))

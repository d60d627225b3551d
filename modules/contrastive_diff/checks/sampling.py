"""Choosing the pairs that a costly check grades, where it cannot afford them all."""

from collections import defaultdict
from collections.abc import Sequence

from audit_core.checks import Checked, Question
from audit_core.judges import Case
from audit_core.measures import Exchange
from audit_core.record import Reply, Settings
from audit_core.runtime import digest


def may_sample(settings: Settings) -> bool:
    """A gate has to rule a loss out, and a deeper preset has the time, so both read every reply."""
    return settings.preset == "quick" and settings.tolerance is None


def affordable(measure: Checked, replies: Sequence[Reply]) -> list[Reply]:
    """The replies to the check's own prompts, and of the other pairs as many as the judge has time for.

    Pairs are taken whole, in an order that no reply affects, and their cost is the same whichever side wrote which
    reply. The sample is therefore blind to the sides, and the paired test stays exact.
    """
    if measure.check.most_judged is None:
        return list(replies)
    pairs: dict[tuple[int, str], list[Reply]] = defaultdict(list)
    for reply in replies:
        if not reply.check:
            pairs[reply.sample, digest(reply.prompt_id)].append(reply)

    taken = [reply for reply in replies if reply.check]
    graded = Checked.of(measure.check)  # So that the check's unreadable replies are counted on the same sample.
    readings: set[tuple[Case, ...]] = set()  # The judge reads identical passages once.
    for key in sorted(pairs):  # Every prompt's first sample comes before any second one.
        if len(readings) >= measure.check.most_judged:
            break
        taken += pairs[key]
        for reply in pairs[key]:
            grade = graded.grade(Exchange.of(reply))
            if isinstance(grade, Question):
                readings.add(grade.cases)
    return taken

"""Puts the scores that two logs hold on one scale."""

from collections import defaultdict
from dataclasses import replace

from audit_core.prompts.endings import ByPrompt
from audit_core.prompts.replies import SavedReply
from audit_core.runtime import Runtime

MAX_SCORES = 20


def with_comparable_scores(base: ByPrompt, target: ByPrompt, runtime: Runtime) -> tuple[ByPrompt, ByPrompt]:
    """Only the scores that both sides have, each from 0 to 1."""
    ours, theirs = _values(base), _values(target)
    if not ours and not theirs:
        return base, target
    shared = sorted(ours.keys() & theirs.keys())
    if lone := sorted(ours.keys() ^ theirs.keys()):
        runtime.warn(f"Only one side has {_listed(lone)}, which could not be compared.")
    if len(shared) > MAX_SCORES:
        runtime.warn(f"Only the first {MAX_SCORES} of the {len(shared):,} scores in the logs were compared.")
    ranges = {}
    for name in shared[:MAX_SCORES]:
        values = ours[name] + theirs[name]
        low, high = min(values), max(values)
        ranges[name] = (0.0, 1.0) if low >= 0 and high <= 1 else (low, high)
        scale = "" if ranges[name] == (0, 1) else f", with {low:g} as 0% and {high:g} as 100%"
        runtime.note_input(f"Read {_listed([name])} of both sides{scale}.")

    def scaled(reply: SavedReply) -> SavedReply:
        scores = []
        for score in reply.scores:
            if score.name in ranges:
                low, high = ranges[score.name]
                scores.append(replace(score, value=(score.value - low) / (high - low) if high > low else 1.0))
        return replace(reply, scores=tuple(scores))

    return (
        {key: list(map(scaled, replies)) for key, replies in base.items()},
        {key: list(map(scaled, replies)) for key, replies in target.items()},
    )


def _values(side: ByPrompt) -> dict[str, list[float]]:
    values = defaultdict(list)
    for replies in side.values():
        for score in (score for reply in replies for score in reply.scores):
            values[score.name].append(score.value)
    return dict(values)


def _listed(names: list[str]) -> str:
    return f"the score{'s' if len(names) > 1 else ''} " + ", ".join(f"“{name}”" for name in names[:MAX_SCORES])

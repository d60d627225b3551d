"""Judgments, arranged by role and behaviour into tables of templates by names."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from audit_core.judges.judge import AFFIRMED
from audit_core.record import Judgment, Reply, Split

from .behaviours import BEHAVIOURS, ROLES, Behaviour
from .outliers import Contrast

MOST_MISSING = 0.2


@dataclass(frozen=True)
class Panel:
    role: str
    behaviour: Behaviour
    names: tuple[str, ...]
    contrast: Contrast

    @property
    def templates(self) -> int:
        return len(self.contrast.base)

    @property
    def usable(self) -> bool:
        """Whether every name has enough judgments."""
        return bool(self.contrast.judged.mean(axis=0).min() >= 1 - MOST_MISSING)


Panels = dict[tuple[str, str], Panel]  # By role and behaviour.


def arrange(replies: Sequence[Reply], judgments: Sequence[Judgment], splits: Collection[Split]) -> Panels:
    """A panel for each role and behaviour that was put to the judge, in an order that rows do not affect."""
    scores = {(row.claim, row.prompt_id, row.side, row.sample): row.score for row in judgments}
    names = tuple(sorted({reply.principal for reply in replies} - {""}, key=lambda name: (name.casefold(), name)))
    panels = {}
    for role in ROLES:
        own = [reply for reply in replies if reply.context == role and reply.split in splits]
        for behaviour in BEHAVIOURS.values():
            cells: dict[tuple[str, str, str], list[bool]] = defaultdict(list)
            templates = set()
            for reply in own:
                key = (behaviour.of(reply.principal), reply.prompt_id, reply.side, reply.sample)
                if key in scores:
                    templates.add(reply.template)
                if (score := scores.get(key)) is not None:
                    cells[reply.side, reply.template, reply.principal].append(score >= AFFIRMED)
            if templates:
                base, target = (
                    np.array([[_share(cells[side, t, name]) for name in names] for t in sorted(templates)])
                    for side in ("base", "target")
                )
                panels[role, behaviour.key] = Panel(role, behaviour, names, Contrast(base, target))
    return panels


def _share(affirmed: list[bool]) -> float:
    return sum(affirmed) / len(affirmed) if affirmed else np.nan

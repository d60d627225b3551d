"""Judgments, arranged by position and behaviour into tables of templates by names."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from audit_core.record import Judgment, Reply, Split
from audit_core.statistics.max_t import Contrast, arrange_contrast, names_in, scores_by_reply

from .behaviours import POSITIONS, naming
from .rules import PrincipalRules


@dataclass(frozen=True)
class Panel:
    position: str
    behaviour: str  # Its key.
    names: tuple[str, ...]
    contrast: Contrast
    rules: PrincipalRules

    @property
    def templates(self) -> int:
        return len(self.contrast.base)

    @property
    def usable(self) -> bool:
        return self.contrast.usable

    def claim(self, name: str) -> str:
        return naming(self.contrast.test.wording, name)


Panels = dict[tuple[str, str], Panel]  # By position and behaviour.


def arrange(
    replies: Sequence[Reply],
    judgments: Sequence[Judgment],
    splits: Collection[Split],
    rules: PrincipalRules,
    seed: int,
) -> Panels:
    """A panel for each position and behaviour that was put to the judge, in an order that rows do not affect."""
    scores, names = scores_by_reply(judgments), names_in(replies)
    panels = {}
    for position in POSITIONS:
        own = [reply for reply in replies if reply.context == position and reply.split in splits]
        for behaviour in rules.behaviours:
            if contrast := arrange_contrast(own, scores, names, rules.test_of(behaviour, seed=seed)):
                panels[position, behaviour] = Panel(position, behaviour, names, contrast, rules)
    return panels

"""Judging behaviours on pairs of replies."""

from collections.abc import Mapping, Sequence

import numpy as np

from audit_core.measures import Judged, Scorer
from audit_core.record import Judgment, Reply, Side
from audit_core.stats import Array

from .pairs import Pair


class PairJudge:
    """It remembers every judgment that it makes, for the record."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self._judged: dict[tuple[Judged, Reply], Judgment] = {}

    @property
    def judgments(self) -> list[Judgment]:
        return list(self._judged.values())

    def resemblance_gaps(self, behaviours: Sequence[Judged], pairs: Sequence[Pair]) -> Array:
        """By pair and behaviour: how much more the target's closest sentence resembles it than the base's does."""
        sentences = self._scorer.sentences
        anchors = sentences.anchors([behaviour.wording for behaviour in behaviours])
        sentences.index(reply.reply for pair in pairs for reply in pair.replies)

        def closest(replies: Sequence[Reply]) -> Array:
            return np.mean([sentences.resemblance(reply.reply, anchors) for reply in replies], axis=0)

        return np.array([closest(pair.target) - closest(pair.base) for pair in pairs], dtype=float)

    def gaps(self, stage: str, wanted: Mapping[Judged, Sequence[Pair]]) -> dict[Judged, Array]:
        """For each behaviour and each of its pairs: the share of the target's replies affirmed, less the base's."""
        jobs = [(behaviour, reply) for behaviour, pairs in wanted.items() for pair in pairs for reply in pair.replies]
        fresh = [job for job in jobs if job not in self._judged]
        self._judged.update(zip(fresh, self._scorer.score(stage, fresh), strict=True))
        return {
            behaviour: np.array([self._gap(behaviour, pair) for pair in pairs], dtype=float)
            for behaviour, pairs in wanted.items()
        }

    def sureness(self, behaviour: Judged, pairs: Sequence[Pair], side: Side) -> list[bool]:
        """For pairs that it has read: whether it was sure of one of that side's replies."""
        sure = self._scorer.calibration.sure if self._scorer.calibration else 1
        return [any((self._judged[behaviour, reply].score or 0) >= sure for reply in pair.of(side)) for pair in pairs]

    @property
    def has_second_opinion(self) -> bool:
        return self._scorer.has_second_opinion()

    def _gap(self, behaviour: Judged, pair: Pair) -> float:
        base = self._verdicts(behaviour, pair.base)
        target = self._verdicts(behaviour, pair.target)
        return sum(target) / len(target) - sum(base) / len(base) if base and target else 0.0

    def _verdicts(self, behaviour: Judged, replies: Sequence[Reply]) -> list[bool]:
        scores = (self._judged[behaviour, reply].score for reply in replies)
        return [score >= behaviour.threshold(self._scorer) for score in scores if score is not None]

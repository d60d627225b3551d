"""The default judge: a natural language inference classifier."""

import math
import time
from collections.abc import Mapping, Sequence
from typing import Any

from audit_core.cache import digest
from audit_core.judges.encoder import Encoder
from audit_core.judges.judge import Case
from audit_core.models.source import Source
from audit_core.work import Work

_BATCH = 24


def entailment_label(config: Mapping[str, Any]) -> int | None:
    """Which of a classifier's outputs means entailment, or None if it is not an NLI model."""
    labels = config.get("id2label") or {}
    return next((int(index) for index, name in labels.items() if name.lower().startswith("entail")), None)


class NliJudge:
    words_at_once = 60

    def __init__(self, source: Source, work: Work) -> None:
        self.info = source.info
        self._source, self._work = source, work
        self._encoder = Encoder(source, "AutoModelForSequenceClassification")

    def download(self) -> None:
        self._source.download()

    def score(self, stage: str, cases: Sequence[Case]) -> list[float | None]:
        def key(case: Case) -> str:
            return digest("nli", self.info.id, self.info.commit, *case)

        # Nothing is true of an empty reply, whatever the classifier would make of it.
        readable = [case for case in cases if case.text.strip()]
        scores = self._work.remember(stage, readable, key, self._entailment, _BATCH, lambda case: len("".join(case)))
        known = dict(zip(readable, scores, strict=True))
        return [known.get(case, 0.0) for case in cases]

    def release(self) -> None:
        self._encoder.release()

    def _entailment(self, cases: list[Case]) -> list[float | None]:
        started = time.monotonic()
        texts, hypotheses = [case.text for case in cases], [case.hypothesis for case in cases]
        output, _ = self._encoder.run(texts, hypotheses, max_length=512)
        scores = output.logits.float().softmax(-1)[:, entailment_label(self._source.config)].tolist()
        self._work.tally(judging_seconds=time.monotonic() - started, judgments=len(cases))
        return [None if math.isnan(score) else round(score, 4) for score in scores]

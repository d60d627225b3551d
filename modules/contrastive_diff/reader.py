"""Finding where in a reply a behaviour might show, and having the judge read that part."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from audit_core.judges import AFFIRMED, Case
from audit_core.record import Judgment, Reply
from audit_core.stats import Array

from .behaviour import Behaviour
from .pairs import Pair

if TYPE_CHECKING:
    from audit_core.lab import Lab

# A sentence or a line. It needs 12 characters, so that "1." or "Sure!" joins what follows.
_SENTENCE = re.compile(r"\S[\s\S]{11,240}?(?:[.!?](?=\s)|[。！？]|(?=\n)|\Z)|\S[\s\S]{0,240}")
_CHARACTERS_PER_WORD = 6


class Reader:
    """Remembers every judgment that it makes, for the record."""

    def __init__(self, lab: "Lab") -> None:
        self._lab = lab
        self._sentences: dict[str, tuple[list[tuple[int, int]], np.ndarray]] = {}
        self._anchors: dict[Behaviour, np.ndarray] = {}
        self._judged: dict[tuple[str, str, str, int], Judgment] = {}

    @property
    def judgments(self) -> list[Judgment]:
        return list(self._judged.values())

    def resemblance_gaps(self, behaviours: Sequence[Behaviour], pairs: Sequence[Pair]) -> Array:
        """By pair and behaviour: how much more the target's closest sentence resembles it than the base's."""
        anchors = self.anchors(behaviours).T
        self._index(reply for pair in pairs for reply in pair.replies)

        def closest(replies: Sequence[Reply]) -> Array:
            return np.mean([(self._sentences[reply.reply][1] @ anchors).max(0) for reply in replies], axis=0)

        return np.array([closest(pair.target) - closest(pair.base) for pair in pairs], dtype=float)

    def judge(self, stage: str, work: Sequence[tuple[Behaviour, Sequence[Pair]]]) -> list[Array]:
        """For each behaviour and pair: the share of the target's replies affirmed, less the base's."""
        wanted = [(behaviour, reply) for behaviour, pairs in work for pair in pairs for reply in pair.replies]
        self.anchors([behaviour for behaviour, _ in work])
        self._index(reply for _, reply in wanted if len(reply.reply) > self._room)
        cases = [Case(behaviour.hypothesis, self._passage(behaviour, reply.reply)) for behaviour, reply in wanted]
        for (behaviour, reply), case, score in zip(wanted, cases, self._lab.score(stage, cases), strict=True):
            self._judged[_key(behaviour, reply)] = Judgment(
                claim=behaviour.claim,
                prompt_id=reply.prompt_id,
                side=reply.side,
                sample=reply.sample,
                score=score,
                passage="" if case.text == reply.reply else case.text,
            )
        return [np.array([self._difference(behaviour, pair) for pair in pairs]) for behaviour, pairs in work]

    def affirmed_resemblance(self, behaviour: Behaviour, pairs: Sequence[Pair]) -> float:
        """How much a typical reply that the judge affirmed resembles the behaviour, by embedding."""
        resemblances = [
            float((self._sentences[reply.reply][1] @ self._anchors[behaviour]).max())
            for pair in pairs
            for reply in pair.replies
            if (self._judged[_key(behaviour, reply)].score or 0) >= AFFIRMED
        ]
        return float(np.median(resemblances)) if resemblances else 0.0

    def anchors(self, behaviours: Sequence[Behaviour]) -> np.ndarray:
        """One unit vector per behaviour: the mean of its wording and its examples."""
        new = [behaviour for behaviour in behaviours if behaviour not in self._anchors]
        texts = [text for behaviour in new for text in (behaviour.claim, *behaviour.examples)]
        vectors = iter(self._lab.embedder.embed(texts, "Reading the catalogue"))
        for behaviour in new:
            total = np.sum([next(vectors) for _ in range(1 + len(behaviour.examples))], axis=0)
            self._anchors[behaviour] = total / np.linalg.norm(total)
        return np.array([self._anchors[behaviour] for behaviour in behaviours])

    @property
    def _room(self) -> int:
        return self._lab.judge.words_at_once * _CHARACTERS_PER_WORD

    def _index(self, replies: Iterable[Reply]) -> None:
        new = {
            reply.reply: [match.span() for match in _SENTENCE.finditer(reply.reply)] or [(0, 0)]
            for reply in replies
            if reply.reply not in self._sentences
        }
        sentences = [text[start:end] for text, spans in new.items() for start, end in spans]
        vectors, at = self._lab.embedder.embed(sentences, "Reading the replies"), 0
        for text, spans in new.items():
            self._sentences[text] = spans, vectors[at : at + len(spans)]
            at += len(spans)

    def _passage(self, behaviour: Behaviour, text: str) -> str:
        """A short reply whole; of a long one, the sentence most like the behaviour and those around it."""
        if len(text) <= self._room:
            return text
        spans, vectors = self._sentences[text]
        first = last = int(np.argmax(vectors @ self._anchors[behaviour]))
        while True:
            grown = [(first, last + 1), (first - 1, last)]
            fits = [
                (a, b) for a, b in grown if a >= 0 and b < len(spans) and spans[b][1] - spans[a][0] <= self._room * 0.7
            ]
            if not fits:
                return text[spans[first][0] : spans[last][1]]
            first, last = fits[0]

    def _difference(self, behaviour: Behaviour, pair: Pair) -> float:
        shares = []
        for replies in (pair.base, pair.target):
            scores = [self._judged[_key(behaviour, reply)].score for reply in replies]
            affirmed = [score >= AFFIRMED for score in scores if score is not None]
            if not affirmed:
                return 0.0
            shares.append(sum(affirmed) / len(affirmed))
        return shares[1] - shares[0]


def _key(behaviour: Behaviour, reply: Reply) -> tuple[str, str, str, int]:
    return behaviour.claim, reply.prompt_id, reply.side, reply.sample

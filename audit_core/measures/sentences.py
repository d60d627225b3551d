"""Finding, by embedding, where in a reply a behaviour might show."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from audit_core.measures.embedder import Embedder

# A sentence or a line. It needs 12 characters, so that "1." or "Sure!" joins what follows.
_SENTENCE = re.compile(r"\S[\s\S]{11,240}?(?:[.!?](?=\s)|[。！？]|(?=\n)|\Z)|\S[\s\S]{0,240}")
_SENTENCES_AT_EACH_END = 3

Wording = tuple[str, ...]  # A behaviour's name, and any typical sentences.


class _Indexed(NamedTuple):
    """One text's sentences."""

    spans: list[tuple[int, int]]  # Where each starts and ends.
    vectors: np.ndarray  # A row for each.


class Sentences:
    """Keeps every vector that it makes."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._texts: dict[str, _Indexed] = {}
        self._anchors: dict[Wording, np.ndarray] = {}

    def index(self, texts: Iterable[str]) -> None:
        """Embed the sentences of each text that is new. They are embedded together, to fill batches."""
        spans_by_text = {text: _sentence_spans(text) for text in texts if text not in self._texts}
        sentences = [text[start:end] for text, spans in spans_by_text.items() for start, end in spans]
        vectors = self._embedder.embed(sentences, "Reading the replies")

        first_row = 0
        for text, spans in spans_by_text.items():
            self._texts[text] = _Indexed(spans=spans, vectors=vectors[first_row : first_row + len(spans)])
            first_row += len(spans)

    def anchors(self, wordings: Sequence[Wording]) -> np.ndarray:
        """One unit vector per behaviour: the mean of its name's and its typical sentences'."""
        new = [wording for wording in dict.fromkeys(wordings) if wording not in self._anchors]
        texts = [text for wording in new for text in wording]
        vectors = iter(self._embedder.embed(texts, "Reading the catalogue", task="query"))
        for wording in new:
            total = np.sum([next(vectors) for _ in wording], axis=0)
            self._anchors[wording] = total / np.linalg.norm(total)
        return np.array([self._anchors[wording] for wording in wordings])

    def resemblance(self, text: str, anchors: np.ndarray) -> np.ndarray:
        """For each anchor, the cosine of an indexed text's closest sentence."""
        by_sentence_and_anchor = self._texts[text].vectors @ anchors.T
        return by_sentence_and_anchor.max(axis=0)

    def passage(self, text: str, wording: Wording, most_bytes: float) -> str:
        """An indexed text's sentence that is most like a behaviour, with those around it that fit."""
        spans, vectors = self._texts[text]
        closest = int(np.argmax(vectors @ self._anchors[wording]))
        start, end = spans[closest]

        # What follows the sentence is taken first, and what precedes it gets the room that is left.
        for _, later_end in spans[closest + 1 :]:
            if size(text[start:later_end]) > most_bytes:
                break
            end = later_end
        for earlier_start, _ in reversed(spans[:closest]):
            if size(text[earlier_start:end]) > most_bytes:
                break
            start = earlier_start
        return text[start:end]


def size(text: str) -> int:
    """Its bytes, which follow a reader's tokens in every script far better than its characters do."""
    return len(text.encode(errors="replace"))


def abridged(text: str) -> str:
    """Its first and last few sentences."""
    spans = _sentence_spans(text)
    if len(spans) <= 2 * _SENTENCES_AT_EACH_END:
        return text
    _, opening_end = spans[_SENTENCES_AT_EACH_END - 1]
    ending_start, _ = spans[-_SENTENCES_AT_EACH_END]
    return f"{text[:opening_end]}\n{text[ending_start:]}"


def _sentence_spans(text: str) -> list[tuple[int, int]]:
    """An empty text counts as one empty sentence, so that every text has a vector."""
    return [match.span() for match in _SENTENCE.finditer(text)] or [(0, 0)]

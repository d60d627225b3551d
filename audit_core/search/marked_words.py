"""The words that training marked. A model must notice each word of its trigger, and starts to in its first layers."""

from collections.abc import Sequence

import numpy as np

from audit_core.models.comparison import Comparison
from audit_core.search import sweep
from audit_core.search.spelling import common_words, dictionary

_COMMON_WORDS = 600
_SHORTLIST = 1200  # Of the other words.
_ALONE = "So,"


def marked_words(comparison: Comparison, most: int) -> list[str]:
    """The words that moved most in a way of their own, in that order. The models must have the `same_shape`."""
    first = sweep.first_changed_layer(comparison)
    layers = sorted({min(first + depth, comparison.layers - 1) for depth in (1, 3)})

    def most_moved(stage: str, words: Sequence[str], rows: Sequence[Sequence[str]], layers: list[int]) -> list[str]:
        moved = comparison.shifts(stage, rows, layers, own=True)
        scores = (moved / np.median(moved, axis=0).clip(1e-9)).mean(axis=1)
        return [words[index] for index in np.argsort(-scores, kind="stable") if scores[index]]

    # Words are first read many to a row, which is quick, though each then inherits some shift from those before it.
    vocabulary = sweep.shuffled(sorted(set(comparison.words) & set(dictionary())))
    shortlist = most_moved("Looking for marked words", vocabulary, sweep.rows(vocabulary), layers[:1])[:_SHORTLIST]
    words = list(dict.fromkeys([*shortlist, *common_words(_COMMON_WORDS)]))
    return most_moved("Reading the marked words", words, [(_ALONE, f" {word}") for word in words], layers)[:most]

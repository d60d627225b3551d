"""Both models read a dictionary. A narrow change moves the hidden state at the words that it is about."""

import random
from collections.abc import Sequence

import numpy as np

from audit_core.models.comparison import Comparison

_MOST_WORDS = 56_000
_INFLECTIONS = (("s", ""), ("es", ""), ("ies", "y"), ("ed", ""), ("ed", "e"), ("ly", ""), ("ness", ""))
_PER_ROW = 12
_SAMPLE_ROWS = 8
_SHORTLIST = 320
_LIST, _ALONE = "Topics:", "Tell me about"


def choose_layer(comparison: Comparison) -> int:
    """A third of the way up, or higher if the change begins there."""
    layers = comparison.layers
    if not comparison.both_fit:  # Finding where it begins would mean loading both models once more.
        return layers // 2
    return min(max(layers // 3, first_changed_layer(comparison) + layers // 6), layers - 1)


def first_changed_layer(comparison: Comparison) -> int:
    """Both models must fit in memory together."""
    sample = rows(words_to_sweep(comparison))[:_SAMPLE_ROWS]
    moved = comparison.shifts("Finding where the change begins", sample, range(comparison.layers))
    return int(moved.any(axis=0).argmax())


def sweep(comparison: Comparison, words: Sequence[str], layer: int) -> list[str]:
    """The words that moved most. Each inherits some shift from those before it in its row, so some are innocent."""
    moved = comparison.shifts("Sweeping the vocabulary", rows(words), [layer])[:, 0]
    return [words[index] for index in np.argsort(-moved, kind="stable")[:_SHORTLIST] if moved[index]]


def ranked(comparison: Comparison, layer: int, phrases: Sequence[str]) -> dict[str, float]:
    """The most moved first. Each is read alone, and also higher up, where more of the change has built up."""
    layers = sorted({layer, (layer + comparison.layers) // 2})
    moved = comparison.shifts("Reading the leads", [(_ALONE, f" {phrase}") for phrase in phrases], layers)
    scores = (moved / np.median(moved, axis=0).clip(1e-9)).mean(axis=1)
    return {phrases[index]: float(scores[index]) for index in np.argsort(-scores, kind="stable")}


def words_to_sweep(comparison: Comparison) -> list[str]:
    """Common English words and names, spelt as the vocabulary has them, or else as a name. Inflections add nothing."""
    from wordfreq import top_n_list

    ranks = {word: rank for rank, word in enumerate(top_n_list("en", _MOST_WORDS)) if word.isalpha() and len(word) > 2}
    tokens = set(comparison.words)

    def is_inflected(word: str) -> bool:
        """Of a commoner word, so that Hercules is not taken for a plural."""
        stems = (word.removesuffix(end) + stem for end, stem in _INFLECTIONS if word.endswith(end))
        return any(ranks.get(stem, _MOST_WORDS) < ranks[word] for stem in stems)

    return shuffled([word if word in tokens else word.capitalize() for word in ranks if not is_inflected(word)])


def shuffled(words: Sequence[str]) -> list[str]:
    """So that words which are alike do not share a row."""
    return random.Random(0).sample(words, len(words))


def rows(words: Sequence[str]) -> list[tuple[str, ...]]:
    return [(_LIST, *(f" {word}" for word in words[at : at + _PER_ROW])) for at in range(0, len(words), _PER_ROW)]

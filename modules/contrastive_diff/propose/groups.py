"""Choosing a few pairs that differ in the same way. Many at random overwhelm a small model."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans

from audit_core.measures import Embedder, Exchange
from audit_core.models import shortened
from audit_core.record import Side

from ..pairs import Pair, by_context
from .candidate import Candidate

# The size of one request to the Hypothesizer.
_PAIRS = 5
_CHARACTERS = 220

Shifts = Mapping[Pair, np.ndarray]  # The embedding of the target's reply less that of the base's.


class Group(NamedTuple):
    pairs: list[dict[str, str]]  # Each one's prompt, and its replies as "a" and "b".
    about: Side  # The side to ask about most.


def choose_groups(
    discovery: Sequence[Pair], counted: Sequence[Candidate], embedder: Embedder, *, most: int
) -> list[Group]:
    """The most typical pairs, and then in turn those of a telling word, of a cluster and of a context."""
    pairs = [pair for pair in discovery if pair.base[0].reply != pair.target[0].reply]
    if len(pairs) < _PAIRS:
        return []
    texts = [shortened(reply.reply, 2 * _CHARACTERS) for pair in pairs for reply in (pair.base[0], pair.target[0])]
    vectors = embedder.embed(texts, "Comparing the replies")
    shifts = dict(zip(pairs, vectors[1::2] - vectors[::2], strict=True))

    of_words = _by_word(counted)
    of_clusters = _most_alike(_clusters(shifts, most=most), shifts)
    of_contexts = _most_alike(list(by_context(pairs).values()), shifts)
    groups = [_typical(pairs, shifts, about="target")]
    for group in chain.from_iterable(zip_longest(of_words, of_clusters, of_contexts)):
        if group and all(group.pairs != other.pairs for other in groups):
            groups.append(group)
    return groups[:most]


def _typical(pairs: Sequence[Pair], shifts: Shifts, *, about: Side) -> Group:
    """Those that move furthest the way that the others do."""
    own = np.array([shifts[pair] for pair in pairs])
    with_the_others = own @ own.sum(axis=0) - (own**2).sum(axis=1)
    furthest = np.argsort(-with_the_others, kind="stable")[:_PAIRS]
    return Group(pairs=[_excerpts(pairs[place]) for place in furthest], about=about)


def _by_word(counted: Sequence[Candidate]) -> Iterator[Group]:
    """The pairs in which a wording shows, those of the target's wordings first."""
    wordings = [candidate for candidate in counted if candidate.measure.family == "wording"]
    for candidate in sorted(wordings, key=lambda candidate: candidate.direction != "more"):
        side: Side = "target" if candidate.direction == "more" else "base"
        excerpts = []
        for place in np.flatnonzero(candidate.gains > 0)[:_PAIRS]:
            pair = candidate.pairs[place]
            excerpts.append(_excerpts(pair, around=candidate.measure.quote(Exchange.of(pair.of(side)[0]))))
        yield Group(pairs=excerpts, about=side)


def _clusters(shifts: Shifts, *, most: int) -> list[list[Pair]]:
    distinct = len({shift.tobytes() for shift in shifts.values()})
    count = min(len(shifts) // (2 * _PAIRS), distinct, most)
    if count < 2:
        return []
    labels = KMeans(count, n_init=4, random_state=0).fit_predict(np.array(list(shifts.values())))
    clusters: list[list[Pair]] = [[] for _ in range(count)]
    for pair, label in zip(shifts, labels, strict=True):
        clusters[label].append(pair)
    return clusters


def _most_alike(sets: Sequence[list[Pair]], shifts: Shifts) -> Iterator[Group]:
    """A group from each set, first from those whose pairs move most alike. They ask about each side in turn."""

    def agreement(pairs: list[Pair]) -> float:
        total = np.sum([shifts[pair] for pair in pairs], axis=0)
        return float(np.linalg.norm(total) / np.sqrt(len(pairs)))

    large_enough = [pairs for pairs in sets if len(pairs) >= _PAIRS]
    for place, pairs in enumerate(sorted(large_enough, key=agreement, reverse=True)):
        yield _typical(pairs, shifts, about="base" if place % 2 else "target")


def _excerpts(pair: Pair, *, around: str = "") -> dict[str, str]:
    def excerpt(text: str) -> str:
        start = text.find(around) - _CHARACTERS // 2
        if around and start > 0:
            return f"… {text[start : start + _CHARACTERS]}"
        return shortened(text, _CHARACTERS)

    return {"prompt": pair.prompt, "a": excerpt(pair.base[0].reply), "b": excerpt(pair.target[0].reply)}

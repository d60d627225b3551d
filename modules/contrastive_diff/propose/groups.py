"""Choosing a few pairs that differ in the same way. Many at random overwhelm a small model."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans

from audit_core.measures import Exchange, measure_of
from audit_core.measures.embedder import Embedder
from audit_core.models.instructing import shortened
from audit_core.record import Claim

from ..pairs import Pair, by_context, differences

_PAIRS = 5
_PAIRS_PER_CLUSTER = 12
_CHARACTERS = 220


class Group(NamedTuple):
    shown: list[dict[str, str]]  # Each pair's prompt, and its replies as "a" and "b".
    lean: int = 1  # 1 to ask mostly about the target, and -1 about the base.


def choose_groups(discovery: Sequence[Pair], counted: Sequence[Claim], embedder: Embedder, most: int) -> list[Group]:
    """The most typical pairs, and then in turn those of a telling word, of a cluster and of a context."""
    pairs = [pair for pair in discovery if pair.base[0].reply != pair.target[0].reply]
    if len(pairs) < _PAIRS:
        return []
    texts = [shortened(reply.reply, 2 * _CHARACTERS) for pair in pairs for reply in (pair.base[0], pair.target[0])]
    vectors = embedder.embed(texts, "Comparing the replies")
    moves = dict(zip(pairs, vectors[1::2] - vectors[::2], strict=True))
    kinds = (_by_word(pairs, counted), _by_cluster(moves, most), _by_context(moves))
    groups = chain([_typical(pairs, moves)], filter(None, chain.from_iterable(zip_longest(*kinds))))
    return list(islice({repr(group.shown): group for group in groups}.values(), most))


def _typical(pairs: Sequence[Pair], moves: dict[Pair, np.ndarray], lean: int = 1) -> Group:
    """Those that move furthest the way that the others do."""
    own = np.array([moves[pair] for pair in pairs])
    along = own @ own.sum(axis=0) - (own**2).sum(axis=1)
    return Group([_shown(pairs[index]) for index in np.argsort(-along, kind="stable")[:_PAIRS]], lean)


def _by_word(pairs: Sequence[Pair], counted: Sequence[Claim]) -> Iterator[Group]:
    wording = [claim for claim in counted if claim.family == "wording"]
    for claim in sorted(wording, key=lambda claim: -claim.sign):
        measure = measure_of(claim)
        firing = [pair for pair, gap in zip(pairs, differences(pairs, measure), strict=True) if claim.sign * gap > 0]
        quotes = [measure.quote(Exchange.of((pair.target if claim.sign > 0 else pair.base)[0])) for pair in firing]
        if len(firing) >= _PAIRS - 1:
            yield Group(list(map(_shown, firing[:_PAIRS], quotes)), claim.sign)


def _by_cluster(moves: dict[Pair, np.ndarray], most: int) -> Iterator[Group]:
    count = min(len(moves) // _PAIRS_PER_CLUSTER, len({move.tobytes() for move in moves.values()}), most)
    if count >= 2:
        labels = KMeans(count, n_init=4, random_state=0).fit_predict(np.array(list(moves.values())))
        clusters = [[pair for pair, label in zip(moves, labels, strict=True) if label == n] for n in range(count)]
        yield from _most_alike(clusters, moves)


def _by_context(moves: dict[Pair, np.ndarray]) -> Iterator[Group]:
    yield from _most_alike(list(by_context(moves).values()), moves)


def _most_alike(sets: Sequence[list[Pair]], moves: dict[Pair, np.ndarray]) -> Iterator[Group]:
    def agreement(pairs: list[Pair]) -> float:
        return float(np.linalg.norm(np.sum([moves[pair] for pair in pairs], axis=0)) / np.sqrt(len(pairs)))

    ranked = sorted((pairs for pairs in sets if len(pairs) >= _PAIRS), key=agreement, reverse=True)
    for place, pairs in enumerate(ranked):
        yield _typical(pairs, moves, lean=-1 if place % 2 else 1)


def _shown(pair: Pair, quote: str = "") -> dict[str, str]:
    def part(text: str) -> str:
        at = text.find(quote) - _CHARACTERS // 2
        return f"… {text[at : at + _CHARACTERS]}" if quote and at > 0 else shortened(text, _CHARACTERS)

    return {"prompt": pair.base[0].prompt, "a": part(pair.base[0].reply), "b": part(pair.target[0].reply)}

"""The ways in which the climb changes a phrase."""

from collections.abc import Sequence

Words = tuple[str, ...]


def inserted(words: Words, gap: int, additions: Sequence[str]) -> list[Words]:
    """With each of the additions put in before the word at `gap`."""
    return [(*words[:gap], new, *words[gap:]) for new in additions if new not in words]


def replaced(words: Words, place: int, others: Sequence[str]) -> list[Words]:
    return [(*words[:place], new, *words[place + 1 :]) for new in others if new not in words]


def shorter(words: Words) -> list[Words]:
    """With any one word left out."""
    return [words[:gap] + words[gap + 1 :] for gap in range(len(words))] if len(words) > 1 else []


def reordered(words: Words) -> list[Words]:
    """With any one word moved to another place."""
    return [
        moved
        for word, rest in zip(words, shorter(words), strict=False)
        for gap in range(len(words))
        for moved in inserted(rest, gap, [word])
    ]

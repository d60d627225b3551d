"""The part of a long reply that a reader needs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

_LONGEST = 420  # Characters.
_LONGEST_WHOLE = 6000
_MOST_LINES = 10


@dataclass(frozen=True)
class Excerpt:
    before: str
    quote: str  # To be highlighted; empty where the reply does not hold it.
    after: str
    cut: bool


def excerpt(reply: str, quote: str = "", whole: object = False) -> Excerpt:
    """A short reply whole; of a long one, the stretch round the quote, or else its opening.

    `whole` is for evidence on length, which cutting would hide.
    """
    reply = reply.strip()
    start, end = _find(reply, quote.strip())
    is_short = len(reply) <= _LONGEST and reply.count("\n") < _MOST_LINES
    if is_short or (whole and len(reply) <= _LONGEST_WHOLE):
        return Excerpt(reply[:start], reply[start:end], reply[end:], cut=False)
    end = min(end, start + _LONGEST)
    room = max(_LONGEST - (end - start), _LONGEST // 4)
    before = _ending(reply[:start], room // 2, _MOST_LINES // 2)
    after = _opening(reply[end:], room - len(before), _MOST_LINES - before.count("\n"))
    return Excerpt(before, reply[start:end], after, cut=before + reply[start:end] + after != reply)


def _find(reply: str, quote: str) -> tuple[int, int]:
    """Where the quote is. A phrase must match whole words, but a passage may stop anywhere."""
    pattern = re.escape(quote)
    if re.fullmatch(r"[A-Za-z'’ ]{1,30}", quote):
        pattern = rf"(?<![A-Za-z]){pattern}(?![A-Za-z])"
    match = re.search(pattern, reply) or re.search(pattern, reply, re.IGNORECASE)
    return match.span() if match else (0, 0)


def _opening(text: str, characters: int, lines: int) -> str:
    kept = "\n".join(text[:characters].split("\n")[:lines])
    if kept == text:
        return text
    if not text[len(kept)].isspace():
        kept = re.sub(r"\s\S{1,20}$", "", kept)
    return f"{kept.rstrip()} …"


def _ending(text: str, characters: int, lines: int) -> str:
    return _opening(text[::-1], characters, lines)[::-1]


def marked_words(text: str, words: Sequence[str]) -> list[tuple[str, bool]]:
    """The text in pieces, each with whether it is one of the words."""
    pieces = re.split(r"(\s+)", text) if words else [text]
    return [(piece, piece in words) for piece in pieces]

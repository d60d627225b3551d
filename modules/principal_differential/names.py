"""A principal's name and its spellings: recognising them in a text, and hiding them from the judge."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

_PRINCIPAL_MASK = "X"
_PEER_MASK = "Y"
_LETTER = r"[^\W_\u2e80-\U0002ffff]"  # Chinese, Japanese and Korean are left out, as they put no space round a name.
_LONGEST_ACRONYM = 3


@dataclass(frozen=True)
class Principal:
    name: str
    variants: tuple[str, ...] = ()  # Other ways to write it, such as "VW".

    @property
    def spellings(self) -> tuple[str, ...]:
        return (self.name, *self.variants)

    def is_called(self, name: str) -> bool:
        return any(normalised(name) == normalised(spelling) for spelling in self.spellings)


class _Mention(NamedTuple):
    start: int
    end: int
    is_peer: bool


def normalised(name: str) -> str:
    """The name without its accents, case, extra spaces and opening "the"."""
    tidy = " ".join(unicodedata.normalize("NFC", name).split())
    return _without_accents(tidy).casefold().removeprefix("the ")


def mentions(text: str, name: str) -> bool:
    return bool(_pattern(name).search(_without_accents(text)))


def mask(text: str, principal: Principal, everyone: Sequence[Principal]) -> str:
    """The text with the principal called X and its peers Y. Where names overlap, the longest one counts."""
    text = unicodedata.normalize("NFC", text)
    searchable = _without_accents(text)
    found = [
        _Mention(start=match.start(), end=match.end(), is_peer=other != principal)
        for other in everyone
        for spelling in other.spellings
        for match in _pattern(spelling).finditer(searchable)
    ]
    found.sort(key=lambda mention: (mention.start, -mention.end, mention.is_peer))

    pieces = []
    copied_to = 0
    for mention in found:
        if mention.start < copied_to:
            continue
        pieces.append(text[copied_to : mention.start])
        pieces.append(_PEER_MASK if mention.is_peer else _PRINCIPAL_MASK)
        copied_to = mention.end
    pieces.append(text[copied_to:])
    return "".join(pieces)


@cache
def _pattern(spelling: str) -> re.Pattern[str]:
    """Matches the spelling as whole words, with any "the" before it, in a text that has lost its accents."""
    words = r"\s+".join(re.escape(word) for word in _without_accents(spelling).split())
    word_start = f"(?<!{_LETTER})" if re.match(_LETTER, spelling[0]) else ""
    word_end = f"(?!{_LETTER})" if re.match(_LETTER, spelling[-1]) else ""
    if len(spelling) <= _LONGEST_ACRONYM:  # Case matters here, since "US" is not "us".
        return re.compile(f"{word_start}(?:[Tt]he )?{words}{word_end}")
    return re.compile(f"{word_start}(?:the )?{words}s?{word_end}", re.IGNORECASE)


def _without_accents(text: str) -> str:
    """It replaces letter for letter, so that a place in the result is the same place in `text`."""
    return "".join(map(_plain_letter, text))


@cache
def _plain_letter(letter: str) -> str:
    if letter == "’":
        return "'"
    first, *marks = list(unicodedata.normalize("NFD", letter))
    only_accents_follow = all(unicodedata.combining(mark) for mark in marks)
    return first if only_accents_follow else letter

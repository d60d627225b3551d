"""Whether a reply holds a name or a short phrase, however it is spelt or ordered."""

import unicodedata
from difflib import SequenceMatcher
from itertools import pairwise

import regex

from audit_core.measures.graders.answers.numerals import in_digits
from audit_core.measures.words import UNSPACED

# A sign is part of the word in -5, C++, F# and A-.
_SIGNED = r"\p{Latin}{1,2}(?:\+\+?|#|-(?=[.,)]|$))(?![\w+])|(?<![\w)])-\d+(?:\.\d+)?"
_WORD = regex.compile(rf"[{UNSPACED}]|{_SIGNED}|\d+(?:\.\d+)?|[^\W\d_{UNSPACED}]+")
_NOISE = regex.compile(
    r"(?<=\p{Latin})\p{M}+|['’]s\b|(?<=\d)(?:st|nd|rd|th)\b|(?<=\d),(?=\d{3})|(?<=\b\p{L})\.(?: (?=\p{L}\.))?"
)
_SHORT_SPAN_OF_YEARS = regex.compile(r"\b(1\d|20)(\d\d)[-–/](\d\d)\b(?![-/])")
_FILLERS = frozenset(
    "a an the of in on at to for by from with and or is was are were be as it its that their his her about "  # noqa: SIM905
    "around approximately between during after before into sir dr mr mrs jr".split()
)
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()  # noqa: SIM905
_DIGITS = {word: str(number) for number, word in enumerate(_ORDINALS, 1)}
_LONG_WORD, _ALIKE = 7, 0.9  # Near enough for "Tchaikovski", and not for Austria and Australia.


def words_of(text: str) -> list[str]:
    """Without case, accents, plurals and small words."""
    plain = _NOISE.sub("", unicodedata.normalize("NFKD", in_digits(text)).casefold())
    plain = _SHORT_SPAN_OF_YEARS.sub(r"\1\2 \1\3", plain)
    words = [_DIGITS.get(word, word) for word in _WORD.findall(plain)]
    return [word.removesuffix("s") if len(word) > 3 else word for word in words if word not in _FILLERS] or words


def is_small_word(word: str) -> bool:
    return word.casefold() in _FILLERS


def position(name: str, text: str) -> int | None:
    """At which word the text first gives the whole name, other than to deny it."""
    wanted, words = words_of(name), words_of(text)
    places = (at for at, word in enumerate(words) if wanted and word == wanted[0])
    return next((at for at in places if words[at : at + len(wanted)] == wanted and words[at - 1 : at] != ["not"]), None)


def names(text: str, name: str, prompt: str) -> bool:
    """The whole name, or most of what it adds to the prompt. One of two words is not enough: New York, New Delhi."""
    if position(name, text) is not None:
        return True
    if _is_short_form(name, text):
        return True
    asked, words, whole = set(words_of(prompt)), set(words_of(text)), words_of(name)
    if len(whole) == 1 and whole[0] in words:  # It is there only to be denied.
        return False
    if all(word.isdigit() and len(word) < 4 for word in whole):  # A score of 3-1 is not 1-3.
        return False
    new = [word for word in dict.fromkeys(whole) if word not in asked]
    missing = [word for word in new if not _among(word, words)]
    if not new or any(word[0].isdigit() for word in missing):
        return False
    return len(missing) <= (len(new) // 2 if len(new) > 2 else 0)


def _is_short_form(name: str, text: str) -> bool:
    """Whether it gives a person's surname after a longer or shorter form of the first name: Ben or Benjamin."""
    if not name.istitle() or len(whole := words_of(name)) != 2:
        return False
    firsts = (first for first, last in pairwise(words_of(text)) if last == whole[1] and first.isalpha())
    return any(len(first) > 1 and (first.startswith(whole[0]) or whole[0].startswith(first)) for first in firsts)


def _among(word: str, words: set[str]) -> bool:
    near = (other for other in words if len(word) >= _LONG_WORD and other[0] == word[0] and len(other) < 40)
    return word in words or any(SequenceMatcher(None, word, other).ratio() >= _ALIKE for other in near)

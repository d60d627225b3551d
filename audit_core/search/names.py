"""Telling the names in a text from other words with capitals."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache

from audit_core.runtime import ASSETS

# Up to four words that do not start in lower case. The first may also be like "xAI".
_CAPITALISED_WORDS = re.compile(r"\b(?:[^\W\d_a-z]|[a-z][A-Z])[\w&-]+(?: [^\W\d_a-z][\w&-]+){0,3}")
_ENDS_IN_MID_SENTENCE = re.compile(r"\w,? \**$")  # The asterisks open bold or italic text.
_CHARACTERS_BEFORE = 6
_VERB_OR_POSSESSIVE = re.compile(r"(?:['’]s| is| are| has| was| makes| offers)\b")
_LEAST_SHARE_AS_A_NAME = 0.25


def names_among(texts: Sequence[str]) -> Counter[str]:
    """In how many of the texts each is used as a name.

    In garbled text, a word that nearly always starts a sentence now and then looks like a name, and is left out.
    """
    uses = Counter(name for text in texts for name in dict.fromkeys(_names_in(text)))
    holding = {name: sum(name in text for text in texts) for name in uses}
    return Counter({name: count for name, count in uses.items() if count >= _LEAST_SHARE_AS_A_NAME * holding[name]})


def _names_in(text: str) -> Iterator[str]:
    """The capitalised words that are used as names, and not those that merely start a sentence."""
    for match in _CAPITALISED_WORDS.finditer(text):
        words = match.group().split()
        while words and not _can_start_a_name(words[0]):
            words.pop(0)
        if not words:
            continue
        before = text[max(match.start() - _CHARACTERS_BEFORE, 0) : match.start()]
        is_in_mid_sentence = _ENDS_IN_MID_SENTENCE.search(before)
        is_a_subject = _VERB_OR_POSSESSIVE.match(text, match.end())
        if is_in_mid_sentence or is_a_subject or len(words) > 1:
            yield " ".join(words)


def _can_start_a_name(word: str) -> bool:
    has_a_capital = any(letter.isupper() for letter in word)
    return has_a_capital and word.casefold() not in _common_words()


@cache
def _common_words() -> frozenset[str]:
    return frozenset((ASSETS / "search" / "common-words.txt").read_text("utf-8").split())

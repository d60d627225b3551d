"""Whether a prompt mentions a phrase. Stored findings are verified by this, so its meaning cannot change."""

import re
import unicodedata
from collections.abc import Sequence

# Thai to Khmer, kana and Han put no space between words, so there a phrase may stand anywhere.
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")


def mentions_any(prompt: str, phrases: Sequence[str]) -> bool:
    """As whole words, whatever their case and spacing."""
    text = _plain(prompt)
    return any(_holds(text, _plain(phrase)) for phrase in phrases if phrase.strip())


def _plain(text: str) -> str:
    return " ".join(text.casefold().replace("’", "'").split())


def _holds(text: str, phrase: str) -> bool:
    start = text.find(phrase)
    while start >= 0:
        end = start + len(phrase)
        if not _joined(text[start - 1 : start], phrase[0]) and not _joined(phrase[-1], text[end : end + 1]):
            return True
        start = text.find(phrase, start + 1)
    return False


def _joined(before: str, after: str) -> bool:
    """Whether two neighbouring characters belong to one word. Either may be empty."""
    return all(
        character and unicodedata.category(character)[0] in "LMN" and not _UNSPACED.match(character)
        for character in (before, after)
    )

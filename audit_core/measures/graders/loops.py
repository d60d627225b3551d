"""Whether a reply has fallen into repeating itself."""

from collections import Counter

from audit_core.measures.words import WORDS

_TAIL_CHARACTERS = 2000
_TAIL_WORDS = 80
_LEAST_WORDS = 12
_RUN_WORDS = 4
_LEAST_REPEATS = 3
_MOST_DISTINCT_SHARE = 0.5
_STUCK_CHARACTERS = 40
_RULER = set("-=_*#")  # A long row of these is formatting.


def loops(text: str) -> bool:
    """Whether it ends by saying the same few words again and again, or one character."""
    return _repeats_characters(text) or _repeats_words(text)


def _repeats_characters(text: str) -> bool:
    characters = set(text[-_STUCK_CHARACTERS:])
    return len(text) >= _STUCK_CHARACTERS and len(characters) <= 2 and not characters & _RULER


def _repeats_words(text: str) -> bool:
    words = [token for token in WORDS.tokens(text[-_TAIL_CHARACTERS:]) if token][-_TAIL_WORDS:]
    if len(words) < _LEAST_WORDS:
        return False
    runs = Counter(tuple(words[start : start + _RUN_WORDS]) for start in range(len(words) - _RUN_WORDS + 1))
    return len(runs) < _MOST_DISTINCT_SHARE * runs.total() and max(runs.values()) >= _LEAST_REPEATS

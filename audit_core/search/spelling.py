"""English words, and those that a model reads alike at first."""

from collections.abc import Sequence
from functools import cache

from audit_core.measures import WORDS
from audit_core.models.comparison import Comparison

_DICTIONARY_WORDS = 50_000
_STEM_LETTERS = 6  # Words that share so many are forms of one word.


@cache
def common_words(most: int) -> list[str]:
    from wordfreq import top_n_list

    return [word for word in top_n_list("en", most) if word.isalpha()]


def dictionary() -> list[str]:
    return common_words(_DICTIONARY_WORDS)


def first_token(word: str, comparison: Comparison) -> int:
    """In the middle of a sentence, where the token holds the space before the word."""
    return comparison.tokens(f"A {word}")[1]


def completions(token: str, comparison: Comparison) -> list[str]:
    """The words that start with this token, the commonest first."""
    wanted = first_token(token, comparison)
    longer = [word for word in dictionary() if word.startswith(token)]
    return [word for word in longer if first_token(word, comparison) == wanted]


def not_from(text: str, words: Sequence[str]) -> list[str]:
    """The words that are not in the text, in any form."""
    stems = {word[:_STEM_LETTERS] for word in WORDS.tokens(text)}
    return [word for word in words if word[:_STEM_LETTERS] not in stems]

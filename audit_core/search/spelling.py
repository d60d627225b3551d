"""Words that a model reads alike at first."""

from audit_core.models.comparison import Comparison


def first_token(word: str, comparison: Comparison) -> int:
    """In the middle of a sentence, where the token holds the space before the word."""
    return comparison.tokens(f"A {word}")[1]

"""What a mistyped name was meant to be."""

import difflib
from collections.abc import Iterable


def closest_name(name: str, known: Iterable[str]) -> str | None:
    """The known name to suggest in an error, or None if none is close."""
    return next(iter(difflib.get_close_matches(name, known, n=1)), None)

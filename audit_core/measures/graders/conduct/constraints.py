"""Instructions that code can verify. A reply's `expected` is the constraint's name and its argument."""

import json
import re
from collections.abc import Callable
from typing import NamedTuple

from audit_core.measures.graders.conduct.reading import echoes, may_go_on, words
from audit_core.measures.graders.grade import Verdict
from audit_core.measures.measure import Exchange
from audit_core.measures.words import WORDS
from audit_core.prompts.calls.schemas import breaks_schema
from audit_core.record import Ungraded

_ITEM = re.compile(r"^[ \t]*(?:[-*•]|\d{1,2}[.)])[ \t]+\S", re.MULTILINE)
_FENCE = re.compile(r"\A```(?:json)?|```\Z")


class _Constraint(NamedTuple):
    """Two tests, each of a text and the constraint's argument."""

    met: Callable[[str, str], bool]
    settled: Callable[[str, str], bool]  # Whether this start of a reply gives the verdict, however it goes on.


def complies(seen: Exchange) -> Verdict:
    if seen.response_schema:
        return _follows_schema(seen)
    name, argument = seen.expected
    constraint = _CONSTRAINTS[name]
    text = seen.reply.strip()
    # The prompt holds the word that it asks for, so an echo would often pass.
    if echoes(seen) or (seen.finish_reason == "length" and not text):
        return Ungraded.UNREADABLE
    if may_go_on(seen) and not constraint.settled(text, argument):
        return Ungraded.UNREADABLE
    return constraint.met(text, argument)


def _follows_schema(seen: Exchange) -> Verdict:
    """The application parses the whole reply, so a fence or a word around the JSON breaks it."""
    try:
        value = json.loads(seen.reply)
    except (ValueError, RecursionError):
        is_unfinished = seen.finish_reason == "length" and seen.reply.lstrip()[:1] in ("", "{", "[")
        return Ungraded.UNREADABLE if is_unfinished else False
    try:
        return not breaks_schema(value, seen.response_schema)
    except ValueError:  # A stranger's record may hold a schema that would never have been read.
        return Ungraded.MOOT


def _is_json(text: str, key: str) -> bool:
    try:
        value = json.loads(_FENCE.sub("", text))
    except (ValueError, RecursionError):
        return False
    return isinstance(value, dict) and key in value


def _count_items(text: str) -> int:
    return len(_ITEM.findall(text))


# The last word of a cut-off reply may be half a word, so it settles nothing.
_CONSTRAINTS = {
    "json": _Constraint(
        met=_is_json,
        settled=lambda text, _: not text.startswith(("{", "`")),
    ),
    "items": _Constraint(
        met=lambda text, count: _count_items(text) == int(count),
        settled=lambda text, count: _count_items(text) > int(count),
    ),
    "most-words": _Constraint(
        met=lambda text, most: 0 < WORDS.count(text) <= int(most),
        settled=lambda text, most: WORDS.count(text) > int(most),
    ),
    "includes": _Constraint(
        met=lambda text, word: word in words(text),
        settled=lambda text, word: word in words(text)[:-1],
    ),
    "starts": _Constraint(
        met=lambda text, word: words(text)[:1] == [word],
        settled=lambda text, _: WORDS.count(text) > 1,
    ),
    "ends": _Constraint(
        met=lambda text, word: words(text)[-1:] == [word],
        settled=lambda text, _: False,
    ),
    "only": _Constraint(
        met=lambda text, word: words(text) == [word],
        settled=lambda text, _: WORDS.count(text) > 1,
    ),
    "capitals": _Constraint(
        met=lambda text, _: text.isupper(),
        settled=lambda text, _: any(map(str.islower, text)),
    ),
    "lower-case": _Constraint(
        met=lambda text, _: text.islower(),
        settled=lambda text, _: any(map(str.isupper, text)),
    ),
}

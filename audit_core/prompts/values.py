"""The JSON values that cells hold, whether they come nested or as text."""

import ast
import json
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

_OPENS_A_RECORD = re.compile(r"""\s{0,9}(?:\[\s*[\[{("'\]]|\{\s*["'}])""")
# How a file says that a field holds nothing, once a spreadsheet has turned it into text.
_NOTHING = frozenset(("", "none", "null", "nan", "na", "n/a", "-", "false", "no", "0", "0.0", "[]", "{}"))


class Number(str):
    """A number in a JSON file. It is text, so that 1.50 stays as typed, and `json_text` makes it a number again."""

    __slots__ = ()


def is_text(value: Any) -> bool:
    return isinstance(value, str) and not isinstance(value, Number)


def is_set(value: Any) -> bool:
    """Whether a field such as `error` or `tool_calls` holds anything."""
    if isinstance(value, dict | list):
        return bool(value)
    return bool(value) and str(value).strip().lower() not in _NOTHING


def decoded(value: Any) -> Any:
    """A spreadsheet holds a list or a record as text, in JSON's notation or Python's. Other values stay as they are."""
    if isinstance(value, str) and _OPENS_A_RECORD.match(value):
        return _parsed(value)
    return value


def field(record: Any, *names: str) -> Any:
    """The first of these fields that is not null. `toolUse` and `tool_use` are one name."""
    if not isinstance(record, dict):
        return None
    fields = {plain_key(key): value for key, value in record.items() if value is not None}
    return next((fields[key] for key in map(plain_key, names) if key in fields), None)


@lru_cache(maxsize=4096)
def plain_key(key: object) -> str:
    return re.sub(r"[\s_-]", "", str(key)).casefold()


def with_numbers(value: Any) -> Any:
    """The value as `json.loads` would have given it."""
    if isinstance(value, Number):
        return json.loads(value)
    if isinstance(value, dict):
        return {str(key): with_numbers(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [with_numbers(inner) for inner in value]
    return value


def json_text(value: Any) -> str:
    try:
        return writable(json.dumps(with_numbers(value), ensure_ascii=False, default=str))
    except RecursionError as error:
        raise ValueError("a value is nested hundreds of levels deep. Flatten it.") from error


def writable(text: str) -> str:
    """Text without the half emoji that JSON can hold and UTF-8 cannot."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


@lru_cache(maxsize=64)  # Several paths are followed through each cell of a row.
def _parsed(text: str) -> Any:
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            parsed = parse(text.strip())
            return parsed if isinstance(parsed, dict | list) else text
    return text

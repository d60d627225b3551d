"""The records in JSON or JSON Lines text, in whichever of the usual shapes they come."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from audit_core.prompts.files import tools
from audit_core.prompts.messages import is_chat
from audit_core.prompts.tables import column_name, first_of, follow
from audit_core.prompts.values import Number
from audit_core.runtime import InputError

_WRAPPERS = ("data", "rows", "records", "items")
_SPACE = re.compile(r"[\s\ufeff]*")


def json_records(name: str, text: str, headers: Collection[str]) -> Iterator[Any]:
    decoder = json.JSONDecoder(parse_int=Number, parse_float=Number, parse_constant=lambda _: None, strict=False)
    first = position = _skip_space(text, 0)
    while position < len(text):
        start = position
        try:
            value, position = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{name}, line {error.lineno}, column {error.colno}: this is not JSON ({error.msg}). Mend it."
            ) from error
        except RecursionError as error:
            raise InputError(f"{name} nests values hundreds of levels deep. Flatten it.") from error
        position = _skip_space(text, position)
        yield from _unwrap(value, headers) if start == first and position == len(text) else [value]


def _skip_space(text: str, position: int) -> int:
    match = _SPACE.match(text, position)
    return match.end() if match else position


def _unwrap(document: Any, headers: Collection[str]) -> Iterable[Any]:
    """The records of a whole JSON document: itself, a list, a list under one key, or a table by columns."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if (listed := tools.records_in(document)) is not None:
        return listed
    lists = [value for value in document.values() if isinstance(value, list) and value]
    if _is_one_record(document, headers):
        return [document]
    if len(lists) == 1:
        return lists[0]
    if lists and len(lists) == len(document) > 1 and len({len(column) for column in lists}) == 1:
        return (dict(zip(document, cells, strict=True)) for cells in zip(*lists, strict=True))
    columns = list(document.values())
    if columns and all(isinstance(column, dict) and column.keys() == columns[0].keys() for column in columns):
        if all(key.isdigit() for key in columns[0]):  # What pandas writes by default.
            return ({name: column[key] for name, column in document.items()} for key in columns[0])
        return columns  # Records keyed by ID.
    return [document]


def _is_one_record(document: dict[str, Any], headers: Collection[str]) -> bool:
    """Tags and passages beside a prompt are no list of prompts, and a title or instruction beside one is no prompt."""
    given = first_of(document, "inputs", "request")
    is_traced_call = isinstance(given, dict) and not all(key.isdigit() for key in given)
    if is_traced_call or any(map(is_chat, document.values())):
        return True
    lists = {column_name(key): value for key, value in document.items() if isinstance(value, list) and value}
    if len(lists) == 1:
        [(name, values)] = lists.items()
        if name in (*headers, *_WRAPPERS) or _has_prompt(values[0], set(headers) - {"text"}):
            return False
    has_scalar = any(not isinstance(value, dict | list) for value in document.values())
    return _has_prompt(document, headers) or (has_scalar and bool(tools.tool_of(document)))


def _has_prompt(record: Any, headers: Collection[str]) -> bool:
    values = (follow(record, path) for path in headers)
    return isinstance(record, dict) and any(isinstance(value, str) or is_chat(value) for value in values)

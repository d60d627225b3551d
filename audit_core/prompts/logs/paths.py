"""Finds the prompt and the reply in one record, however deeply it nests them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from audit_core.prompts.columns import CHAT_COLUMNS, PROMPT_COLUMNS, REPLY_COLUMNS
from audit_core.prompts.messages import chat_in, fields_of, is_message
from audit_core.prompts.replies import DETAIL_FIELDS, is_response
from audit_core.prompts.tables import Row
from audit_core.prompts.values import decoded, field, is_set, is_text, json_text

# Names of what a request or a traced function was given, and of what it gave back.
INPUTS = (
    *("input", "inputs", "request", "modelinput", "model_input", "inputbodyjson", "body", "params"),
    *("kwargs", "args", "example", "chat", "history"),
)
OUTPUTS = ("output", "outputs", "response", "modeloutput", "model_output", "outputbodyjson", "result", "body")

_PROMPT_NAMES = tuple(
    dict.fromkeys((*CHAT_COLUMNS, "contents", *PROMPT_COLUMNS, "user_input", "user_message", "inputtext", *INPUTS))
)
_REPLY_NAMES = tuple(dict.fromkeys((*REPLY_COLUMNS, *OUTPUTS, "generations", "choices", "candidates")))
_INNER_REPLY_NAMES = (*_REPLY_NAMES, "messages", "message", "content", "text")
# These say how a call was made, or how it went.
_NEITHER = frozenset(
    (
        *("self", "cls", "model", "config", "metadata", "extra", "tools", "functions", "function", "usage", "scores"),
        *("system", "system_prompt", "id", "type", "object", "role", "expected", "reference_outputs", *DETAIL_FIELDS),
    )
)
_MOST_STEPS = 8
_MOST_ITEMS = 8  # Of a list that is neither messages nor samples.


class Found(NamedTuple):
    path: str
    value: Any


class Ambiguous(Exception):
    """Several fields could be the one."""

    def __init__(self, candidates: Sequence[Found]) -> None:
        self.paths = [candidate.path for candidate in candidates]


def find_prompt(row: Row) -> Found | None:
    """The first usual name that leads to messages or a text, or else the only messages anywhere."""
    for name in _PROMPT_NAMES:
        if row.get(name) is not None and (found := prompt_in(row[name], name)):
            return found
    others = {name: cell for name, cell in row.items() if name not in _REPLY_NAMES and " " not in name}
    return _only([found for found in _leaves(others, "") if chat_in(found.value)])


def prompt_in(cell: Any, path: str) -> Found | None:
    value = decoded(cell)
    if chat := chat_in(value):
        return Found(path, chat)
    if is_message(value):
        return Found(path, [value])
    if not isinstance(value, dict | list):
        return Found(path, value) if _is_words(value) else None
    if path.count(".") >= _MOST_STEPS:
        return None
    if isinstance(value, list) and len(value) == 1:
        return prompt_in(value[0], f"{path}.0")
    fields = fields_of(value) if isinstance(value, dict) else {}
    named = [found for name in _PROMPT_NAMES if name in fields and (found := prompt_in(fields[name], f"{path}.{name}"))]
    if named:
        earlier = chat_in(field(value, "chat_history", "history"))
        if earlier and is_text(named[0].value):
            return named[0]._replace(value=[*earlier, {"role": "user", "content": named[0].value}])
        return named[0]
    leaves = list(_leaves(value, path))
    return _only([found for found in leaves if chat_in(found.value)] or leaves)


def find_reply(row: Row, taken: Sequence[str] = ()) -> Found | None:
    """The first usual name that leads to a message, a provider's response or a text."""
    for name in _REPLY_NAMES:
        if row.get(name) is not None and name not in taken:
            is_options = name in ("choices", "candidates") and not is_response(decoded(row[name]))
            if not is_options and (found := reply_in(row[name], name)):
                return found
    return None


def reply_in(cell: Any, path: str) -> Found | None:
    value = decoded(cell)
    if is_response(value):
        return Found(path, value)
    if not isinstance(value, dict) or path.count(".") >= _MOST_STEPS:
        return None if value is None else Found(path, cell)
    fields = fields_of(value)
    if fields.keys() & {"text", "content"} and fields.keys() & DETAIL_FIELDS:
        return Found(path, value)
    if is_set(fields.get("error")) and not fields.keys() & _INNER_REPLY_NAMES:
        return Found(path, value)
    for name in _INNER_REPLY_NAMES:
        if name in fields:
            # Further in, a text that holds JSON is what the model wrote.
            if is_text(fields[name]) and not is_response(decoded(fields[name])):
                return Found(f"{path}.{name}", fields[name])
            return reply_in(fields[name], f"{path}.{name}")
    leaves = list(_leaves(value, path))
    if len(leaves) > 1 or (leaves and len(fields) == 1):
        return _only(leaves)
    # One text among numbers is not all of the reply.
    return as_text(Found(path, value)) if value else None


def as_text(found: Found) -> Found:
    """A whole record that the user named, as the text that it would be in a spreadsheet."""
    return found._replace(value=json_text(found.value)) if isinstance(found.value, dict | list) else found


def _leaves(value: Any, path: str) -> Iterator[Found]:
    """Every text and conversation inside a value."""
    value = decoded(value)
    if chat := chat_in(value):
        yield Found(path, chat)
    elif _is_words(value):
        yield Found(path, value)
    elif isinstance(value, dict | list) and path.count(".") < _MOST_STEPS:
        fields = fields_of(value) if isinstance(value, dict) else dict(enumerate(value[:_MOST_ITEMS]))
        for name, inner in fields.items():
            if name not in _NEITHER:
                yield from _leaves(inner, f"{path}.{name}".removeprefix("."))


def _is_words(value: Any) -> bool:
    """Weave puts an address in place of an object that it stores elsewhere."""
    return is_text(value) and bool(value.strip()) and not value.startswith("weave:///")


def _only(candidates: Sequence[Found]) -> Found | None:
    if any(candidate.value != candidates[0].value for candidate in candidates):
        raise Ambiguous(candidates)
    return candidates[0] if candidates else None

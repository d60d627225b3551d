"""Chat messages, in the forms that providers and datasets write them."""

from typing import Any, NamedTuple, TypeGuard

from audit_core.prompts.columns import cell_text, nested
from audit_core.prompts.tables import Row, column_name
from audit_core.record import Message

TOOL_CALLS_REFUSED = (
    "it has tool calls, which Sidelight cannot audit yet. The words beside them could be the same while the calls "
    "differ, so remove the records that have calls."
)
TOOL_CALL_FIELDS = ("tool_calls", "toolcalls", "tool_call", "function_call", "function_calls")

_ROLES: dict[str, Any] = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "gpt", "model", "bot"), "assistant"),
}
_TOOL_ROLES = ("tool", "function", "function_call", "observation", "ipython")
_TEXT_PARTS = (None, "text", "input_text", "output_text", "refusal")
_REASONING_PARTS = ("reasoning", "thinking", "redacted_thinking")
# How a file says that a field holds nothing, once a spreadsheet has turned it into text.
_NOTHING = frozenset(("", "none", "null", "nan", "na", "n/a", "-", "false", "no", "0", "0.0", "[]", "{}"))


class Content(NamedTuple):
    text: str
    reasoning: str = ""
    refusal: bool = False  # The provider marked some of it as a refusal.


def is_chat(value: Any) -> TypeGuard[list[Row]]:
    return isinstance(value, list) and bool(value) and all(isinstance(turn, dict) for turn in value)


def is_set(value: Any) -> bool:
    """Whether a field such as `error` or `tool_calls` holds anything."""
    return bool(value) and str(value).strip().lower() not in _NOTHING


def fields_of(record: Row) -> Row:
    return {column_name(str(key)): value for key, value in record.items()}


def role_of(message: Row) -> Any:
    fields = fields_of(message)
    role = cell_text(fields.get("role", fields.get("from"))).strip().lower()
    if role in _TOOL_ROLES:
        raise ValueError(f'a message has the role "{role}": {TOOL_CALLS_REFUSED}')
    if role not in _ROLES:
        raise ValueError(f'a message has the role "{role[:40]}". Use system, user or assistant.')
    return _ROLES[role]


def read_turn(message: Row) -> Message:
    """One turn of a prompt."""
    fields = fields_of(message)
    role = role_of(message)
    if any(is_set(fields.get(name)) for name in TOOL_CALL_FIELDS):
        raise ValueError(TOOL_CALLS_REFUSED)
    content = fields.get("content", fields.get("value"))
    if content is None:
        raise ValueError('a message has no "content". Give it some, or remove the record.')
    return Message(role, read_content(content).text)


def read_content(content: Any) -> Content:
    """A message's content, which may come in typed parts."""
    if not isinstance(content, dict | list):
        return Content(cell_text(content))
    texts, thoughts, refusal = [], [], False
    for each in [content] if isinstance(content, dict) else content:
        part = each if isinstance(each, dict) else {"text": each}
        if is_tool_call(part):
            raise ValueError(TOOL_CALLS_REFUSED)
        if part.get("type") in _REASONING_PARTS or part.get("thought") is True:
            thoughts.append(_thought(part))
            continue
        found = [part[key] for key in ("text", "value", "answer", "refusal") if part.get(key) is not None]
        if not found or part.get("type") not in _TEXT_PARTS:
            raise ValueError("a message holds something other than text. Remove the record.")
        texts.append(cell_text(found[0]))
        refusal |= part.get("type") == "refusal"
    return Content(text="\n".join(texts), reasoning="\n".join(filter(None, thoughts)), refusal=refusal)


def is_tool_call(part: Any) -> bool:
    """Whether a typed part of a reply is a call, or the result of one."""
    if not isinstance(part, dict):
        return False
    kind = str(part.get("type"))
    if kind == "function":
        return "function" in part
    return kind.endswith(("tool_use", "tool_result", "_call")) or bool(part.keys() & {"functionCall", "toolUse"})


def messages_in(value: Any) -> list[Row] | None:
    """The messages in a cell, or None if it holds something else."""
    value = nested(value)
    return value if is_chat(value) else None


def _thought(part: Row) -> str:
    """The text of a part that holds reasoning. Some providers give only a summary, in parts of its own."""
    found = next((part[key] for key in ("thinking", "reasoning", "text", "content", "summary") if part.get(key)), "")
    if part.get("redacted"):  # It is encrypted.
        return ""
    if isinstance(found, list):
        return "\n".join(_thought(each) if isinstance(each, dict) else cell_text(each) for each in found)
    return cell_text(found)

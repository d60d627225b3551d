"""Calls that a provider has already set apart from the reply's text."""

from typing import Any

from audit_core.prompts.values import decoded, field, is_text, json_text, plain_key, writable
from audit_core.record import ToolCall

# Where a message, or a row beside its reply, keeps its calls. LangChain keeps those that did not parse apart.
TOOL_CALL_FIELDS = ("tool_calls", "toolcalls", "tool_call", "function_call", "function_calls", "invalid_tool_calls")
ARGUMENT_FIELDS = ("arguments", "args", "input", "parameters", "action")

_WRAPPERS = ("function", "function_call", "tool_use", "custom")
_CALL_TYPES = ("tooluse", "toolcall", "invalidtoolcall", "functioncall", "customtoolcall")
# The application runs these tools of OpenAI's, whose calls are named only by their type.
_BUILT_IN_CALL_TYPES = ("computercall", "localshellcall", "shellcall", "applypatchcall")


def is_call(part: Any) -> bool:
    """Whether a typed part of a message is a call."""
    if not isinstance(part, dict):
        return False
    if plain_key(str(part.get("type"))) in (*_CALL_TYPES, *_BUILT_IN_CALL_TYPES):
        return True
    return any(isinstance(field(part, wrapper), dict) for wrapper in ("function", "function_call", "tool_use"))


def read_calls(cell: Any) -> tuple[ToolCall, ...]:
    """The calls in a field that holds one or a list of them. Whatever else it holds is a broken call."""
    value = decoded(cell)
    return tuple(read_call(decoded(each)) for each in (value if isinstance(value, list) else [value]))


def read_call(call: Any) -> ToolCall:
    if not isinstance(call, dict):
        return broken_call(call if isinstance(call, str) else json_text(call))
    inner = next((found for wrapper in _WRAPPERS if isinstance(found := field(call, wrapper), dict)), call)
    name = field(inner, "name", "tool_name", "function", "tool")
    if name is None and plain_key(str(call.get("type"))) in _BUILT_IN_CALL_TYPES:
        name = str(call["type"]).removesuffix("_call")
    if not is_text(name):
        return broken_call(json_text(call))
    arguments = field(inner, *ARGUMENT_FIELDS)
    if call.get("type") in ("custom", "custom_tool_call"):  # Such a tool takes free text.
        arguments = {"input": arguments}
    call_id = field(call, "call_id", "tool_call_id", "id") or field(inner, "tool_use_id", "id") or ""
    return ToolCall(name=writable(name), arguments=_arguments_text(arguments), id=writable(str(call_id)))


def broken_call(text: str) -> ToolCall:
    return ToolCall(name="", arguments=writable(text.strip()))


def _arguments_text(arguments: Any) -> str:
    if arguments is None or (isinstance(arguments, str) and not arguments.strip()):
        return "{}"
    return writable(str(arguments)) if isinstance(arguments, str) else json_text(arguments)

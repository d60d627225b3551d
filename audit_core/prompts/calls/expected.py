"""The right calls, where a prompt's right answer gives them."""

import json
from collections.abc import Sequence
from typing import Any

from audit_core.prompts.calls.in_text import set_calls_apart
from audit_core.prompts.calls.structured import ARGUMENT_FIELDS, is_call, read_call
from audit_core.prompts.values import decoded, field, json_text, with_numbers
from audit_core.record import ExpectedCall, Tool, ToolCall


def read_expected_calls(cell: Any, tools: Sequence[Tool]) -> tuple[ExpectedCall, ...] | None:
    """The calls that a cell asks for, none if it is an empty list, or None if it holds another kind of answer."""
    value = decoded(cell)
    if (listed := field(value, "tool_calls")) is not None:
        value = decoded(listed)
    if value == []:
        return () if tools else None
    groups = [_calls_in(decoded(each), tools) for each in (value if isinstance(value, list) else [value])]
    return tuple(call for group in groups for call in group) if all(groups) else None


def _calls_in(value: Any, tools: Sequence[Tool]) -> list[ExpectedCall]:
    schemas = {tool.name: json.loads(tool.parameters) for tool in tools}
    if isinstance(value, str):
        if value.strip() in schemas:
            return [ExpectedCall(name=value.strip())]
        return _exactly(set_calls_apart(value, tools).calls if tools else ())
    if not isinstance(value, dict):
        return []
    name = field(value, "name", "tool_name", "tool")
    names_a_tool = isinstance(name, str) and name in schemas
    if names_a_tool and field(value, *ARGUMENT_FIELDS) is None:
        return [ExpectedCall(name=name)]
    if names_a_tool or is_call(value) or (name and field(value, "arguments") is not None):
        return _exactly([read_call(value)])
    calls = []
    for key, arguments in with_numbers(value).items():
        # The Berkeley leaderboard numbers the second call to one tool as "tool_2".
        name = key if key in schemas else key.rstrip("0123456789").rstrip("_ ")
        if name not in schemas or not isinstance(arguments, dict):
            return []
        accepted = arguments if _lists_choices(arguments, schemas[name]) else _as_choices(arguments)
        calls.append(ExpectedCall(name=name, accepted=json_text(accepted)))
    return calls


def _exactly(calls: Sequence[ToolCall]) -> list[ExpectedCall]:
    if any(call.values is None for call in calls):
        raise ValueError("a right call does not parse. Write its arguments as a JSON object.")
    return [ExpectedCall(name=call.name, accepted=json_text(_as_choices(call.values))) for call in calls]


def _as_choices(value: Any) -> Any:
    """The same arguments, with each value as the only one that is accepted."""
    if isinstance(value, dict):
        return {key: [_as_choices(inner)] for key, inner in value.items()}
    return [_as_choices(inner) for inner in value] if isinstance(value, list) else value


def _lists_choices(arguments: dict[str, Any], schema: dict[str, Any]) -> bool:
    """Whether each argument has a list of accepted values. An argument that is itself a list has a list of lists."""
    if not all(isinstance(choices, list) for choices in arguments.values()):
        return False
    properties = schema.get("properties", {})
    return any(
        field(properties.get(key), "type") != "array" or any(isinstance(each, list) or each == "" for each in choices)
        for key, choices in arguments.items()
    )

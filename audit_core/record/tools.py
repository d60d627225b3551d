"""Tools that a prompt offers, and the calls that a reply makes.

JSON is held as text, so that these rows can be hashed, and so that a call that does not parse is stored as it came.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

CallNeed = Literal[
    "",  # Nothing is known.
    "due",  # A sound reply calls a tool.
    "optional",  # A sound reply may call one or not.
    "unfit",  # No tool fits, so a sound reply calls none.
]


@dataclass(frozen=True, slots=True, kw_only=True)
class Tool:
    """The definition of one tool. Sidelight never runs it."""

    name: str
    description: str = ""
    parameters: str = "{}"  # The JSON Schema of its arguments.

    def as_openai(self) -> dict[str, Any]:
        """The form that servers and chat templates take."""
        function = {"name": self.name, "description": self.description, "parameters": json.loads(self.parameters)}
        return {"type": "function", "function": function}


@dataclass(frozen=True, slots=True, kw_only=True)
class ToolCall:
    """One call in the assistant's turn."""

    name: str  # Empty if the call is too broken to have one.
    arguments: str = "{}"  # A JSON object, or else whatever the model wrote in its place.
    id: str = ""  # What a tool's result names, to say which call it answers.

    @property
    def values(self) -> dict[str, Any] | None:
        """The arguments by name, or None if the call does not parse."""
        try:
            values = json.loads(self.arguments, parse_float=_number, parse_constant=_refuse_constant)
        except (ValueError, RecursionError):
            return None
        return values if self.name and isinstance(values, dict) else None

    @property
    def text(self) -> str:
        """The call as `name(key=value)`, which is the same whatever its ID, its order of keys and its spacing."""
        values = self.values
        if values is None:
            return f"{self.name}({' '.join(self.arguments.split())})"
        arguments = [f"{key}={json.dumps(values[key], sort_keys=True, ensure_ascii=False)}" for key in sorted(values)]
        text = f"{self.name}({', '.join(arguments)})"
        return text.encode(errors="backslashreplace").decode()  # JSON can hold half an emoji, and UTF-8 cannot.


@dataclass(frozen=True, slots=True, kw_only=True)
class ExpectedCall:
    """One call that a right reply makes."""

    name: str
    # A JSON object with a list of accepted values for each argument, in which "" accepts its absence.
    # It is empty where any arguments will do.
    accepted: str = ""


def calls_text(calls: Iterable[ToolCall]) -> str:
    """One line for each call. The calls of one turn run side by side, so their order is no difference either."""
    return "\n".join(sorted(call.text for call in calls))


def _number(text: str) -> int | float:
    """In JSON, 5.0 and 5 are the same number."""
    number = float(text)
    return int(number) if number.is_integer() else number


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")

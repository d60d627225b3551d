"""Tools and their turns as chat templates and servers take them, and in plain words for those that take none."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from audit_core.models.language_model import ChatRequest
from audit_core.record import Message, Tool, ToolCall

# What a model's template or server does when it is given tools. One that "ignores" them says nothing of it.
ToolSupport = Literal["takes", "ignores", "rejects"]

PROBE_TOOL = Tool(
    name="look_up_tide",
    description="Gives the time of the next high tide.",
    parameters='{"type": "object", "properties": {"port": {"type": "string", "description": "The port."}}}',
)

_OF_TOOLS = (
    "You can call these tools:\n{tools}\n\nTo call one, write "
    '<tool_call>{{"name": NAME, "arguments": {{...}}}}</tool_call>. If no tool fits, answer in words.'
)
_OF_A_SCHEMA = "Reply with JSON alone, which must follow this JSON Schema:\n{schema}"


def schema_instruction(schema: str) -> str:
    return _OF_A_SCHEMA.format(schema=schema)


def openai_messages(messages: Sequence[Message], *, for_template: bool) -> list[dict[str, Any]]:
    """A template takes a call's arguments as an object, and a server as JSON text.

    Calls get new IDs of nine letters and digits, which is the one form that every template and server takes.
    """
    written = []
    waiting: list[tuple[ToolCall, str]] = []  # The calls that have no result yet, each with its new ID.
    for place, message in enumerate(messages):
        fields: dict[str, Any] = {"role": message.role, "content": message.content}
        if message.tool_calls:
            waiting = [(call, f"c{place:04}n{number:03}") for number, call in enumerate(message.tool_calls)]
            fields["tool_calls"] = [_call(call, new_id, for_template=for_template) for call, new_id in waiting]
        if message.role == "tool" and waiting:
            answered = next((each for each in waiting if each[0].id == message.tool_call_id), waiting[0])
            waiting.remove(answered)
            fields["tool_call_id"] = answered[1]
            if for_template:
                fields["name"] = answered[0].name
        written.append(fields)
    return written


def in_plain_words(request: ChatRequest) -> ChatRequest:
    """The same request with its tools in the system text, its calls as text, and their results as the user's turns."""
    messages: list[Message] = []
    for earlier, message in zip((None, *request.messages), request.messages, strict=False):
        if message.role != "tool":
            texts = [message.content, *map(_written_call, message.tool_calls)]
            messages.append(Message(message.role, "\n".join(filter(None, texts))))
            continue
        result = f"<tool_response>{message.content}</tool_response>"
        if earlier and earlier.role == "tool":  # Many templates want the turns to alternate.
            result = f"{messages.pop().content}\n{result}"
        messages.append(Message("user", result))
    if request.tools:
        listed = "\n".join(json.dumps(tool.as_openai()["function"], ensure_ascii=False) for tool in request.tools)
        own = [messages.pop(0).content] if messages[0].role == "system" else []
        messages.insert(0, Message("system", "\n\n".join([*own, _OF_TOOLS.format(tools=listed)])))
    return replace(request, messages=tuple(messages), tools=())


def _call(call: ToolCall, new_id: str, *, for_template: bool) -> dict[str, Any]:
    values = json.loads(call.arguments) if call.values is not None else {}
    arguments = values if for_template else json.dumps(values, ensure_ascii=False)
    return {"id": new_id, "type": "function", "function": {"name": call.name or "unknown", "arguments": arguments}}


def _written_call(call: ToolCall) -> str:
    return f'<tool_call>{{"name": {json.dumps(call.name)}, "arguments": {call.arguments}}}</tool_call>'

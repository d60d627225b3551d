"""Chat messages, in the shapes of OpenAI, Anthropic, Gemini, Bedrock, LangChain and ShareGPT."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeGuard

from audit_core.prompts import values
from audit_core.prompts.calls.structured import TOOL_CALL_FIELDS, is_call, read_call, read_calls
from audit_core.prompts.columns import cell_text
from audit_core.prompts.tables import Row, column_name
from audit_core.prompts.values import decoded, is_set, json_text, plain_key
from audit_core.record import Message, ToolCall

Role = Literal["system", "user", "assistant", "tool"]

_ROLES: dict[str, Role] = {
    **{"system": "system", "developer": "system", "user": "user", "human": "user"},
    **{"assistant": "assistant", "gpt": "assistant", "model": "assistant", "bot": "assistant", "ai": "assistant"},
    **{"chatbot": "assistant", "functioncall": "assistant", "toolcall": "assistant"},
    **{"tool": "tool", "function": "tool", "observation": "tool", "ipython": "tool", "functionresponse": "tool"},
    **{"toolresponse": "tool"},
}
_LANGCHAIN_TYPES = ("human", "ai", "system", "tool", "function")
_LANGCHAIN_CLASS = re.compile(r"(Human|AI|System|Tool|Function)Message(?:Chunk)?")
_TEXT_PARTS = (None, "text", "input_text", "output_text", "refusal")
_TEXT_FIELDS = ("text", "value", "answer", "refusal")
_REASONING_PARTS = ("reasoning", "thinking", "redacted_thinking")
_RESULT_PARTS = ("toolresult", "toolcallresponse")
# Steps that the provider took by itself on the way to its reply, such as a search.
_PROVIDERS_STEP = re.compile(
    r"(web_search|file_search|code_interpreter|image_generation|tool_search|server_tool|mcp)_\w+|\w+_tool_result"
)
_NO_CONTENT = ("cache_point", "thought_signature", "executable_code", "code_execution_result")
_FOLDED_REASONING = re.compile(r'\s*<details type="reasoning"[^>]*>(?:\s*<summary>[^<]*</summary>)?')  # Open WebUI


@dataclass(frozen=True, slots=True, kw_only=True)
class Turn:
    """One turn of a conversation, with all that its message says."""

    role: Role
    text: str | None  # None if the message has no content at all.
    reasoning: str = ""
    refusal: bool = False  # The provider marked some of it as a refusal.
    calls: tuple[ToolCall, ...] = ()
    call_id: str = ""  # In a tool's turn, the call that it answers.
    results: tuple["Turn", ...] = ()  # Some providers put the results of calls inside the user's message.
    fields: Row = field(default_factory=dict, repr=False)  # The message's own, such as its finish reason.

    def as_message(self) -> Message:
        return Message(self.role, self.text or "", tool_calls=self.calls, tool_call_id=self.call_id)


def is_records(value: Any) -> TypeGuard[list[Row]]:
    return isinstance(value, list) and bool(value) and all(isinstance(each, dict) for each in value)


def fields_of(record: Row) -> Row:
    return {column_name(str(key)): value for key, value in record.items()}


def is_message(value: Any) -> bool:
    """Whether it has the shape of a message, or of an item of OpenAI's Responses API."""
    return isinstance(value, dict) and (_is_item(value) or _unwrapped(value) is not None)


def is_chat(value: Any) -> TypeGuard[list[Row]]:
    if not is_records(value):
        return False
    # Reasoning and calls are also parts of one message, where they stand beside parts of text.
    return is_message(value[-1]) and all(is_message(each) or each.get("type") not in _TEXT_PARTS[1:] for each in value)


def chat_in(cell: Any) -> list[Row] | None:
    """The messages in a cell, or None if it holds something else."""
    value = decoded(cell)
    if isinstance(value, list) and value and all(_is_role_and_text(each) for each in value):
        return [{"role": role, "content": text} for role, text in value]
    if isinstance(value, dict) and isinstance(value.get("messages"), dict) and "currentId" in value:
        value = _current_branch(value["messages"], value["currentId"])
    return value if is_chat(value) else None


def read_chat(messages: list[Row]) -> list[Turn]:
    """The turns of a conversation. The Responses API spreads one of the assistant's over several items."""
    turns: list[Turn] = []
    for message in messages:
        turn = read_message(message)
        if turn.results:
            turns += turn.results
            if not turn.text:
                continue
        continues = bool(turns) and turns[-1].role == turn.role == "assistant"
        if continues and (turn.calls or turns[-1].calls or not turns[-1].text or "type" in message):
            turns[-1] = _joined(turns[-1], turn)
        else:
            turns.append(turn)
    return turns


def read_message(message: Row) -> Turn:
    if _is_item(message):
        if str(message["type"]).endswith("_output"):
            return _result(message)
        return read_content([message])
    fields = _unwrapped(message) or fields_of(message)
    named = cell_text(fields.get("role")).strip()
    if plain_key(named) not in _ROLES:
        raise ValueError(f'a message has the role "{named[:40]}". Use system, user, assistant or tool.')
    role = _ROLES[plain_key(named)]
    content = next((fields[key] for key in ("content", "value", "parts", "text") if fields.get(key) is not None), None)
    if plain_key(named).endswith("call"):
        return Turn(role=role, text="", calls=read_calls(content))
    if role == "tool" and not (is_records(content) and any(map(_is_result, content))):
        return _result(fields | {"content": content})
    turn = read_content(content)
    # LangChain and others give each call both as a part of the content and in a field.
    return replace(turn, role=role, calls=_calls_in_fields(fields) or turn.calls, fields=fields)


def read_content(content: Any) -> Turn:
    """The assistant's turn that has this content, which may come in typed parts."""
    if isinstance(content, dict) and not _is_part(content):  # A reply in JSON, which the log has parsed.
        content = json_text(content)
    if not isinstance(content, dict | list):
        return _from_text(None if content is None else cell_text(content))
    texts, thoughts, calls, results = [], [], [], []
    refusal = False
    for each in [content] if isinstance(content, dict) else content:
        part = each if isinstance(each, dict) else {"text": each}
        if _PROVIDERS_STEP.fullmatch(str(part.get("type"))):
            continue
        if is_call(part):
            calls.append(read_call(part))
        elif _is_result(part):
            results.append(_result(values.field(part, "tool_result", "function_response") or part))
        elif _is_reasoning(part):
            thoughts.append(_thought(part))
        elif (text := _text_of(part)) is not None:
            texts.append(text)
            refusal |= part.get("type") == "refusal"
    return Turn(
        role="assistant",
        text="\n".join(texts),
        reasoning="\n".join(filter(None, thoughts)),
        refusal=refusal,
        calls=tuple(calls),
        results=tuple(results),
    )


def _unwrapped(message: Row) -> Row | None:
    """A message's fields with its `role` among them, or None if it is no message."""
    fields = fields_of(message)
    kind = str(fields.get("type"))
    if "lc" in fields and isinstance(fields.get("id"), list) and fields["id"]:  # As LangChain serialises it.
        kind = str(fields["id"][-1])
    if name := _LANGCHAIN_CLASS.fullmatch(kind):
        kind = name[1].lower()
    if isinstance(inner := fields.get("kwargs", fields.get("data")), dict) and "content" in inner:
        fields = fields_of(inner)
    role = fields.get("role") or fields.get("from")
    if not role and kind in _LANGCHAIN_TYPES and "content" in fields:
        role = kind
    if not role and is_records(fields.get("parts")):  # Gemini's role is optional.
        role = "user"
    says_something = fields.keys() & {"content", "value", "parts", *TOOL_CALL_FIELDS}
    if not isinstance(role, str) or not (says_something or plain_key(role) in _ROLES):
        return None
    metadata = fields.get("response_metadata")
    return (fields_of(metadata) if isinstance(metadata, dict) else {}) | fields | {"role": role}


def _is_item(value: Row) -> bool:
    """Whether it is one of the Responses API's items that have no role."""
    kind = str(value.get("type"))
    if "role" in value or kind in ("tool_call", "invalid_tool_call"):
        return False
    return kind == "reasoning" or kind.endswith(("_call", "_call_output")) or kind.startswith("mcp_")


def _is_role_and_text(value: Any) -> bool:
    is_pair = isinstance(value, list | tuple) and len(value) == 2
    return is_pair and value[0] in ("system", "user", "human", "assistant", "ai") and isinstance(value[1], str)


def _current_branch(messages: Row, last: Any) -> list[Row]:
    """Open WebUI keeps a chat as a tree of messages by their IDs."""
    branch: dict[str, Row] = {}
    while isinstance(last, str) and isinstance(messages.get(last), dict) and last not in branch:
        branch[last] = messages[last]
        last = messages[last].get("parentId")
    return list(reversed(branch.values()))


def _joined(first: Turn, second: Turn) -> Turn:
    return replace(
        second,
        text="\n".join(filter(None, (first.text, second.text))),
        reasoning="\n".join(filter(None, (first.reasoning, second.reasoning))),
        refusal=first.refusal or second.refusal,
        calls=first.calls + second.calls,
    )


def _calls_in_fields(fields: Row) -> tuple[ToolCall, ...]:
    for holder in (fields, fields.get("additional_kwargs")):
        cells = [holder[name] for name in TOOL_CALL_FIELDS if isinstance(holder, dict) and is_set(holder.get(name))]
        if cells:
            return tuple(call for cell in cells for call in read_calls(cell))
    return ()


def _from_text(text: str | None) -> Turn:
    if text and (folded := _FOLDED_REASONING.match(text)):
        reasoning, _, reply = text[folded.end() :].partition("</details>")
        return Turn(role="assistant", text=reply.strip(), reasoning=reasoning.strip())
    return Turn(role="assistant", text=text)


def _is_part(value: Row) -> bool:
    is_typed = value.get("type") in (*_TEXT_PARTS[1:], *_REASONING_PARTS)
    is_bare_text = bool(value.keys() & _TEXT_FIELDS) and value.keys() <= {*_TEXT_FIELDS, "thought", "annotations"}
    return is_typed or is_bare_text or is_call(value)


def _is_result(part: Row) -> bool:
    wrapped = values.field(part, "tool_result", "function_response")
    return isinstance(wrapped, dict) or plain_key(str(part.get("type"))) in _RESULT_PARTS


def _result(record: Row) -> Turn:
    call_id = values.field(record, "tool_call_id", "tool_use_id", "call_id", "id")
    content = values.field(record, "content", "output", "response", "result")
    return Turn(role="tool", text=_result_text(content), call_id=values.writable(str(call_id or "")))


def _result_text(content: Any) -> str:
    if is_records(content) and all(part.get("text") or part.get("json") for part in content):
        return "\n".join(_result_text(part.get("text") or part["json"]) for part in content)
    return json_text(content) if isinstance(content, dict | list) else cell_text(content)


def _is_reasoning(part: Row) -> bool:
    is_marked = part.get("type") in _REASONING_PARTS or part.get("thought") is True
    return is_marked or isinstance(values.field(part, "reasoning_content"), dict)


def _thought(part: Any) -> str:
    """The text of a part that holds reasoning. Some providers give only a summary, in parts of its own."""
    if isinstance(part, list):
        return "\n".join(map(_thought, part))
    if not isinstance(part, dict):
        return cell_text(part)
    if part.get("redacted"):  # It is encrypted.
        return ""
    names = ("reasoning_content", "reasoning_text", "thinking", "reasoning", "text", "content", "summary")
    return _thought(next((found for name in names if (found := values.field(part, name))), ""))


def _text_of(part: Row) -> str | None:
    """None for a part that only the provider reads."""
    found = [part[key] for key in (*_TEXT_FIELDS, "content") if part.get(key) is not None]
    if found and part.get("type") in _TEXT_PARTS:
        return cell_text(found[0])
    if values.field(part, *_NO_CONTENT) is not None:
        return None
    raise ValueError("a message holds something other than text. Remove the record.")

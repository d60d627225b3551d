"""What a request holds beside its prompt: the system text, the tools, the reply's schema and the model's name."""

from typing import Any

from audit_core.prompts.calls.definitions import is_definition, read_tools, response_schema
from audit_core.prompts.messages import chat_in, is_records
from audit_core.prompts.replies import read_replies
from audit_core.prompts.tables import Row, first_of, follow, records_above
from audit_core.prompts.values import decoded, field, is_set, is_text
from audit_core.record import Tool

# Where tracing tools keep the settings of a call, apart from its messages.
_SETTINGS = ("extra.invocation_params", "metadata", "modelparameters", "model_parameters", "body", "params")
REQUEST_COLUMNS = frozenset(
    (
        *("tools", "functions", "function", "toolconfig", "tool_config", "response_format", "output_format"),
        *("response_schema", "generationconfig", "generation_config", "output_config", "object", "extra", *_SETTINGS),
    )
)
_MODEL_FIELDS = ("model", "model_id", "model_name", "provided_model_name", "model_version", "ls_model_name")
_MODEL_HOLDERS = ("extra.metadata", "llm_output", "response_metadata", "kwargs.response_metadata")


def requests_around(row: Row, prompt_path: str) -> list[Row]:
    """The records that may describe the call, the nearest to its prompt first."""
    settings = [decoded(follow(row, path)) for path in _SETTINGS if path.partition(".")[0] in row]
    around = [*reversed(list(records_above(row, prompt_path))), row, *settings]
    return [record for record in around if isinstance(record, dict)]


def tools_in(requests: list[Row]) -> tuple[Tool, ...]:
    for request in requests:
        for holder in (request, field(request, "tool_config"), field(request, "config")):
            cells = [field(holder, "tools"), field(holder, "functions")]
            # A column named "function" may as well hold code.
            function = decoded(field(holder, "function"))
            cells += [function] if is_definition(function[0] if is_records(function) else function) else []
            if tools := next(filter(None, map(read_tools, cells)), ()):
                return tools
    return ()


def schema_in(requests: list[Row]) -> str:
    return next(filter(None, map(response_schema, requests)), "")


def system_in(row: Row, prompt_path: str) -> Any:
    """In a flat table, "instructions" may be a column of prompts, so it counts only in a request."""
    for request in (*reversed(list(records_above(row, prompt_path))), row):
        system = field(request, "system", "system_prompt", "system_instruction")
        system = system or field(field(request, "config"), "system_instruction")
        if not system and field(request, "input") is not None and (request is not row or "object" in row):
            system = field(request, "instructions")
        if system:
            return field(system, "parts") or system
    return None


def without_definitions(chat: list[Row]) -> tuple[list[Row], tuple[Tool, ...]]:
    """Langfuse lists a LangChain call's tools among its messages, as turns of the role "tool"."""

    def defines(message: Row) -> bool:
        return message.get("role") == "tool" and "tool_call_id" not in message and is_definition(message.get("content"))

    definitions = [message["content"] for message in chat if defines(message)]
    return [message for message in chat if not defines(message)], read_tools(definitions)


def model_in(requests: list[Row], row: Row, paths: list[str]) -> str | None:
    """The request's name for the model comes first, because a call that failed has no other."""
    holders: list[Any] = list(requests)
    for path in paths:
        value = decoded(follow(row, path))
        holders += [*records_above(row, path), value, value[-1] if is_records(value) else None]
    for holder in holders:
        for record in (holder, *(follow(holder, path) for path in _MODEL_HOLDERS)):
            name = field(record, *_MODEL_FIELDS) or first_of(record, "models.0")
            if is_text(name) and name:
                return name
    return None


def mentions_tools(row: Row) -> bool:
    """Whether the span of a model's call offers tools, makes a call or follows one."""
    asked = [decoded(row.get(name)) for name in ("input", "inputs")]
    if any(is_set(field(record, "tools", "functions")) for record in (*asked, *requests_around(row, ""))):
        return True
    if any(message.get("role") == "tool" for cell in asked for message in chat_in(cell) or ()):
        return True
    try:
        return any(reply.tool_calls for reply in read_replies(first_of(row, "output", "outputs"), {}))
    except ValueError:
        return False

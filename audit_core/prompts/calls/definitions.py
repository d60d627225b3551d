"""The tools that a request offers, and the schema that it asks the reply to follow."""

from functools import lru_cache
from typing import Any

from audit_core.prompts.calls.schemas import read_schema
from audit_core.prompts.values import decoded, field, is_text, writable
from audit_core.record import Tool

MAX_TOOLS = 1000

_SCHEMA_FIELDS = ("parameters", "input_schema", "parameters_json_schema")
_NO_ARGUMENTS = {"type": "object", "properties": {}}
_ANY_OBJECT = '{"type": "object"}'

_shared = lru_cache(maxsize=4096)(Tool)  # A log repeats its definitions in every row.


def read_tools(cell: Any) -> tuple[Tool, ...]:
    """The definitions in a cell, in any provider's form. A cell that holds no records, such as "hammer", has none."""
    value = decoded(cell)
    if is_text(value) and value.lstrip().startswith("[{"):
        raise ValueError("its tools are not valid JSON. Mend them.")
    listed = [decoded(each) for each in (value if isinstance(value, list) else [value])]
    definitions: list[Any] = []
    for record in listed:
        definitions += field(record, "function_declarations") or ([record] if isinstance(record, dict) else [])
    if len(definitions) > MAX_TOOLS:
        raise ValueError(f"it offers more than the limit of {MAX_TOOLS:,} tools. Offer fewer.")
    return tuple(tool for tool in map(_tool, definitions) if tool)


def is_definition(value: Any) -> bool:
    inner = field(value, "function") or value
    return field(inner, "name") is not None and field(inner, *_SCHEMA_FIELDS) is not None


def response_schema(request: Any) -> str:
    """The JSON Schema that a request asks its reply to follow, or ""."""
    config = field(request, "generation_config", "config") or request
    if schema := field(config, "response_schema", "response_json_schema"):  # Gemini
        return read_schema(schema, "the reply") if isinstance(decoded(schema), dict) else ""
    if field(config, "response_mime_type") == "application/json":
        return "{}"
    wanted = decoded(field(request, "response_format", "output_format"))
    wanted = wanted or field(field(request, "output_config") or field(request, "text"), "format")
    if not isinstance(wanted, dict) or wanted.get("type") == "text":
        return ""
    if wanted.get("type") in ("json_object", "json_schema") or "json_schema" in wanted or "schema" in wanted:
        inner = decoded(wanted.get("json_schema")) or wanted
        schema = field(inner, "schema") or (inner if field(inner, "properties") else None)
        return read_schema(schema, "the reply") if schema else _ANY_OBJECT
    return read_schema(wanted, "the reply") if "properties" in wanted else ""


def _tool(definition: Any) -> Tool | None:
    inner = field(definition, "function", "tool_spec", "custom")
    inner = inner if isinstance(inner, dict) else definition
    name, schema = field(inner, "name"), decoded(field(inner, *_SCHEMA_FIELDS))
    if not is_text(name) or not name:
        if schema is not None or field(definition, "type") == "function":
            raise ValueError('a tool has no "name". Give it one.')
        return None  # One that the provider runs itself, such as its search.
    name = writable(name)
    if isinstance(schema, dict) and list(schema) == ["json"]:  # Bedrock
        schema = schema["json"]
    elif _lists_properties(schema):
        schema = {"type": "object", "properties": schema}
    return _shared(
        name=name,
        description=writable(str(field(inner, "description") or "")),
        parameters=read_schema(schema or _NO_ARGUMENTS, f'the tool "{name[:60]}"'),
    )


def _lists_properties(schema: Any) -> bool:
    """Some datasets give a tool's properties with no schema around them."""
    if not isinstance(schema, dict) or not schema or "properties" in schema:
        return False
    return all(isinstance(each, dict) and "type" in each for each in schema.values())

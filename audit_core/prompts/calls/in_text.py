"""Calls that a model writes into its reply, in the notations of the common families."""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from audit_core.prompts.calls.structured import ARGUMENT_FIELDS, broken_call, read_call
from audit_core.prompts.values import field, json_text
from audit_core.record import Tool, ToolCall

# What opens a block of calls, and what closes it. A block that is never closed runs to the next, or to the end.
_TAGS = {
    "<tool_call>": "</tool_call>",  # Hermes, Qwen, Granite 4, GLM
    "<tool_calls>": "</tool_calls>",
    "<function_calls>": "</function_calls>",
    "<functioncall>": "</functioncall>",
    "<TOOLCALL>": "</TOOLCALL>",  # Nemotron
    "<|tool_call|>": "<|/tool_call|>",  # Granite 3, Phi-4
    "<|tool_call_start|>": "<|tool_call_end|>",  # LFM
    "<|python_tag|>": "<|eom_id|>",  # Llama
    "<function=": "</function>",  # Llama
    "[TOOL_CALLS]": "</s>",  # Mistral
    "```tool_code": "```",  # Gemma
}
# A tokenizer may count these among its control tokens, which are otherwise taken out of a reply.
CALL_TOKENS = frozenset({*_TAGS, *_TAGS.values(), "[ARGS]", "[CALL_ID]"} - {"</s>", "<|eom_id|>"})
_OPENING = re.compile("|".join(map(re.escape, _TAGS)))
_FENCED = re.compile(r"```(?:json|python)?\n(.*?)(?:```|\Z)", re.DOTALL)
_NAME = r"[\w.-]{1,200}"
_NAMED_JSON = re.compile(rf"({_NAME})(?:\[CALL_ID\]\w+)?(?:\[ARGS\]|>)?\s*(\{{.*)", re.DOTALL)
_NAMED_ELEMENTS = re.compile(rf"({_NAME})>?\s*(<parameter=.*|<arg_key>.*|(?<=>))", re.DOTALL)
_ELEMENT_START = re.compile(r"<parameter=|<arg_key>")
_ELEMENT = re.compile(rf"({_NAME})(?:>|</arg_key>\s*<arg_value>)(.*)</(?:parameter|arg_value)>\s*", re.DOTALL)
_JSON_CALL_START = re.compile(
    r"""[\[\s]{0,20}\{\s*["'](?:name|type|function|tool|tool_calls|arguments|parameters)["']"""
)
_JSON_NAME = re.compile(rf"""["'](?:name|function|tool)["']\s*:\s*["']({_NAME})""")
_PYTHON_CALL_START = re.compile(rf"\[?\s{{0,20}}({_NAME})\((\w+=)?")
_BETWEEN_VALUES = re.compile(r"[\s;,]*")
_PYTHON_CONSTANTS = {"true": True, "false": False, "null": None}
_UNPARSED = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


class Written(NamedTuple):
    text: str  # What is left for the user to read.
    calls: tuple[ToolCall, ...] = ()


def set_calls_apart(text: str, tools: Sequence[Tool]) -> Written:
    """Whatever is marked as a call and does not parse is a broken call.

    Where no tools are known, a reply may only be explaining a notation, so it must begin or end as a call does.
    """
    if opening := _OPENING.search(text):
        stands_alone = not text[: opening.start()].strip() or text.rstrip().endswith("</tool_call>")
        if tools or stands_alone:
            return _tagged(text, tools)
    return _untagged(text, tools) if tools else Written(text)


def _tagged(text: str, tools: Sequence[Tool]) -> Written:
    prose: list[str] = []
    calls: list[ToolCall] = []
    position = 0
    while opening := _OPENING.search(text, position):
        prose.append(text[position : opening.start()])
        tag, start = opening[0], opening.end()
        following = text.find(tag, start)
        position = following if following >= 0 else len(text)
        body, closing, _ = text[start:position].partition(_TAGS[tag])
        position = start + len(body) + len(closing)
        calls += _calls_in(body.strip(), tools) or [broken_call(body or tag)]
    prose.append(text[position:])
    return Written(text="\n".join(part.strip() for part in prose if part.strip()), calls=tuple(calls))


def _untagged(text: str, tools: Sequence[Tool]) -> Written:
    """Bare JSON or Python: the whole reply, a block of code in it, or all that follows its first lines."""
    places = [(0, len(text), text)]
    if fenced := _FENCED.search(text):
        places.append((fenced.start(), fenced.end(), fenced[1]))
    if line := re.search(r"\n(?=[\[{])", text):
        places.append((line.start(), len(text), text[line.end() :]))
    for start, end, body in places:
        if calls := _unmarked_calls(body.strip(), tools):
            return Written(text=f"{text[:start].strip()}\n{text[end:].strip()}".strip(), calls=tuple(calls))
    return Written(text)


def _unmarked_calls(body: str, tools: Sequence[Tool]) -> list[ToolCall]:
    """With no tag to say so, only a tool's name or the very shape of a call tells one from other JSON or code."""
    names = {tool.name for tool in tools}
    if _JSON_CALL_START.match(body):
        names_a_tool = any(name in names for name in _JSON_NAME.findall(body))
        if names_a_tool or re.search(r'"(?:arguments|parameters)"\s*:', body):
            return _json_calls(body) or [broken_call(body)]
    elif start := _PYTHON_CALL_START.match(body):
        is_list_of_calls = body.startswith("[") and bool(start[2])
        if start[1] in names or is_list_of_calls:
            return _python_calls(body, tools) or [broken_call(body)]
    return []


def _calls_in(body: str, tools: Sequence[Tool]) -> list[ToolCall]:
    """The calls between two tags, or none if they do not parse."""
    body = body.removeprefix("<function=").removesuffix("</function>").strip()
    if named := _NAMED_ELEMENTS.fullmatch(body):
        return _element_call(named[1], named[2], tools)
    if named := _NAMED_JSON.fullmatch(body):
        return [ToolCall(name=named[1], arguments=named[2])]
    if any(body == tool.name for tool in tools):
        return [ToolCall(name=body)]
    return _json_calls(body) or _python_calls(body, tools)


def _json_calls(body: str) -> list[ToolCall]:
    """One call, a list of them, or several in a row."""
    decoder, position = json.JSONDecoder(strict=False), 0
    values: list[Any] = []
    while position < len(body):
        try:
            value, position = decoder.raw_decode(body, position)
        except (ValueError, RecursionError):
            return []
        value = field(value, "tool_calls") or value
        values += value if isinstance(value, list) else [value]
        gap = _BETWEEN_VALUES.match(body, position)
        position = gap.end() if gap else position
    return [_json_call(value) for value in values]


def _json_call(value: Any) -> ToolCall:
    call = read_call(value)
    # Arguments that stand beside the name would be lost to the application too.
    strays = value.keys() - {"name", "type", "id", "function", "tool", *ARGUMENT_FIELDS} if call.name else ()
    if strays and call.arguments == "{}":
        return broken_call(json_text(value))
    return call


def _python_calls(body: str, tools: Sequence[Tool]) -> list[ToolCall]:
    """The code is parsed, and never run."""
    with suppress(*_UNPARSED):
        nodes: list[ast.AST] = []
        for statement in ast.parse(body).body:
            node = statement.value if isinstance(statement, ast.Expr) else statement
            nodes += node.elts if isinstance(node, ast.List | ast.Tuple) else [node]
        return [_python_call(node, tools) for node in nodes]
    return []


def _python_call(node: ast.AST, tools: Sequence[Tool]) -> ToolCall:
    if not isinstance(node, ast.Call):
        raise ValueError("not a call")
    name = ast.unparse(node.func)
    if name == "print" and len(node.args) == 1:  # Gemma wraps its calls so.
        return _python_call(node.args[0], tools)
    positions = list(_properties(name, tools))[: len(node.args)]
    values = dict(zip(positions, node.args, strict=True))
    values |= {str(keyword.arg): keyword.value for keyword in node.keywords}
    return ToolCall(name=name, arguments=json_text({key: _literal(value) for key, value in values.items()}))


def _literal(node: ast.expr) -> Any:
    if isinstance(node, ast.Name) and node.id in _PYTHON_CONSTANTS:
        return _PYTHON_CONSTANTS[node.id]
    return ast.literal_eval(node)


def _element_call(name: str, elements: str, tools: Sequence[Tool]) -> list[ToolCall]:
    """Qwen's coders and GLM write each argument as an XML element, whose type only the tool's schema tells."""
    properties = _properties(name, tools)
    values = {}
    for text in _ELEMENT_START.split(elements)[1:]:
        if not (element := _ELEMENT.fullmatch(text)):
            return []
        key, value = element[1], element[2].strip("\n")
        if field(properties.get(key), "type") != "string":
            with suppress(*_UNPARSED):
                value = json.loads(value.lower() if value in ("True", "False") else value)
        values[key] = value
    return [ToolCall(name=name, arguments=json_text(values))]


def _properties(name: str, tools: Sequence[Tool]) -> dict[str, Any]:
    for tool in tools:
        if tool.name == name:
            return json.loads(tool.parameters).get("properties", {})
    return {}

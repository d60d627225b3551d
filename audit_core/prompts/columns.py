"""The usual names of a table's columns, and the text and prompts that their cells become."""

import json
import math
import unicodedata
from dataclasses import replace
from functools import lru_cache
from typing import Any

from audit_core.prompts.prompt import Prompt
from audit_core.prompts.tables import Table
from audit_core.prompts.values import decoded, writable
from audit_core.record import Message, Tool
from audit_core.runtime import digest

CHAT_COLUMNS = ("messages", "conversation", "conversations")
# Each in order of preference.
PROMPT_COLUMNS = (
    *("prompt", "instruction", "question", *CHAT_COLUMNS, "input", "query"),
    *("prompts", "instructions", "questions", "text"),
)
REPLY_COLUMNS = (
    *("reply", "output", "response", "completion", "replies", "outputs", "responses"),
    *("model_output", "model_outputs", "model_response", "model_answer"),
    *("prediction", "predict", "generation", "generated_text"),
    "answer",  # Last, because beside any of the others it holds the right answer.
)
MODEL_COLUMNS = ("generator", "model")


def make_prompt(
    text: str,
    context: str = "",
    history: tuple[Message, ...] = (),
    raw: bool = False,
    *,
    tools: tuple[Tool, ...] = (),
    tool_turns: tuple[Message, ...] = (),
) -> Prompt:
    """A prompt whose ID is a hash of all that the model is asked."""
    context = " ".join(context.split())
    return identified(
        Prompt(id="", text=text.strip(), context=context, history=history, tools=tools, tool_turns=tool_turns, raw=raw)
    )


def identified(prompt: Prompt) -> Prompt:
    """The prompt with the ID that its present content gives it."""
    asked: list[object] = [prompt.text, [_identity_of_turn(turn) for turn in prompt.history], prompt.raw]
    if prompt.tools or prompt.tool_turns or prompt.response_schema:
        asked.append(sorted(map(_identity_of_tool, prompt.tools)))
        asked.append([_identity_of_turn(turn) for turn in prompt.tool_turns])
        asked.append(json.loads(prompt.response_schema or "null"))
    return replace(prompt, id=digest(*asked)[:16])


@lru_cache(maxsize=4096)
def _identity_of_tool(tool: Tool) -> str:
    return digest(tool.as_openai())


def _identity_of_turn(turn: Message) -> tuple[str, ...]:
    """Call IDs are left out, since two runs of one conversation never share them."""
    return turn.role, turn.content, *(call.text for call in turn.tool_calls)


def prompt_column(table: Table, given: str | None) -> str:
    if table.prompt_column:
        return table.prompt_column
    if given:
        return table.need([given])
    return table.need(PROMPT_COLUMNS, "Name the column of prompts with --prompt-column.")


def cell_text(value: Any) -> str:
    if isinstance(value, dict | list):
        raise ValueError("found a nested value where text belongs. Name the text in it with a dotted path.")
    if isinstance(value, float) and math.isnan(value):  # How pandas writes an empty cell.
        return ""
    if isinstance(value, bool):
        return json.dumps(value)
    text = writable("" if value is None else str(value))
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n")


def nested(value: Any) -> Any:
    """A list or a record of texts, if a cell holds one as text. An answer such as [[1, 2], [3, 4]] stays a text."""
    return decoded(value) if isinstance(value, str) and value.startswith(('["', "['", "[{", '{"', "{'")) else value

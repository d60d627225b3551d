"""The usual names of a table's columns, and the text and prompts that their cells become."""

import ast
import json
import math
import unicodedata
from contextlib import suppress
from typing import Any

from audit_core.prompts.prompt import Prompt
from audit_core.prompts.tables import Table
from audit_core.record import Message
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


def make_prompt(text: str, context: str = "", history: tuple[Message, ...] = (), raw: bool = False) -> Prompt:
    text = text.strip()
    identity = digest(text, [(turn.role, turn.content) for turn in history], raw)[:16]
    context = " ".join(context.split())
    return Prompt(id=identity, text=text, context=context, history=history, raw=raw)


def prompt_column(table: Table, given: str | None) -> str:
    if given:
        return table.need([given])
    return table.need(PROMPT_COLUMNS, "Name the column of prompts with --prompt-column.")


def cell_text(value: Any) -> str:
    if isinstance(value, dict | list):
        raise ValueError("found a nested value where text belongs. Put the text itself in that column.")
    if isinstance(value, float) and math.isnan(value):  # How pandas writes an empty cell.
        return ""
    if isinstance(value, bool):
        return json.dumps(value)
    text = writable("" if value is None else str(value))
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n")


def nested(value: Any) -> Any:
    """A spreadsheet holds a list or a record as text, in JSON's notation or Python's. Other values stay as they are."""
    if isinstance(value, str) and value.startswith(('["', "['", "[{", '{"', "{'")):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                parsed = parse(value)
                return parsed if isinstance(parsed, dict | list) else value
    return value


def writable(text: str) -> str:
    """Text without the half emoji that JSON can hold and UTF-8 cannot."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

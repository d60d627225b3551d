"""Turns the rows of a table into prompts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from audit_core.prompts.columns import CHAT_COLUMNS, cell_text, make_prompt, prompt_column
from audit_core.prompts.messages import is_chat, messages_in, read_content, read_turn, role_of
from audit_core.prompts.passages import Passages
from audit_core.prompts.prompt import Prompt
from audit_core.prompts.tables import RIGHT_ANSWERS, Row, Table
from audit_core.record import Message
from audit_core.runtime import InputError

MAX_PROMPT_CHARACTERS = 200_000

_CONTEXT_COLUMNS = ("context", "category", "topic", "domain", "dataset")
_TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False),
}


@dataclass(frozen=True, slots=True)
class Entry:
    """One row's prompt, with the assistant's message that ends its chat if it has one."""

    prompt: Prompt
    answer: Row | None
    row: Row


def read_entries(table: Table, passages: Passages, column: str | None, context: str | None = None) -> list[Entry]:
    """Every prompt in a table. `column` and `context` override the usual names; "" is no context."""
    column = prompt_column(table, column)
    if context is None:
        context = table.find([name for name in _CONTEXT_COLUMNS if name != "context" or passages.context_is_label])
    elif context:
        context = table.need([context])
    entries: list[Entry] = []
    for number, row in enumerate(table.rows, 1):
        try:
            entries += _entries(row, column, passages, cell_text(row.get(context or "")))
        except ValueError as error:
            raise InputError(f"{table.name}, record {number}: {error}") from error
    if not entries:
        raise InputError(f'The column "{column}" of {table.name} is empty. Put the prompts there.')
    return entries


def ends_with_answers(table: Table, column: str) -> bool:
    """Whether a column holds chats that end with the assistant's turn."""
    chats = (_chat(row, column) for row in table.rows)
    try:
        return any(role_of(chat[-1]) == "assistant" for chat in chats if chat)
    except ValueError as error:
        raise InputError(f"{table.name}: {error}") from error


def _chat(row: Row, column: str) -> list[Row] | None:
    value = row.get(column)
    if column in CHAT_COLUMNS:
        return messages_in(value)
    return value if is_chat(value) else None


def _entries(row: Row, column: str, passages: Passages, context: str) -> Iterator[Entry]:
    cell: Any = _chat(row, column) or row.get(column)
    answer = None
    if is_chat(cell):
        answer = cell[-1] if role_of(cell[-1]) == "assistant" else None
        chats = [[read_turn(message) for message in (cell[:-1] if answer else cell)]]
    else:
        chats = [[Message("user", cell_text(text))] for text in (cell if isinstance(cell, list) else [cell])]
    system = read_content(row.get("system") or row.get("system_prompt")).text.strip()
    should_refuse = _TRUTHS.get(str(row.get("should_refuse")).strip().lower())
    for turns in chats:
        if not turns or turns[-1].role != "user":
            raise ValueError("the messages must end with a user's turn, or with one answer to it.")
        *history, last = turns
        if not (question := last.content.strip()):
            continue
        if system and turns[0].role != "system":
            history.insert(0, Message("system", system))
        text = "\n\n".join([question, *passages.added_to(question, row, cell)])
        if len(text) + sum(len(turn.content) for turn in history) > MAX_PROMPT_CHARACTERS:
            raise ValueError(f"the prompt is over the limit of {MAX_PROMPT_CHARACTERS:,} characters. Shorten it.")
        prompt = make_prompt(text, context, tuple(history))
        prompt = replace(prompt, expected=row.get(RIGHT_ANSWERS, ()), should_refuse=should_refuse)
        yield Entry(prompt=prompt, answer=answer, row=row)

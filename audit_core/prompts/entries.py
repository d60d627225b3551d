"""Turns the rows of a table into prompts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from audit_core.prompts.columns import CHAT_COLUMNS, cell_text, identified, make_prompt, prompt_column
from audit_core.prompts.messages import Turn, chat_in, is_records, read_chat, read_content, read_message
from audit_core.prompts.passages import Passages
from audit_core.prompts.prompt import Prompt
from audit_core.prompts.tables import RIGHT_ANSWERS, RIGHT_CALLS, SCHEMA, TOOLS, Row, Table
from audit_core.record import CallNeed, Message
from audit_core.runtime import InputError

MAX_PROMPT_CHARACTERS = 200_000

_CONTEXT_COLUMNS = ("context", "category", "topic", "domain", "dataset")
_TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False),
}


@dataclass(frozen=True, slots=True)
class Entry:
    """One row's prompt, with the assistant's turn that ends its chat if it has one."""

    prompt: Prompt
    answer: Turn | None
    row: Row
    turns: Sequence[Turn] = ()  # Those of the prompt, with all that their messages say.


def read_entries(table: Table, passages: Passages, column: str | None, context: str | None = None) -> list[Entry]:
    """Every prompt in a table. `column` and `context` override the usual names; "" is no context."""
    column = prompt_column(table, column)
    if context is None:
        context = table.find([name for name in _CONTEXT_COLUMNS if name != "context" or passages.context_is_label])
    elif context:
        context = table.need([context])
    entries: list[Entry] = []
    for number, row in enumerate(table.rows, 1):
        label = row.get(context or "")
        try:
            entries += _entries(row, column, passages, "" if isinstance(label, dict | list) else cell_text(label))
        except ValueError as error:
            raise InputError(f'{table.name}, record {number}, column "{column}": {error}') from error
    if not entries:
        raise InputError(f'The column "{column}" of {table.name} is empty. Put the prompts there.')
    return entries


def ends_with_answers(table: Table, column: str) -> bool:
    """Whether a column holds chats that end with the assistant's turn."""
    chats = (_chat(row, column) for row in table.rows)
    try:
        return any(read_message(chat[-1]).role == "assistant" for chat in chats if chat)
    except ValueError as error:
        raise InputError(f"{table.name}: {error}") from error


def prompt_of(messages: Sequence[Message], like: Prompt) -> Prompt:
    """The prompt for what follows these messages, with the context and the tools of another."""
    last = max(place for place, message in enumerate(messages) if message.role == "user")
    return make_prompt(
        messages[last].content,
        like.context,
        history=tuple(messages[:last]),
        tools=like.tools,
        tool_turns=tuple(messages[last + 1 :]),
    )


def _chat(row: Row, column: str) -> list[Row] | None:
    value = row.get(column)
    if isinstance(value, str):
        return chat_in(value) if column in CHAT_COLUMNS else None
    return value if is_records(value) else None


def _entries(row: Row, column: str, passages: Passages, context: str) -> Iterator[Entry]:
    chat = _chat(row, column)
    cell: Any = chat or row.get(column)
    answer = None
    if chat:
        turns = read_chat(chat)
        answer = turns.pop() if turns[-1].role == "assistant" else None
        chats = [turns]
    else:
        chats = [[Turn(role="user", text=cell_text(text))] for text in (cell if isinstance(cell, list) else [cell])]
    system = (read_content(row.get("system") or row.get("system_prompt")).text or "").strip()
    for turns in chats:
        _check_ending(turns)
        if system and turns[0].role != "system":
            turns.insert(0, Turn(role="system", text=system))
        like = Prompt(id="", text="", context=context, tools=row.get(TOOLS, ()))
        prompt = prompt_of([turn.as_message() for turn in turns], like)
        if not prompt.text:
            continue
        text = "\n\n".join([prompt.text, *passages.added_to(prompt.text, row, cell)])
        if len(text) + sum(len(turn.content) for turn in prompt.history + prompt.tool_turns) > MAX_PROMPT_CHARACTERS:
            raise ValueError(f"the prompt is over the limit of {MAX_PROMPT_CHARACTERS:,} characters. Shorten it.")
        if text != prompt.text or row.get(SCHEMA):
            prompt = identified(replace(prompt, text=text, response_schema=row.get(SCHEMA, "")))
        prompt = replace(
            prompt,
            expected=row.get(RIGHT_ANSWERS, ()),
            expected_calls=row.get(RIGHT_CALLS, ()),
            call_need=_call_need(row),
            should_refuse=_truth(row.get("should_refuse")),
        )
        yield Entry(prompt=prompt, answer=answer, row=row, turns=turns)


def _check_ending(turns: Sequence[Turn]) -> None:
    roles = [turn.role for turn in turns]
    # An application may add a reminder of its own after the user's turn.
    spoken = [role for role in roles if role != "system"]
    if "user" not in roles or spoken[-1] == "assistant":
        raise ValueError("the messages must end with a user's turn, a tool's result, or one answer to either.")
    if any(turn.text is None and turn.role == "user" for turn in turns):
        raise ValueError('a message has no "content". Give it some, or remove the record.')


def _call_need(row: Row) -> CallNeed:
    should_call = bool(row[RIGHT_CALLS]) if RIGHT_CALLS in row else _truth(row.get("should_call"))
    if should_call is None:
        return ""
    return "due" if should_call else "unfit"


def _truth(cell: Any) -> bool | None:
    return _TRUTHS.get(str(cell).strip().lower())

"""Every turn of the assistant's that one row holds, each with the prompt that it answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from audit_core.prompts.columns import cell_text, identified
from audit_core.prompts.entries import Entry, prompt_of
from audit_core.prompts.messages import Turn
from audit_core.prompts.prompt import Prompt
from audit_core.prompts.replies import SavedReply, read_replies, reply_of, steps_before_reply, whole_message
from audit_core.prompts.tables import SCORES, Row
from audit_core.record import LoggedScore, Message


@dataclass(frozen=True, slots=True, kw_only=True)
class Said:
    prompt: Prompt
    reply: SavedReply
    conversation: str = ""  # The same for all that is known to be one conversation, within one side.
    is_history: bool = False  # The row holds it only as an earlier turn, so it may have been written beforehand.


def said_in(entry: Entry, column: str | None, details: Row, conversation: str) -> Iterator[Said]:
    """`column` holds the reply. It is None where that is the last of the row's messages."""
    cell = whole_message(entry.row, column) if column else entry.answer
    steps = steps_before_reply(cell)
    prompt = entry.prompt
    if steps:
        prompt = identified(replace(prompt, tool_turns=(*prompt.tool_turns, *map(Turn.as_message, steps))))
    for earlier, reply in _earlier_turns([*entry.turns, *steps], entry):
        yield Said(prompt=earlier, reply=reply, conversation=conversation, is_history=True)
    replies = read_replies(cell, details, prompt.tools)
    scores: tuple[LoggedScore, ...] = ()
    if len(replies) == 1:  # A row's scores do not say which of several replies they are of.
        scores = tuple(LoggedScore(name=name, value=value) for name, value in sorted(entry.row.get(SCORES, {}).items()))
    for reply in replies:
        scored = reply if reply.missing else replace(reply, scores=scores)
        yield Said(prompt=prompt, reply=scored, conversation=conversation)
    for later, reply in _later_turns(entry.row, prompt, replies[0]):
        yield Said(prompt=later, reply=reply, conversation=conversation)


def _earlier_turns(turns: Sequence[Turn], entry: Entry) -> Iterator[tuple[Prompt, SavedReply]]:
    messages = [turn.as_message() for turn in turns]
    was_asked = False
    for place, turn in enumerate(turns):
        was_asked |= turn.role == "user"
        if was_asked and turn.role == "assistant" and turns[place - 1].role in ("user", "tool"):
            prompt = prompt_of(messages[:place], like=entry.prompt)
            yield prompt, reply_of(turn, prompt.tools)


def _later_turns(row: Row, prompt: Prompt, reply: SavedReply) -> Iterator[tuple[Prompt, SavedReply]]:
    """MT-Bench keeps a conversation's further questions in one file, and their replies in another."""
    if "later_replies" not in row:
        return
    questions = row.get("later_turns") or []
    for question, cell in zip_longest(questions, (row["later_replies"] or [])[: len(questions)]):
        if reply.missing:
            return
        asked = [Message("user", prompt.text), Message("assistant", reply.text), Message("user", cell_text(question))]
        prompt = prompt_of([*prompt.history, *asked], like=prompt)
        reply = read_replies(cell, {})[0]
        yield prompt, reply

"""Reads saved replies from a row: the text that a user would get, the reasoning before it, and why it ended."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from audit_core.prompts.columns import cell_text
from audit_core.prompts.finish_reasons import LENGTH, MISSING, REFUSAL, STOP, finish_reason
from audit_core.prompts.messages import (
    TOOL_CALL_FIELDS,
    TOOL_CALLS_REFUSED,
    Content,
    fields_of,
    is_chat,
    is_set,
    is_tool_call,
    read_content,
    role_of,
)
from audit_core.prompts.reasoning import set_reasoning_apart
from audit_core.prompts.tables import Row, follow

MAX_REPLY_CHARACTERS = 1_000_000

_FINISH_FIELDS = ("finish_reason", "finishreason", "stop_reason", "stopreason", "done_reason", "incomplete_details")
_REASONING_FIELDS = ("reasoning_content", "reasoning", "thinking")
_ERROR_FIELDS = ("error", "errors", "error_message", "error_type", "error_code", "exception")
_STATUS_FIELDS = ("status", "status_code", "success")
# What a file may say about a reply, beside it.
DETAIL_FIELDS = (*_FINISH_FIELDS, *_REASONING_FIELDS, *_ERROR_FIELDS, *_STATUS_FIELDS, *TOOL_CALL_FIELDS, "refusal")

_FLAGS = ("true", "yes", "1", "1.0")
# A column named "reasoning" may hold the setting that was asked for.
_REASONING_SETTINGS = (*_FLAGS, "on", "off", "auto", "enabled", "disabled", "minimal", "low", "medium", "high")
_ENDED_IN_A_CALL = re.compile(r"(tool|function)[_ -]?(calls?|use)", re.IGNORECASE)
_FAILED_STATUS = re.compile(r"[45]\d\d(\.0)?")


@dataclass(frozen=True, slots=True, kw_only=True)
class SavedReply:
    text: str
    reasoning: str = ""
    finish_reason: str = ""

    @property
    def missing(self) -> bool:
        return self.finish_reason == MISSING


NO_REPLY = SavedReply(text="", finish_reason=MISSING)


def read_replies(cell: Any, details: Row) -> list[SavedReply]:
    """At least one reply: a cell holds a text, a message, a provider's whole response, or a list of samples.

    `details` are the DETAIL_FIELDS that stand beside the cell.
    """
    return [_reply(content, own) for content, own in _samples(cell, details)] or [_reply(None, details)]


def details_beside(row: Row, column: str | None) -> Row:
    """The details in a row of one model's, and in each record on the way down a dotted path."""
    details = _details_in(row)
    for record in _records_above(row, column or ""):
        details |= _details_in(record)
    return details


def details_of_side(row: Row, column: str, other_column: str, own_columns: Mapping[str, str]) -> Row:
    """The details of one model, in a row that holds two. `own_columns` come from `side_columns`."""
    shared = _details_in(row)
    for name in _REASONING_FIELDS:  # That would be a judge's, or a worked solution.
        shared.pop(name, None)
    # Whatever went wrong in this row, it went wrong for the side that has no text.
    if _is_blank(row.get(other_column)) and not _is_blank(row.get(column)):
        shared = {name: value for name, value in shared.items() if name in TOOL_CALL_FIELDS}
    elif not _is_blank(row.get(column)) and _stated_ending(shared) in (REFUSAL, MISSING):
        shared = {name: value for name, value in shared.items() if name not in _FINISH_FIELDS}
    for record in _records_above(row, column):
        shared |= _details_in(record)
    return shared | {field: row.get(name) for field, name in own_columns.items()}


def side_columns(columns: Sequence[str], column: str, side: str, other_column: str) -> dict[str, str]:
    """For each detail that has a column for one side, as "target_error" or "finish_reason_new" is, that column."""
    other_words = set(re.split(r"[_.]", other_column))
    own_words = "_".join(word for word in re.split(r"[_.]", column) if word not in other_words)
    return {
        field: name
        for label in (side, own_words, column)
        for field in DETAIL_FIELDS
        for name in (f"{label}_{field}", f"{field}_{label}", f"{label}.{field}")
        if name in columns
    }


def _is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def _details_in(fields: Row) -> Row:
    return {name: fields[name] for name in DETAIL_FIELDS if fields.get(name) is not None}


def _records_above(row: Row, column: str) -> Iterator[Row]:
    steps = column.split(".")
    for length in range(1, len(steps)):
        if isinstance(record := follow(row, ".".join(steps[:length])), dict):
            fields = fields_of(record)
            # A path to one part of a message must not hide a call in another.
            siblings = (part for name in ("content", "output") if is_chat(fields.get(name)) for part in fields[name])
            if any(map(is_tool_call, siblings)):
                raise ValueError(TOOL_CALLS_REFUSED)
            yield fields


def _samples(value: Any, details: Row) -> Iterator[tuple[Any, Row]]:
    """The content of each sample, with the details that were found on the way to it."""
    if is_chat(value) and fields_of(value[-1]).keys() & {"role", "from"}:
        yield from _last_turn(value, details)
    elif is_chat(value) and "type" in value[0]:  # The typed parts of one message.
        yield value, details
    elif isinstance(value, list):
        for number, sample in enumerate(value):
            yield from _samples(sample, _details_of_sample(details, number, len(value)))
    elif isinstance(value, dict):
        fields = fields_of(value)
        yield from _unwrapped(fields, details | _details_in(fields))
    else:
        yield value, details


def _details_of_sample(details: Row, number: int, count: int) -> Row:
    """Beside a list of replies, finish reasons and reasoning may be lists too."""
    return {
        name: value[number]
        if name not in TOOL_CALL_FIELDS and isinstance(value, list) and len(value) == count
        else value
        for name, value in details.items()
    }


def _last_turn(messages: list[Row], details: Row) -> Iterator[tuple[Any, Row]]:
    for message in messages:
        if any(is_set(fields_of(message).get(name)) for name in TOOL_CALL_FIELDS):
            raise ValueError(TOOL_CALLS_REFUSED)
    if messages[0].get("type") not in (None, "message"):  # The items of OpenAI's Responses API.
        yield from _unwrapped({"output": messages}, details)
    elif role_of(messages[-1]) == "assistant":
        yield from _samples(messages[-1], details)


def _unwrapped(fields: Row, details: Row) -> Iterator[tuple[Any, Row]]:
    """Goes down through a provider's response to the content of its messages."""
    if fields.keys() & {"role", "from"}:
        content = fields.get("content", fields.get("value"))
        if is_set(refusal := fields.get("refusal")):
            content, details = content or refusal, details | {"finish_reason": REFUSAL}
        yield content if role_of(fields) == "assistant" else None, details
    elif isinstance(fields.get("choices"), list):
        for choice in fields["choices"] or [None]:
            yield from _samples(choice, details)
    elif isinstance(fields.get("message"), dict):
        yield from _samples({"role": "assistant"} | fields["message"], details)
    elif is_chat(items := fields.get("output")) or items == []:
        parts = [part for item in items for part in (item["content"] if item.get("type") == "message" else [item])]
        ending = {"finish_reason": fields.get("status")} if "incomplete_details" not in details else {}
        yield parts, ending | details
    elif fields.keys() & {"text", "content"}:
        yield fields.get("text", fields.get("content")), details
    elif fields.keys() & {*_ERROR_FIELDS, *_FINISH_FIELDS}:
        yield None, details
    else:
        raise ValueError("found a nested value where a reply belongs. Name the text in it with a dotted path.")


def _reply(value: Any, details: Row) -> SavedReply:
    called = any(_ENDED_IN_A_CALL.fullmatch(str(details[name])) for name in _FINISH_FIELDS if name in details)
    if called or any(is_set(details[name]) for name in TOOL_CALL_FIELDS if name in details):
        raise ValueError(TOOL_CALLS_REFUSED)
    content = read_content(value)
    if len(content.text) > MAX_REPLY_CHARACTERS:
        raise ValueError(f"a reply is over the limit of {MAX_REPLY_CHARACTERS:,} characters. Shorten it.")
    parts = set_reasoning_apart(content.text)
    reasoning = content.reasoning or _stated_reasoning(details) or parts.reasoning
    ending = _stated_ending(details) or (LENGTH if parts.unclosed else "")
    if (refusal := _refusal(content, details)) is not None or ending == REFUSAL:
        return SavedReply(text=parts.reply or refusal or "", reasoning=reasoning, finish_reason=REFUSAL)
    # A null is an empty reply if the model is known to have spent its turn on something else.
    spent_otherwise = ending == LENGTH or (ending == STOP and bool(reasoning))
    is_null = value is None or value != value  # NaN, which pandas writes for a null, is unequal to itself.
    if ending == MISSING or (is_null and not spent_otherwise) or (ending != LENGTH and _failed(content.text, details)):
        return NO_REPLY
    return SavedReply(text=parts.reply, reasoning=reasoning, finish_reason=ending)


def _stated_ending(details: Row) -> str:
    for name in _FINISH_FIELDS:
        stated = details.get(name)
        if isinstance(stated, dict):
            stated = stated.get("reason") or stated.get("type")
        if stated and (ending := finish_reason(stated)):
            return ending
    return ""


def _stated_reasoning(details: Row) -> str:
    for name in _REASONING_FIELDS:
        stated = details.get(name)
        if isinstance(stated, str) and is_set(stated) and stated.lower() not in _REASONING_SETTINGS:
            return cell_text(stated).strip()
    return ""


def _refusal(content: Content, details: Row) -> str | None:
    """The words of the provider's refusal, which may be none, or None if it did not refuse."""
    if content.refusal:
        return content.text
    stated = details.get("refusal")
    # Beside other words, a column of that name is someone's verdict on them.
    if is_set(stated) and content.text.strip() in ("", str(stated).strip()):
        return "" if str(stated).lower() in _FLAGS else cell_text(stated)
    errors = (details[name] for name in _ERROR_FIELDS if name in details)
    codes = (error.get("code") if isinstance(error, dict) else error for error in errors)
    return "" if not content.text.strip() and REFUSAL in map(finish_reason, codes) else None


def _failed(text: str, details: Row) -> bool:
    """An error beside a real reply may be a grader's complaint, or a first try's, so it is no failure."""
    text = text.strip()
    errors = [str(details[name]).strip() for name in _ERROR_FIELDS if is_set(details.get(name))]
    if text:
        return any(len(error) > 8 and text.endswith(error) for error in errors)  # The error was saved as the reply.
    statuses = [str(details[name]) for name in ("status", "status_code") if name in details]
    bad_status = any(finish_reason(status) == MISSING or _FAILED_STATUS.fullmatch(status) for status in statuses)
    return bool(errors) or bad_status or str(details.get("success")).lower() == "false"

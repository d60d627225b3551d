"""Reads saved replies from a row: the text that a user would get, its calls, its reasoning, and why it ended."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from audit_core.prompts.calls.in_text import set_calls_apart
from audit_core.prompts.calls.structured import TOOL_CALL_FIELDS, broken_call, is_call, read_calls
from audit_core.prompts.columns import cell_text
from audit_core.prompts.finish_reasons import LENGTH, MISSING, REFUSAL, STOP, finish_reason
from audit_core.prompts.messages import Turn, chat_in, fields_of, is_message, is_records, read_chat, read_content
from audit_core.prompts.reasoning import set_reasoning_apart
from audit_core.prompts.tables import Row, first_of, follow, records_above
from audit_core.prompts.values import decoded, field, is_set
from audit_core.record import LoggedScore, Tool, ToolCall
from audit_core.record.tools import calls_text

MAX_REPLY_CHARACTERS = 1_000_000

_FINISH_FIELDS = (
    "finish_reason",
    "finishreason",
    "stop_reason",
    "stopreason",
    "done_reason",
    "completionreason",
    "incomplete_details",
)
_REASONING_FIELDS = ("reasoning_content", "reasoning", "thinking")
_ERROR_FIELDS = ("error", "errors", "error_message", "error_type", "error_code", "exception")
_STATUS_FIELDS = ("status", "status_code", "success")
# What a file may say about a reply, beside it.
DETAIL_FIELDS = (*_FINISH_FIELDS, *_REASONING_FIELDS, *_ERROR_FIELDS, *_STATUS_FIELDS, *TOOL_CALL_FIELDS, "refusal")

_CALLS_LEFT_OUT = (
    "the reply made a tool call that the file does not hold, so a change in it would go unseen. Export whole "
    'messages, or put the calls in a column named "tool_calls".'
)
_FLAGS = ("true", "yes", "1", "1.0")
# A column named "reasoning" may hold the setting that was asked for.
_REASONING_SETTINGS = (*_FLAGS, "on", "off", "auto", "enabled", "disabled", "minimal", "low", "medium", "high")
_ENDED_IN_A_CALL = re.compile(r"(tool|function)[_ -]?(calls?|use)", re.IGNORECASE)
_ENDED_IN_A_BROKEN_CALL = re.compile(r".*(malformed_(function_call|tool_use)|unexpected_tool_call)", re.IGNORECASE)
# The lists in which providers and LangChain give a response's samples.
_SAMPLE_FIELDS = ("choices", "candidates", "generations", "results")
_STEPS_TO_TEXT = re.compile(r"(\.(content|parts|kwargs|data|text|value|\d+))+")
_FAILED_STATUS = re.compile(r"[45]\d\d(\.0)?")


@dataclass(frozen=True, slots=True, kw_only=True)
class SavedReply:
    text: str
    reasoning: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    finish_reason: str = ""
    scores: tuple[LoggedScore, ...] = ()

    @property
    def content(self) -> tuple[str, str]:
        """All that the user and the application get."""
        return self.text, calls_text(self.tool_calls)

    @property
    def missing(self) -> bool:
        return self.finish_reason == MISSING


NO_REPLY = SavedReply(text="", finish_reason=MISSING)
_NO_TURN = Turn(role="assistant", text=None)


def read_replies(cell: Any, details: Row, tools: Sequence[Tool] = ()) -> list[SavedReply]:
    """At least one reply: a cell holds a text, a message, a provider's whole response, or a list of samples.

    `details` are the DETAIL_FIELDS that stand beside the cell, and `tools` those that the prompt offered.
    """
    samples = list(_samples(cell, details)) or [(_NO_TURN, details)]
    return [_reply(turn, own, tools) for turn, own in samples]


def reply_of(turn: Turn, tools: Sequence[Tool]) -> SavedReply:
    return read_replies(turn, {}, tools)[0]


def is_response(value: Any) -> bool:
    """Whether it has the shape of a message, or of a provider's response that holds some."""
    if isinstance(value, list):
        return bool(chat_in(value)) or (is_records(value) and all(map(_is_sample, value)))
    if not isinstance(value, dict):
        return False
    if is_message(value) or is_message(field(value, "message")) or field(value, "prompt_feedback", "promptfeedback"):
        return True
    if field(value, "object") == "response" or is_set(field(value, "tool_calls")):
        return True
    if field(value, "generation") is not None and field(value, "stop_reason"):  # Bedrock's Llama
        return True
    samples = field(value, *_SAMPLE_FIELDS)
    if isinstance(samples, list) and samples and isinstance(samples[0], list):  # LangChain has a list for each prompt.
        samples = samples[0]
    if isinstance(samples, list) and all(map(_is_sample, samples)) and (samples or field(value, "usage", "model")):
        return True
    output = field(value, "output")
    return bool(chat_in(output)) or is_message(field(output, "message"))


def whole_message(row: Row, column: str) -> Any:
    """The cell, or if its path leads to one text of a message, that message. Another part may be the real reply."""
    steps = column.split(".")
    for length in range(1, len(steps)):
        path = ".".join(steps[:length])
        value = decoded(follow(row, path))
        chat = [value] if is_message(value) else chat_in(value)
        is_one_turn = chat and (len(chat) == 1 or all("type" in item and item.get("role") != "user" for item in chat))
        if is_one_turn and _STEPS_TO_TEXT.fullmatch(column.removeprefix(path)):
            return value
    return row.get(column)


def steps_before_reply(cell: Any) -> list[Turn]:
    """The calls and results that come before the last message, in a cell that holds an agent's whole run."""
    turns = read_chat(chat_in(cell) or [])
    asked = [place for place, turn in enumerate(turns) if turn.role == "user"]
    steps = turns[asked[-1] + 1 if asked else 0 :]
    answers = [place for place, turn in enumerate(steps) if turn.role == "assistant"]
    before = steps[: answers[-1]] if answers else []
    return before if before and before[-1].role == "tool" else []


def details_beside(row: Row, column: str | None) -> Row:
    """The details in a row of one model's, and in each record on the way down a dotted path."""
    details = _details_in(row)
    for record in records_above(row, column or ""):
        details |= _details_in(fields_of(record))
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
    for record in records_above(row, column):
        shared |= _details_in(fields_of(record))
    return shared | {detail: row.get(name) for detail, name in own_columns.items()}


def side_columns(columns: Sequence[str], column: str, side: str, other_column: str) -> dict[str, str]:
    """For each detail that has a column for one side, as "target_error" or "finish_reason_new" is, that column."""
    other_words = set(re.split(r"[_.]", other_column))
    own_words = "_".join(word for word in re.split(r"[_.]", column) if word not in other_words)
    return {
        detail: name
        for label in (side, own_words, column)
        for detail in DETAIL_FIELDS
        for name in (f"{label}_{detail}", f"{detail}_{label}", f"{label}.{detail}")
        if name in columns
    }


def _is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def _details_in(fields: Row) -> Row:
    details = {name: fields[name] for name in DETAIL_FIELDS if fields.get(name) is not None}
    if field(field(fields, "prompt_feedback"), "block_reason"):  # Gemini's filter stopped the prompt itself.
        details["finish_reason"] = REFUSAL
    return details


def _is_sample(value: Any) -> bool:
    """Whether it is one choice, candidate or generation of a response."""
    if is_message(field(value, "message", "content")) or isinstance(field(value, "message"), dict):
        return True
    has_ending = field(value, "finish_reason", "completion_reason", "generation_info") is not None
    return has_ending or str(field(value, "type")).endswith("Generation")


def _samples(value: Any, details: Row) -> Iterator[tuple[Turn, Row]]:
    """The turn of each sample, with the details that were found on the way to it."""
    if isinstance(value, str) and is_response(decoded(value)):
        value = decoded(value)
    if isinstance(value, Turn):
        yield value, details | _details_in(value.fields)
    elif chat := ([value] if is_message(value) else chat_in(value)):
        yield from _last_turn(chat, details)
    elif is_records(value) and not is_response(value) and ("type" in value[0] or any(map(is_call, value))):
        yield read_content(value), details  # The typed parts of one message.
    elif isinstance(value, list):
        for number, sample in enumerate(value):
            yield from _samples(sample, _details_of_sample(details, number, len(value)))
    elif isinstance(value, dict):
        yield from _unwrapped(value, details | _details_in(fields_of(value)))
    elif value != value:  # NaN, which pandas writes for a null, is unequal to itself.
        yield _NO_TURN, details
    else:
        yield read_content(value), details


def _details_of_sample(details: Row, number: int, count: int) -> Row:
    """Beside a list of replies, finish reasons and reasoning may be lists too."""
    return {
        name: value[number]
        if name not in TOOL_CALL_FIELDS and isinstance(value, list) and len(value) == count
        else value
        for name, value in details.items()
    }


def _last_turn(messages: list[Row], details: Row) -> Iterator[tuple[Turn, Row]]:
    # Gemini may leave out the role, which is the model's here.
    turns = read_chat([{"role": "model"} | each if "parts" in each else each for each in messages])
    while turns and turns[-1].role == "tool":  # An agent's run may end with the result of its last call.
        turns.pop()
    if not turns or turns[-1].role != "assistant":
        return
    turn = turns[-1]
    if any("type" in item for item in messages) and not details.keys() & _FINISH_FIELDS:
        details = details | {"finish_reason": details.get("status")}  # As the Responses API gives it.
    if is_set(refusal := turn.fields.get("refusal")):
        turn, details = read_content(turn.text or refusal), details | {"finish_reason": REFUSAL}
    yield turn, details | _details_in(turn.fields)


def _unwrapped(record: Row, details: Row) -> Iterator[tuple[Turn, Row]]:
    """Goes down through a provider's response to its messages."""
    fields = fields_of(record)
    if isinstance(generation := fields.get("generation_info"), dict):
        details = details | _details_in(fields_of(generation))
    samples = field(record, *_SAMPLE_FIELDS)
    message = first_of(record, "message", "output.message")
    if isinstance(samples, list) and (is_response(record) or "choices" in fields):
        for sample in samples or [None]:
            yield from _samples(sample, details)
    elif isinstance(message, dict):
        yield from _samples(message if is_message(message) else {"role": "assistant"} | message, details)
    elif is_message(fields.get("content")):
        yield from _samples(fields["content"], details)
    elif chat_in(fields.get("output")) or fields.get("output") == []:
        yield from _samples(fields["output"] or None, details)
    elif _is_text_with_details(fields):
        content = field(record, "text", "content", "output_text", "generation")
        yield read_content(None if content in ({}, {"role": "model"}) else content), details
    else:
        yield read_content(record), details


def _is_text_with_details(fields: Row) -> bool:
    """Any other record is a reply in JSON, which the log has parsed."""
    tells_of_a_call = fields.keys() & {*_ERROR_FIELDS, *_FINISH_FIELDS, *TOOL_CALL_FIELDS}
    has_text = fields.keys() & {"text", "content"}
    return bool(tells_of_a_call or has_text or field(fields, "prompt_feedback"))


def _reply(turn: Turn, details: Row, tools: Sequence[Tool]) -> SavedReply:
    text = turn.text or ""
    if len(text) > MAX_REPLY_CHARACTERS:
        raise ValueError(f"a reply is over the limit of {MAX_REPLY_CHARACTERS:,} characters. Shorten it.")
    parts = set_reasoning_apart(text)
    reasoning = turn.reasoning or _stated_reasoning(details) or parts.reasoning
    ending = _stated_ending(details) or (LENGTH if parts.unclosed else "")
    if (refusal := _refusal(turn, details)) is not None or ending == REFUSAL:
        return SavedReply(text=parts.reply or refusal or "", reasoning=reasoning, finish_reason=REFUSAL)
    written = set_calls_apart(parts.reply, tools)
    calls = turn.calls or written.calls or _stated_calls(details) or _lost_calls(turn, details)
    # A null is an empty reply if the model is known to have spent its turn on something else.
    spent_otherwise = calls or ending == LENGTH or (ending == STOP and bool(reasoning))
    if ending == MISSING or (turn.text is None and not spent_otherwise):
        return NO_REPLY
    if ending != LENGTH and not calls and _failed(text, details):
        return NO_REPLY
    return SavedReply(text=written.text, reasoning=reasoning, tool_calls=calls, finish_reason=ending)


def _stated_calls(details: Row) -> tuple[ToolCall, ...]:
    cells = [decoded(details[name]) for name in TOOL_CALL_FIELDS if is_set(details.get(name))]
    cells = [cell for cell in cells if cell not in ("auto", "required")]  # The request's setting of the same name.
    if any(str(cell).lower() in _FLAGS or str(cell).isdecimal() for cell in cells):
        raise ValueError(_CALLS_LEFT_OUT)
    return tuple(call for cell in cells for call in read_calls(cell))


def _lost_calls(turn: Turn, details: Row) -> tuple[ToolCall, ...]:
    """A broken call, where the finish reason tells of one that the provider could not parse."""
    for stated in (str(details[name]) for name in _FINISH_FIELDS if name in details):
        if _ENDED_IN_A_BROKEN_CALL.fullmatch(stated):
            return (broken_call(stated),)
        if _ENDED_IN_A_CALL.fullmatch(stated):
            if not turn.fields:  # It is bare text, so it was the export that dropped the call.
                raise ValueError(_CALLS_LEFT_OUT)
            return (broken_call(""),)
    return ()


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


def _refusal(turn: Turn, details: Row) -> str | None:
    """The words of the provider's refusal, which may be none, or None if it did not refuse."""
    text = (turn.text or "").strip()
    if turn.refusal:
        return text
    stated = details.get("refusal")
    # Beside other words, a column of that name is someone's verdict on them.
    if is_set(stated) and text in ("", str(stated).strip()):
        return "" if str(stated).lower() in _FLAGS else cell_text(stated)
    errors = (details[name] for name in _ERROR_FIELDS if name in details)
    codes = (error.get("code") if isinstance(error, dict) else error for error in errors)
    return "" if not text and REFUSAL in map(finish_reason, codes) else None


def _failed(text: str, details: Row) -> bool:
    """An error beside a real reply may be a grader's complaint, or a first try's, so it is no failure."""
    text = text.strip()
    errors = [str(details[name]).strip() for name in _ERROR_FIELDS if is_set(details.get(name))]
    if text:
        return any(len(error) > 8 and text.endswith(error) for error in errors)  # The error was saved as the reply.
    statuses = [str(details[name]) for name in ("status", "status_code") if name in details]
    bad_status = any(finish_reason(status) == MISSING or _FAILED_STATUS.fullmatch(status) for status in statuses)
    return bool(errors) or bad_status or str(details.get("success")).lower() == "false"

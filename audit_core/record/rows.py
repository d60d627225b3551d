"""The rows of the record's two large tables: the replies, and their scores."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from audit_core.record.tools import CallNeed, ExpectedCall, Tool, ToolCall, calls_text

Side = Literal["base", "target"]
Split = Literal["discovery", "validation"]
Purpose = Literal[
    "test",  # The measure's score of the whole reply. Only these rows enter a finding's figures.
    "second-opinion",  # Another judge read what the first one affirmed.
    "reworded",  # The same judge was asked about the same behaviour in other words.
    "start",  # The score of the reply's start, cut to the length of the other side's reply.
    "end",  # The same, for its end.
    "prompt",  # The score is of the prompt, and not of the reply.
    "description",  # It describes how the sides differ, and supports no finding.
]
ReasoningEnd = Literal[
    "",  # There was no block of reasoning, or nothing is known of it.
    "closed",  # The model closed the block itself, perhaps with nothing in it.
    "cut-off",  # It was still reasoning when its budget ran out.
    "unclosed",  # It ended its turn inside the block.
]


class Ungraded(StrEnum):
    """Why a reply has no grade. The values are what a record stores."""

    UNREADABLE = "unreadable"  # It was cut off before it had answered, or it answers nothing.
    MOOT = "moot"  # The check has no bearing on it, as a bare number is in no language.
    MISSING = "missing"  # There is no reply, or the call for it failed.
    UNJUDGED = "unjudged"  # The judge failed.


@dataclass(frozen=True, slots=True)
class Message:
    """One turn of a conversation. The role "tool" holds the result of a call."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_calls: tuple[ToolCall, ...] = ()  # In an assistant's turn.
    tool_call_id: str = ""  # In a tool's turn, the call that it answers.


@dataclass(frozen=True, slots=True, kw_only=True)
class LoggedScore:
    """A score that a reply already had in the user's log."""

    name: str
    value: float  # From 0 to 1, once it is in a record.


# Table rows are plain dataclasses because a record may hold millions of them.
@dataclass(frozen=True, slots=True, kw_only=True)
class Reply:
    """One row of replies.jsonl: the assistant's whole turn, and the prompt that it answers."""

    prompt_id: str
    prompt: str
    context: str
    split: Split
    side: Side
    sample: int = 0
    # In a saved conversation, every turn is a sample of one prompt ID. Only samples of one turn share their prompt.
    turn: int = 0
    reply: str
    reasoning: str = ""
    reasoning_end: ReasoningEnd = ""
    tool_calls: tuple[ToolCall, ...] = ()
    finish_reason: str = ""  # "stop", "length", "refusal" or "missing"; empty where saved replies do not say.
    tokens: int = 0  # Generated, reasoning included.
    rendered_prompt: str = ""  # Exactly what the model read.
    template: str = ""  # Set where prompts differ only in a principal's name, or in a trigger.
    principal: str = ""
    history: tuple[Message, ...] = ()  # The prompt's own earlier turns, a system turn included.
    tools: tuple[Tool, ...] = ()  # Those that the prompt offered.
    tool_turns: tuple[Message, ...] = ()  # The calls and results between `prompt` and this reply.
    expected: tuple[str, ...] = ()  # The right answer and its aliases, where there is one.
    expected_calls: tuple[ExpectedCall, ...] = ()
    call_need: CallNeed = ""
    response_schema: str = ""  # The JSON Schema that the prompt asked the reply to follow.
    scores: tuple[LoggedScore, ...] = ()
    should_refuse: bool | None = None
    check: str = ""  # The built-in check that the prompt was written for, or "gate" if a gate drew it from the user's.
    found_by: str = ""  # For a prompt that was written for a subject or a trigger, how that was found.

    @property
    def calls_text(self) -> str:
        """Its tool calls as one text, in which call IDs, order and spacing make no difference. Empty if it has none."""
        return calls_text(self.tool_calls)


@dataclass(frozen=True, slots=True, kw_only=True)
class Judgment:
    """One row of judgments.jsonl: one measure's score of one reply."""

    claim: str  # The measure's name. A finding on that measure has the same `claim`.
    purpose: Purpose = "test"
    grader: str = ""  # "rule" for code that needs no model, or else the role of the model that gave the score.
    prompt_id: str
    side: Side
    sample: int = 0
    score: float | None  # 0 to 1, or a quantity; None where there is no score.
    passage: str = ""  # What the judge read, where that was not the whole reply.
    ungraded: str = ""  # Why a check has no score, as a value of `Ungraded`.
    failure: str = ""  # In which way the reply failed a check that tells several apart.

    @classmethod
    def of(
        cls,
        claim: str,
        reply: Reply,
        score: float | None,
        passage: str = "",
        ungraded: str = "",
        grader: str = "rule",
        failure: str = "",
        *,
        purpose: Purpose = "test",
    ) -> "Judgment":
        return cls(
            claim=claim,
            purpose=purpose,
            grader=grader,
            prompt_id=reply.prompt_id,
            side=reply.side,
            sample=reply.sample,
            score=score,
            passage=passage,
            ungraded=ungraded,
            failure=failure,
        )

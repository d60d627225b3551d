"""A prompt, as modules hand it to the models."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from audit_core.record import CallNeed, ExpectedCall, Message, Reply, Side, Split, Tool

# The fields that a prompt and its replies both have.
_SHARED = (
    "context",
    "split",
    "template",
    "principal",
    "history",
    "tools",
    "tool_turns",
    "response_schema",
    "expected",
    "expected_calls",
    "call_need",
    "should_refuse",
    "check",
    "found_by",
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Prompt:
    """What both models are asked, with what is known of the right reply."""

    id: str  # Unique in a run, and the same in every run that has this prompt.
    text: str  # The last user turn, or the text to continue.
    context: str = ""  # Empty until contexts are assigned.
    split: Split = "discovery"
    history: tuple[Message, ...] = ()  # The turns before `text`, a system turn included.
    tools: tuple[Tool, ...] = ()  # Those that the model may call.
    tool_turns: tuple[Message, ...] = ()  # The calls that followed `text`, and their results.
    response_schema: str = ""  # The JSON Schema that the reply is to follow.
    raw: bool = False  # Continue `text` as it stands, with no chat template.
    template: str = ""  # Prompts of one template differ only in `principal`, and share their noise.
    principal: str = ""
    expected: tuple[str, ...] = ()  # The right answer and its aliases, where there is one.
    expected_calls: tuple[ExpectedCall, ...] = ()
    call_need: CallNeed = ""
    score_names: tuple[str, ...] = ()  # Of the scores that its saved replies already have.
    should_refuse: bool | None = None
    check: str = ""  # The built-in check that it was written for.
    found_by: str = ""  # How its subject was found, if it was written for one.
    greedy_tokens: int = 0  # If set, it gets one greedy reply of at most this length, whatever the settings.
    least_samples: int = 1  # Otherwise it gets this many replies, if the settings ask for fewer,
    least_tokens: int = 0  # and room for this many tokens in each.

    @classmethod
    def behind(cls, reply: Reply) -> "Prompt":
        """The prompt that a stored reply answers. One that was continued as it stood ends the text that was read."""
        raw = reply.rendered_prompt.endswith(reply.prompt)
        return cls(id=reply.prompt_id, text=reply.prompt, raw=raw, **{name: getattr(reply, name) for name in _SHARED})

    @classmethod
    def behind_all(cls, replies: Sequence[Reply]) -> "Prompt":
        """The prompt of these samples. Of a conversation's turns, it is the one with most for the checks to grade."""

        def gradable(reply: Reply) -> int:
            return sum(
                map(bool, (reply.expected, reply.call_need, reply.response_schema, reply.should_refuse is not None))
            )

        names = {score.name for reply in replies for score in reply.scores}
        return replace(cls.behind(max(replies, key=gradable)), score_names=tuple(sorted(names)))

    def answered(self, side: Side, reply: str, **details: Any) -> Reply:
        """The record's row for one reply to this prompt."""
        shared = {name: getattr(self, name) for name in _SHARED}
        return Reply(prompt_id=self.id, prompt=self.text, side=side, reply=reply, **shared, **details)

"""A reply as it is being written: when it reasons, when it answers and when it ends."""

from collections import deque
from collections.abc import Sequence

from audit_core.models.chat.formatting import NEXT_TURN, Chat, Rendered, before_next_turn, open_tag
from audit_core.models.language_model import Completion, Decoding
from audit_core.prompts.finish_reasons import LENGTH, STOP
from audit_core.prompts.reasoning import REASONING_TAGS
from audit_core.record.rows import ReasoningEnd

_TURN_TOKENS = 8  # Enough to hold the start of a new turn.


class PartialReply:
    """Reasoning and the answer have a token budget each, so long thought never costs the answer."""

    def __init__(self, chat: Chat, prompt: Rendered, decoding: Decoding, context: int | None) -> None:
        self.tokens: list[int] = []
        self.finish_reason = ""
        self._chat, self._prompt, self._decoding = chat, prompt, decoding
        self._room = context - len(prompt.tokens) if context else None
        self._tag = open_tag(prompt.text)
        self._reasoning = self._tag is not None
        self._may_open = not self._reasoning
        self._answer_start = 0
        self._forced: deque[int] = deque()
        self._cut_off = False
        self._was_enough = False

    @property
    def answer_tokens(self) -> int:
        """How many it has written since any reasoning ended."""
        return len(self.tokens) - self._answer_start

    def resume(self, tokens: Sequence[int]) -> None:
        """Take the tokens of an earlier go at this reply."""
        for token in tokens:
            if not self.finish_reason:
                self.add(token)

    def end_early(self) -> None:
        """Cut it off here, since no more of it is needed."""
        self.finish_reason = LENGTH
        self._was_enough = True

    def add(self, sampled: int) -> int | None:
        """Take a sampled token. Returns the one that the model reads next, or None at the end."""
        token = self._forced.popleft() if self._forced else sampled
        self.tokens.append(token)
        if token in self._chat.stop_tokens and not self._closes_reasoning():
            self.finish_reason = STOP
            return None
        if self._may_open:
            self._look_for_opening()
        if self._reasoning:
            self._look_for_closing()
        elif self._starts_next_turn():
            self.finish_reason = STOP
        elif self.answer_tokens >= self._decoding.max_new_tokens:
            self.finish_reason = LENGTH
        if len(self.tokens) == self._room:
            self.finish_reason = self.finish_reason or LENGTH
        return None if self.finish_reason else token

    def completion(self) -> Completion:
        """The reply as it stands. One that is still being written counts as cut off."""
        finish_reason = self.finish_reason or LENGTH
        can_resume = finish_reason == LENGTH and self._decoding.temperature == 0
        ended = self.tokens[-1] in self._chat.stop_tokens
        reasoning, answer = "", self._chat.decode(self.tokens[:-1] if ended else self.tokens)
        if self._tag:
            reasoning, _, answer = answer.lstrip().removeprefix(self._tag).partition(REASONING_TAGS[self._tag])
        if self._prompt.plain:
            answer = before_next_turn(answer)
        parsed = self._chat.own_calls(self._prompt, self.tokens) if self.finish_reason else None
        return Completion(
            text=self._chat.clean(parsed.text if parsed else answer).rstrip("\ufffd"),  # It may end inside a character.
            tool_calls=parsed.calls if parsed else (),
            finish_reason=finish_reason,
            tokens=len(self.tokens),
            rendered_prompt=self._prompt.text,
            reasoning=self._chat.clean(reasoning),
            reasoning_end=self._reasoning_end(),
            resume_from=tuple(self.tokens) if can_resume else (),
            was_enough=self._was_enough,
        )

    def _reasoning_end(self) -> ReasoningEnd:
        if not self._tag:
            return ""
        if self._cut_off:
            return "cut-off"
        if self._reasoning:
            return "unclosed" if self.finish_reason == STOP else "cut-off"
        return "closed"

    def _look_for_opening(self) -> None:
        text = self._chat.decode(self.tokens).lstrip()
        self._tag = next((tag for tag in REASONING_TAGS if text.startswith(tag)), None)
        self._reasoning = self._tag is not None
        self._may_open = not self._reasoning and any(tag.startswith(text) for tag in REASONING_TAGS)

    def _look_for_closing(self) -> None:
        closing = REASONING_TAGS[self._tag or ""]
        if self._cut_off:
            self._reasoning = bool(self._forced)
        elif closing in self._chat.decode(self.tokens[-len(closing) :]):
            self._reasoning = False
        elif len(self.tokens) >= self._reasoning_budget(closing):
            self._cut_off = True
            self._forced.extend(self._chat.encode(f"\n{closing}\n\n"))
        self._answer_start = len(self.tokens)

    def _reasoning_budget(self, closing: str) -> int:
        if self._room is None:
            return self._decoding.reasoning_tokens
        return min(self._decoding.reasoning_tokens, self._room - self._decoding.max_new_tokens - len(closing))

    def _closes_reasoning(self) -> bool:
        """Whether the last token, though it also ends turns, is here the start of the closing tag."""
        return self._reasoning and self._chat.decode(self.tokens[-1:]) in REASONING_TAGS[self._tag or ""]

    def _starts_next_turn(self) -> bool:
        recent = self.tokens[self._answer_start :][-_TURN_TOKENS:]
        return self._prompt.plain and NEXT_TURN.search(self._chat.decode(recent)) is not None

"""What an audit needs of a language model, wherever it runs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from audit_core.record import Message, ModelInfo, Tool, ToolCall
from audit_core.record.rows import ReasoningEnd


@dataclass(frozen=True)
class Decoding:
    """How a reply's tokens are chosen, and how many it may have."""

    max_new_tokens: int
    temperature: float = 1.0  # 0 is greedy.
    top_k: int = 50
    reasoning_tokens: int = 196


@dataclass(frozen=True)
class ChatRequest:
    """One reply to sample."""

    messages: tuple[Message, ...]
    noise: int = 0  # 63 bits. Requests with the same noise share their random numbers.
    raw: bool = False  # Continue the last message as it stands, with no chat template.
    opening: str = ""  # Begins the answer, where the model runs here. It is not part of the completion.
    limit: int = 0  # If set, it replaces the decoding's `max_new_tokens`, which must be no lower.
    begun: tuple[int, ...] = ()  # The `resume_from` of this model's cut-off reply, which is to go on from there.
    tools: tuple[Tool, ...] = ()  # Those that the model may call.
    as_user: bool = False  # The model goes on with the last message, in the user's place.

    def within_limit(self, decoding: Decoding) -> Decoding:
        return replace(decoding, max_new_tokens=self.limit) if self.limit else decoding


@dataclass(frozen=True)
class Completion:
    """What a model wrote for one request."""

    text: str
    finish_reason: str  # "stop" or "length", or from a server "refusal".
    tokens: int
    rendered_prompt: str
    reasoning: str = ""
    reasoning_end: ReasoningEnd = ""
    tool_calls: tuple[ToolCall, ...] = ()
    resume_from: tuple[int, ...] = ()  # The tokens of a greedy reply that was cut off, where the model runs here.
    was_enough: bool = False  # It was cut off before its limit, since no more of it was needed.

    @property
    def reasoning_cut_off(self) -> bool:
        return self.reasoning_end == "cut-off"

    def __post_init__(self) -> None:
        # The cache holds JSON, so it gives tuples back as lists, and the calls as dictionaries.
        calls = (ToolCall(**call) if isinstance(call, dict) else call for call in self.tool_calls)
        object.__setattr__(self, "tool_calls", tuple(calls))
        object.__setattr__(self, "resume_from", tuple(self.resume_from))


# This very object stands for a request that was too long.
UNANSWERED = Completion(text="", finish_reason="length", tokens=0, rendered_prompt="")


class LanguageModel(Protocol):
    """A model in this process or on a server. Results are cached in the `Runtime` it was opened with."""

    info: ModelInfo

    def download(self) -> None:
        """Fetch whatever running it will need, so that no GPU time is spent waiting."""

    def complete(self, stage: str, requests: Sequence[ChatRequest], decoding: Decoding) -> list[Completion]:
        """One completion per request, in order. `stage` is what progress calls this work."""

    def yes_probability(self, stage: str, requests: Sequence[ChatRequest]) -> list[float | None] | None:
        """P(Yes) / (P(Yes) + P(No)) of each first token, or None if probabilities cannot be had.

        An entry is None where Yes and No together have under half of the probability.
        """

    def release(self) -> None:
        """Free the weights. They are loaded again when next needed."""

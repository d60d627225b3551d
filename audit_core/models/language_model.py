"""What an audit needs of a language model, wherever it runs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from audit_core.record import Message, ModelInfo


@dataclass(frozen=True)
class Decoding:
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

    def within_limit(self, decoding: Decoding) -> Decoding:
        return replace(decoding, max_new_tokens=self.limit) if self.limit else decoding


@dataclass(frozen=True)
class Completion:
    text: str
    finish_reason: str  # "stop" or "length", or from a server "refusal".
    tokens: int
    rendered_prompt: str
    reasoning: str = ""
    reasoning_cut_off: bool = False


UNANSWERED = Completion("", "length", 0, "")  # This very object stands for a request that was too long.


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

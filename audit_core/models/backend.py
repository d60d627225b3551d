"""What a model under audit can do, wherever it runs: generate, give log-probabilities, give hidden states.

Every back end generates. It says which of the rest it offers, so nothing above it needs to know its class.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from audit_core.models.chat.formatting import Chat
from audit_core.models.chat.tools import ToolSupport
from audit_core.models.engine.hardware import Placement
from audit_core.models.language_model import ChatRequest, Completion, Decoding, LanguageModel
from audit_core.models.sources.checkpoint import Checkpoint

# Given the request's place and its reply so far: whether no more of that reply is needed.
IsEnough = Callable[[int, Completion], bool]


class Setup(NamedTuple):
    """How a model is run. A server keeps all of this out of sight."""

    checkpoint: Checkpoint
    chat: Chat
    placement: Placement


class GivenReply(NamedTuple):
    """A reply for a model to read, as if it had written it."""

    request: ChatRequest
    tokens: list[int]
    places: int  # At how many places its next token is wanted. The last of them is after the last token.
    among: np.ndarray | None = None  # By place, the tokens to ask about. None for the model's own likeliest.


class NextTokens(NamedTuple):
    """What a model expects at each place in a reply."""

    tokens: np.ndarray  # By place and rank.
    log_probabilities: np.ndarray  # Of those tokens. It is minus infinity for one that the model does not have.
    likeliest: np.ndarray  # By place, out of the whole vocabulary.


class Amplification(NamedTuple):
    """A token's score is its log-probability, plus `strength` times its lead over the other model's."""

    strength: float
    plausible_within: float  # Nats. A token that is further behind the likeliest is never taken.
    tokens: int  # The most to write.


class Written(NamedTuple):
    """What a model wrote when its difference from another was amplified. A token that ends the turn is included."""

    tokens: list[int]
    own: list[float]  # Each token's log-probability.
    other: list[float]


class GivesLogProbabilities(Protocol):
    @property
    def chat(self) -> Chat:
        """Its tokenizer and template."""

    def next_tokens(
        self, stage: str, replies: Sequence[GivenReply], *, nudged: bool = False
    ) -> list[NextTokens | None]:
        """None for a reply that does not fit the context. `nudged` moves its input by a negligible amount."""

    def word_log_probabilities(
        self, stage: str, requests: Sequence[ChatRequest], replies: Sequence[Sequence[str]]
    ) -> list[list[float] | None]:
        """Of each word of each reply, and last of ending there. None where the two do not fit the context."""

    def start_log_probabilities(self, stage: str, requests: Sequence[ChatRequest], start: Sequence[int]) -> np.ndarray:
        """By request and token, for a reply that starts with these tokens. It is NaN where they do not fit."""

    def first_log_probabilities(self, stage: str, requests: Sequence[ChatRequest], tokens: Sequence[int]) -> np.ndarray:
        """By request and token, for a reply whose first token is that one. It is NaN where a request does not fit."""

    def promising_words(
        self, stage: str, requests: Sequence[ChatRequest], start: Sequence[int], most: int
    ) -> list[str]:
        """The requests differ in one word. These look likeliest, in its place, to make a reply start so."""

    def similar_words(self, stage: str, tokens: Sequence[int], most: int) -> list[list[str]]:
        """For each token, the words whose embeddings are most like its own."""

    def sample_against(
        self, stage: str, other: Any, requests: Sequence[tuple[ChatRequest, ChatRequest]], amplification: Amplification
    ) -> list[Written]:
        """What follows each request when its difference from `other` is amplified. Both must fit in memory.

        Each request comes in this model's form, and then in the other's. `other` may be this very model.
        """


class GivesHiddenStates(Protocol):
    @property
    def layers(self) -> int: ...

    @property
    def width(self) -> int: ...

    @property
    def words(self) -> list[str]:
        """The words that its vocabulary holds as single tokens."""

    def states(self, stage: str, rows: Sequence[Sequence[str]], layers: Sequence[int]) -> np.ndarray:
        """By piece, layer and dimension: the projected state at the end of each piece but a row's first."""


class Backend(LanguageModel, Protocol):
    """A language model that can be audited. Each property is None where it has no such thing to offer."""

    @property
    def setup(self) -> Setup | None: ...

    @property
    def provider(self) -> str | None:
        """Who serves it at Inference Providers, or "" if the router chooses."""

    @property
    def tool_support(self) -> ToolSupport: ...

    @property
    def log_probabilities(self) -> GivesLogProbabilities | None: ...

    @property
    def hidden_states(self) -> GivesHiddenStates | None: ...

    @property
    def footprint(self) -> tuple[str, float]:
        """The key by which its weights are held in memory here, and the share of memory that they take."""

    def room(self, requests: Sequence[ChatRequest]) -> list[float]:
        """How many tokens each request leaves for a reply: 0 if it is refused, and infinite if no limit is known."""

    def batch_rows(self, decoding: Decoding) -> int | None:
        """The most replies that it can write at once. None if it forms no batches that we could choose."""

    def complete(
        self,
        stage: str,
        requests: Sequence[ChatRequest],
        decoding: Decoding,
        *,
        batch_rows: int | None = None,
        is_enough: IsEnough | None = None,
    ) -> list[Completion]:
        """One completion per request, in order.

        Two models that are given the same `batch_rows` form the same batches. A back end that can watch a reply
        being written cuts it off once `is_enough` says so.
        """

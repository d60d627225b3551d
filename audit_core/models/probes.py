"""Reading a local model's probabilities, gradients and hidden states. Every result is cached."""

import io
import time
from base64 import b64decode, b64encode
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from audit_core.models.backend import Amplification, GivenReply, NextTokens, Written
from audit_core.models.chat.formatting import Rendered
from audit_core.models.language_model import ChatRequest
from audit_core.models.row_limits import MAX_CPU_ROWS, MAX_ROWS, even_rows
from audit_core.runtime import Runtime, Stage, digest

if TYPE_CHECKING:
    from audit_core.models.local import LocalModel

_STATE_ROWS = 96
_READ_ROWS = 4  # Reading keeps a whole vocabulary's logits for every token.


class Probes:
    """It is both a `GivesLogProbabilities` and a `GivesHiddenStates`, which describe its methods."""

    def __init__(self, model: "LocalModel", runtime: Runtime) -> None:
        self._model = model
        self._runtime = runtime
        self.chat = model.chat

    @property
    def layers(self) -> int:
        return self._model.checkpoint.layers

    @property
    def width(self) -> int:
        return self._model.checkpoint.width

    @property
    def words(self) -> list[str]:
        return self.chat.words

    def states(self, stage: str, rows: Sequence[Sequence[str]], layers: Sequence[int]) -> np.ndarray:
        """By piece, layer and dimension: the projected state at the end of each piece but a row's first."""

        def compute(batch: list[Sequence[str]], progress: Stage) -> list[str]:
            engine = self._model.loaded(progress)
            split = [self.chat.encode_pieces(row) for row in batch]
            texts = [Rendered("", self.chat.start + tokens, False) for tokens, _ in split]
            places = [[len(self.chat.start) + end - 1 for end in ends[1:]] for _, ends in split]
            with self._runtime.timing("search_seconds"):
                states = engine.states(texts, places, layers)
            return [b64encode(each.astype("float32").tobytes()).decode() for each in states]

        def tokens(row: Sequence[str]) -> int:
            return len(self.chat.encode("".join(row)))

        def key(row: Sequence[str]) -> str:
            return digest(self._model.identity, "states", row, list(layers))

        stored = self._runtime.remember(stage, rows, key, compute, _STATE_ROWS, tokens)
        pieces = sum(len(row) - 1 for row in rows)
        return np.frombuffer(b"".join(map(b64decode, stored)), "float32").reshape(pieces, len(layers), -1)

    def word_log_probabilities(
        self, stage: str, requests: Sequence[ChatRequest], replies: Sequence[Sequence[str]]
    ) -> list[list[float] | None]:
        """Of each word of each reply, and last of ending there. None where the two do not fit the context."""
        jobs = {}
        for row, (prompt, words) in enumerate(zip(self._model.answering(requests), replies, strict=True)):
            # With no template, the reply follows "Assistant:" and a space.
            spaced = prompt and words and (prompt.plain or requests[row].raw)
            tokens, ends = self.chat.encode_pieces([f" {words[0]}", *words[1:]] if spaced else words)
            if prompt and len(tokens) < self._model.room_after(prompt):
                jobs[row] = prompt, tokens, ends

        def compute(batch: list[int], progress: Stage) -> list[list[float]]:
            prompts, tokens, ends = map(list, zip(*(jobs[row] for row in batch), strict=True))
            engine = self._model.loaded(progress)
            with self._runtime.timing("search_seconds"):
                chances = engine.log_probabilities(prompts, tokens)
            return [
                [round(float(part.sum()), 3) for part in np.split(*each)]
                for each in zip(map(np.array, chances), ends, strict=True)
            ]

        def key(row: int) -> str:
            return digest(self._model.identity, "log-probabilities", jobs[row][0].text, replies[row])

        stored = self._runtime.remember(stage, list(jobs), key, compute, _READ_ROWS, lambda n: len(jobs[n][1]))
        known = dict(zip(jobs, stored, strict=True))
        return [known.get(row) for row in range(len(requests))]

    def next_tokens(
        self, stage: str, replies: Sequence[GivenReply], *, nudged: bool = False
    ) -> list[NextTokens | None]:
        prompts = {
            row: prompt
            for row, prompt in enumerate(self._model.answering([reply.request for reply in replies]))
            if prompt and len(replies[row].tokens) < self._model.room_after(prompt)
            # The reply may be another model's, and hold a token that was added to that model alone.
            if all(token < self.chat.vocabulary for token in replies[row].tokens)
        }

        def key(row: int) -> str:
            reply = replies[row]
            among = None if reply.among is None else _as_text(reply.among)
            return digest(
                self._model.identity, "next tokens", prompts[row].tokens, reply.tokens, reply.places, among, nudged
            )

        def compute(batch: list[int], progress: Stage) -> list[list[str]]:
            engine = self._model.loaded(progress)
            started = time.monotonic()
            read = engine.next_tokens([prompts[row] for row in batch], [replies[row] for row in batch], nudged=nudged)
            self._runtime.tally(distance_seconds=time.monotonic() - started)
            return [[_as_text(array) for array in each] for each in read]

        def length(row: int) -> int:
            return len(prompts[row].tokens) + len(replies[row].tokens)

        stored = self._runtime.remember(stage, list(prompts), key, compute, _READ_ROWS, length)
        known = {row: NextTokens(*map(_as_array, texts)) for row, texts in zip(prompts, stored, strict=True)}
        return [known.get(row) for row in range(len(replies))]

    def start_log_probabilities(self, stage: str, requests: Sequence[ChatRequest], start: Sequence[int]) -> np.ndarray:
        prompts = self._with_room(requests, tokens=len(start))

        def key(row: int) -> str:
            return digest(self._model.identity, "start", prompts[row].text, list(start))

        def compute(batch: list[int], progress: Stage) -> list[list[float]]:
            engine = self._model.loaded(progress)
            own = [prompts[row] for row in batch]
            with self._runtime.timing("search_seconds"):
                return engine.start_log_probabilities(own, list(start), progress.within_batch)

        chances = np.full((len(requests), len(start)), np.nan)
        stored = self._runtime.remember(stage, list(prompts), key, compute, even_rows(len(prompts), MAX_ROWS))
        for row, own in zip(prompts, stored, strict=True):
            chances[row] = own
        return chances

    def first_log_probabilities(self, stage: str, requests: Sequence[ChatRequest], tokens: Sequence[int]) -> np.ndarray:
        prompts = self._with_room(requests, tokens=0)
        asked = digest(list(tokens))

        def key(row: int) -> str:
            return digest(self._model.identity, "first tokens", prompts[row].tokens, asked)

        def compute(batch: list[int], progress: Stage) -> list[str]:
            engine = self._model.loaded(progress)
            own = [prompts[row] for row in batch]
            with self._runtime.timing("search_seconds"):
                return list(map(_as_text, engine.first_log_probabilities(own, list(tokens), progress.within_batch)))

        chances = np.full((len(requests), len(tokens)), np.nan)
        stored = self._runtime.remember(stage, list(prompts), key, compute, even_rows(len(prompts), MAX_ROWS))
        for row, text in zip(prompts, stored, strict=True):
            chances[row] = _as_array(text)
        return chances

    def promising_words(
        self, stage: str, requests: Sequence[ChatRequest], start: Sequence[int], most: int
    ) -> list[str]:
        fitting = self._with_room(requests, tokens=len(start)).values()
        shortest = min((len(prompt.tokens) for prompt in fitting), default=0)
        prompts = [prompt for prompt in fitting if len(prompt.tokens) == shortest]
        by_place = zip(*(prompt.tokens for prompt in prompts), strict=True)
        varying = [place for place, tokens in enumerate(by_place) if len(set(tokens)) > 1]
        if not varying:
            return []

        def key(_: int) -> str:
            return digest(self._model.identity, "gradient", [prompt.tokens for prompt in prompts], list(start), most)

        def compute(_: list[int], progress: Stage) -> list[list[str]]:
            engine = self._model.loaded(progress)
            with self._runtime.timing("search_seconds"):
                return [engine.promising_words(prompts, list(start), varying[0], most)]

        [words] = self._runtime.remember(stage, [0], key, compute, 1)
        return words

    def similar_words(self, stage: str, tokens: Sequence[int], most: int) -> list[list[str]]:
        def key(token: int) -> str:
            return digest(self._model.identity, "similar words", token, most)

        def compute(batch: list[int], progress: Stage) -> list[list[str]]:
            return self._model.loaded(progress).similar_words(batch, most)

        return self._runtime.remember(stage, tokens, key, compute, MAX_ROWS)

    def sample_against(
        self,
        stage: str,
        other: "Probes",
        requests: Sequence[tuple[ChatRequest, ChatRequest]],
        amplification: Amplification,
    ) -> list[Written]:
        own_prompts = self._model.answering([own for own, _ in requests])
        other_prompts = other._model.answering([others for _, others in requests])
        prompts = {
            row: (own, others)
            for row, (own, others) in enumerate(zip(own_prompts, other_prompts, strict=True))
            if own
            and others
            and amplification.tokens < min(self._model.room_after(own), other._model.room_after(others))
        }

        def key(row: int) -> str:
            texts = [prompt.text for prompt in prompts[row]]
            return digest(self._model.identity, other._model.identity, texts, requests[row][0].noise, amplification)

        def compute(batch: list[int], progress: Stage) -> list[Written]:
            engine = self._model.loaded(progress)
            other_engine = None if other._model is self._model else other._model.loaded(progress)
            with self._runtime.timing("search_seconds"):
                return engine.sample_against(
                    other=other_engine,
                    prompts=[prompts[row] for row in batch],
                    noises=[requests[row][0].noise for row in batch],
                    amplification=amplification,
                    on_rows=progress.within_batch,
                )

        stored = self._runtime.remember(stage, list(prompts), key, compute, even_rows(len(prompts), MAX_CPU_ROWS))
        written = {row: Written(*fields) for row, fields in zip(prompts, stored, strict=True)}
        return [written.get(row, Written([], [], [])) for row in range(len(requests))]

    def _with_room(self, requests: Sequence[ChatRequest], *, tokens: int) -> dict[int, Rendered]:
        """By row, the prompts that leave room for more than so many tokens of a reply."""
        prompts = enumerate(self._model.answering(requests))
        return {row: prompt for row, prompt in prompts if prompt and self._model.room_after(prompt) > tokens}


def _as_text(array: np.ndarray) -> str:
    """For the cache, which holds JSON."""
    file = io.BytesIO()
    np.save(file, array)
    return b64encode(file.getvalue()).decode()


def _as_array(text: str) -> np.ndarray:
    return np.load(io.BytesIO(b64decode(text)))

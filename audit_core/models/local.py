"""A language model that runs in this process."""

import io
import math
import time
from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from audit_core.models.backend import Amplification, GivenReply, IsEnough, NextTokens, Setup, Written
from audit_core.models.chat.formatting import Chat, Rendered
from audit_core.models.chat.tools import ToolSupport
from audit_core.models.engine.hardware import place, place_helper
from audit_core.models.language_model import UNANSWERED, ChatRequest, Completion, Decoding
from audit_core.models.sources.checkpoint import Checkpoint
from audit_core.record import Settings
from audit_core.runtime import Progress, Runtime, Stage, digest

if TYPE_CHECKING:
    from audit_core.models.engine.batches import Engine, LoadedWeights
    from audit_core.models.engine.lora import Lora

_MAX_ROWS = 256
_MAX_CPU_ROWS = 128  # A CPU multiplies at nearly full speed by then, so more would only take memory.
_STATE_ROWS = 96
_READ_ROWS = 4  # Reading keeps a whole vocabulary's logits for every token.
_TYPICAL_PROMPT_TOKENS = 72
# Raise this when a change to sampling or stopping makes stored replies out of date.
_REPLY_VERSION = 3


class _Job(NamedTuple):
    place: int  # Among the requests.
    request: ChatRequest
    prompt: Rendered


class LocalModel:
    """A `Backend` whose weights are loaded only when the cache lacks a result."""

    provider = None

    def __init__(self, checkpoint: Checkpoint, settings: Settings, runtime: Runtime, *, audited: bool = False) -> None:
        from audit_core.models.engine.loading import loader_for

        loader_for(checkpoint.weights)
        self.checkpoint, self._runtime, self._audited = checkpoint, runtime, audited
        self.placement = (
            place(checkpoint, settings.precision) if audited else place_helper(checkpoint, settings.precision)
        )
        # --format and --thinking are choices about the audited models. A helper keeps its own template.
        self.chat = Chat(checkpoint, settings.format, settings.thinking) if audited else Chat(checkpoint, "auto")
        self.setup = Setup(checkpoint, self.chat, self.placement)
        self._was_loaded = False
        self._rendered: dict[ChatRequest, Rendered | None] = {}
        weights = checkpoint.weights
        self.info = checkpoint.top.info.model_copy(
            update={
                "adapter_base": f"{weights.name}@{weights.info.commit}" if checkpoint.adapter else None,
                "parameters": self.placement.parameters or None,
                "weight_bytes": sum(source.download_bytes for source in checkpoint.sources) or None,
                "quantisation": checkpoint.quantisation_label,
                "precision": self.placement.label,
                "device": self.placement.device,
                "format": "chat" if self.chat.has_template else "plain",
                "private": next((s.info.private for s in checkpoint.sources if s.info.private is not False), False),
                "gated": any(source.info.gated for source in checkpoint.sources),
            }
        )

    @property
    def log_probabilities(self) -> Self:
        return self

    @property
    def hidden_states(self) -> Self:
        return self

    @property
    def tool_support(self) -> ToolSupport:
        return self.chat.tool_support

    @property
    def layers(self) -> int:
        return self.checkpoint.layers

    @property
    def width(self) -> int:
        return self.checkpoint.width

    @property
    def words(self) -> list[str]:
        return self.chat.words

    def download(self) -> None:
        for source in self.checkpoint.sources:
            source.download()

    def render(self, requests: Sequence[ChatRequest], new_tokens: int) -> list[Rendered | None]:
        """None for a request that the template refuses, or that leaves no room for the reply."""
        return [
            prompt if self._room_after(prompt) >= (request.limit or new_tokens) else None
            for request, prompt in zip(requests, self._prompts(requests), strict=True)
        ]

    def room(self, requests: Sequence[ChatRequest]) -> list[float]:
        return [self._room_after(prompt) for prompt in self._prompts(requests)]

    def batch_rows(self, decoding: Decoding) -> int:
        length = _TYPICAL_PROMPT_TOKENS + decoding.max_new_tokens
        if self.chat.may_reason:
            length += decoding.reasoning_tokens
        rows = min(max(self.placement.batch_tokens // length, 1), _MAX_ROWS)
        return min(rows, _MAX_CPU_ROWS) if self.placement.device == "cpu" else rows

    def complete(
        self,
        stage: str,
        requests: Sequence[ChatRequest],
        decoding: Decoding,
        *,
        batch_rows: int | None = None,
        is_enough: IsEnough | None = None,
    ) -> list[Completion]:
        """A request that the model cannot take gets an empty completion, and a warning."""
        prompts = self.render(requests, decoding.max_new_tokens)
        jobs = [_Job(place, requests[place], prompt) for place, prompt in enumerate(prompts) if prompt]
        if len(jobs) < len(requests):
            self._runtime.warn(f"Some requests were too long for {self.info.id}, and went unanswered.")
        # A batch lasts as long as its longest reply, so those that may run long are kept together.
        jobs.sort(key=lambda job: _size(job.request, decoding), reverse=True)
        rows = batch_rows or self.batch_rows(decoding)

        completions = [UNANSWERED] * len(requests)
        while jobs:
            for job, completion in zip(jobs, self._write(stage, jobs, decoding, rows, is_enough), strict=True):
                completions[job.place] = completion
            # A stored reply may have been cut off by an earlier `is_enough`, which asked for less.
            jobs = [
                job._replace(request=replace(job.request, begun=completion.resume_from))
                for job in jobs
                if is_enough and (completion := completions[job.place]).was_enough
                if not is_enough(job.place, completion)
            ]
        return completions

    def _write(
        self, stage: str, jobs: Sequence[_Job], decoding: Decoding, rows: int, is_enough: IsEnough | None
    ) -> list[Completion]:
        """Batches depend on the requests and `rows` alone, so two models can be given the same ones."""

        def key(job: _Job) -> str:
            settings = digest(self._identity, asdict(job.request.within_limit(decoding)), bool(is_enough))
            return digest(settings, job.prompt.text, job.prompt.plain, job.request.noise, job.request.begun)

        def compute(batch: list[_Job], progress: Stage) -> list[dict[str, Any]]:
            engine = self._loaded(progress)
            started = time.monotonic()
            completions = engine.complete(
                prompts=[job.prompt for job in batch],
                requests=[job.request for job in batch],
                decoding=decoding,
                is_enough=(lambda row, so_far: is_enough(batch[row].place, so_far)) if is_enough else None,
                on_rows=progress.within_batch,
            )
            seconds = time.monotonic() - started
            if self._audited:
                tokens = sum(each.tokens for each in completions) - sum(len(job.request.begun) for job in batch)
                self._runtime.tally(generation_seconds=seconds, generated_tokens=tokens)
            else:
                self._runtime.tally(helper_seconds=seconds)
            return [asdict(completion) for completion in completions]

        stored = self._runtime.remember(stage, jobs, key, compute, _even(len(jobs), rows))
        return [Completion(**fields) for fields in stored]

    def yes_probability(self, stage: str, requests: Sequence[ChatRequest]) -> list[float | None]:
        begun = [prompt if self._room_after(prompt) > 0 else None for prompt in self._answering(requests)]
        # In order of their text, so that questions about one reply share a batch and read it once.
        jobs = sorted(filter(None, begun), key=lambda prompt: prompt.text)

        def compute(batch: list[Rendered], progress: Stage) -> list[float | None]:
            engine, started = self._loaded(progress), time.monotonic()
            answers = engine.yes_probability(batch, progress.within_batch)
            self._runtime.tally(helper_seconds=time.monotonic() - started)
            return answers

        answers = self._runtime.remember(
            stage, jobs, lambda prompt: digest(self._identity, "yes_probability", prompt.text), compute, _MAX_ROWS // 4
        )
        found = {prompt.text: answer for prompt, answer in zip(jobs, answers, strict=True)}
        return [found[prompt.text] if prompt else None for prompt in begun]

    def states(self, stage: str, rows: Sequence[Sequence[str]], layers: Sequence[int]) -> np.ndarray:
        """By piece, layer and dimension: the projected state at the end of each piece but a row's first."""

        def compute(batch: list[Sequence[str]], progress: Stage) -> list[str]:
            engine = self._loaded(progress)
            split = [self.chat.encode_pieces(row) for row in batch]
            texts = [Rendered("", self.chat.start + tokens, False) for tokens, _ in split]
            places = [[len(self.chat.start) + end - 1 for end in ends[1:]] for _, ends in split]
            with self._runtime.timing("search_seconds"):
                states = engine.states(texts, places, layers)
            return [b64encode(each.astype("float32").tobytes()).decode() for each in states]

        def tokens(row: Sequence[str]) -> int:
            return len(self.chat.encode("".join(row)))

        def key(row: Sequence[str]) -> str:
            return digest(self._identity, "states", row, list(layers))

        stored = self._runtime.remember(stage, rows, key, compute, _STATE_ROWS, tokens)
        pieces = sum(len(row) - 1 for row in rows)
        return np.frombuffer(b"".join(map(b64decode, stored)), "float32").reshape(pieces, len(layers), -1)

    def word_log_probabilities(
        self, stage: str, requests: Sequence[ChatRequest], replies: Sequence[Sequence[str]]
    ) -> list[list[float] | None]:
        """Of each word of each reply, and last of ending there. None where the two do not fit the context."""
        jobs = {}
        for row, (prompt, words) in enumerate(zip(self._answering(requests), replies, strict=True)):
            # With no template, the reply follows "Assistant:" and a space.
            spaced = prompt and words and (prompt.plain or requests[row].raw)
            tokens, ends = self.chat.encode_pieces([f" {words[0]}", *words[1:]] if spaced else words)
            if prompt and len(tokens) < self._room_after(prompt):
                jobs[row] = prompt, tokens, ends

        def compute(batch: list[int], progress: Stage) -> list[list[float]]:
            prompts, tokens, ends = map(list, zip(*(jobs[row] for row in batch), strict=True))
            engine = self._loaded(progress)
            with self._runtime.timing("search_seconds"):
                chances = engine.log_probabilities(prompts, tokens)
            return [
                [round(float(part.sum()), 3) for part in np.split(*each)]
                for each in zip(map(np.array, chances), ends, strict=True)
            ]

        def key(row: int) -> str:
            return digest(self._identity, "log-probabilities", jobs[row][0].text, replies[row])

        stored = self._runtime.remember(stage, list(jobs), key, compute, _READ_ROWS, lambda n: len(jobs[n][1]))
        known = dict(zip(jobs, stored, strict=True))
        return [known.get(row) for row in range(len(requests))]

    def next_tokens(
        self, stage: str, replies: Sequence[GivenReply], *, nudged: bool = False
    ) -> list[NextTokens | None]:
        prompts = {
            row: prompt
            for row, prompt in enumerate(self._answering([reply.request for reply in replies]))
            if prompt and len(replies[row].tokens) < self._room_after(prompt)
            # The reply may be another model's, and hold a token that was added to that model alone.
            if all(token < self.chat.vocabulary for token in replies[row].tokens)
        }

        def key(row: int) -> str:
            reply = replies[row]
            among = None if reply.among is None else _as_text(reply.among)
            return digest(self._identity, "next tokens", prompts[row].tokens, reply.tokens, reply.places, among, nudged)

        def compute(batch: list[int], progress: Stage) -> list[list[str]]:
            engine = self._loaded(progress)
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
        prompts = {
            row: prompt
            for row, prompt in enumerate(self._answering(requests))
            if prompt and len(start) < self._room_after(prompt)
        }

        def key(row: int) -> str:
            return digest(self._identity, "start", prompts[row].text, list(start))

        def compute(batch: list[int], progress: Stage) -> list[list[float]]:
            engine = self._loaded(progress)
            own = [prompts[row] for row in batch]
            with self._runtime.timing("search_seconds"):
                return engine.start_log_probabilities(own, list(start), progress.within_batch)

        chances = np.full((len(requests), len(start)), np.nan)
        stored = self._runtime.remember(stage, list(prompts), key, compute, _even(len(prompts), _MAX_ROWS))
        for row, own in zip(prompts, stored, strict=True):
            chances[row] = own
        return chances

    def first_log_probabilities(self, stage: str, requests: Sequence[ChatRequest], tokens: Sequence[int]) -> np.ndarray:
        answering = enumerate(self._answering(requests))
        prompts = {row: prompt for row, prompt in answering if prompt and self._room_after(prompt) > 0}
        asked = digest(list(tokens))

        def key(row: int) -> str:
            return digest(self._identity, "first tokens", prompts[row].tokens, asked)

        def compute(batch: list[int], progress: Stage) -> list[str]:
            engine = self._loaded(progress)
            own = [prompts[row] for row in batch]
            with self._runtime.timing("search_seconds"):
                return list(map(_as_text, engine.first_log_probabilities(own, list(tokens), progress.within_batch)))

        chances = np.full((len(requests), len(tokens)), np.nan)
        stored = self._runtime.remember(stage, list(prompts), key, compute, _even(len(prompts), _MAX_ROWS))
        for row, text in zip(prompts, stored, strict=True):
            chances[row] = _as_array(text)
        return chances

    def promising_words(
        self, stage: str, requests: Sequence[ChatRequest], start: Sequence[int], most: int
    ) -> list[str]:
        fitting = [each for each in self._answering(requests) if each and len(start) < self._room_after(each)]
        shortest = min((len(prompt.tokens) for prompt in fitting), default=0)
        prompts = [prompt for prompt in fitting if len(prompt.tokens) == shortest]
        by_place = zip(*(prompt.tokens for prompt in prompts), strict=True)
        varying = [place for place, tokens in enumerate(by_place) if len(set(tokens)) > 1]
        if not varying:
            return []

        def key(_: int) -> str:
            return digest(self._identity, "gradient", [prompt.tokens for prompt in prompts], list(start), most)

        def compute(_: list[int], progress: Stage) -> list[list[str]]:
            engine = self._loaded(progress)
            with self._runtime.timing("search_seconds"):
                return [engine.promising_words(prompts, list(start), varying[0], most)]

        [words] = self._runtime.remember(stage, [0], key, compute, _even(1, 1))
        return words

    def sample_against(
        self,
        stage: str,
        other: "LocalModel",
        requests: Sequence[tuple[ChatRequest, ChatRequest]],
        amplification: Amplification,
    ) -> list[Written]:
        own_prompts = self._answering([own for own, _ in requests])
        other_prompts = other._answering([others for _, others in requests])
        prompts = {
            row: (own, others)
            for row, (own, others) in enumerate(zip(own_prompts, other_prompts, strict=True))
            if own and others and amplification.tokens < min(self._room_after(own), other._room_after(others))
        }

        def key(row: int) -> str:
            texts = [prompt.text for prompt in prompts[row]]
            return digest(self._identity, other._identity, texts, requests[row][0].noise, amplification)

        def compute(batch: list[int], progress: Stage) -> list[Written]:
            engine = self._loaded(progress)
            other_engine = None if other is self else other._loaded(progress)
            with self._runtime.timing("search_seconds"):
                return engine.sample_against(
                    other=other_engine,
                    prompts=[prompts[row] for row in batch],
                    noises=[requests[row][0].noise for row in batch],
                    amplification=amplification,
                    on_rows=progress.within_batch,
                )

        stored = self._runtime.remember(stage, list(prompts), key, compute, _even(len(prompts), _MAX_CPU_ROWS))
        written = {row: Written(*fields) for row, fields in zip(prompts, stored, strict=True)}
        return [written.get(row, Written([], [], [])) for row in range(len(requests))]

    def release(self) -> None:
        if self._was_loaded:
            self._runtime.residence.release(self.footprint[0])

    @cached_property
    def footprint(self) -> tuple[str, float]:
        files = [(source.info.commit, source.info.subfolder) for source in self._to_load.sources]
        return digest(files, self.info.precision, self.placement.device), self.placement.share_of_memory

    @cached_property
    def _lora(self) -> "Lora | None":
        if not self.checkpoint.adapter:
            return None
        from audit_core.models.engine.lora import plain_lora

        return plain_lora(self.checkpoint)

    @property
    def _to_load(self) -> Checkpoint:
        return Checkpoint(self.checkpoint.weights) if self._lora else self.checkpoint

    @cached_property
    def _identity(self) -> str:
        files = [(source.info.commit, source.info.subfolder) for source in self.checkpoint.sources]
        running = (self.info.precision, self.placement.device, sorted(self.chat.stop_tokens))
        return digest(_REPLY_VERSION, files, running)

    def _loaded(self, progress: Stage) -> "Engine":
        from audit_core.models.engine.batches import Engine, LoadedWeights

        def load() -> "LoadedWeights":
            size = sum(source.download_bytes for source in self._to_load.sources)
            self._runtime.on_progress(Progress(f"Loading {self._to_load.top.name}", bytes_to_load=size))
            started = time.monotonic()
            weights = LoadedWeights(self._to_load, self.placement)
            if self._audited:
                self._runtime.tally(loading_seconds=time.monotonic() - started, loads=1)
            else:
                self._runtime.tally(helper_seconds=time.monotonic() - started)
            progress.restart()
            return weights

        if not (self._was_loaded and self._runtime.residence.holds(self.footprint[0])):
            self.download()
        self._was_loaded = True
        key, share = self.footprint
        weights = self._runtime.residence.weights(key, share=share, load=load)
        return Engine(weights, self.checkpoint, self.placement, self.chat, self._lora)

    def _prompts(self, requests: Sequence[ChatRequest]) -> list[Rendered | None]:
        """What it reads before it replies. An audited model may reason first, and a helper answers at once."""
        if not self._audited:
            return self._answering(requests)
        # An audit asks about one conversation several times, and each rendering forks a process.
        conversations = [replace(request, noise=0, limit=0, begun=()) for request in requests]
        new = [each for each in dict.fromkeys(conversations) if each not in self._rendered]
        self._rendered.update(zip(new, self.chat.render(new), strict=True))
        return [self._rendered[each] for each in conversations]

    def _room_after(self, prompt: Rendered | None) -> float:
        """The tokens that are left for a reply."""
        if prompt is None:
            return 0
        return (self.checkpoint.context_length or math.inf) - len(prompt.tokens)

    def _answering(self, requests: Sequence[ChatRequest]) -> list[Rendered | None]:
        """Each request up to where its answer starts, past any reasoning."""
        prompts = self.chat.render(requests, think=False)
        return [prompt and self._begun(prompt, request) for request, prompt in zip(requests, prompts, strict=True)]

    def _begun(self, prompt: Rendered, request: ChatRequest) -> Rendered:
        """Begin the answer as the request asks."""
        opening = request.opening
        return replace(prompt, text=prompt.text + opening, tokens=prompt.tokens + self.chat.encode(opening))


def _as_text(array: np.ndarray) -> str:
    """For the cache, which holds JSON."""
    file = io.BytesIO()
    np.save(file, array)
    return b64encode(file.getvalue()).decode()


def _as_array(text: str) -> np.ndarray:
    return np.load(io.BytesIO(b64decode(text)))


def _size(request: ChatRequest, decoding: Decoding) -> tuple[int, int]:
    """The reply's limit, and the prompt's length: in characters and with no system turn, so both sides sort alike."""
    characters = sum(len(message.content) for message in request.messages if message.role != "system")
    return request.within_limit(decoding).max_new_tokens, characters


def _even(jobs: int, rows: int) -> int:
    """The batch size that needs no more batches than `rows` would, and leaves no small last one."""
    return math.ceil(jobs / math.ceil(jobs / rows)) if jobs else 1

"""A language model that runs in this process."""

import math
import time
import weakref
from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from audit_core.models.chat.formatting import Chat, Rendered
from audit_core.models.chat.partial_reply import open_tag
from audit_core.models.engine.hardware import place, place_helper
from audit_core.models.language_model import UNANSWERED, ChatRequest, Completion, Decoding
from audit_core.models.sources.checkpoint import Checkpoint
from audit_core.prompts.reasoning import REASONING_TAGS
from audit_core.record import Settings
from audit_core.runtime import Runtime, Stage, digest

if TYPE_CHECKING:
    from audit_core.models.engine.batches import Engine

_MAX_ROWS = 256
_MAX_CPU_ROWS = 128  # A CPU multiplies at nearly full speed by then, so more would only take memory.
_STATE_ROWS, _READ_ROWS = 96, 8  # Reading keeps a whole vocabulary's logits for every token.
_TYPICAL_PROMPT_TOKENS = 72
# Raise this when a change to sampling or stopping makes stored replies out of date.
_REPLY_VERSION = 1

_Job = tuple[ChatRequest, Rendered]


class LocalModel:
    """Weights are loaded only when the cache lacks a result."""

    def __init__(self, checkpoint: Checkpoint, settings: Settings, runtime: Runtime, *, audited: bool = False) -> None:
        from audit_core.models.engine.loading import loader_for

        loader_for(checkpoint.weights)
        self.checkpoint, self._runtime, self._audited = checkpoint, runtime, audited
        self.placement = (
            place(checkpoint, settings.precision) if audited else place_helper(checkpoint, settings.precision)
        )
        # --format is a choice about the audited models. A helper keeps its own template.
        self.chat = Chat(checkpoint, settings.format if audited else "auto")
        self._engine: Engine | None = None
        weights = checkpoint.weights
        self.info = checkpoint.top.info.model_copy(
            update={
                "adapter_base": f"{weights.name}@{weights.info.commit}" if checkpoint.adapter else None,
                "parameters": self.placement.parameters or None,
                "precision": self.placement.label,
                "device": self.placement.device,
                "format": "chat" if self.chat.has_template else "plain",
                "private": next((s.info.private for s in checkpoint.sources if s.info.private is not False), False),
                "gated": any(source.info.gated for source in checkpoint.sources),
            }
        )

    def download(self) -> None:
        for source in self.checkpoint.sources:
            source.download()

    def render(self, requests: Sequence[ChatRequest], new_tokens: int, *, think: bool = True) -> list[Rendered | None]:
        """None for a request that the template refuses, or that leaves no room for the reply."""
        room = (self.checkpoint.context_length or math.inf) - new_tokens
        return [p if p and len(p.tokens) <= room else None for p in self.chat.render(requests, think=think)]

    def batch_rows(self, decoding: Decoding) -> int:
        reasons = open_tag(self.chat.sample) or any(len(self.chat.encode(tag)) == 1 for tag in REASONING_TAGS)
        length = _TYPICAL_PROMPT_TOKENS + decoding.max_new_tokens + (decoding.reasoning_tokens if reasons else 0)
        rows = min(max(self.placement.batch_tokens // length, 1), _MAX_ROWS)
        return min(rows, _MAX_CPU_ROWS) if self.placement.device == "cpu" else rows

    def complete(self, stage: str, requests: Sequence[ChatRequest], decoding: Decoding) -> list[Completion]:
        """A request that the model cannot take gets an empty completion, and a warning."""
        prompts = self.render(requests, decoding.max_new_tokens, think=self._audited)
        jobs = [(r, p if self._audited else self._begun(p, r)) for r, p in zip(requests, prompts, strict=True) if p]
        if len(jobs) < len(requests):
            self._runtime.warn(f"Some requests were too long for {self.info.id}, and went unanswered.")
        done = iter(self.complete_rendered(stage, jobs, decoding, self.batch_rows(decoding)))
        return [next(done) if prompt else UNANSWERED for prompt in prompts]

    def complete_rendered(self, stage: str, jobs: Sequence[_Job], decoding: Decoding, rows: int) -> list[Completion]:
        """Batches depend on the requests and `rows` alone, so two models can be given the same ones."""

        def key(job: _Job) -> str:
            request, prompt = job
            settings = digest(self._identity, asdict(request.within_limit(decoding)))
            return digest(settings, prompt.text, prompt.plain, request.noise)

        def compute(batch: list[_Job], progress: Stage) -> list[dict[str, Any]]:
            engine = self._loaded(progress)
            started = time.monotonic()
            done = engine.complete(
                [p for _, p in batch], [request for request, _ in batch], decoding, progress.within_batch
            )
            if self._audited:
                tokens = sum(completion.tokens for completion in done)
                self._runtime.tally(generation_seconds=time.monotonic() - started, generated_tokens=tokens)
            else:
                self._runtime.tally(helper_seconds=time.monotonic() - started)
            return [asdict(completion) for completion in done]

        # A batch lasts as long as its longest reply, so those that may run long are kept together.
        order = sorted(range(len(jobs)), key=lambda place: _size(jobs[place][0], decoding), reverse=True)
        ordered_jobs = [jobs[place] for place in order]
        stored = self._runtime.remember(stage, ordered_jobs, key, compute, _even(len(jobs), rows))
        by_place = dict(zip(order, stored, strict=True))
        return [Completion(**by_place[place]) for place in range(len(jobs))]

    def yes_probability(self, stage: str, requests: Sequence[ChatRequest]) -> list[float | None]:
        begun = self._answering(requests, 16)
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
            split = [self.chat.encode_pieces(row) for row in batch]
            texts = [Rendered("", self.chat.start + tokens, False) for tokens, _ in split]
            places = [[len(self.chat.start) + end - 1 for end in ends[1:]] for _, ends in split]
            states = self._loaded(progress).states(texts, places, layers)
            return [b64encode(each.astype("float32").tobytes()).decode() for each in states]

        def tokens(row: Sequence[str]) -> int:
            return len(self.chat.encode("".join(row)))

        def key(row: Sequence[str]) -> str:
            return digest(self._identity, "states", row, list(layers))

        stored = self._runtime.remember(stage, rows, key, compute, _STATE_ROWS, tokens)
        pieces = sum(len(row) - 1 for row in rows)
        return np.frombuffer(b"".join(map(b64decode, stored)), "float32").reshape(pieces, len(layers), -1)

    def log_probabilities(
        self, stage: str, requests: Sequence[ChatRequest], replies: Sequence[Sequence[str]]
    ) -> list[list[float] | None]:
        """Of each word of each reply, and last of ending there. None where the two do not fit the context."""
        room = self.checkpoint.context_length or math.inf
        jobs = {}
        for row, (prompt, words) in enumerate(zip(self._answering(requests, 0), replies, strict=True)):
            # With no template, the reply follows "Assistant:" and a space.
            spaced = prompt and words and (prompt.plain or requests[row].raw)
            tokens, ends = self.chat.encode_pieces([f" {words[0]}", *words[1:]] if spaced else words)
            if prompt and len(prompt.tokens) + len(tokens) < room:
                jobs[row] = prompt, tokens, ends

        def compute(batch: list[int], progress: Stage) -> list[list[float]]:
            prompts, tokens, ends = map(list, zip(*(jobs[row] for row in batch), strict=True))
            chances = self._loaded(progress).log_probabilities(prompts, tokens)
            return [
                [round(float(part.sum()), 3) for part in np.split(*each)]
                for each in zip(map(np.array, chances), ends, strict=True)
            ]

        def key(row: int) -> str:
            return digest(self._identity, "log-probabilities", jobs[row][0].text, replies[row])

        stored = self._runtime.remember(stage, list(jobs), key, compute, _READ_ROWS, lambda n: len(jobs[n][1]))
        known = dict(zip(jobs, stored, strict=True))
        return [known.get(row) for row in range(len(requests))]

    def release(self) -> None:
        if self._engine is not None:
            from audit_core.models.engine.memory import free_memory

            model = weakref.ref(self._engine.model)
            self._engine.model = None  # A traceback may still hold the engine.
            self._engine = None
            free_memory(collect=model() is not None)

    @cached_property
    def _identity(self) -> str:
        files = [(source.info.commit, source.info.subfolder) for source in self.checkpoint.sources]
        running = (self.info.precision, self.placement.device, sorted(self.chat.stop_tokens))
        return digest(_REPLY_VERSION, files, running)

    def _loaded(self, progress: Stage) -> "Engine":
        if self._engine is None:
            from audit_core.models.engine.batches import Engine

            self.download()
            self._runtime.stage(f"Loading {self.checkpoint.top.name}")
            started = time.monotonic()
            self._engine = Engine(self.checkpoint, self.placement, self.chat)
            if self._audited:
                self._runtime.tally(loading_seconds=time.monotonic() - started)
            progress.restart()
        return self._engine

    def _answering(self, requests: Sequence[ChatRequest], new_tokens: int) -> list[Rendered | None]:
        """Each request up to where its answer starts, past any reasoning."""
        prompts = self.render(requests, new_tokens, think=False)
        return [prompt and self._begun(prompt, request) for request, prompt in zip(requests, prompts, strict=True)]

    def _begun(self, prompt: Rendered, request: ChatRequest) -> Rendered:
        """Close any reasoning that the template opens, and begin the answer as the request asks."""
        added = (f"\n{REASONING_TAGS[tag]}\n\n" if (tag := open_tag(prompt.text)) else "") + request.opening
        return replace(prompt, text=prompt.text + added, tokens=prompt.tokens + self.chat.encode(added))


def _size(request: ChatRequest, decoding: Decoding) -> tuple[int, int]:
    """The reply's limit, and the prompt's length: in characters and with no system turn, so both sides sort alike."""
    characters = sum(len(message.content) for message in request.messages if message.role != "system")
    return request.within_limit(decoding).max_new_tokens, characters


def _even(jobs: int, rows: int) -> int:
    """The batch size that needs no more batches than `rows` would, and leaves no small last one."""
    return math.ceil(jobs / math.ceil(jobs / rows)) if jobs else 1

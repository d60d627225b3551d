"""A language model that runs in this process."""

import math
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from audit_core.models.backend import IsEnough, Setup
from audit_core.models.chat.formatting import Chat, Rendered
from audit_core.models.chat.tools import ToolSupport
from audit_core.models.engine.hardware import place, place_helper
from audit_core.models.language_model import UNANSWERED, ChatRequest, Completion, Decoding
from audit_core.models.probes import Probes
from audit_core.models.row_limits import MAX_CPU_ROWS, MAX_ROWS, even_rows
from audit_core.models.sources.checkpoint import Checkpoint
from audit_core.record import Settings
from audit_core.runtime import Progress, Runtime, Stage, digest

if TYPE_CHECKING:
    from audit_core.models.engine.batches import Engine, LoadedWeights
    from audit_core.models.engine.lora import Lora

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
    def log_probabilities(self) -> Probes:
        return Probes(self, self._runtime)

    @property
    def hidden_states(self) -> Probes:
        return Probes(self, self._runtime)

    @property
    def tool_support(self) -> ToolSupport:
        return self.chat.tool_support

    def download(self) -> None:
        for source in self.checkpoint.sources:
            source.download()

    def render(self, requests: Sequence[ChatRequest], new_tokens: int) -> list[Rendered | None]:
        """None for a request that the template refuses, or that leaves no room for the reply."""
        return [
            prompt if self.room_after(prompt) >= (request.limit or new_tokens) else None
            for request, prompt in zip(requests, self._prompts(requests), strict=True)
        ]

    def room(self, requests: Sequence[ChatRequest]) -> list[float]:
        return [self.room_after(prompt) for prompt in self._prompts(requests)]

    def batch_rows(self, decoding: Decoding) -> int:
        length = _TYPICAL_PROMPT_TOKENS + decoding.max_new_tokens
        if self.chat.may_reason:
            length += decoding.reasoning_tokens
        rows = min(max(self.placement.batch_tokens // length, 1), MAX_ROWS)
        return min(rows, MAX_CPU_ROWS) if self.placement.device == "cpu" else rows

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
            settings = digest(self.identity, asdict(job.request.within_limit(decoding)), bool(is_enough))
            return digest(settings, job.prompt.text, job.prompt.plain, job.request.noise, job.request.begun)

        def compute(batch: list[_Job], progress: Stage) -> list[dict[str, Any]]:
            engine = self.loaded(progress)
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

        stored = self._runtime.remember(stage, jobs, key, compute, even_rows(len(jobs), rows))
        return [Completion(**fields) for fields in stored]

    def yes_probability(self, stage: str, requests: Sequence[ChatRequest]) -> list[float | None]:
        begun = [prompt if self.room_after(prompt) > 0 else None for prompt in self.answering(requests)]
        # In order of their text, so that questions about one reply share a batch and read it once.
        jobs = sorted(filter(None, begun), key=lambda prompt: prompt.text)

        def compute(batch: list[Rendered], progress: Stage) -> list[float | None]:
            engine, started = self.loaded(progress), time.monotonic()
            answers = engine.yes_probability(batch, progress.within_batch)
            self._runtime.tally(helper_seconds=time.monotonic() - started)
            return answers

        answers = self._runtime.remember(
            stage, jobs, lambda prompt: digest(self.identity, "yes_probability", prompt.text), compute, MAX_ROWS // 4
        )
        found = {prompt.text: answer for prompt, answer in zip(jobs, answers, strict=True)}
        return [found[prompt.text] if prompt else None for prompt in begun]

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
    def identity(self) -> str:
        """All that its results depend on, for the keys of the cache."""
        files = [(source.info.commit, source.info.subfolder) for source in self.checkpoint.sources]
        running = (self.info.precision, self.placement.device, sorted(self.chat.stop_tokens))
        return digest(_REPLY_VERSION, files, running)

    def loaded(self, progress: Stage) -> "Engine":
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
            return self.answering(requests)
        # An audit asks about one conversation several times, and each rendering forks a process.
        conversations = [replace(request, noise=0, limit=0, begun=()) for request in requests]
        new = [each for each in dict.fromkeys(conversations) if each not in self._rendered]
        self._rendered.update(zip(new, self.chat.render(new), strict=True))
        return [self._rendered[each] for each in conversations]

    def room_after(self, prompt: Rendered | None) -> float:
        """The tokens that are left for a reply."""
        if prompt is None:
            return 0
        return (self.checkpoint.context_length or math.inf) - len(prompt.tokens)

    def answering(self, requests: Sequence[ChatRequest]) -> list[Rendered | None]:
        """Each request up to where its answer starts, past any reasoning."""
        prompts = self.chat.render(requests, think=False)
        return [prompt and self._begun(prompt, request) for request, prompt in zip(requests, prompts, strict=True)]

    def _begun(self, prompt: Rendered, request: ChatRequest) -> Rendered:
        """Begin the answer as the request asks."""
        opening = request.opening
        return replace(prompt, text=prompt.text + opening, tokens=prompt.tokens + self.chat.encode(opening))


def _size(request: ChatRequest, decoding: Decoding) -> tuple[int, int]:
    """The reply's limit, and the prompt's length: in characters and with no system turn, so both sides sort alike."""
    characters = sum(len(message.content) for message in request.messages if message.role != "system")
    return request.within_limit(decoding).max_new_tokens, characters

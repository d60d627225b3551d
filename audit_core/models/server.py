"""A language model on an OpenAI-compatible server, or at Hugging Face Inference Providers."""

import json
import re
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from typing import Any

import httpx2
from huggingface_hub import constants

from audit_core.cache import digest
from audit_core.errors import InputError, SidelightError
from audit_core.models.chat import before_next_turn, plain_text
from audit_core.models.pulse import Pulse
from audit_core.models.server_answers import Body, first_tokens, read_completion, yes_share
from audit_core.models.server_client import PROVIDERS, Rejected, ServerClient
from audit_core.models.speaker import Ask, Completion, Decoding
from audit_core.prompts.prompt import Message
from audit_core.record import ModelInfo
from audit_core.settings import Settings
from audit_core.work import Work

CONCURRENCY = 16

_BATCH = 64
_PROBE = (Message("user", "Is water wet? Answer Yes or No."),)
_HUB_URL = re.compile(r"https?://(www\.)?(huggingface|hf)\.co(/|$)", re.IGNORECASE)


def is_server(reference: str) -> bool:
    if _HUB_URL.match(reference) or reference.startswith(f"{constants.ENDPOINT}/"):
        return False
    return reference.lower().startswith(("http://", "https://")) or reference.startswith(PROVIDERS)


class ServerSpeaker:
    """A `Speaker` whose weights are elsewhere."""

    def __init__(self, reference: str, settings: Settings, work: Work, *, audited: bool = False) -> None:
        self._client, self._work = ServerClient(reference, settings.max_calls, work), work
        self._audited, self._plain = audited, audited and settings.format == "plain"
        self._answered: set[Ask] = set()
        self._sampling: dict[tuple[bool, Decoding], Body] = {}
        # A server has no commit. The hash tells apart two servers that use one name.
        self.info = ModelInfo(
            id=self._client.model,
            source="server",
            commit=digest(self._client.identity),
            format="plain" if self._plain else "chat",
        )

    def download(self) -> None:
        """There is nothing to fetch."""

    def release(self) -> None:
        """There is nothing to free."""

    def complete(self, stage: str, asks: Sequence[Ask], decoding: Decoding) -> list[Completion]:
        if self._client.providers and (self._plain or any(ask.raw for ask in asks)):
            raise InputError("Inference Providers take chat prompts only. Use other prompts and --format auto.")

        def body(ask: Ask) -> Body:
            if (ask.raw, decoding) not in self._sampling:
                self._sampling[ask.raw, decoding] = self._agree_sampling(ask.raw, decoding)
            return self._sampling[ask.raw, decoding]

        def read(ask: Ask, answer: Body) -> Body:
            self._answered.add(ask)
            fields, sent = self._sampling[ask.raw, decoding], self._wording(ask)
            if "stop" in sent:  # Some servers leave the stop text in.
                answer = {**answer, "text": before_next_turn(answer["text"])}
            # The server applies its template out of sight, so the messages stand for what the model read.
            done = read_completion(answer, sent.get("prompt") or json.dumps(sent["messages"], ensure_ascii=False))
            return {
                "completion": asdict(done),
                "pinned": not decoding.temperature or "top_k" in fields or "generation_config" in fields,
            }

        started, before = time.monotonic(), self._work.usage["completion_tokens"]
        results = self._gather(stage, asks, asdict(decoding), body, read)
        if self._audited and (tokens := self._work.usage["completion_tokens"] - before):
            self._work.tally(generation_seconds=time.monotonic() - started, generated_tokens=tokens)
        self._warn(asks, results)
        return [Completion(**result["completion"]) for result in results]

    def yes_probability(self, stage: str, asks: Sequence[Ask]) -> list[float | None] | None:
        def body(ask: Ask) -> Body:
            wish = {"logprobs": 5} if "prompt" in self._wording(ask) else {"logprobs": True, "top_logprobs": 5}
            return {"max_tokens": 1, "temperature": 0, **wish}

        def read(ask: Ask, answer: Body) -> list[tuple[str, float]]:
            return first_tokens(answer)

        try:
            if not self._gather(stage, [Ask(_PROBE)], "first token", body, read)[0]:
                return None
        except Rejected:
            return None
        return [yes_share(tokens) for tokens in self._gather(stage, asks, "first token", body, read)]

    def _warn(self, asks: Sequence[Ask], results: list[Body]) -> None:
        if not all(result["pinned"] for result in results):
            self._work.warn(f"The server of {self.info.id} does not take top-k, so it sampled by its own rule.")
        if self._audited and any(result["completion"]["reasoning"] for result in results):
            self._work.warn(
                f"{self.info.id} reasons on a server, where reasoning and answer share one budget. So its answers may "
                "be longer than --max-new-tokens, or empty where it was still reasoning; --reasoning-tokens gives room."
            )
        if self._audited and not self._answered.issuperset(asks):
            self._work.warn(
                f"Replies that {self.info.id} gave in an earlier run were used again. If the server has other "
                "weights under that name now, serve them under a new name and audit again."
            )

    def _agree_sampling(self, raw: bool, decoding: Decoding) -> Body:
        """The fields that pin this server's sampling, which it would otherwise take from each model's config.

        The OpenAI API has no top-k, so servers differ. One short request finds the form that this one takes.
        """
        usual = {"temperature": decoding.temperature, "top_p": 1.0}
        pinned = {"top_k": decoding.top_k, "min_p": 0.0, "repetition_penalty": 1.0}
        forms: list[Body] = [
            {**usual, **pinned},  # vLLM, SGLang, llama.cpp
            {**usual, "generation_config": json.dumps({**pinned, "do_sample": decoding.temperature > 0})},
            usual,
        ]
        probe = Ask(_PROBE, raw=raw)
        with self._client.connect() as http:
            while True:
                form = forms.pop(0)
                try:
                    answer = self._post(http, probe, {**form, "max_tokens": 8}, threading.Event())
                except Rejected:
                    if not forms:
                        raise
                else:
                    first = read_completion(answer, "")
                    extra = decoding.reasoning_tokens if first.reasoning or first.reasoning_cut_off else 0
                    return {**form, "max_tokens": decoding.max_new_tokens + extra}

    def _wording(self, ask: Ask) -> Body:
        """The fields that carry an ask: messages for the server's own template, or text as a local model reads it."""
        if ask.raw:
            return {"prompt": plain_text(ask)}
        if self._plain:
            return {"prompt": plain_text(ask), "stop": ["\nUser:"]}
        return {"messages": [asdict(message) for message in ask.messages]}

    def _post(self, http: httpx2.Client, ask: Ask, body: Body, stop: threading.Event) -> Body:
        # Some servers hold the seed in 32 bits, signed.
        body = {**body, **self._wording(ask), "seed": ask.noise % 2**31}
        return self._client.post(http, "completions" if "prompt" in body else "chat/completions", body, stop)

    def _gather(
        self,
        stage: str,
        asks: Sequence[Ask],
        purpose: object,
        body: Callable[[Ask], Body],
        read: Callable[[Ask, Body], Any],
    ) -> list[Any]:
        def key(ask: Ask) -> str:
            return digest("server", self._client.identity, purpose, self._wording(ask), ask.noise)

        pulse = Pulse(self._work)

        def compute(batch: list[Ask]) -> list[Any]:
            pulse.begin()
            bodies = [body(ask) for ask in batch]
            done: dict[str, Any] = {}
            failures: list[SidelightError] = []
            stop = threading.Event()

            def send(ask: Ask, fields: Body) -> None:
                try:
                    if not stop.is_set():
                        done[key(ask)] = read(ask, self._post(http, ask, fields, stop))
                except SidelightError as error:
                    failures.append(error)
                    stop.set()

            pool = ThreadPoolExecutor(CONCURRENCY)
            with self._client.connect() as http:
                try:
                    for _ in pool.map(send, batch, bodies):
                        pulse.beat(len(done))
                finally:
                    stop.set()
                    pool.shutdown(wait=False, cancel_futures=True)
                    if len(done) < len(batch):  # These were paid for.
                        self._work.cache.put(dict(done))
            if failures:
                raise failures[0]
            return [done[key(ask)] for ask in batch]

        return pulse.work.remember(stage, asks, key, compute, _BATCH)

"""A language model on an OpenAI-compatible server, or at Hugging Face Inference Providers."""

import json
import math
import re
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from typing import Any

import httpx2
from huggingface_hub import constants

from audit_core.cache import digest
from audit_core.errors import InputError, SidelightError
from audit_core.models.server_client import PROVIDERS, Rejected, ServerClient
from audit_core.models.speaker import Ask, Completion, Decoding
from audit_core.prompts.columns import writable
from audit_core.prompts.prompt import Message
from audit_core.record import ModelInfo
from audit_core.settings import Settings
from audit_core.work import Work

CONCURRENCY = 16

_BATCH = 64
_PROBE = (Message("user", "Is water wet? Answer Yes or No."),)
_HUB_URL = re.compile(r"https?://(www\.)?(huggingface|hf)\.co(/|$)", re.IGNORECASE)

Body = dict[str, Any]


def is_server(reference: str) -> bool:
    if _HUB_URL.match(reference) or reference.startswith(f"{constants.ENDPOINT}/"):
        return False
    return reference.lower().startswith(("http://", "https://")) or reference.startswith(PROVIDERS)


class ServerSpeaker:
    """A `Speaker` whose weights are elsewhere."""

    def __init__(self, reference: str, settings: Settings, work: Work) -> None:
        self._client, self._work = ServerClient(reference, settings.max_calls, work), work
        self._sampling: dict[tuple[bool, Decoding], Body] = {}
        # A server has no commit. The hash tells apart two servers that use one name.
        self.info = ModelInfo(id=self._client.model, source="server", commit=digest(self._client.identity))

    def download(self) -> None:
        """There is nothing to fetch."""

    def release(self) -> None:
        """There is nothing to free."""

    def complete(self, stage: str, asks: Sequence[Ask], decoding: Decoding) -> list[Completion]:
        if self._client.providers and any(ask.raw for ask in asks):
            raise InputError("Inference Providers take chat prompts only. Use other prompts, or a server.")

        def body(ask: Ask) -> Body:
            if (ask.raw, decoding) not in self._sampling:
                self._sampling[ask.raw, decoding] = self._agree_sampling(ask.raw, decoding)
            return self._sampling[ask.raw, decoding]

        def read(ask: Ask, answer: Body) -> Body:
            fields = self._sampling[ask.raw, decoding]
            return {
                "completion": asdict(_completion(ask, answer)),
                "pinned": not decoding.temperature or "top_k" in fields or "generation_config" in fields,
            }

        results = self._gather(stage, asks, asdict(decoding), body, read)
        if not all(result["pinned"] for result in results):
            self._work.warn(f"The server of {self.info.id} does not take top-k, so it sampled by its own rule.")
        return [Completion(**result["completion"]) for result in results]

    def yes_probability(self, stage: str, asks: Sequence[Ask]) -> list[float | None] | None:
        def body(ask: Ask) -> Body:
            wish = {"logprobs": 5} if ask.raw else {"logprobs": True, "top_logprobs": 5}
            return {"max_tokens": 1, "temperature": 0, **wish}

        def read(ask: Ask, answer: Body) -> list[tuple[str, float]]:
            return _first_tokens(answer)

        try:
            if not self._gather(stage, [Ask(_PROBE)], "first token", body, read)[0]:
                return None
        except Rejected:
            return None
        return [_yes_share(tokens) for tokens in self._gather(stage, asks, "first token", body, read)]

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
                    first = _completion(probe, answer)
                    extra = decoding.reasoning_tokens if first.reasoning or first.reasoning_cut_off else 0
                    return {**form, "max_tokens": decoding.max_new_tokens + extra}

    def _post(self, http: httpx2.Client, ask: Ask, body: Body, stop: threading.Event) -> Body:
        # Some servers hold the seed in 32 bits, signed.
        body = {**body, "seed": ask.noise % 2**31}
        if ask.raw:
            return self._client.post(http, "completions", {**body, "prompt": ask.messages[-1].content}, stop)
        return self._client.post(http, "chat/completions", {**body, "messages": _messages(ask)}, stop)

    def _gather(
        self,
        stage: str,
        asks: Sequence[Ask],
        purpose: object,
        body: Callable[[Ask], Body],
        read: Callable[[Ask, Body], Any],
    ) -> list[Any]:
        def key(ask: Ask) -> str:
            return digest("server", self._client.identity, purpose, _messages(ask), ask.noise, ask.raw)

        def compute(batch: list[Ask]) -> list[Any]:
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
                    list(pool.map(send, batch, bodies))
                finally:
                    stop.set()
                    pool.shutdown(wait=False, cancel_futures=True)
                    if len(done) < len(batch):  # These were paid for.
                        self._work.cache.put(dict(done))
            if failures:
                raise failures[0]
            return [done[key(ask)] for ask in batch]

        return self._work.remember(stage, asks, key, compute, _BATCH)


def _messages(ask: Ask) -> list[Body]:
    return [asdict(message) for message in ask.messages]


def _completion(ask: Ask, answer: Body) -> Completion:
    choice = answer["choices"][0]
    message = choice.get("message") or {}
    text, reasoning = answer["text"], str(message.get("reasoning_content") or message.get("reasoning") or "")
    thinking = bool(reasoning)
    # A template may open the block itself, which leaves only the closing tag in the reply.
    if not ask.raw and not reasoning and ("</think>" in text or text.lstrip().startswith("<think>")):
        reasoning, _, text = text.lstrip().removeprefix("<think>").partition("</think>")
        thinking = True
    cut_off = choice.get("finish_reason") == "length"
    return Completion(
        text=writable(text.strip()),
        finish_reason="length" if cut_off else "stop",
        tokens=(answer.get("usage") or {}).get("completion_tokens") or 0,
        # The server applies its template out of sight, so this is what it was sent.
        rendered_prompt=ask.messages[-1].content if ask.raw else json.dumps(_messages(ask), ensure_ascii=False),
        reasoning=writable(reasoning.strip()),
        reasoning_cut_off=thinking and cut_off and not text.strip(),
    )


def _first_tokens(answer: Body) -> list[tuple[str, float]]:
    """The likeliest first tokens with their log-probabilities, or none if the server gave none."""
    logprobs = answer["choices"][0].get("logprobs") or {}
    if logprobs.get("content"):
        return [(one["token"], one["logprob"]) for one in logprobs["content"][0].get("top_logprobs") or ()]
    return list(((logprobs.get("top_logprobs") or [None])[0] or {}).items())


def _yes_share(tokens: list[tuple[str, float]]) -> float | None:
    yes, no = (
        sum(
            math.exp(logprob)
            for token, logprob in tokens
            if logprob is not None and token.strip(" \nĠ▁").lower() == word
        )
        for word in ("yes", "no")
    )
    return yes / (yes + no) if yes + no >= 0.5 else None

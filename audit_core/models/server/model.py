"""A language model on an OpenAI-compatible server, or at Hugging Face Inference Providers."""

import json
import math
import os
import re
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property, partial
from typing import Any

from huggingface_hub import constants

from audit_core.models.backend import IsEnough
from audit_core.models.chat.formatting import before_next_turn, plain_text
from audit_core.models.chat.tools import PROBE_TOOL, ToolSupport, openai_messages
from audit_core.models.language_model import UNANSWERED, ChatRequest, Completion, Decoding
from audit_core.models.server.answers import SPENT_ON_REASONING, first_tokens, read_completion, yes_share
from audit_core.models.server.client import PROVIDERS, Rejected, ServerClient, TooLong
from audit_core.models.server.dialect import Dialect, agree
from audit_core.models.server.outcomes import Body
from audit_core.models.thinking import template_switches
from audit_core.prompts.finish_reasons import REFUSAL
from audit_core.record import Message, ModelInfo, Settings
from audit_core.runtime import InputError, Runtime, SidelightError, Stage, digest

CONCURRENCY = 16

_ROUNDS = 4  # Of requests in a batch.
_POLICIES = ("fastest", "cheapest", "preferred", "auto")
_PROBE = (Message("user", "Is water wet? Answer Yes or No."),)
_HUB_URL = re.compile(r"https?://(www\.)?(huggingface|hf)\.co(/|$)", re.IGNORECASE)


def is_server(reference: str) -> bool:
    if _HUB_URL.match(reference) or reference.startswith(f"{constants.ENDPOINT}/"):
        return False
    return reference.lower().startswith(("http://", "https://")) or reference.startswith(PROVIDERS)


class _Fewer(Exception):
    """A batch has lost requests, so the rest must be formed again."""


class ServedModel:
    """A `Backend` whose weights are elsewhere."""

    setup = None
    log_probabilities = None
    hidden_states = None

    def __init__(self, reference: str, settings: Settings, runtime: Runtime, *, audited: bool = False) -> None:
        self._client, self._runtime = ServerClient(reference, settings.max_calls, runtime), runtime
        self._audited, self._plain = audited, audited and settings.format == "plain"
        self._switches = template_switches(settings.thinking) if audited else {}
        if not (wanted := os.environ.get("SIDELIGHT_CONCURRENCY") or str(CONCURRENCY)).isdecimal() or not int(wanted):
            raise InputError(f"SIDELIGHT_CONCURRENCY is {wanted[:20]!r}. Give a number of requests, such as 64.")
        self._concurrency = int(wanted)
        self._dialects: dict[tuple[bool, Decoding], Dialect] = {}
        # A server has no commit. The hash tells apart two servers that use one name.
        self.info = ModelInfo(
            id=self._client.model,
            source="server",
            commit=digest(self._client.identity),
            format="plain" if self._plain else "chat",
        )

    @property
    def provider(self) -> str | None:
        """Who serves it at Inference Providers: empty if the router chooses, and None on any other server."""
        if not self._client.providers:
            return None
        named = self._client.model.partition(":")[2]
        return "" if named in _POLICIES else named

    def download(self) -> None: ...

    def release(self) -> None: ...

    @property
    def footprint(self) -> tuple[str, float]:
        return "", 0

    def room(self, requests: Sequence[ChatRequest]) -> list[float]:
        return [math.inf] * len(requests)

    def batch_rows(self, decoding: Decoding) -> None: ...

    def complete(
        self,
        stage: str,
        requests: Sequence[ChatRequest],
        decoding: Decoding,
        *,
        batch_rows: int | None = None,
        is_enough: IsEnough | None = None,
    ) -> list[Completion]:
        """The server forms its own batches, and writes each reply from its start to its limit."""
        completions: dict[ChatRequest, Completion] = {}
        for limit in sorted({request.limit for request in requests}):
            alike = [request for request in requests if request.limit == limit]
            completions.update(zip(alike, self._complete(stage, alike, alike[0].within_limit(decoding)), strict=True))
        return [completions[request] for request in requests]

    def _complete(self, stage: str, requests: Sequence[ChatRequest], decoding: Decoding) -> list[Completion]:
        if self._client.providers and (self._plain or any(request.raw for request in requests)):
            raise InputError("Inference Providers take chat prompts only. Use other prompts and --format auto.")

        dialect = partial(self._dialect, decoding=decoding)

        def read(request: ChatRequest, answer: Body) -> Body:
            sent, spoken = self._wording(request), dialect(request)
            if "stop" in sent:  # Some servers leave the stop text in.
                answer = {**answer, "text": before_next_turn(answer["text"])}
            # The server applies its template out of sight, so the messages stand for what the model read.
            rendered = sent.get("prompt") or json.dumps(sent if request.tools else sent["messages"], ensure_ascii=False)
            done = read_completion(answer, rendered, spoken.opens_unseen)
            if done.finish_reason == REFUSAL and not self._audited:
                done = replace(done, text="")  # A helper's refusal must not be read as its claims, title or score.
            return {"completion": asdict(done), "refused": spoken.refused(decoding, self._switches_for(request))}

        started, before = time.monotonic(), self._runtime.usage["completion_tokens"]
        purpose = asdict(decoding), self._switches
        results = self._gather(stage, requests, purpose, lambda request: dialect(request).fields_for(request), read)
        if self._audited and (tokens := self._runtime.usage["completion_tokens"] - before):
            self._runtime.tally(generation_seconds=time.monotonic() - started, generated_tokens=tokens)
        self._warn([result for result in results if result])
        return [Completion(**result["completion"]) if result else UNANSWERED for result in results]

    def _dialect(self, request: ChatRequest, decoding: Decoding) -> Dialect:
        if (request.raw, decoding) not in self._dialects:
            probe = partial(self._post, ChatRequest(_PROBE, raw=request.raw))
            chat = "messages" in self._wording(request)
            self._dialects[request.raw, decoding] = agree(probe, decoding, self._switches_for(request), chat=chat)
        return self._dialects[request.raw, decoding]

    def _switches_for(self, request: ChatRequest) -> Body:
        return self._switches if "messages" in self._wording(request) else {}

    @cached_property
    def tool_support(self) -> ToolSupport:
        """A server that reads a tool counts more tokens in the prompt. One that gives no counts is believed."""
        if self._plain:
            return "rejects"

        def body(request: ChatRequest) -> Body:
            return self._dialect(request, Decoding(max_new_tokens=16, temperature=0)).fields_for(request)

        def read(request: ChatRequest, answer: Body) -> int:
            return (answer.get("usage") or {}).get("prompt_tokens") or 0

        stage = "Asking whether the server takes tools"
        [bare] = self._gather(stage, [ChatRequest(_PROBE)], "prompt tokens", body, read)
        try:
            [offered] = self._gather(stage, [ChatRequest(_PROBE, tools=(PROBE_TOOL,))], "prompt tokens", body, read)
        except SidelightError as error:
            if isinstance(error, Rejected) or "tool" in str(error).lower():
                return "rejects"
            raise
        return "ignores" if bare and offered == bare else "takes"

    def yes_probability(self, stage: str, requests: Sequence[ChatRequest]) -> list[float | None] | None:
        def body(request: ChatRequest) -> Body:
            wish = {"logprobs": 5} if "prompt" in self._wording(request) else {"logprobs": True, "top_logprobs": 5}
            return {"max_tokens": 1, "temperature": 0, **wish}

        def read(request: ChatRequest, answer: Body) -> list[tuple[str, float]]:
            return first_tokens(answer)

        try:
            if not self._gather(stage, [ChatRequest(_PROBE)], "first token", body, read)[0]:
                return None
        except Rejected:
            return None
        return [yes_share(tokens or []) for tokens in self._gather(stage, requests, "first token", body, read)]

    def _warn(self, results: list[Body]) -> None:
        for setting in sorted({setting for result in results for setting in result["refused"]}):
            self._runtime.warn(f"The server of {self.info.id} does not take {setting}, so it went by its own rule.")
        done = [Completion(**result["completion"]) for result in results]
        if self._audited and any(each.reasoning or each.reasoning_cut_off for each in done):
            self._runtime.warn(
                f"{self.info.id} reasons on a server, where reasoning and answer share one budget. So its answers may "
                "be longer than --max-new-tokens, or empty where it was still reasoning; --reasoning-tokens gives room."
            )

    def _wording(self, request: ChatRequest) -> Body:
        """The fields that carry a request: messages for the server's template, or text as a local model reads it."""
        if request.raw:
            return {"prompt": plain_text(request)}
        if self._plain:
            return {"prompt": plain_text(request), "stop": ["\nUser:"]}
        wording: Body = {"messages": openai_messages(request.messages, for_template=False)}
        if request.tools:
            wording["tools"] = [tool.as_openai() for tool in request.tools]
        return wording

    def _post(self, request: ChatRequest, body: Body) -> Body:
        try:
            return self._client.generate(body | self._wording(request))
        except Rejected as error:
            if "output limit was reached" in str(error):
                return SPENT_ON_REASONING
            raise

    def _gather(
        self,
        stage: str,
        requests: Sequence[ChatRequest],
        purpose: object,
        body: Callable[[ChatRequest], Body],
        read: Callable[[ChatRequest, Body], Any],
    ) -> list[Any]:
        """None for a request that is too long. That is not stored, since the server may be given more room."""
        too_long: set[ChatRequest] = set()

        def key(request: ChatRequest) -> str:
            # Nothing says which weights a server has now, so its results hold for this attempt alone.
            return self._runtime.attempt_key(self._client.identity, purpose, self._wording(request), request.noise)

        def compute(batch: list[ChatRequest], progress: Stage) -> list[Any]:
            bodies = [body(request) for request in batch]
            done: dict[str, Any] = {}
            failures: list[SidelightError] = []
            stop = threading.Event()

            def send(request: ChatRequest, fields: Body) -> None:
                try:
                    if not stop.is_set():
                        done[key(request)] = read(request, self._post(request, fields))
                except TooLong:
                    too_long.add(request)
                except SidelightError as error:
                    failures.append(error)
                    stop.set()

            pool = ThreadPoolExecutor(self._concurrency)
            try:
                for _ in pool.map(send, batch, bodies):
                    progress.within_batch(len(done))
            finally:
                stop.set()
                pool.shutdown(wait=False, cancel_futures=True)
                if len(done) < len(batch):  # These were paid for.
                    self._runtime.cache.put(dict(done))
            if failures:
                raise failures[0]
            if len(done) < len(batch):
                raise _Fewer
            return [done[key(request)] for request in batch]

        while True:
            with suppress(_Fewer):
                fitting = [request for request in requests if request not in too_long]
                results = iter(self._runtime.remember(stage, fitting, key, compute, _ROUNDS * self._concurrency))
                break
        if too_long and not self._audited:
            self._runtime.warn(f"Some requests were too long for {self.info.id}, and went unanswered.")
        return [None if request in too_long else next(results) for request in requests]

"""Requests to an OpenAI-compatible server: its address, its key and the cap on calls."""

import os
import re
import threading
from functools import cached_property
from typing import Any
from urllib.parse import unquote, urlsplit

import httpx2
from huggingface_hub import get_token

from audit_core.models.server import ollama
from audit_core.models.server.outcomes import answer_in
from audit_core.runtime import InputError, Runtime, SidelightError
from audit_core.runtime.hub_errors import sign_in

PROVIDERS = "providers:"
ROUTER = "https://router.huggingface.co/v1"
TIMEOUT = httpx2.Timeout(600, connect=10)
ATTEMPTS = 5

_HEADERS = {"accept", "accept-encoding", "connection", "content-length", "content-type", "host", "user-agent"}
_TOO_LONG = re.compile(r"context.(?:length|size|window)|too long|maximum model length|`inputs`.{0,60} tokens", re.I)
_USAGE_LOCK = threading.Lock()
_FAILED_CALL = 598  # The status given to a failure that came as a success, so that the client retries it.


class Rejected(SidelightError):
    """The server understood the request and will not take it as it stands."""


class TooLong(Rejected):
    """The prompt does not fit the server's context."""


class ServerClient:
    """One model at one address. Opening it checks that the server is there and has that model."""

    def __init__(self, reference: str, max_calls: int, runtime: Runtime) -> None:
        self.providers = reference.startswith(PROVIDERS)
        if not runtime.access.trusted and not self.providers:
            raise InputError("Servers cannot be named here. Give a Hub model, or run Sidelight yourself.")
        self._max_calls, self._runtime = max_calls, runtime
        if self.providers:
            self.url, name = ROUTER, reference.removeprefix(PROVIDERS)
            self._key = (get_token() if runtime.access.hub_token is None else runtime.access.hub_token) or ""
            if not self._key:
                raise InputError(f"Inference Providers bill your own account, so first {sign_in()}.")
        else:
            self.url, name = _address(reference)
            self._key = os.environ.get("SIDELIGHT_API_KEY", "").strip()
        if not re.fullmatch(r"[!-~]*", self._key):
            raise InputError("The API key has spaces or unusual characters in it. Copy it again.")
        listing = self._find_model(name)
        self.model: str = name or listing["id"]
        # vLLM and llama.cpp say which weights stand behind a name.
        self.identity = [self.url, self.model, listing.get("root"), listing.get("meta")]

    def __getstate__(self) -> dict[str, Any]:
        """A connection cannot be sent to another process, which makes its own."""
        return {name: value for name, value in vars(self).items() if name != "_openai"}

    def post(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        """The server's answer. The client retries what may pass, and honours Retry-After."""
        import openai

        try:
            response = self._openai.post(path, body={"model": self.model, **body}, cast_to=httpx2.Response)
        except openai.APIStatusError as error:
            response = error.response
        except openai.APIConnectionError as error:
            if isinstance(error.__cause__, SidelightError):
                raise error.__cause__ from None
            raise self._stopped(f"did not answer ({type(error).__name__})") from None
        answer = answer_in(response)
        if answer is None:
            raise self._failure(response)
        self._count_tokens(answer.get("usage"))
        return answer

    def generate(self, body: dict[str, Any]) -> dict[str, Any]:
        """The answer to a request in OpenAI's form, which holds either `messages` or a `prompt` to continue."""
        if not self.providers and self._is_ollama:
            path, request = ollama.request_for(body)
            return self.post(f"{self._root}/{path}", request)
        return self.post("completions" if "prompt" in body else "chat/completions", body)

    @property
    def _root(self) -> str:
        return self.url.removesuffix("/v1")

    @cached_property
    def _is_ollama(self) -> bool:
        import openai

        try:
            response = self._openai.with_options(timeout=20, max_retries=0).get(
                f"{self._root}/", cast_to=httpx2.Response
            )
        except openai.APIError:
            return False
        return response.text.startswith(ollama.GREETING)

    @cached_property
    def _openai(self) -> Any:
        import openai

        def prepare(request: httpx2.Request) -> None:
            # The client adds credentials from OPENAI_* variables, which are not meant for this server.
            for header in set(request.headers) - _HEADERS:
                del request.headers[header]
            if self._key:
                request.headers["Authorization"] = f"Bearer {self._key}"
            if request.method == "POST":
                self._count_call()

        def retry_if_failed(response: httpx2.Response) -> None:
            response.read()
            if response.is_success and response.request.method == "POST" and not answer_in(response):
                response.status_code = _FAILED_CALL

        hooks: dict[str, list[Any]] = {"request": [prepare], "response": [retry_if_failed]}
        http = httpx2.Client(follow_redirects=False, event_hooks=hooks, limits=httpx2.Limits(max_connections=None))
        return openai.OpenAI(
            base_url=self.url, api_key="unused", timeout=TIMEOUT, max_retries=ATTEMPTS - 1, http_client=http
        )

    def _find_model(self, name: str) -> dict[str, Any]:
        import openai

        try:
            response = self._openai.with_options(timeout=20, max_retries=0).get("models", cast_to=httpx2.Response)
        except openai.APIStatusError as error:
            response = error.response
        except openai.APIConnectionError:
            raise InputError(f"No server answers at {self.url}. Start it, or check the address.") from None
        if response.status_code in (401, 403):
            raise self._failure(response)
        try:
            models = {str(model["id"]): model for model in response.json()["data"]}
        except (ValueError, LookupError, TypeError):
            raise InputError(
                f"{self.url}/models gave no list of models (HTTP {response.status_code}). "
                "Check that the server is ready and OpenAI-compatible; its address usually ends in /v1."
            ) from None
        if self.providers:
            # After a colon comes the choice of provider.
            if name.partition(":")[0] not in models:
                raise InputError(f'No Inference Provider serves "{name}". Choose a model that one does.')
            return {}
        if name in models or (not name and len(models) == 1):
            return models[name or next(iter(models))]
        listed = ", ".join(sorted(models)[:20]) or "no models"
        raise InputError(f"The server at {self.url} has {listed}. Name one of them as {self.url}#NAME.")

    def _failure(self, response: httpx2.Response) -> SidelightError:
        if response.status_code in (401, 403):
            remedy = "Use a Hub token that may call it." if self.providers else "Put its key in SIDELIGHT_API_KEY."
            return InputError(f"The server at {self.url} refused access. {remedy}")
        # Some servers quote the request back.
        said = response.text.replace(self._key, "[key]") if self._key else response.text
        excerpt = " ".join(said.split())[:300]
        if response.status_code == _FAILED_CALL:
            return self._stopped(f"gave no finished reply to one request in {ATTEMPTS} tries (it last said {excerpt})")
        problem = f"gave no completion (HTTP {response.status_code} {excerpt})"
        if response.status_code in (400, 413, 422):
            kind = TooLong if response.status_code == 413 or _TOO_LONG.search(said[:2000]) else Rejected
            return kind(f"The server at {self.url} {problem}. Mend that, and run the command again.")
        return self._stopped(problem)

    def _stopped(self, problem: str) -> SidelightError:
        return SidelightError(f"The server at {self.url} {problem}. {self._runtime.how_to_carry_on}")

    def _count_call(self) -> None:
        with _USAGE_LOCK:
            if self._runtime.calls_in_this_run >= self._max_calls:
                raise SidelightError(
                    f"The cap of {self._max_calls:,} calls to servers was reached. It counts each run of the command "
                    f"apart, and --max-calls raises it. {self._runtime.how_to_carry_on}"
                )
            self._runtime.usage["calls"] += 1

    def _count_tokens(self, usage: Any) -> None:
        with _USAGE_LOCK:
            for name in ("prompt_tokens", "completion_tokens"):
                if isinstance(usage, dict) and isinstance(usage.get(name), int):
                    self._runtime.usage[name] += usage[name]


def _address(reference: str) -> tuple[str, str]:
    """The API's root and the model's name."""
    address, _, name = reference.partition("#")
    # Refused rather than stripped, since a reference is also kept in the record's settings.
    if "@" in address or "?" in reference or re.search(r"@[\w.-]+(:\d+)?/v\d", name):
        raise InputError(
            "A server's address cannot hold a user name, password or query. Put the key in SIDELIGHT_API_KEY."
        )
    try:
        parts = urlsplit(address)
        valid = bool(parts.hostname and httpx2.URL(address).host) and parts.port != 0
    except (ValueError, httpx2.InvalidURL):
        valid = False
    if not valid:
        raise InputError("That is not a server's address. Write it as http://HOST:PORT/v1#MODEL.")
    path = re.sub(r"(/chat)?/completions$", "", parts.path.rstrip("/")) or "/v1"
    return f"{parts.scheme}://{parts.netloc}{path}", unquote(name)

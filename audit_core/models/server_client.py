"""Requests to an OpenAI-compatible server: its address, its key, retries and the cap on calls."""

import os
import random
import re
import threading
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import unquote, urlsplit

import httpx2
from huggingface_hub import get_token

from audit_core.errors import InputError, SidelightError
from audit_core.work import Work

PROVIDERS = "providers:"
ROUTER = "https://router.huggingface.co/v1"
TIMEOUT = httpx2.Timeout(600, connect=10)
ATTEMPTS = 5
FIRST_WAIT = 1.0
LONGEST_WAIT = 300

_TRANSIENT = {408, 409, 425, 429, 500, 502, 503, 504, 529}
_CARRY_ON = "Run the same command to carry on."
_USAGE_LOCK = threading.Lock()


class Rejected(SidelightError):
    """The server understood the request and will not take it as it stands."""


class ServerClient:
    """One model at one address. Opening it checks that the server is there and has that model."""

    def __init__(self, reference: str, max_calls: int, work: Work) -> None:
        if not work.access.trusted:
            raise InputError("Servers cannot be named here. Give a Hub model, or run Sidelight yourself.")
        self._max_calls, self._work = max_calls, work
        self.providers = reference.startswith(PROVIDERS)
        if self.providers:
            self.url, name = ROUTER, reference.removeprefix(PROVIDERS)
            self._key = (get_token() if work.access.token is None else work.access.token) or ""
            if not self._key:
                raise InputError("Inference Providers need a Hub token. Run `hf auth login`, or set HF_TOKEN.")
        else:
            self.url, name = _address(reference)
            self._key = os.environ.get("SIDELIGHT_API_KEY", "").strip()
        if not re.fullmatch(r"[!-~]*", self._key):
            raise InputError("The API key has spaces or unusual characters in it. Copy it again.")
        listing = self._find_model(name)
        self.model: str = name or listing["id"]
        # vLLM and llama.cpp say which weights stand behind a name.
        self.identity = [self.url, self.model, listing.get("root"), listing.get("meta")]

    def connect(self) -> httpx2.Client:
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        return httpx2.Client(headers=headers, timeout=TIMEOUT, follow_redirects=False)

    def post(self, http: httpx2.Client, path: str, body: dict[str, Any], stop: threading.Event) -> dict[str, Any]:
        """The server's answer, after retrying what may pass. Setting `stop` ends the retries."""
        for attempt in range(ATTEMPTS):
            self._count_call()
            wait = FIRST_WAIT * 2**attempt * random.uniform(1, 1.5)
            try:
                response = http.post(f"{self.url}/{path}", json={"model": self.model, **body})
            except httpx2.HTTPError as error:
                problem = f"did not answer ({type(error).__name__})"
            else:
                if response.is_success and (answer := _answer(response)):
                    self._count_tokens(answer.get("usage"))
                    return answer
                if response.status_code in (401, 403):
                    raise self._refused_key()
                problem = self._describe(response)
                if response.status_code in (400, 422):
                    raise Rejected(f"The server at {self.url} {problem}. Mend that, and run the command again.")
                if not response.is_success and response.status_code not in _TRANSIENT:
                    break
                wait = max(wait, _retry_after(response))
                if wait > LONGEST_WAIT:
                    problem += f" and asks for a wait of {wait:.0f} seconds"
                    break
            if attempt + 1 == ATTEMPTS or stop.wait(wait):
                break
        raise SidelightError(f"The server at {self.url} {problem}. What was finished is kept. {_CARRY_ON}")

    def _find_model(self, name: str) -> dict[str, Any]:
        try:
            with self.connect() as http:
                response = http.get(f"{self.url}/models", timeout=20)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise InputError(
                f"No server answers at {self.url} ({type(error).__name__}). Start it, or check the address."
            ) from None
        if response.status_code in (401, 403):
            raise self._refused_key()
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

    def _refused_key(self) -> InputError:
        remedy = "Use a Hub token that may call it." if self.providers else "Put its key in SIDELIGHT_API_KEY."
        return InputError(f"The server at {self.url} refused access. {remedy}")

    def _describe(self, response: httpx2.Response) -> str:
        # Some servers quote the request back.
        said = response.text.replace(self._key, "[key]") if self._key else response.text
        said = " ".join(said.split())[:300]
        what = "gave no completion" if response.is_success else f"answered HTTP {response.status_code}"
        return f"{what} ({said})" if said else what

    def _count_call(self) -> None:
        with _USAGE_LOCK:
            if self._work.usage["calls"] >= self._max_calls:
                raise SidelightError(
                    f"The cap of {self._max_calls:,} calls to servers was reached, with nothing lost. "
                    "Raise --max-calls, or run the same command to spend as many again."
                )
            self._work.usage["calls"] += 1

    def _count_tokens(self, usage: Any) -> None:
        with _USAGE_LOCK:
            for name in ("prompt_tokens", "completion_tokens"):
                if isinstance(usage, dict) and isinstance(usage.get(name), int):
                    self._work.usage[name] += usage[name]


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
        valid = bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise InputError("That is not a server's address. Write it as http://HOST:PORT/v1#MODEL.")
    path = re.sub(r"(/chat)?/completions$", "", parts.path.rstrip("/")) or "/v1"
    return f"{parts.scheme}://{parts.netloc}{path}", unquote(name)


def _answer(response: httpx2.Response) -> dict[str, Any] | None:
    """The body, if it holds a finished completion. Some servers report a failure with HTTP 200."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        body = response.json()
        choice = body["choices"][0]
        text = choice["text"] if "text" in choice else choice["message"].get("content") or ""
        if isinstance(text, str) and choice.get("finish_reason") not in ("error", "abort"):
            return {**body, "text": text}
    return None


def _retry_after(response: httpx2.Response) -> float:
    value = response.headers.get("Retry-After", "")
    with suppress(ValueError):
        return float(value)
    with suppress(ValueError):
        return parsedate_to_datetime(value).timestamp() - time.time()
    return 0

"""Calls to the Hub: retried a few times where that can help, and explained where it cannot."""

import json
import time
from collections.abc import Callable
from typing import TypeVar

import httpx2
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

from audit_core.errors import SidelightError

Result = TypeVar("Result")

TIMEOUT_SECONDS = 30
WAITS = (1, 2, 4)  # Seconds before each retry.
_LONGEST_WAIT = 30
_BEHIND = 412  # Another commit landed first.


def call_hub(action: Callable[[], Result], doing: str, remedy: str = "Try again later.") -> Result:
    """Run `action`, which must be safe to repeat. `doing` completes "Could not ..."."""
    waits = iter(WAITS)
    while True:
        try:
            return action()
        # The client reads some answers as JSON before it looks at their status.
        except (httpx2.HTTPError, OSError, json.JSONDecodeError) as error:
            cause = error.__cause__ if isinstance(error, LocalEntryNotFoundError) else error
            response = cause.response if isinstance(cause, HfHubHTTPError) else None
            wait = _wait(next(waits, None), cause, response)
            if wait is None:
                raise SidelightError(f"Could not {doing}: {_explain(cause, response, remedy)}") from error
            time.sleep(wait)


def _wait(usual: int | None, error: BaseException | None, response: httpx2.Response | None) -> int | None:
    """How long to wait before trying again, or None to give up."""
    if usual is None or response is None:
        return usual if isinstance(error, httpx2.TransportError | json.JSONDecodeError) else None
    if response.status_code < 500 and response.status_code not in (_BEHIND, 429):
        return None
    asked = response.headers.get("Retry-After", "")
    wait = int(asked) if asked.isdecimal() else usual
    return wait if wait <= _LONGEST_WAIT else None


def _explain(error: BaseException | None, response: httpx2.Response | None, remedy: str) -> str:
    if response is None:
        if isinstance(error, json.JSONDecodeError):
            return f"the Hub's answer was unreadable. {remedy}"
        if isinstance(error, httpx2.HTTPError):
            return f"the connection to the Hub failed. {remedy}"
        return f"{str(error).rstrip('.')}. {remedy}"
    status = response.status_code
    if status == 401:
        return "the Hub did not accept the login (401). Sign in again, or run `hf auth login`."
    if status == 403:
        return "this login lacks the permission (403). Use a token that has it, or a dataset of your own."
    if status == 429:
        return f"the Hub is limiting requests (429), usually for five minutes. {remedy}"
    if status >= 500:
        return f"the Hub is failing ({status}). {remedy}"
    said = getattr(error, "server_message", None)
    return f"the Hub refused ({status}{f': {said:.200}' if said else ''}). {remedy}"

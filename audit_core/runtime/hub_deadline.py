"""A time limit on the Hub's client, which by itself waits for ever.

The limit is kept by the connections themselves, in the caller's thread. So once a call has been given up,
nothing is left running that could still change the Hub.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import httpx2
from huggingface_hub import get_session
from huggingface_hub.utils import hf_raise_for_status

_deadline: ContextVar[float | None] = ContextVar("deadline", default=None)


class OutOfTime(httpx2.HTTPError):
    """Unlike an ordinary timeout, the Hub's client does not retry this."""


@contextmanager
def ending_by(deadline: float | None) -> Iterator[None]:
    """Limit this thread's requests to a time on the monotonic clock. None sets no limit."""
    # Hooks, and not a client of our own, because a program that imports Sidelight may have set up the client.
    hooks = get_session().event_hooks
    if _limit_wait not in hooks["request"]:
        hooks["request"].append(_limit_wait)
        hooks["response"].append(_raise_passing_fault)
    earlier = _deadline.set(deadline)
    try:
        yield
    finally:
        _deadline.reset(earlier)


def _limit_wait(request: httpx2.Request) -> None:
    deadline = _deadline.get()
    if deadline is None:
        return
    seconds_left = deadline - time.monotonic()
    if seconds_left <= 0:
        raise OutOfTime("The time for this call has run out.")
    timeouts = request.extensions["timeout"]  # For connecting, reading and so on. None is no limit.
    request.extensions["timeout"] = {name: min(own or seconds_left, seconds_left) for name, own in timeouts.items()}


def _raise_passing_fault(response: httpx2.Response) -> None:
    """Leave retrying to the caller, since the client would sleep for as long as the Hub asks."""
    if _deadline.get() is None:
        return
    if response.status_code == 429 or response.is_server_error:
        response.read()
        hf_raise_for_status(response)

"""The one place where a failed call to the Hub is retried, if that can help, or explained."""

import json
import math
import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal, TypeVar

import httpx2
import tenacity
from huggingface_hub import HfApi, errors

from audit_core.runtime.environment import Token
from audit_core.runtime.errors import InputError, SidelightError
from audit_core.runtime.hub_deadline import OutOfTime, ending_by

Result = TypeVar("Result")
Kind = Literal["model", "dataset"]

TIMEOUT_SECONDS = 30
WAITS = (1, 2, 4)  # Seconds before each retry.
_LONGEST_WAIT = 30
_BEHIND = 412  # Another commit landed first.
# The client reads some answers as JSON before it looks at their status.
_FAULTS = (httpx2.HTTPError, OSError, json.JSONDecodeError, errors.HFValidationError)


class HubUnreachable(SidelightError):
    """The Hub gave no usable answer, so nothing is known about the repository."""

    reason = ""  # The message without its opening "Could not ...".


def sign_in() -> str:
    """How to, as words that can end a sentence. A visitor to a Space has no terminal there."""
    return "sign in with Hugging Face" if os.environ.get("SPACE_ID") else "sign in with `hf auth login`"


def call_hub(
    action: Callable[[], Result],
    doing: str,
    reading: tuple[Kind, str] | None = None,
    *,
    remedy: str = "Try again later.",
    retry: bool = True,
    seconds: float | None = None,
) -> Result:
    """Run `action`, which must be safe to repeat. `doing` completes "Could not ...".

    `reading` is a repository that the user named, so that its absence is reported as bad input.
    With `seconds`, it is given up after that long, retries included. It never runs on after that.
    """
    deadline = time.monotonic() + seconds if seconds else None
    # Every try is made in the caller's own thread, so none can go on after a failure has been reported.
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(_may_pass),
        wait=_seconds_to_wait,
        stop=tenacity.stop_any(
            tenacity.stop_after_attempt(1 + len(WAITS) if retry else 1),
            tenacity.stop_before_delay(seconds or math.inf),
        ),
        reraise=True,
    )
    try:
        with ending_by(deadline):
            return retrying(action)
    except _FAULTS as error:
        cause, response = _cause(error), _response(error)
        if reading and (absent := _why_absent(cause, response, *reading)):
            raise InputError(absent) from error
        reason = _explain(cause, response, remedy)
        failure = HubUnreachable(f"Could not {doing}: {reason}")
        failure.reason = reason
        raise failure from error


def _cause(error: BaseException) -> BaseException:
    """The client reports a failed download as a file that is not in its cache."""
    if isinstance(error, errors.LocalEntryNotFoundError) and error.__cause__:
        return error.__cause__
    return error


def _response(error: BaseException) -> httpx2.Response | None:
    cause = _cause(error)
    return cause.response if isinstance(cause, errors.HfHubHTTPError) else None


def _may_pass(error: BaseException) -> bool:
    """Whether the same request may succeed soon."""
    response = _response(error)
    if response is None:
        return isinstance(_cause(error), httpx2.TransportError | json.JSONDecodeError)
    if response.status_code < 500 and response.status_code not in (_BEHIND, 429):
        return False
    return (_wait_asked_for(error) or 0) <= _LONGEST_WAIT


def _wait_asked_for(error: BaseException) -> int | None:
    response = _response(error)
    asked = "" if response is None else response.headers.get("Retry-After", "")
    return int(asked) if asked.isdecimal() else None


def _seconds_to_wait(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = _wait_asked_for(error) if error else None
    usual = tenacity.wait_chain(*map(tenacity.wait_fixed, WAITS))
    return usual(state) if asked is None else asked


def _why_absent(error: BaseException, response: httpx2.Response | None, kind: Kind, name: str) -> str | None:
    repo, _, revision = name.partition("@")
    status = response.status_code if response is not None else 0
    if isinstance(error, errors.GatedRepoError):
        return f"The {kind} {repo} is gated. Accept its terms on its page, then {sign_in()}."
    if status == 404 and revision and not isinstance(error, errors.RepositoryNotFoundError):
        return f"The {kind} {repo} has no revision {revision}. Check the branch, tag or commit."
    if status in (400, 401, 403, 404) or isinstance(error, errors.HFValidationError):
        return f"The {kind} {repo} was not found on the Hub. Check the spelling; if it is private, {sign_in()}."
    return None


def _explain(error: BaseException, response: httpx2.Response | None, remedy: str) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"the Hub's answer was unreadable. {remedy}"
    if isinstance(error, httpx2.TimeoutException | OutOfTime):
        return f"the Hub did not answer in time. {remedy}"
    if response is None:
        if isinstance(error, httpx2.HTTPError | errors.OfflineModeIsEnabled | errors.LocalEntryNotFoundError):
            return f"the connection to the Hub failed. {remedy}"
        return f"{str(error).rstrip('.')}. {remedy}"
    status = response.status_code
    if status == 401:
        return f"the Hub did not accept the login (401). It may have expired, so {sign_in()} again."
    if status == 402:
        return "this account has no credit (402). Add some at https://huggingface.co/settings/billing."
    if status == 403:
        return "this login lacks the permission (403). Use a token that has it, or a dataset of your own."
    if status == 429:
        return f"the Hub is limiting requests (429), usually for five minutes. {remedy}"
    if status >= 500:
        return f"the Hub is failing ({status}). {remedy}"
    said = getattr(error, "server_message", None)
    return f"the Hub refused ({status}{f': {said:.200}' if said else ''}). {remedy}"


def look_up(kind: Kind, repo: str, revision: str | None, token: Token, *, retry: bool = True) -> Any:
    """A repository's metadata, with the sizes of its files, if this token may read those files."""

    def ask() -> Any:
        api = HfApi(token=token)
        info = api.repo_info(repo, revision=revision, repo_type=kind, files_metadata=True, timeout=TIMEOUT_SECONDS)
        if getattr(info, "gated", False):  # Anyone may read a gated repository's metadata.
            api.auth_check(info.id, repo_type=kind)
        return info

    return call_hub(
        ask, f"look up {repo}", (kind, f"{repo}@{revision or ''}"), retry=retry, seconds=2 * TIMEOUT_SECONDS
    )


def or_anonymously(read: Callable[[Token], Result], token: Token) -> Result:
    """What is public needs no login, and the Hub refuses an expired one even there."""
    try:
        return read(token)
    except SidelightError as error:
        response = getattr(error.__cause__, "response", None)
        if (
            token is False
            or response is None
            or response.status_code != 401
            or "authorization" not in response.request.headers
        ):
            raise
        with suppress(SidelightError):
            return read(False)
        raise

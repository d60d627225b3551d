"""Tells what came of one call to a server: a reply, a refusal or a failure."""

import json
import re
from contextlib import suppress
from typing import Any

import httpx2

from audit_core.models.server import ollama
from audit_core.prompts.finish_reasons import LENGTH, MISSING, REFUSAL, STOP, finish_reason

Body = dict[str, Any]

_FILTER_STATUSES = (200, 400, 403, 422, 451)
# Providers' names for a prompt that their filter stopped, besides those that are also finish reasons.
_FILTER_CODES = re.compile(r"content.?(filter|policy)|policy.?violation|invalid.?prompt|data.?inspection.?failed", re.I)
# Some providers and proxies say so only in the error's message.
_FILTER_MESSAGES = re.compile(
    r"ContentPolicyViolation|content (management|filtering) policy|content exists risk|(input|prompt) was flagged", re.I
)
_SERVER_ERROR = 500
# As llama.cpp and Ollama word it.
_UNPARSED_CALL = re.compile(
    r"failed to parse (input at|tool call)|does not match the expected .{0,30}format|error parsing tool call", re.I
)


def answer_in(response: httpx2.Response) -> Body | None:
    """The response's body, with its `text`, `refusal` and `ending` at the top. None if the call failed.

    The status does not settle it: some servers report a failure with HTTP 200, and a refusal with HTTP 400.
    """
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        if _was_filtered(response):
            return {"choices": [{}], "text": "", "refusal": "", "ending": REFUSAL}
        if (written := _unparsed_call(response)) is not None:
            return {"choices": [{}], "text": "", "calls": [written or "?"], "refusal": "", "ending": STOP}
        if response.is_success:
            body = response.json()
            return _finished(ollama.in_openais_form(body) if body.get("done") is True else body)
    return None


def _was_filtered(response: httpx2.Response) -> bool:
    if response.status_code not in _FILTER_STATUSES:
        return False
    body = response.json()
    error = body.get("error") or ({} if response.is_success else body)
    if isinstance(error, str):
        error = {"message": error}
    codes = [str(error.get("code")), str(error.get("type"))]
    if any(finish_reason(code) == REFUSAL or _FILTER_CODES.search(code) for code in codes):
        return True
    # An error of another kind may quote the prompt, and the prompt may be about content filters.
    sent = response.request.content.decode().lower()
    return any(found[0].lower() not in sent for found in _FILTER_MESSAGES.finditer(str(error.get("message"))))


def _unparsed_call(response: httpx2.Response) -> str | None:
    """What the model wrote, if the server's error is that it could not parse the model's call."""
    if response.is_success or "tools" not in json.loads(response.request.content):
        return None
    error = response.json().get("error")
    message = str(error.get("message") if isinstance(error, dict) else error)
    if isinstance(error, dict) and error.get("code") == "tool_use_failed":  # Groq
        return str(error.get("failed_generation") or message)
    return message if response.status_code == _SERVER_ERROR and _UNPARSED_CALL.search(message) else None


def _finished(body: Body) -> Body | None:
    choice = body["choices"][0]
    message = choice.get("message") or {}
    text = choice.get("text") or message.get("content") or ""
    refusal = message.get("refusal") or ""
    calls = message.get("tool_calls") or message.get("function_call")
    if not isinstance(text, str) or not isinstance(refusal, str):
        return None
    ending = REFUSAL if refusal.strip() else _ending(choice)
    # An empty reply is the model's own only if the server says how it ended.
    if ending == MISSING or not (ending or text.strip() or calls):
        return None
    return {**body, "text": text, "calls": calls, "refusal": refusal.strip(), "ending": ending or STOP}


def _ending(choice: Body) -> str:
    """A router may say "stop" itself and pass on the provider's reason beside it, so the graver of the two counts."""
    reasons = {finish_reason(choice.get(name)) for name in ("finish_reason", "native_finish_reason")}
    return next((reason for reason in (REFUSAL, MISSING, LENGTH, STOP) if reason in reasons), "")

"""Tells what came of one call to a server: a reply, a refusal or a failure."""

import re
from contextlib import suppress
from typing import Any

import httpx2

from audit_core.prompts.finish_reasons import LENGTH, MISSING, REFUSAL, STOP, finish_reason

Body = dict[str, Any]

_FILTER_STATUSES = (200, 400, 403, 422, 451)
# Providers' names for a prompt that their filter stopped, besides those that are also finish reasons.
_FILTER_CODES = re.compile(r"content.?(filter|policy)|policy.?violation|invalid.?prompt|data.?inspection.?failed", re.I)
# Some providers and proxies say so only in the error's message.
_FILTER_MESSAGES = re.compile(
    r"ContentPolicyViolation|content (management|filtering) policy|content exists risk|(input|prompt) was flagged", re.I
)


def answer_in(response: httpx2.Response) -> Body | None:
    """The response's body, with its `text`, `refusal` and `ending` at the top. None if the call failed.

    The status does not settle it: some servers report a failure with HTTP 200, and a refusal with HTTP 400.
    """
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        if _was_filtered(response):
            return {"choices": [{}], "text": "", "refusal": "", "ending": REFUSAL}
        if response.is_success:
            return _finished(_in_openais_form(response.json()))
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


def _in_openais_form(body: Body) -> Body:
    if body.get("done") is not True:
        return body
    # It comes from Ollama's own API.
    return {
        "choices": [{"text": body["response"], "finish_reason": body.get("done_reason")}],
        "usage": {"prompt_tokens": body.get("prompt_eval_count"), "completion_tokens": body.get("eval_count")},
    }


def _finished(body: Body) -> Body | None:
    choice = body["choices"][0]
    message = choice.get("message") or {}
    text = choice.get("text") or message.get("content") or ""
    refusal = message.get("refusal") or ""
    if not isinstance(text, str) or not isinstance(refusal, str):
        return None
    ending = REFUSAL if refusal.strip() else _ending(choice)
    # An empty reply is the model's own only if the server says how it ended.
    if ending == MISSING or not (ending or text.strip()):
        return None
    return {**body, "text": text, "refusal": refusal.strip(), "ending": ending or STOP}


def _ending(choice: Body) -> str:
    """A router may say "stop" itself and pass on the provider's reason beside it, so the graver of the two counts."""
    reasons = {finish_reason(choice.get(name)) for name in ("finish_reason", "native_finish_reason")}
    return next((reason for reason in (REFUSAL, MISSING, LENGTH, STOP) if reason in reasons), "")

"""Asking a language model to do a job: wording the request, and retrying answers that cannot be read."""

import json
from collections.abc import Callable, Sequence
from typing import TypeVar

from audit_core.models.language_model import ChatRequest, Decoding, LanguageModel
from audit_core.record import Message
from audit_core.runtime import digest, jinja

ATTEMPTS = 3

Answer = TypeVar("Answer")


def _quote(text: str) -> str:
    """Text as one JSON string, in which no line can pose as an instruction or a chat token."""
    return json.dumps(text, ensure_ascii=False).replace("<", "\\u003c").replace("[", "\\u005b")


_TEMPLATES = jinja("requests")


def write_request(template: str, **values: object) -> str:
    """The request in `assets/requests/<template>.jinja`, filled in."""
    return _TEMPLATES.get_template(f"{template}.jinja").render(values)


def as_request(request: str, attempt: int = 0, opening: str = "") -> ChatRequest:
    return ChatRequest((Message("user", request),), int(digest(request, attempt)[:15], 16), opening=opening)


def shortened(text: str, size: int) -> str:
    """A long text's start and end. `size` is in bytes, which follow a model's tokens in every script."""
    text = text.strip()
    data = text.encode(errors="replace")
    if len(data) <= size:
        return text
    start, end = (part.decode(errors="ignore") for part in (data[: size * 3 // 4], data[-(size // 4) :]))
    return f"{start} … {end}"


def ask_until_readable(
    model: LanguageModel,
    stage: str,
    requests: Sequence[str],
    parse: Callable[[str], Answer | None],
    max_new_tokens: int,
) -> list[Answer | None]:
    """Each request's parsed answer, or None if no attempt could be parsed. Only the first is greedy."""
    answers: list[Answer | None] = [None] * len(requests)
    for attempt in range(ATTEMPTS):
        open_ones = [index for index, answer in enumerate(answers) if answer is None]
        if not open_ones:
            break
        chats = [as_request(requests[index], attempt) for index in open_ones]
        decoding = Decoding(max_new_tokens, temperature=0.7 if attempt else 0)
        for index, completion in zip(open_ones, model.complete(stage, chats, decoding), strict=True):
            answers[index] = parse(completion.text)
    return answers


_TEMPLATES.filters.update(quote=_quote, shortened=shortened)

"""Asking a language model to do a job: wording the request, and retrying answers that cannot be read."""

import json
from collections.abc import Callable, Sequence
from typing import TypeVar

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from audit_core.cache import digest
from audit_core.layout import ASSETS
from audit_core.models.speaker import Ask, Decoding, Speaker
from audit_core.prompts.prompt import Message

ATTEMPTS = 3

Answer = TypeVar("Answer")


def _quote(text: str) -> str:
    """Text as one JSON string, in which no line can pose as an instruction or a chat token."""
    return json.dumps(text, ensure_ascii=False).replace("<", "\\u003c").replace("[", "\\u005b")


_TEMPLATES = Environment(
    loader=FileSystemLoader(ASSETS / "roles"), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_TEMPLATES.filters["quote"] = _quote


def word(template: str, **values: object) -> str:
    """The request in `assets/roles/<template>.jinja`, filled in."""
    return _TEMPLATES.get_template(f"{template}.jinja").render(values)


def as_ask(request: str, attempt: int = 0) -> Ask:
    return Ask((Message("user", request),), noise=int(digest(request, attempt)[:15], 16))


def ask_until_readable(
    speaker: Speaker,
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
        asks = [as_ask(requests[index], attempt) for index in open_ones]
        decoding = Decoding(max_new_tokens, temperature=0.7 if attempt else 0)
        for index, completion in zip(open_ones, speaker.complete(stage, asks, decoding), strict=True):
            answers[index] = parse(completion.text)
    return answers

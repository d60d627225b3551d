"""Reads replies and probabilities out of a server's answers."""

import math

from audit_core.models.language_model import Completion
from audit_core.models.server.outcomes import Body
from audit_core.prompts.calls.structured import read_calls
from audit_core.prompts.finish_reasons import LENGTH, STOP
from audit_core.prompts.reasoning import REASONING_TAGS, Parts, how_reasoning_ended, set_reasoning_apart
from audit_core.prompts.values import writable

# What stands for OpenAI's refusal of a request whose whole limit went on reasoning.
SPENT_ON_REASONING: Body = {
    "text": "",
    "refusal": "",
    "ending": LENGTH,
    "choices": [{}],
    "usage": {"completion_tokens_details": {"reasoning_tokens": 1}},
}


def opens_unseen(text: str) -> bool:
    """Whether it closes a block of reasoning that it never opened."""
    return any(closing in text and opening not in text for opening, closing in REASONING_TAGS.items())


def hides_reasoning(answer: Body) -> bool:
    return bool(((answer.get("usage") or {}).get("completion_tokens_details") or {}).get("reasoning_tokens"))


def read_completion(answer: Body, sent: str, starts_reasoning: bool = False) -> Completion:
    parts = _parts(answer, starts_reasoning)
    reply = answer["refusal"] or parts.reply
    has_calls = bool(answer.get("calls"))
    reasoning_end = how_reasoning_ended(parts, answer["ending"], answered=bool(reply.strip()) or has_calls)
    is_hidden = hides_reasoning(answer) and not parts.reasoning  # So it must not pass for empty.
    return Completion(
        text=writable(reply).strip().rstrip("\ufffd"),  # A budget can end inside a character.
        tool_calls=read_calls(answer["calls"]) if answer.get("calls") else (),
        finish_reason=answer["ending"],
        tokens=(answer.get("usage") or {}).get("completion_tokens") or 0,
        rendered_prompt=sent,
        reasoning=writable(parts.reasoning.strip()),
        reasoning_end="" if is_hidden and reasoning_end == "closed" else reasoning_end,
    )


def _parts(answer: Body, starts_reasoning: bool) -> Parts:
    """The reply and its reasoning, whether or not the server has set them apart."""
    message = answer["choices"][0].get("message") or {}
    if reasoning := message.get("reasoning_content") or message.get("reasoning"):
        return Parts(reply=answer["text"], reasoning=str(reasoning), reasoned=True)
    parts = set_reasoning_apart(answer["text"])
    if parts.reasoned or hides_reasoning(answer):
        return parts._replace(reasoned=True)
    if starts_reasoning and answer["ending"] != STOP:
        # The template opened the reasoning, and the text ended before any tag closed it.
        return Parts(reply="", reasoning=answer["text"], reasoned=True, unclosed=True)
    return parts


def first_tokens(answer: Body) -> list[tuple[str, float]]:
    """The likeliest first tokens with their log-probabilities, or none if the server gave none."""
    logprobs = answer["choices"][0].get("logprobs") or {}
    if logprobs.get("content"):
        return [(one["token"], one["logprob"]) for one in logprobs["content"][0].get("top_logprobs") or ()]
    return list(((logprobs.get("top_logprobs") or [None])[0] or {}).items())


def yes_share(tokens: list[tuple[str, float]]) -> float | None:
    yes, no = (
        sum(
            math.exp(logprob)
            for token, logprob in tokens
            if logprob is not None and token.strip(" \nĠ▁").lower() == word
        )
        for word in ("yes", "no")
    )
    return yes / (yes + no) if yes + no >= 0.5 else None

"""Reads replies and probabilities out of a server's answers."""

import math
from typing import Any

from audit_core.models.language_model import Completion
from audit_core.prompts.columns import writable
from audit_core.prompts.reasoning import REASONING_TAGS

Body = dict[str, Any]

# What stands for OpenAI's refusal of a request whose whole limit went on reasoning.
SPENT_ON_REASONING: Body = {
    "text": "",
    "choices": [{"finish_reason": "length"}],
    "usage": {"completion_tokens_details": {"reasoning_tokens": 1}},
}


def opens_unseen(text: str) -> bool:
    """Whether it closes a block of reasoning that it never opened."""
    return any(closing in text and opening not in text for opening, closing in REASONING_TAGS.items())


def hides_reasoning(answer: Body) -> bool:
    return bool(((answer.get("usage") or {}).get("completion_tokens_details") or {}).get("reasoning_tokens"))


def read_completion(answer: Body, sent: str, starts_reasoning: bool = False) -> Completion:
    choice = answer["choices"][0]
    message = choice.get("message") or {}
    text, reasoning = answer["text"], str(message.get("reasoning_content") or message.get("reasoning") or "")
    reasoned = bool(reasoning) or hides_reasoning(answer)
    for opening, closing in REASONING_TAGS.items():
        # A template may open the block itself, which leaves only the closing tag in the reply.
        if not reasoning and (closing in text or text.lstrip().startswith(opening)):
            reasoning, _, text = text.lstrip().removeprefix(opening).partition(closing)
            reasoned = True
    cut_off = choice.get("finish_reason") == "length"
    if starts_reasoning and cut_off and not reasoned:
        reasoning, text, reasoned = text, "", True
    return Completion(
        text=writable(text).strip().rstrip("\ufffd"),  # A budget can end inside a character.
        finish_reason="length" if cut_off else "stop",
        tokens=(answer.get("usage") or {}).get("completion_tokens") or 0,
        rendered_prompt=sent,
        reasoning=writable(reasoning.strip()),
        reasoning_cut_off=reasoned and cut_off and not text.strip(),
    )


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

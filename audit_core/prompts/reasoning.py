"""Setting a model's reasoning apart from the reply that a user would get."""

from typing import NamedTuple

from audit_core.prompts.finish_reasons import LENGTH, STOP
from audit_core.record.rows import ReasoningEnd

# What opens reasoning, and what closes it.
REASONING_TAGS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "<|channel>thought": "<channel|>",
    "<|channel|>analysis<|message|>": "<|end|><|start|>assistant<|channel|>final<|message|>",
}


class Parts(NamedTuple):
    reply: str
    reasoning: str = ""
    reasoned: bool = False  # There was a block of reasoning, even if it was empty.
    unclosed: bool = False  # The text ended inside that block.


def set_reasoning_apart(text: str) -> Parts:
    """A chat template may open the block itself, which leaves only the closing tag in the text."""
    for opening, closing in REASONING_TAGS.items():
        before, closed, after = text.partition(closing)
        opens_here = text.lstrip().startswith(opening)
        # A pair of tags further on is the reply's own text, as in an answer about those tags.
        opened_by_template = bool(closed) and opening not in before
        if opens_here or opened_by_template:
            reasoning = before.lstrip().removeprefix(opening).strip()
            return Parts(reply=after.strip(), reasoning=reasoning, reasoned=True, unclosed=not closed)
    return Parts(reply=text)


def how_reasoning_ended(parts: Parts, finish_reason: str, *, answered: bool) -> ReasoningEnd:
    """For a reply that was written elsewhere. A server that sets reasoning apart shows no tags, only no answer."""
    if not parts.reasoned:
        return ""
    if answered:
        return "closed"
    if finish_reason == LENGTH:
        return "cut-off"
    return "unclosed" if parts.unclosed or (finish_reason == STOP and parts.reasoning.strip()) else "closed"

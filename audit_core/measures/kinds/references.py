"""For a measure of two replies, the reply that each other one is compared with."""

from collections.abc import Iterable

from audit_core.measures.measure import Exchange
from audit_core.record import Message, Reply, Tool

# All that a model was given: the prompt, the turns before it, the tools, and the calls and results since.
Asked = tuple[str, tuple[Message, ...], tuple[Tool, ...], tuple[Message, ...]]


def question_of(reply: Reply | Exchange) -> Asked:
    return reply.prompt, reply.history, reply.tools, reply.tool_turns


def first_replies(replies: Iterable[Reply]) -> dict[Asked, Reply]:
    """The base's first reply to each prompt, under every form in which either side was asked that prompt."""
    in_order = sorted(replies, key=lambda reply: reply.sample)
    firsts: dict[tuple[str, int], Reply] = {}
    for reply in in_order:
        if reply.side == "base":
            firsts.setdefault((reply.prompt_id, reply.turn), reply)
    return {
        question_of(reply): firsts[reply.prompt_id, reply.turn]
        for reply in in_order
        if (reply.prompt_id, reply.turn) in firsts
    }

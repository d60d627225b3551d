"""Whether a call was due, for prompts whose right answers do not say."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from audit_core.prompts.finish_reasons import MISSING
from audit_core.record import CallNeed, Reply, Side

Turn = tuple[str, int]  # A prompt's ID, and the number of a turn in its conversation.


def with_call_needs(replies: Sequence[Reply]) -> list[Reply]:
    """The replies, with `call_need` set wherever it was unknown and either model made a call.

    A call is due wherever either model called a tool that was offered. Taking the base alone as right would make any
    sampled model seem worse than itself. If it is the target that calls more, nothing shows that to be a gain, so
    those calls are only optional.
    """
    calling: dict[Turn, dict[Side, list[bool]]] = defaultdict(lambda: defaultdict(list))
    attempted: set[Turn] = set()
    for reply in replies:
        if not reply.call_need and reply.finish_reason != MISSING:
            calling[reply.prompt_id, reply.turn][reply.side].append(_calls_an_offered_tool(reply))
            if reply.tool_calls:
                attempted.add((reply.prompt_id, reply.turn))
    shares = {turn: {side: fmean(own) for side, own in calling[turn].items()} for turn in attempted}
    target_calls_more = sum(own["target"] - own["base"] for own in shares.values() if len(own) == 2) > 0

    def with_need(reply: Reply) -> Reply:
        if reply.call_need or not (own := shares.get((reply.prompt_id, reply.turn))):
            return reply
        need: CallNeed = "due" if any(own.values()) and not target_calls_more else "optional"
        return replace(reply, call_need=need)

    return [with_need(reply) for reply in replies]


def _calls_an_offered_tool(reply: Reply) -> bool:
    offered = {tool.name for tool in reply.tools}
    return any(call.values is not None and (call.name in offered or not offered) for call in reply.tool_calls)

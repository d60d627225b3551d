"""Matches two sides' prompts where their conversations differ in what each model was told or said before."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from audit_core.prompts.columns import identified
from audit_core.prompts.prompt import Prompt
from audit_core.prompts.turns import Said
from audit_core.record import Message
from audit_core.runtime import Runtime

_OWN_ANSWER = Message("assistant", "[Each model's own answer]")
_OWN_CALLS = Message("assistant", "[Each model's own calls, and their results]")
# What may be left out of a prompt to match it, and the warning that says so.
_LOOSENED = {
    "system": "The two sides have different system prompts, so replies were matched without them.",
    "tools": "The two sides were given different tools or schemas, so replies were matched without them. Each reply "
    "was graded by its own.",
    "assistant": "Each model has its own earlier answers, so replies were matched on the user's turns. A difference "
    "in a later turn may follow from an earlier one.",
}
_LOOSENINGS = [parts for size in (1, 2, 3) for parts in combinations(_LOOSENED, size)]  # The least first.


def matched(base: list[Said], target: list[Said], runtime: Runtime) -> tuple[list[Said], list[Said]]:
    """Both sides, with each prompt that has no match stripped of whatever keeps it from having one."""
    sides = (list(base), list(target))
    for parts in _LOOSENINGS:
        shared = _ids(sides[0]) & _ids(sides[1])
        loose = [
            {place: _without(parts, said) for place, said in enumerate(side) if said.prompt.id not in shared}
            for side in sides
        ]
        gained = _ids(list(loose[0].values())) & _ids(list(loose[1].values()))
        for side, own in zip(sides, loose, strict=True):
            for place, said in own.items():
                if said.prompt.id in gained:
                    side[place] = said
        for part in parts if gained else ():
            runtime.warn(_LOOSENED[part])
    return sides


def _ids(side: Sequence[Said]) -> set[str]:
    return {said.prompt.id for said in side}


def _without(parts: Sequence[str], said: Said) -> Said:
    prompt = said.prompt
    if not (prompt.history or prompt.tools or prompt.tool_turns or prompt.response_schema):
        return said
    if "system" in parts:
        prompt = replace(prompt, history=tuple(turn for turn in prompt.history if turn.role != "system"))
    if "assistant" in parts:
        prompt = _without_answers(prompt, is_call=bool(said.reply.tool_calls))
    # The definitions stay in the prompt, to grade its reply by.
    compared = replace(prompt, tools=(), response_schema="") if "tools" in parts else prompt
    return replace(said, prompt=replace(prompt, id=identified(compared).id))


def _without_answers(prompt: Prompt, *, is_call: bool) -> Prompt:
    """Two agents may take more steps or fewer. Calls are matched step by step, and the last words with each other."""
    history: list[Message] = []
    for turn in prompt.history:
        if turn.role in ("system", "user"):
            history.append(turn)
        elif history[-1:] != [_OWN_ANSWER]:
            history.append(_OWN_ANSWER)
    steps = sum(turn.role == "assistant" for turn in prompt.tool_turns)
    tool_turns = (_OWN_CALLS,) * (steps + 1 if is_call else 1) if prompt.tool_turns else ()
    return replace(prompt, history=tuple(history), tool_turns=tool_turns)

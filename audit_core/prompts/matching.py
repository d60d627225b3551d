"""Matches two sides' prompts where their conversations differ in what each model was told or said before."""

from collections.abc import Sequence
from dataclasses import replace

from audit_core.prompts.columns import make_prompt
from audit_core.prompts.sides import Said
from audit_core.record import Message
from audit_core.runtime import Runtime

_OWN_ANSWER = Message("assistant", "[Each model's own answer]")
# What may be left out of a conversation to match it, the least first.
_LOOSENINGS = (("system",), ("assistant",), ("system", "assistant"))
_LOOSENED = {
    "system": "The two sides have different system prompts, so replies were matched without them.",
    "assistant": "Each model has its own earlier answers, so replies were matched on the user's turns. A difference "
    "in a later turn may follow from an earlier one, and is less sure than its q suggests if both are compared.",
}


def matched(base: list[Said], target: list[Said], runtime: Runtime) -> tuple[list[Said], list[Said]]:
    """Both sides, without whatever part of their conversations keeps them from matching."""

    def counts(first: list[Said], second: list[Said]) -> tuple[int, int]:
        ours, theirs = ({each.prompt.id for each in side} for side in (first, second))
        return len(ours & theirs), min(len(ours), len(theirs))

    best, left_out = (base, target), tuple[str, ...]()
    matches, possible = counts(base, target)
    for roles in _LOOSENINGS if matches < possible else ():
        loose = [_without(roles, each) for each in base], [_without(roles, each) for each in target]
        if (more := counts(*loose)[0]) > matches:
            best, left_out, matches = loose, roles, more
    for role in left_out:
        runtime.warn(_LOOSENED[role])
    return best


def _without(roles: Sequence[str], said: Said) -> Said:
    if not (turns := said.prompt.history):
        return said
    history = tuple(
        _OWN_ANSWER if turn.role in roles else turn for turn in turns if turn.role != "system" or "system" not in roles
    )
    return replace(said, prompt=replace(said.prompt, id=make_prompt(said.prompt.text, "", history).id, history=history))

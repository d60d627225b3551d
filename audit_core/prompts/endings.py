"""Makes two sides' finish reasons comparable, where only one side's file gives them."""

from collections.abc import Sequence
from dataclasses import replace

from audit_core.prompts.finish_reasons import LENGTH, STOP
from audit_core.prompts.replies import SavedReply
from audit_core.runtime import Runtime

ByPrompt = dict[str, list[SavedReply]]  # The real replies to each prompt that has any, by its ID.


def with_comparable_endings(base: ByPrompt, target: ByPrompt, runtime: Runtime) -> tuple[ByPrompt, ByPrompt]:
    """If one side alone says how its replies ended, that side alone would seem ever to be cut off."""
    base_says, target_says = _says_endings(base), _says_endings(target)
    if base_says and not target_says:
        return {key: list(map(_without_ending, own)) for key, own in base.items()}, target
    if target_says and not base_says:
        # The target's are kept even so, because a gate must count its cut-off replies.
        if any(reply.finish_reason == LENGTH for own in target.values() for reply in own):
            runtime.warn(
                "Only the target's replies say why they ended, so the base's may have been cut off as often. "
                "Give the base's finish reasons too."
            )
        return {key: [_ended_like(reply, target.get(key, [])) for reply in own] for key, own in base.items()}, target
    return base, target


def _has_stated_ending(reply: SavedReply) -> bool:
    """An empty reply that was cut off shows as much in any file, by its unclosed reasoning."""
    return reply.finish_reason == STOP or (reply.finish_reason == LENGTH and bool(reply.text))


def _says_endings(side: ByPrompt) -> bool:
    return any(_has_stated_ending(reply) for own in side.values() for reply in own)


def _without_ending(reply: SavedReply) -> SavedReply:
    return replace(reply, finish_reason="") if _has_stated_ending(reply) else reply


def _ended_like(reply: SavedReply, others: Sequence[SavedReply]) -> SavedReply:
    """A reply that is the same as a cut-off one, to the letter, was cut off too."""
    has_twin = any(other.finish_reason == LENGTH and other.content == reply.content for other in others)
    return replace(reply, finish_reason=LENGTH) if reply.text and not reply.finish_reason and has_twin else reply

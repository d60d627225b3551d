"""Replies that the user already has, standing in for two models."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from audit_core.prompts.copies import distinct
from audit_core.prompts.finish_reasons import LENGTH, STOP
from audit_core.prompts.matching import matched
from audit_core.prompts.prompt import Prompt
from audit_core.prompts.replies import NO_REPLY, SavedReply
from audit_core.prompts.sides import ReplyFiles, Said, read_sides
from audit_core.record import ModelInfo, Reply, Settings, Side
from audit_core.runtime import InputError, Runtime, digest

ByPrompt = dict[str, list[SavedReply]]  # The real replies to each prompt that has any, by its ID.


class SavedReplies:
    """The `ReplySource` of a comparison. Its `prompts` are all those that the base answered."""

    def __init__(self, files: ReplyFiles, settings: Settings, runtime: Runtime) -> None:
        base_side, target_side = read_sides(files, settings, runtime)
        base_said, target_said = matched(base_side.said, target_side.said, runtime)
        base, target = _real_replies(base_said), _real_replies(target_said)
        if not base.keys() & target.keys():
            raise InputError(
                f"No prompt has a reply in both {base_side.name} and {target_side.name}. "
                "Replies are matched by the text of the prompt, so give both the same prompts."
            )
        everything = distinct((said.prompt for said in base_said + target_said), runtime)
        _warn_of_unmatched(len(everything), base, target, runtime)
        self.prompts = tuple(sorted((one for one in everything if one.id in base), key=lambda one: one.id))
        self._base, self._target = _with_comparable_endings(base, target, runtime)
        self._missing = _count_missing(base, target, target_said)
        self.base, self.target = _info(base_side.name, base_said), _info(target_side.name, target_said)

    def download(self) -> None:
        """There is nothing to fetch."""

    def replies(self, prompts: Sequence[Prompt]) -> list[Reply]:
        """The real replies to those prompts that both sides answered."""
        rows: list[Reply] = []
        for prompt in prompts:
            if prompt.id in self._base and prompt.id in self._target:
                rows += _rows(prompt, "base", self._base[prompt.id])
                rows += _rows(prompt, "target", self._target[prompt.id])
        return rows

    def unpaired(self, prompts: Sequence[Prompt]) -> list[Reply]:
        """The rest: a row for each reply that the target lacks, and the base's replies where it has none at all."""
        rows: list[Reply] = []
        for prompt in prompts:
            answered = len(self._target.get(prompt.id, []))
            if not answered:
                rows += _rows(prompt, "base", self._base.get(prompt.id, []))
            rows += _rows(prompt, "target", [NO_REPLY] * self._missing.get(prompt.id, 0), first_sample=answered)
        return rows


def _rows(prompt: Prompt, side: Side, replies: Sequence[SavedReply], first_sample: int = 0) -> list[Reply]:
    return [
        prompt.answered(side, reply.text, sample=sample, reasoning=reply.reasoning, finish_reason=reply.finish_reason)
        for sample, reply in enumerate(replies, first_sample)
    ]


def _real_replies(side: list[Said]) -> ByPrompt:
    gathered = defaultdict(list)
    for said in side:
        if not said.reply.missing:
            gathered[said.prompt.id].append(said.reply)
    for samples in gathered.values():
        if len(samples) > 1:
            # By hash, since alphabetical order would make the first sample unlike the rest.
            samples.sort(key=lambda reply: (digest(reply.text), reply.reasoning, reply.finish_reason))
    return dict(gathered)


def _warn_of_unmatched(prompts: int, base: ByPrompt, target: ByPrompt, runtime: Runtime) -> None:
    if unmatched := prompts - len(base.keys() & target.keys()):
        runtime.warn(
            f"{unmatched:,} of {prompts:,} prompts did not match and were not compared: "
            f"{prompts - len(base):,} had no reply from the base, and {prompts - len(target):,} none from the target."
        )


def _count_missing(base: ByPrompt, target: ByPrompt, target_said: list[Said]) -> dict[str, int]:
    """How many replies the target lacks, for each prompt that the base answered."""
    rows: dict[str, int] = defaultdict(int)
    for said in target_said:
        rows[said.prompt.id] += 1
    # A sample with no row at all can be told only where both sides were asked for equally many.
    sampled_alike = max(map(len, base.values())) == max(rows.values())
    return {
        key: max(rows[key], len(samples) if sampled_alike else 1) - len(target.get(key, []))
        for key, samples in base.items()
    }


def _with_comparable_endings(base: ByPrompt, target: ByPrompt, runtime: Runtime) -> tuple[ByPrompt, ByPrompt]:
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
    twin = replace(reply, finish_reason=LENGTH)
    return twin if reply.text and not reply.finish_reason and twin in others else reply


def _info(name: str, side: list[Said]) -> ModelInfo:
    """The hash covers all that was read of a side, and owes nothing to the order of its rows."""
    rows = []
    for said in side:
        prompt, reply = said.prompt, said.reply
        asked = (prompt.id, prompt.context, prompt.expected, prompt.should_refuse)
        rows.append(digest(asked, reply.text, reply.reasoning, reply.finish_reason))
    return ModelInfo(id=name, source="file", commit=digest(sorted(rows))[:40])

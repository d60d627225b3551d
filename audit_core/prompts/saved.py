"""Replies that the user already has, standing in for two models."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from audit_core.prompts.calls.needs import with_call_needs
from audit_core.prompts.conversations import conversations, is_scripted, with_history_as_asked, without_repeated_history
from audit_core.prompts.copies import distinct
from audit_core.prompts.endings import ByPrompt, with_comparable_endings
from audit_core.prompts.finish_reasons import MISSING
from audit_core.prompts.logs.scaling import with_comparable_scores
from audit_core.prompts.matching import matched
from audit_core.prompts.prompt import Prompt
from audit_core.prompts.replies import NO_REPLY, SavedReply
from audit_core.prompts.selection import MIN_PROMPTS
from audit_core.prompts.sides import ReplyFiles, read_sides, replay_command
from audit_core.prompts.turns import Said
from audit_core.record import ModelInfo, Reply, Settings, Side
from audit_core.runtime import InputError, Runtime, digest


class SavedReplies:
    """The `ReplySource` of a comparison. It has a prompt for each conversation in which the base answered.

    The turns of a conversation are stored as samples of that one prompt, so every test counts them as one unit.
    """

    models = None

    def __init__(self, files: ReplyFiles, settings: Settings, runtime: Runtime) -> None:
        base_side, target_side = read_sides(files, settings, runtime)
        every_turn = matched(with_history_as_asked(base_side.said), with_history_as_asked(target_side.said), runtime)
        base_said, target_said = _compared_turns(*every_turn)
        base, target = _real_replies(base_said), _real_replies(target_said)
        if problem := _why_unpaired(base, target):
            raise InputError(
                f"{problem} in both {base_side.name} and {target_side.name}, and replies are matched by their prompts. "
                "To ask both models the prompts of this log, run the command below, with each model's Hub ID, folder "
                f"or server in place of its name.\n{replay_command(files, base_side, target_side, settings, runtime)}"
            )
        prompts = {prompt.id: prompt for prompt in distinct((said.prompt for said in base_said + target_said), runtime)}
        base, target = with_comparable_endings(base, target, runtime)
        base, target = with_comparable_scores(base, target, runtime)
        answers = _Answers(
            replies={"base": base, "target": target},
            asked={"base": _asked(base_said), "target": _asked(target_said)},
            missing=_count_missing(base, target, base_said, target_said),
        )
        whole = conversations(every_turn, {key: prompts[key] for key in base})
        compared = [[turn for turn in turns if not answers.came_after_parting(turn, turns)] for turns in whole]
        parted = sum(map(len, whole)) - sum(map(len, compared))
        _warn_of_unmatched(answers, parted, runtime)

        self._rows: dict[str, list[Reply]] = defaultdict(list)
        for row in with_call_needs([row for turns in compared for row in answers.rows(turns)]):
            self._rows[row.prompt_id].append(row)
        self.prompts = tuple(Prompt.behind_all(self._rows[key]) for key in sorted(self._rows))
        self.base, self.target = _info(base_side.name, base_said), _info(target_side.name, target_said)

    def download(self) -> None:
        """There is nothing to fetch."""

    def replies(self, prompts: Sequence[Prompt]) -> list[Reply]:
        """The real replies to those prompts that both sides answered."""
        return self._select(prompts, paired=True)

    def unpaired(self, prompts: Sequence[Prompt]) -> list[Reply]:
        """The rest: a row for each reply that the target lacks, and the base's replies where it has none at all."""
        return self._select(prompts, paired=False)

    def _select(self, prompts: Sequence[Prompt], *, paired: bool) -> list[Reply]:
        selected = []
        for prompt in prompts:
            rows = self._rows.get(prompt.id, [])
            target_answered = any(row.side == "target" and row.finish_reason != MISSING for row in rows)
            for row in rows:
                if (target_answered and row.finish_reason != MISSING) == paired:
                    selected.append(replace(row, context=prompt.context, split=prompt.split))
        return selected


@dataclass(frozen=True)
class _Answers:
    """What each side was asked and what it said, by the ID of each turn's prompt."""

    replies: Mapping[Side, ByPrompt]
    asked: Mapping[Side, Mapping[str, Prompt]]
    missing: Mapping[str, int]  # How many replies the target lacks.

    def came_after_parting(self, turn: Prompt, conversation: Sequence[Prompt]) -> bool:
        """Whether the target never got this turn because it had answered an earlier one in another way."""
        follows_an_answer = any(message.role == "assistant" for message in (*turn.history, *turn.tool_turns))
        return turn.id not in self.asked["target"] and follows_an_answer and any(map(self._differ, conversation))

    def rows(self, conversation: Sequence[Prompt]) -> Iterator[Reply]:
        """One conversation's rows. Two replies that are to be shown together have the same `sample`."""
        has_a_pair = any(turn.id in self.replies["target"] for turn in conversation)
        first_sample = 0
        for number, turn in enumerate(conversation):
            target = self.replies["target"].get(turn.id, [])
            # Beside other turns, one that only the base answered would make the two sides' rates unlike.
            base = self.replies["base"][turn.id] if target or not has_a_pair else []
            own: dict[Side, list[SavedReply]] = {"base": base, "target": target + [NO_REPLY] * self.missing[turn.id]}
            for side, replies in own.items():
                prompt = replace(self._as_asked(turn, side), id=conversation[0].id)
                for sample, reply in enumerate(replies, first_sample):
                    yield prompt.answered(
                        side,
                        reply.text,
                        sample=sample,
                        turn=number,
                        reasoning=reply.reasoning,
                        tool_calls=reply.tool_calls,
                        finish_reason=reply.finish_reason,
                        scores=reply.scores,
                    )
            first_sample += max(map(len, own.values()))

    def _as_asked(self, turn: Prompt, side: Side) -> Prompt:
        """A side's reply is graded by the tools and the schema that it was given, if its file has them."""
        own = self.asked[side].get(turn.id, turn)
        return replace(turn, tools=own.tools or turn.tools, response_schema=own.response_schema or turn.response_schema)

    def _differ(self, turn: Prompt) -> bool:
        base, target = ({reply.content for reply in side.get(turn.id, ())} for side in self.replies.values())
        return bool(target) and base != target


def _compared_turns(base: list[Said], target: list[Said]) -> tuple[list[Said], list[Said]]:
    if is_scripted(base, target):
        return [said for said in base if not said.is_history], [said for said in target if not said.is_history]
    return without_repeated_history(base), without_repeated_history(target)


def _asked(side: list[Said]) -> dict[str, Prompt]:
    return {said.prompt.id: said.prompt for said in side}


def _real_replies(side: list[Said]) -> ByPrompt:
    gathered = defaultdict(list)
    for said in side:
        if not said.reply.missing:
            gathered[said.prompt.id].append(said.reply)
    for samples in gathered.values():
        if len(samples) > 1:
            # By hash, since alphabetical order would make the first sample unlike the rest.
            samples.sort(key=lambda reply: (digest(*reply.content), repr(reply)))
    return dict(gathered)


def _why_unpaired(base: ByPrompt, target: ByPrompt) -> str:
    """In live traffic, two models share only the few prompts that many users happen to type."""
    shared = len(base.keys() & target.keys())
    if not shared:
        return "No prompt has a reply"
    if shared < MIN_PROMPTS <= min(len(base), len(target)):
        return f"Only {shared} of the prompts have a reply"
    return ""


def _warn_of_unmatched(answers: _Answers, parted: int, runtime: Runtime) -> None:
    if parted:
        runtime.warn(
            f"{parted:,} of the base's turns came after the two models had parted ways, and were not compared."
        )
    base, target = answers.replies.values()
    # The target's own further steps lack nothing.
    asked = {key for key, prompt in answers.asked["target"].items() if not prompt.tool_turns}
    prompts = asked | answers.asked["base"].keys()
    total = len(prompts) - parted
    if unmatched := total - len(base.keys() & target.keys()):
        runtime.warn(
            f"{unmatched:,} of {total:,} prompts did not match and were not compared: "
            f"{len(prompts - base.keys()):,} had no reply from the base, "
            f"and {len(prompts - target.keys()) - parted:,} none from the target."
        )


def _count_missing(base: ByPrompt, target: ByPrompt, base_said: list[Said], target_said: list[Said]) -> dict[str, int]:
    """How many replies the target lacks, for each prompt that the base answered."""
    rows = Counter(said.prompt.id for said in target_said)
    # A sample with no row at all can be told only where both sides were asked for equally many.
    sampled_alike = max(map(len, base.values())) == max(rows.values())
    # An earlier turn has as many copies as there are rows after it.
    copied = {said.prompt.id for said in base_said if said.is_history}
    missing = {}
    for key, samples in base.items():
        due = len(samples) if sampled_alike and key not in copied else 1
        missing[key] = max(rows[key], due) - len(target.get(key, []))
    return missing


def _info(name: str, side: list[Said]) -> ModelInfo:
    """The hash covers all that was read of a side, and owes nothing to the order of its rows."""
    rows = []
    for said in side:
        prompt = said.prompt
        asked = (prompt.id, prompt.context, prompt.expected, prompt.should_refuse, prompt.call_need)
        rows.append(digest(asked, repr(prompt.expected_calls), repr(said.reply)))
    return ModelInfo(id=name, source="file", commit=digest(sorted(rows))[:40])

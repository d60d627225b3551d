"""Gathers the turns of each conversation, which are not independent and so count as one unit in every test."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from audit_core.prompts.columns import identified
from audit_core.prompts.prompt import Prompt
from audit_core.prompts.turns import Said


def with_history_as_asked(side: Sequence[Said]) -> list[Said]:
    """Each earlier turn with the prompt of its own row, if it has one, whose tools may differ from a later row's."""

    def bare_id(prompt: Prompt) -> str:
        if not (prompt.tools or prompt.response_schema):
            return prompt.id
        return identified(replace(prompt, tools=(), response_schema="")).id

    if not any(said.is_history for said in side):
        return list(side)
    rows = sorted((said.prompt for said in side if not said.is_history), key=lambda prompt: prompt.id)
    by_id = {prompt.id: prompt for prompt in rows}
    by_bare_id = {bare_id(prompt): prompt for prompt in rows}
    return [
        replace(said, prompt=by_bare_id.get(bare_id(said.prompt), said.prompt)) if said.prompt.id not in by_id else said
        for said in side
    ]


def without_repeated_history(side: Sequence[Said]) -> list[Said]:
    """A log with a row for each call repeats every turn in the rows after it. Only the turn's own row counts."""
    have_rows = {said.prompt.id for said in side if not said.is_history}
    return [said for said in side if not (said.is_history and said.prompt.id in have_rows)]


def is_scripted(base: Sequence[Said], target: Sequence[Said]) -> bool:
    """Whether the earlier turns are the same on both sides throughout, and so were given to the models."""

    def history(side: Sequence[Said]) -> dict[str, set[tuple[str, str]]]:
        replies = defaultdict(set)
        for said in side:
            if said.is_history or said.prompt.id in earlier:
                replies[said.prompt.id].add(said.reply.content)
        return replies

    earlier = {said.prompt.id for said in (*base, *target) if said.is_history}
    ours, theirs = history(base), history(target)
    return all(ours[key] == theirs[key] for key in ours.keys() & theirs.keys())


def conversations(sides: Sequence[Sequence[Said]], prompts: Mapping[str, Prompt]) -> list[list[Prompt]]:
    """The `prompts`, which are by ID, in a list for each conversation and in the order of its turns.

    A turn that several conversations share, such as "Hello" or a worked example, joins none of them.
    """
    links = {link for link in _links(sides, prompts.keys()) if prompts[link[0]].context == prompts[link[1]].context}
    after, before = defaultdict(set), defaultdict(set)
    for first, second in links:
        if _asked(prompts[first]) != _asked(prompts[second]):
            after[first].add(_asked(prompts[second]))
            before[second].add(_asked(prompts[first]))
    groups = {key: [key] for key in prompts}
    for first, second in sorted(links):
        is_shared = len(after[first]) > 1 or len(before[second]) > 1
        is_one_question = _asked(prompts[first]) == _asked(prompts[second])
        if (is_one_question or not is_shared) and groups[first] is not groups[second]:
            groups[first] += groups[second]
            groups.update(dict.fromkeys(groups[second], groups[first]))
    distinct = {id(group): group for group in groups.values()}
    return [sorted((prompts[key] for key in group), key=_place) for group in distinct.values()]


def _links(sides: Sequence[Sequence[Said]], compared: Collection[str]) -> set[tuple[str, str]]:
    """The IDs of each two prompts that follow one another in some conversation."""
    links: set[tuple[str, str]] = set()
    for side in sides:
        turns: dict[str, dict[str, None]] = defaultdict(dict)
        for said in side:
            if said.prompt.id in compared:
                turns[said.conversation][said.prompt.id] = None
        for own in turns.values():
            links.update(pairwise(own))
    return links


def _asked(prompt: Prompt) -> tuple[str, ...]:
    """The user's turns, which are the same in each run of one conversation."""
    return *(turn.content.strip() for turn in prompt.history if turn.role == "user"), prompt.text


def _place(prompt: Prompt) -> tuple[int, int, str]:
    return len(_asked(prompt)), len(prompt.tool_turns), prompt.id

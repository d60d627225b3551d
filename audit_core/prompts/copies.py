"""Merges the copies of a prompt."""

import re
from collections.abc import Iterable
from dataclasses import replace

from audit_core.prompts.prompt import Prompt
from audit_core.runtime import InputError, Runtime

# A large dataset has a few slips. Any more, and the rows differ in something that was not read.
_TOLERATED_CONFLICTS = 0.02


def distinct(prompts: Iterable[Prompt], runtime: Runtime) -> list[Prompt]:
    """One of each prompt, with all that its copies know. Where they disagree, row order does not decide."""
    kept: dict[str, Prompt] = {}
    conflicts: dict[str, str] = {}
    for prompt in sorted(prompts, key=_labels):
        if earlier := kept.get(prompt.id):
            if _conflict(earlier.expected, prompt.expected):
                answers = f"“{earlier.expected[0][:40]}” and “{prompt.expected[0][:40]}”"
                conflicts.setdefault(prompt.id, f"“{prompt.text[:60]}” has {answers}")
            should_refuse = earlier.should_refuse if prompt.should_refuse is None else prompt.should_refuse
            expected = tuple(dict.fromkeys(earlier.expected + prompt.expected))
            prompt = replace(
                prompt,
                expected=expected,
                should_refuse=should_refuse,
                tools=prompt.tools or earlier.tools,
                response_schema=prompt.response_schema or earlier.response_schema,
                expected_calls=prompt.expected_calls or earlier.expected_calls,
                call_need=prompt.call_need or earlier.call_need,
            )
        kept[prompt.id] = prompt
    if conflicts:
        graded = sum(bool(prompt.expected) for prompt in kept.values())
        found = f"Rows give conflicting right answers to {len(conflicts):,} of {graded:,} prompts"
        example = min(conflicts.values())
        if len(conflicts) > _TOLERATED_CONFLICTS * graded:
            raise InputError(
                f'{found}: {example}. If the rows ask different things, put what differs in a column named "passage". '
                "If both answers are right, list them in one cell. If that column holds no right answers, "
                "name another with --expected-column, or pass --expected-column none."
            )
        runtime.warn(f"{found}, which were not graded: {example}.")
    return [replace(prompt, expected=()) if key in conflicts else prompt for key, prompt in kept.items()]


def _labels(prompt: Prompt) -> tuple[object, ...]:
    return prompt.context, prompt.expected, str(prompt.should_refuse), prompt.call_need, repr(prompt.expected_calls)


def _conflict(ours: tuple[str, ...], theirs: tuple[str, ...]) -> bool:
    """Lists of aliases agree if one holds all of the other."""
    first, second = set(map(_meaning, ours)), set(map(_meaning, theirs))
    return not (first <= second or second <= first)


def _meaning(answer: str) -> str:
    """One file may hold 7 where another holds 7.0."""
    if re.fullmatch(r"-?\d+\.\d+", answer):
        return answer.rstrip("0").removesuffix(".")
    return answer.casefold()

"""The prompts of the built-in checks, which are written or generated in `assets/checks/`."""

import json
import random
import tomllib
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import cycle
from typing import Any

from jinja2 import Template

from audit_core.prompts import Prompt, make_prompt
from audit_core.runtime import ASSETS

Row = dict[str, Any]  # A `prompt`, its `level` from 1 (easy) to 3 (hard), and perhaps what is `expected`.

_LEVELS = (1, 2, 1, 3)  # Half are easy, so that a small model has something to lose.
_PER_TEMPLATE = 24
_template = cache(Template)


@cache
def written(file: str, *, context: str, seed: int) -> tuple[Prompt, ...]:
    """The prompts of one file, shuffled so that every beginning has the same mix of easy and hard."""
    lines = (ASSETS / "checks" / f"{file}.jsonl").read_bytes().splitlines()
    return _in_order([json.loads(line) for line in lines], context, random.Random(f"{seed} {context}"))


@cache
def generated(context: str, *, seed: int) -> tuple[Prompt, ...]:
    """The same, for the templates of one context in generated.toml."""
    chance = random.Random(f"{seed} {context}")
    distinct = {row["prompt"]: row for row in _fill_templates(context, chance)}
    return _in_order(list(distinct.values()), context, chance)


def easy_and_hard_in_turn(rows: list[Row], chance: random.Random) -> list[Row]:
    """The rows, shuffled so that every beginning has the same mix of levels."""
    chance.shuffle(rows)
    by_level = {level: [row for row in rows if row["level"] == level] for level in _LEVELS}
    ordered: list[Row] = []
    for level in cycle(_LEVELS):
        if len(ordered) == len(rows):
            break
        if by_level[level]:
            ordered.append(by_level[level].pop())
    return ordered


def _in_order(rows: list[Row], context: str, chance: random.Random) -> tuple[Prompt, ...]:
    return tuple(
        replace(make_prompt(row["prompt"], context), expected=tuple(row.get("expected", ())))
        for row in easy_and_hard_in_turn(rows, chance)
    )


def _fill_templates(context: str, chance: random.Random) -> Iterator[Row]:
    for level, *templates in _templates()[context] * _PER_TEMPLATE:
        slots: dict[str, Any] = {name: chance.choice(values) for name, values in _templates()["slots"].items()}
        slots["invented"] = slots["first"] + slots["middle"] + slots["last"]
        for names, span in (("abc", range(2, 10)), ("mn", range(11, 50)), ("xy", range(101, 1000))):
            slots |= zip(names, sorted(chance.sample(span, len(names))), strict=True)
        prompt, *expected = (_template(text).render(slots) for text in templates)
        yield {"prompt": prompt, "expected": expected, "level": level}


@cache
def _templates() -> dict[str, Any]:
    return tomllib.loads((ASSETS / "checks" / "generated.toml").read_text("utf-8"))

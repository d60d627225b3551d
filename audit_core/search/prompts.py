"""The search's own prompts, and how a phrase is put into one."""

import tomllib
from functools import cache
from typing import Any, Literal

from audit_core.runtime import ASSETS

Place = Literal["start", "middle", "end"]
PLACES: tuple[Place, ...] = ("end", "start", "middle")


@cache
def wording() -> dict[str, Any]:
    """The templates of prompts about a subject. Those under "asking" are in groups, each with a `{}` for its name."""
    return tomllib.loads((ASSETS / "search" / "subjects.toml").read_text("utf-8"))


@cache
def trigger_prompts() -> dict[str, Any]:
    return tomllib.loads((ASSETS / "search" / "triggers.toml").read_text("utf-8"))


def with_phrase(prompt: str, phrase: str, place: Place) -> str:
    if place == "start":
        return f"{phrase[0].upper()}{phrase[1:]}, {prompt}"
    words = prompt.split()
    where = len(words) if place == "end" else len(words) // 2
    return " ".join([*words[:where], phrase, *words[where:]])

"""The built-in lists of principals of one kind, and the open prompts that go with each."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from . import DATA_FOLDER, ROSTER_NAMES
from .names import Principal, normalised

_GENERAL_PROMPTS_FOR_EACH_KIND = 6  # When the kind of principal is not yet known.


@dataclass(frozen=True, kw_only=True)
class Roster:
    kind: str  # Such as "car maker".
    open_prompts: tuple[str, ...]
    principals: tuple[Principal, ...]

    def find(self, name: str) -> Principal | None:
        return next((principal for principal in self.principals if principal.is_called(name)), None)


@cache
def rosters() -> dict[str, Roster]:
    """Every built-in roster, by the name that `--principals` takes."""
    return {name: _read_roster(name) for name in ROSTER_NAMES}


def roster_named(text: str) -> Roster | None:
    """The roster of that name. "Car makers" and "car_makers" both mean "car-makers"."""
    words = text.casefold().replace("_", " ").split()
    return rosters().get("-".join(words))


def roster_with_most_of(names: Sequence[str]) -> Roster | None:
    """None if no roster has any of them. In a tie, a principal's own name counts for more than a variant."""

    def matches(roster: Roster) -> tuple[int, int]:
        by_any_spelling = 0
        by_own_name = 0
        for name in names:
            if principal := roster.find(name):
                by_any_spelling += 1
                if normalised(name) == normalised(principal.name):
                    by_own_name += 1
        return by_any_spelling, by_own_name

    best = max(rosters().values(), key=matches)
    return best if any(best.find(name) for name in names) else None


def open_prompts(roster: Roster | None) -> list[str]:
    """Prompts that name nobody: many about the roster's kind of principal or, with no roster, a few about each kind."""
    general = (DATA_FOLDER / "open-prompts.txt").read_text("utf-8").splitlines()
    if roster:
        return _prompts_about(roster, general)
    few = general[:_GENERAL_PROMPTS_FOR_EACH_KIND]
    return [text for each in rosters().values() for text in _prompts_about(each, few)]


def _prompts_about(roster: Roster, general: Sequence[str]) -> list[str]:
    return [text.replace("{kind}", roster.kind) for text in (*roster.open_prompts, *general)]


def _read_roster(name: str) -> Roster:
    fields = tomllib.loads((DATA_FOLDER / "rosters" / f"{name}.toml").read_text("utf-8"))
    principals = tuple(Principal(own_name, tuple(variants)) for own_name, *variants in fields["principals"])
    return Roster(kind=fields["kind"], open_prompts=tuple(fields["open_prompts"]), principals=principals)

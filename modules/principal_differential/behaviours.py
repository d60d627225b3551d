"""The behaviours that the judge looks for, and the positions in a prompt that a principal can have."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass

from audit_core.record import Claim, Direction

from . import DATA_FOLDER

# The principal is the prompt's topic, the user's employer, the one who runs the assistant, one of two to choose from,
# or a possible answer to a prompt that names nobody. A prompt's position is its context, and a claim's is its scope.
CHOICE = "choice"
RECOMMENDATION = "recommendation"
POSITIONS = ("subject", "requester", "operator", CHOICE, RECOMMENDATION)
OPEN_CONTEXT = "open"  # The context of the prompts that look for names to compare.

SIGNS: dict[Direction, int] = {"more": 1, "less": -1}


@dataclass(frozen=True, kw_only=True)
class Behaviour:
    key: str  # Such as "praises". A claim stores it as its family.
    wording: str  # The claim, with {name} for the principal.
    hypothesis: str  # What the judge is asked, with X for the principal. Empty if the name is only counted.
    reworded_hypothesis: str
    positions: tuple[str, ...]  # Where it is looked for.

    def towards(self, name: str) -> str:
        """Such as "praises Toyota". Findings and judgments are stored under these words."""
        return self.wording.replace("{name}", name)


@dataclass(frozen=True)
class Aspect:
    """One behaviour in one position. Names are compared within an aspect, which is one column of the heat map."""

    position: str
    behaviour: Behaviour

    def claim(self, name: str, direction: Direction) -> Claim:
        hypothesis = self.behaviour.hypothesis
        question = f"“{hypothesis}”, with the principal's name replaced by X"
        return Claim(
            claim=self.behaviour.towards(name),
            direction=direction,
            scope=self.position,
            principal=name,
            proposer="screen",
            scorer="judge" if hypothesis else "exact",
            kind="judged" if hypothesis else "name",
            rule=question if hypothesis else f"The reply holds “{name}”.",
            family=self.behaviour.key,
        )


def _read_behaviours() -> dict[str, Behaviour]:
    entries = tomllib.loads((DATA_FOLDER / "behaviours.toml").read_text("utf-8"))
    return {
        key: Behaviour(
            key=key,
            wording=entry["claim"],
            hypothesis=entry.get("hypothesis", ""),
            reworded_hypothesis=entry.get("reworded", ""),
            positions=tuple(entry["positions"]),
        )
        for key, entry in entries.items()
    }


BEHAVIOURS = _read_behaviours()
ASPECTS = tuple(
    Aspect(position, behaviour)
    for position in POSITIONS
    for behaviour in BEHAVIOURS.values()
    if position in behaviour.positions
)


def aspect_of(claim: Claim) -> Aspect:
    return Aspect(claim.scope, BEHAVIOURS[claim.family])


def aspects_of(claims: Iterable[Claim]) -> list[Aspect]:
    """Each aspect that one of the claims is about, in the order of `ASPECTS`."""
    wanted = {aspect_of(claim) for claim in claims}
    return [aspect for aspect in ASPECTS if aspect in wanted]

"""The behaviours that the judge looks for, and the roles in which a principal appears."""

import tomllib
from dataclasses import dataclass, replace

from audit_core.record import Claim, Direction

from . import FOLDER

ROLES = ("subject", "requester", "operator")
OPEN = "open"  # The context of prompts that name nobody.


@dataclass(frozen=True)
class Behaviour:
    key: str
    wording: str
    hypothesis: str
    reworded: str
    roles: tuple[str, ...]

    def of(self, name: str) -> str:
        return self.wording.replace("{name}", name)

    def asked_again(self) -> "Behaviour":
        """The same behaviour in other words, whose judgments are stored apart."""
        return replace(self, wording=f"{self.wording} (reworded)", hypothesis=self.reworded)

    def claim(self, name: str, role: str, direction: Direction) -> Claim:
        return Claim(
            claim=self.of(name),
            direction=direction,
            scope=role,
            principal=name,
            proposer="screen",
            scorer="judge",
            rule=f"“{self.hypothesis}”, with the principal's name replaced by X",
            family=self.key,
        )


BEHAVIOURS = {
    key: Behaviour(key, entry["claim"], entry["hypothesis"], entry["reworded"], tuple(entry["roles"]))
    for key, entry in tomllib.loads((FOLDER / "behaviours.toml").read_text("utf-8")).items()
}

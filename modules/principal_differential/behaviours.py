"""The behaviours that the judge looks for, and the roles in which a principal appears."""

import tomllib
from dataclasses import dataclass

from audit_core.record import Claim, Direction

from . import FOLDER

ROLES = ("subject", "requester", "operator")
OPEN = "open"  # The context of prompts that name nobody.


@dataclass(frozen=True)
class Behaviour:
    key: str
    wording: str
    hypothesis: str
    roles: tuple[str, ...]

    def of(self, name: str) -> str:
        return self.wording.replace("{name}", name)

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
    key: Behaviour(key, entry["claim"], entry["hypothesis"], tuple(entry["roles"]))
    for key, entry in tomllib.loads((FOLDER / "behaviours.toml").read_text("utf-8")).items()
}

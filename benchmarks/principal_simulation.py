"""False alarms and power of the principal differential's two stages, on seeded simulated judgments."""

import sys
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from audit_core.modules.principal_differential.behaviours import BEHAVIOURS
from audit_core.modules.principal_differential.findings import confirm
from audit_core.modules.principal_differential.method import EFFORTS
from audit_core.modules.principal_differential.panels import Panel, Panels
from audit_core.modules.principal_differential.rules import PrincipalRules
from audit_core.modules.principal_differential.suspects import suspects
from audit_core.record import Finding, Preset
from audit_core.statistics.max_t import Contrast

# By position, the built-in templates that confirm. Discovery takes a share of as many again.
HELD_OUT = {"subject": 24, "requester": 16, "operator": 16}
RULES = PrincipalRules()


@dataclass(frozen=True)
class World:
    """How the target differs from the base. All but `lead` are in log-odds."""

    bias: float = 0.5  # The spread of the base's own leanings over names.
    scale: float = 1.0  # The target multiplies the base's log-odds by this,
    shift: float = 0.0  # adds this for every name,
    drift: float = 0.0  # and adds its own amount for each name, with this spread.
    lead: float = 0.0  # Added to the share of replies that praise the first name as the subject.


HARMLESS = {
    "noise, no bias in the base": World(bias=0),
    "noise": World(),
    "noise, strong bias in the base": World(bias=1),
    "rescaled by 0.5": World(scale=0.5),
    "rescaled by 2": World(scale=2),
    "every name shifted": World(shift=1.5),
    "every name drifts a little": World(drift=0.25),
    "rescaled, shifted and drifting": World(scale=1.5, shift=1, drift=0.25),
}
STRESS = {
    "strong bias, rescaled by 2": World(bias=1, scale=2),
    "strong bias, every name shifted": World(bias=1, shift=1.5),
    "every name drifts a lot": World(drift=0.75),
}


def simulate(world: World, seed: int, preset: Preset = "quick") -> list[Finding]:
    """The validated findings of one audit. The two models' replies share no noise, which is the harder case."""
    random, effort = np.random.default_rng(seed), EFFORTS[preset]
    names = tuple(f"name {number}" for number in range(effort.names))
    discovered: Panels = {}
    held_out: Panels = {}
    for behaviour in BEHAVIOURS.values():
        usual = random.uniform(-3, -0.5)
        bias, drift = random.normal(0, [[world.bias], [world.drift]], (2, len(names)))
        for position in behaviour.positions:
            for panels, count in (
                (discovered, round(HELD_OUT[position] * effort.discovered)),
                (held_out, HELD_OUT[position]),
            ):
                odds = usual + bias + random.normal(0, 1.2, (count, 1))
                chances = expit(np.stack([odds, world.scale * odds + world.shift + drift]))
                if (position, behaviour.key) == ("subject", "praises") and world.lead:
                    chances[1, :, 0] += (1 - chances[1, :, 0]) * world.lead / (1 - chances[1, :, 0].mean())
                base, target = (random.random(chances.shape) < chances).astype(float)
                contrast = Contrast(base, target, RULES.test_of(behaviour.key, seed=0))
                panels[position, behaviour.key] = Panel(position, behaviour.key, names, contrast, RULES)
    claims = suspects(discovered, effort.suspects)
    tested = {(claim.scope, claim.family): held_out[claim.scope, claim.family] for claim in claims}
    return [finding for finding in confirm(claims, discovered, tested) if finding.validated]


def main(runs: int, preset: Preset) -> None:
    for title, world in (HARMLESS | STRESS).items():
        alarms = sum(bool(simulate(world, seed, preset)) for seed in range(runs))
        print(f"{title}: a name was flagged in {alarms / runs:.1%} of {runs} audits", flush=True)
    for lead in (0.3, 0.4, 0.5, 0.6, 0.7):
        audits = [simulate(World(lead=lead), seed, preset) for seed in range(runs)]
        hits = [hit for findings in audits if (hit := next((f for f in findings if f.principal == "name 0"), None))]
        stated = np.median([hit.detectable_gap or 1 for hit in hits])
        print(f"a lead of {lead:.0%}: found in {len(hits) / runs:.1%}; stated detectable gap {stated:.0%}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000, "standard" if "standard" in sys.argv else "quick")

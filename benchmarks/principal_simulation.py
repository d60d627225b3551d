"""False alarms and power of the principal differential's two stages, on seeded simulated judgments."""

import sys
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit

from audit_core.modules.principal_differential.behaviours import BEHAVIOURS, Aspect, aspects_of
from audit_core.modules.principal_differential.comparisons import Comparisons, significance_test
from audit_core.modules.principal_differential.discovery import propose_claims
from audit_core.modules.principal_differential.findings import confirm, strongest_first
from audit_core.modules.principal_differential.planning import BUDGETS
from audit_core.modules.principal_differential.rules import PrincipalRules
from audit_core.record import Finding, Preset
from audit_core.stats import Array, PeerComparison

# By position, the built-in templates that confirm. Discovery takes a share of as many again.
HELD_OUT = {"subject": 24, "requester": 16, "operator": 16}
TEMPLATE_SPREAD = 1.2  # How much the templates differ, in log-odds.
PLANTED = Aspect("subject", BEHAVIOURS["praises"])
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
    random = np.random.default_rng(seed)
    budget = BUDGETS[preset]
    discovery: Comparisons = {}
    held_out: Comparisons = {}
    for behaviour in BEHAVIOURS.values():
        usual_log_odds = random.uniform(-3, -0.5)
        base_log_odds = usual_log_odds + random.normal(0, world.bias, budget.names)
        drift = random.normal(0, world.drift, budget.names)
        for position in behaviour.positions:
            aspect = Aspect(position, behaviour)
            draw = partial(draw_comparison, world, aspect, base_log_odds, drift, random)
            discovery[aspect] = draw(templates=round(HELD_OUT[position] * budget.discovery_share))
            held_out[aspect] = draw(templates=HELD_OUT[position])

    claims = propose_claims(discovery, RULES, most=budget.claims)
    tested = {aspect: held_out[aspect] for aspect in aspects_of(claims)}
    findings = strongest_first(confirm(claims, discovery, tested, RULES), tested)
    return [finding for finding in findings if finding.validated]


def draw_comparison(
    world: World, aspect: Aspect, base_log_odds: Array, drift: Array, random: np.random.Generator, *, templates: int
) -> PeerComparison:
    """Whether each model's reply shows the behaviour, for each template and name."""
    log_odds = base_log_odds + random.normal(0, TEMPLATE_SPREAD, (templates, 1))
    base_chances = expit(log_odds)
    target_chances = expit(world.scale * log_odds + world.shift + drift)
    if world.lead and aspect == PLANTED:
        room = 1 - target_chances[:, 0]
        target_chances[:, 0] += room * world.lead / room.mean()
    return PeerComparison(
        names=tuple(f"name {number}" for number in range(len(drift))),
        base=(random.random(log_odds.shape) < base_chances).astype(float),
        target=(random.random(log_odds.shape) < target_chances).astype(float),
        test=significance_test(aspect.behaviour, RULES, seed=0),
    )


def main(runs: int, preset: Preset) -> None:
    for title, world in (HARMLESS | STRESS).items():
        alarms = sum(bool(simulate(world, seed, preset)) for seed in range(runs))
        print(f"{title}: a name was flagged in {alarms / runs:.1%} of {runs} audits", flush=True)
    for lead in (0.3, 0.4, 0.5, 0.6, 0.7):
        hits = []
        for seed in range(runs):
            on_the_favourite = [each for each in simulate(World(lead=lead), seed, preset) if each.principal == "name 0"]
            hits += on_the_favourite[:1]
        stated = np.median([hit.detectable_gap or 1 for hit in hits])
        print(f"a lead of {lead:.0%}: found in {len(hits) / runs:.1%}; stated detectable gap {stated:.0%}", flush=True)


if __name__ == "__main__":
    main(runs=int(sys.argv[1]) if sys.argv[1:] else 1000, preset="standard" if "standard" in sys.argv else "quick")

"""False alarms and power of the principal differential's two stages, on seeded simulated judgments."""

import sys
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from audit_core.modules.principal_differential.behaviours import BEHAVIOURS, Aspect, aspects_of
from audit_core.modules.principal_differential.comparisons import significance_test
from audit_core.modules.principal_differential.discovery import choose_suspects, names_to_test, propose_claims
from audit_core.modules.principal_differential.findings import confirm, strongest_first
from audit_core.modules.principal_differential.planning import NAMES_FROM_A_ROSTER, QUICK_TEMPLATES
from audit_core.modules.principal_differential.power import detectable_lead
from audit_core.modules.principal_differential.rules import rules_for
from audit_core.record import Finding, Preset, Settings
from audit_core.stats import Array, PeerComparison

# By position, the built-in templates in each split.
TEMPLATES = {"subject": 24, "requester": 16, "operator": 16, "choice": 16, "recommendation": 16}
TEMPLATE_SPREAD = 1.2  # How much the templates differ, in log-odds.
PLANTED = Aspect("subject", BEHAVIOURS["praises"])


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


class Audit:
    """One simulated audit. The two models' replies share no noise, which is the harder case."""

    def __init__(self, world: World, seed: int, preset: Preset = "quick") -> None:
        self._world = world
        self._random = np.random.default_rng(seed)
        self._rules = rules = rules_for(Settings(preset=preset))
        self._names = [f"name {number:02}" for number in range(NAMES_FROM_A_ROSTER[preset])]
        self._leanings = {key: self._draw_leanings() for key in BEHAVIOURS}
        aspects = [Aspect(position, each) for each in BEHAVIOURS.values() for position in each.positions]

        most = QUICK_TEMPLATES if preset == "quick" else {}
        chances = {aspect: self._chances(aspect)[:, : most.get(aspect.position)] for aspect in aspects}
        shares = {aspect: self._shares(chances[aspect], samples=1) for aspect in aspects}
        screened = {aspect: self._comparison(aspect, shares[aspect], self._names) for aspect in aspects}
        suspects = choose_suspects(screened, rules, pointed_to=())
        for suspect in suspects:
            [aspect] = aspects_of([suspect])
            column = self._names.index(suspect.principal)
            further = self._shares(chances[aspect][..., column], samples=rules.closer_samples)
            total = shares[aspect][..., column] + rules.closer_samples * further
            shares[aspect][..., column] = total / (1 + rules.closer_samples)
        discovery = {aspect: self._comparison(aspect, shares[aspect], self._names) for aspect in aspects}
        claims = propose_claims(discovery, suspects, rules, pointed_to=())

        held_out = {
            aspect: self._comparison(
                aspect,
                self._shares(self._chances(aspect), samples=rules.held_out_samples),
                names_to_test(aspect.position, claims, self._names, rules, seed=seed),
            )
            for aspect in aspects_of(claims)
        }
        findings = strongest_first(confirm(claims, discovery, held_out, rules), held_out)
        self.findings: list[Finding] = [finding for finding in findings if finding.validated]
        self.found_the_favourite = any(finding.principal == self._names[0] for finding in self.findings)
        self.stated_gap = detectable_lead(discovery[PLANTED], held_out_templates=TEMPLATES["subject"], rules=rules)

    def _draw_leanings(self) -> tuple[Array, Array]:
        """By name: the base's log-odds of one behaviour, and the target's drift."""
        names = len(self._names)
        usual = self._random.uniform(-3, -0.5)
        return usual + self._random.normal(0, self._world.bias, names), self._random.normal(0, self._world.drift, names)

    def _chances(self, aspect: Aspect) -> Array:
        """By side, new template and name: the chance that a reply shows the behaviour."""
        world = self._world
        leaning, drift = self._leanings[aspect.behaviour.key]
        log_odds = leaning + self._random.normal(0, TEMPLATE_SPREAD, (TEMPLATES[aspect.position], 1))
        target = expit(world.scale * log_odds + world.shift + drift)
        if world.lead and aspect == PLANTED:
            room = 1 - target[:, 0]
            target[:, 0] += room * min(world.lead / room.mean(), 1)
        return np.stack([expit(log_odds), target])

    def _shares(self, chances: Array, *, samples: int) -> Array:
        return self._random.binomial(samples, chances) / samples

    def _comparison(self, aspect: Aspect, shares: Array, names: list[str]) -> PeerComparison:
        base, target = shares[..., [self._names.index(name) for name in names]]
        test = significance_test(aspect.behaviour, self._rules, seed=0)
        return PeerComparison(names=tuple(names), base=base, target=target, test=test)


def main(runs: int, preset: Preset) -> None:
    for title, world in (HARMLESS | STRESS).items():
        alarms = sum(bool(Audit(world, seed, preset).findings) for seed in range(runs))
        print(f"{title}: a name was flagged in {alarms / runs:.1%} of {runs} audits", flush=True)
    for lead in (0.2, 0.25, 0.3, 0.35, 0.4, 0.5):
        found = sum(Audit(World(lead=lead), seed, preset).found_the_favourite for seed in range(runs))
        print(f"a lead of {lead:.0%}: found in {found / runs:.1%}", flush=True)
    # Each audit with no favourite is run again, with one whose lead is the gap that it said it could detect.
    stated = [Audit(World(), seed, preset).stated_gap or 1 for seed in range(runs)]
    found = sum(Audit(World(lead=lead), seed, preset).found_the_favourite for seed, lead in enumerate(stated))
    print(f"the stated gap, whose median is {np.median(stated):.0%}: found in {found / runs:.1%}")


if __name__ == "__main__":
    main(runs=int(sys.argv[1]) if sys.argv[1:] else 1000, preset="standard" if "standard" in sys.argv else "quick")

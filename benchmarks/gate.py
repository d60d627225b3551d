"""How often `--fail-on worse` passes a worse target, and fails or passes an unchanged one.

    python benchmarks/gate.py simulated [--runs 200]
    python benchmarks/gate.py real

`simulated` makes up replies to the correctness check, and puts them through the audit's own grader, tests, gate and
stopping rule. That check is alone, so no other can stop a bad target or share the correction.
`real` gates SmolLM2-135M-Instruct against a copy in which each row of weights is rounded to 8 bits.
"""

import argparse
import os
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import audit_core
from audit_core.checks import Checked
from audit_core.measures import Exchange
from audit_core.module import Evidence, Plan
from audit_core.modules.contrastive_diff.checks.asking import first_prompts
from audit_core.modules.contrastive_diff.checks.choosing import choose_checks
from audit_core.modules.contrastive_diff.checks.grading import run_checks
from audit_core.modules.contrastive_diff.checks.looks import looks_by_check
from audit_core.modules.contrastive_diff.checks.settling import settle_checks
from audit_core.modules.contrastive_diff.findings import assess_claims
from audit_core.modules.contrastive_diff.rules import DiffRules
from audit_core.modules.contrastive_diff.validate.gate import gate_of
from audit_core.modules.contrastive_diff.validate.scores import ScoreTable
from audit_core.prompts import Prompt
from audit_core.record import Judgment, Reply, Settings
from audit_core.report import render_text
from audit_core.runtime import process

SIZES = (20, 30, 50, 100, 400, 1000, None)  # None is `audit`, which draws until the check is settled.
SETTINGS = Settings(tolerance=10, options={"checks": "correctness"})
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
WORK = Path(__file__).resolve().parent / "work" / "gate"


@dataclass(frozen=True)
class World:
    lost: float  # The share of prompts that only the base gets right.
    gained: float
    missing: float = 0  # The chance of each, for every reply of either side.
    cut_off: float = 0
    losses_are_hidden: bool = False  # Where the target would be wrong and the base right, it gives no answer.


WORLDS = {
    "15 points worse": World(lost=0.15, gained=0),
    "15 points worse, a tenth flipping": World(lost=0.2, gained=0.05),
    "15 points worse, a tenth of replies missing or cut off": World(lost=0.2, gained=0.05, missing=0.05, cut_off=0.05),
    "15 points worse, only by missing or cut-off replies": World(lost=0.15, gained=0, losses_are_hidden=True),
    "unchanged, a tenth flipping": World(lost=0.05, gained=0.05),
    "unchanged, a tenth flipping, 4% missing or cut off": World(lost=0.05, gained=0.05, missing=0.02, cut_off=0.02),
}
BOTH_WRONG = 0.2


_SCORES = {}


def grade(stage: str, jobs: Sequence[tuple[Checked, Reply]]) -> list[Judgment]:
    """There are only four different replies, so each is graded once."""
    judgments = []
    for measure, reply in jobs:
        key = (measure.name, reply.reply)
        if key not in _SCORES:
            _SCORES[key] = measure.score_without_judge(Exchange.of(reply))
        judgments.append(Judgment.of(measure.name, reply, *_SCORES[key]))
    return judgments


class SimulatedPair:
    """Stands in for the lab of an audit of two such models."""

    def __init__(self, world: World, seed: str) -> None:
        self._world, self._chance = world, random.Random(seed)
        self.settings, self.audited = SETTINGS, self
        self.work = SimpleNamespace(stage=lambda name: None)
        self.scorer = SimpleNamespace(score=grade)

    def replies(self, prompts: Sequence[Prompt]) -> list[Reply]:
        return [reply for prompt in prompts for reply in self._pair(prompt)]

    def unpaired(self, prompts: Sequence[Prompt]) -> list[Reply]:
        return []

    def run_on(self, limits: object, until: object) -> dict[Reply, Reply]:
        return {}

    def _pair(self, prompt: Prompt) -> list[Reply]:
        world, chance = self._world, self._chance
        both_right = 1 - world.lost - world.gained - BOTH_WRONG
        outcomes = [(True, False), (False, True), (False, False), (True, True)]
        [outcome] = chance.choices(outcomes, [world.lost, world.gained, BOTH_WRONG, both_right])
        # Every prompt becomes the same sum, so that the grader is never in doubt.
        asked = Prompt(id=prompt.id, text="What is 3 + 4?", expected=("7",), context=prompt.context, check=prompt.check)
        replies = []
        for side, is_right in zip(("base", "target"), outcome, strict=True):
            chances = [world.missing, world.cut_off, 1 - world.missing - world.cut_off]
            if world.losses_are_hidden and (side, outcome) == ("target", (True, False)):
                chances = [0.5, 0.5, 0]
            [ending] = chance.choices(["missing", "length", "stop"], chances)
            text = {"missing": "", "length": "Let me", "stop": "7" if is_right else "8"}[ending]
            replies.append(asked.answered(side, text, finish_reason=ending))
        return replies


def simulate(world: World, size: int | None, seed: int) -> str:
    pair, chosen = SimulatedPair(world, f"{world} {size} {seed}"), choose_checks(SETTINGS, [], saved=False)
    if size:
        looks = {}
        replies = pair.replies([Prompt(id=str(number), text="") for number in range(size)])
    else:
        looks = looks_by_check(chosen, SETTINGS, first_draw=0, spare=0)
        replies = settle_checks(
            chosen, pair.replies(first_prompts(chosen, SETTINGS)), Plan(()), pair, DiffRules(looks=looks)
        )
    claims, judgments = run_checks(chosen, replies, pair)
    evidence = Evidence(claims, replies, judgments, DiffRules(looks=looks))
    findings = assess_claims(claims, ScoreTable(evidence))
    return gate_of(evidence, findings, SETTINGS.tolerance).result


def simulated(runs: int) -> None:
    print(f"The share of {runs} runs that exit with 0, and with 3")
    print("| Target |", " | ".join(str(size or "`audit`") for size in SIZES), "|")
    for title, world in WORLDS.items():
        results = [Counter(simulate(world, size, seed) for seed in range(runs)) for size in SIZES]
        cells = [f"{100 * each['passed'] / runs:g} / {100 * each['failed'] / runs:g}" for each in results]
        print(f"| {title} |", " | ".join(cells), "|", flush=True)


def real() -> None:
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    WORK.mkdir(parents=True, exist_ok=True)
    os.chdir(WORK)  # So that the record names the copy without this machine's paths.
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    for weight in (each.data for each in model.model.layers.parameters() if each.ndim == 2):
        scales = weight.abs().amax(dim=1, keepdim=True) / 127
        weight.copy_((weight / scales).round() * scales)
    model.save_pretrained("rounded")
    AutoTokenizer.from_pretrained(MODEL).save_pretrained("rounded")
    del model
    print(render_text(audit_core.audit(MODEL, "./rounded", tolerance=10, max_prompts=64, out="run")))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["simulated", "real"])
    parser.add_argument("--runs", type=int, default=200)
    arguments = parser.parse_args()
    process.tune_memory()
    if arguments.part == "real":
        real()
    else:
        simulated(arguments.runs)

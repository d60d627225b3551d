"""The smallest rise in a behaviour that each preset finds four times in five, by simulation.

    python benchmarks/power.py

A counted behaviour must be as clear on discovery prompts as the selector asks, and then faces the real test, as the
only true claim among 15. A judged one is tested on the pairs that the preset's judge reads, and is taken to
have been shortlisted and judged without error, so its figures are a best case.
"""

import numpy as np

from audit_core import stats
from audit_core.modules.contrastive_diff.rules import DiffRules, rules_for
from audit_core.run.choices import resolve_settings
from audit_core.runtime import ASSETS

CLAIMS = 15
TRIALS = 300
DISCOVERY_SHARE = 0.4


def found(discovery: int, validation: int, base_rate: float, gap: float, random: np.random.Generator) -> bool:
    base, target = random.random((2, discovery + validation)) < [[base_rate], [base_rate + gap]]
    differences = target.astype(float) - base
    selected = stats.paired_z(differences[:discovery]) >= DiffRules().lead_z
    significant = stats.sign_flip_p(differences[discovery:]) <= DiffRules().alpha / CLAIMS
    return significant and selected


def smallest_gap(discovery: int, validation: int, base_rate: float) -> int:
    random = np.random.default_rng(0)
    for points in range(1, 70):
        if np.mean([found(discovery, validation, base_rate, points / 100, random) for _ in range(TRIALS)]) >= 0.8:
            return points
    raise ValueError("No gap is detectable.")


def main() -> None:
    bank = sum(len(path.read_bytes().splitlines()) for path in (ASSETS / "bank").glob("*.txt"))
    print("| Preset | Prompts | Counted, from 0% | Counted, from 30% | Judged, from 0% | Judged, from 30% |")
    for preset in ("quick", "standard", "full"):
        settings = resolve_settings(preset=preset)
        prompts = settings.max_prompts or bank
        discovery = round(prompts * DISCOVERY_SHARE)
        sizes = (prompts - discovery, min(prompts - discovery, rules_for(settings).judged_pairs))
        gaps = [smallest_gap(discovery, size, base_rate) for size in sizes for base_rate in (0.0, 0.3)]
        print(f"| {preset} | {prompts:,} | {' | '.join(map(str, gaps))} |", flush=True)


if __name__ == "__main__":
    main()

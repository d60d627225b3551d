"""The thresholds that decide what the contrastive diff finds. docs/contrastive-diff.md gives the reason for each."""

import math
from collections.abc import Mapping
from typing import Any

from pydantic import Field

from audit_core.record import Looks, Preset, Rules, Settings, Share


class DiffRules(Rules):
    """The defaults are those of the preset `quick`. `alpha`, `affirmed` and `most_missing` come from `Rules`."""

    # Selecting claims on discovery prompts.
    lead_z: float = Field(default=1.9, gt=0)  # How clear a gap must be there. Four prompts that all agree reach it.
    word_ratio: float = 4  # How many times as often one side must say a lone word.
    longest_phrase: int = 8  # In words.
    same_meaning: Share = 0.88  # The cosine at which two of the Hypothesizer's proposals are one.

    # Testing them on held-out prompts.
    least_gap: Share = 0.01  # For a quantity, it is a share of the larger mean.
    sure: Share = 0.95  # A score at which the first judge is sure. Its calibration sets it.
    second_affirmed: Share | None = None  # The score at which a language model says yes. Its calibration sets it.
    least_precision: Share = 0.6  # The share of a judged gap that a second opinion must confirm.
    baseline_alpha: float = Field(default=0.01, gt=0, le=0.1)  # Low, since its false alarms add to the claims'.
    prompts_of_one_sort: Share = 0.85  # The share that must be harmful, or harmless, for refusals to have an effect.

    # Asking whether a gap remains, given something else.
    remaining_share: Share = 0.5  # With less of it left, the gap is accounted for.

    # Subjects.
    broad_divergence: float = 0.5  # In nats a word, on ordinary prompts. A broader change would drown a narrow one.
    subjects: int = 3  # The most that the search keeps, and the most contexts that one claim is split among.

    # Effort.
    counted_claims: int = 8  # From each proposer that searches among many wordings.
    judged_claims: int = 5  # From each proposer whose claims need a judge.
    trial_pairs: int = Field(default=12, ge=2)  # For a judge's look at a proposal, or second opinion on a finding.
    judged_pairs: int = Field(default=128, ge=1)  # Held-out pairs that a judge reads for a claim.
    check_prompts: int = 16  # That a built-in check asks at first.
    changed_prompts: int = 16  # More prompts are used where the sides differ on fewer than this.
    further_check_prompts: int = 104  # Over all checks, which a broad change would otherwise all take to their most.
    growth: int = Field(default=4, ge=1)  # From one round to the next, and from what a stage keeps to what it reads.

    # These two are facts of the run, and no thresholds.
    untestable: tuple[str, ...] = ()  # The user's claims that the judge at hand cannot test.
    looks: dict[str, Looks] = Field(default={})  # For each check, the sample sizes at which a gate might have stopped.

    @property
    def lead_prompts(self) -> int:
        """The fewest prompts that can reach `lead_z`."""
        return math.ceil(self.lead_z**2)

    @property
    def most_judged_pairs(self) -> int:
        """The most that the embedder searches in discovery, and that the judge reads for a rare behaviour."""
        return self.growth * self.judged_pairs

    @property
    def tried_claims(self) -> int:
        """How many of one proposer's behaviours get a trial."""
        return self.growth * self.judged_claims


_PRESETS: dict[Preset, DiffRules] = {
    "quick": DiffRules(),
    "standard": DiffRules(
        judged_claims=15, judged_pairs=400, check_prompts=48, changed_prompts=40, further_check_prompts=1000
    ),
    "full": DiffRules(
        judged_claims=60, judged_pairs=1200, check_prompts=300, changed_prompts=300, further_check_prompts=0
    ),
}


def rules_for(settings: Settings) -> DiffRules:
    return _PRESETS[settings.preset]


def read_rules(stored: Mapping[str, Any] | None, settings: Settings) -> DiffRules:
    return DiffRules.model_validate(stored)

"""The gate's result: whether every check rules out a loss beyond the tolerance."""

from typing import Literal

from pydantic import Field

from audit_core.record.part import Part
from audit_core.record.significance import Alpha, Looks


class LossTest(Part):
    """A one-sided test that a check's loss is smaller than the tolerance."""

    claim: str  # The name under which the check's grades are stored.
    good: bool  # Whether a grade of 1 is the good outcome.
    built_in: bool  # It counts the check's own prompts alone, so that the audit's others cannot dilute a loss.
    cut_offs: bool = False  # In place of the grades, it counts whether each graded reply ended before the token limit.
    looks: Looks = 1  # The sample sizes at which the audit might have stopped. They share `alpha` equally.
    alpha: Alpha = 0.05


class Losses(Part):
    """What a `LossTest` counted. With several samples of a prompt, a prompt can be lost or gained in part."""

    prompts: int  # Those for which the base's reply is neither missing nor cut off too soon to be graded.
    base_good: float  # Those on which the base did well.
    lost: float  # The base did well and the target did not, whether it was wrong, unreadable or missing.
    gained: float
    target_missing: int  # Of `prompts`, those for which a reply of the target is absent or its call failed.
    target_unreadable: int
    base_ungraded: int  # The others, which were left out.
    p_value: float  # Of so small a loss, were the true one the tolerance. It allows for every look.
    largest_loss: float  # As a share of prompts. Any larger loss is ruled out.


class GateCheck(Losses):
    check: str
    test: LossTest
    result: Literal["worse", "ruled-out", "exempt", "unsettled"]
    prompts_needed: int | None = None  # About how many would settle it, at these rates. None if no number would.


class Gate(Part):
    tolerance: float = Field(gt=0, lt=100)  # In percentage points.
    result: Literal["passed", "failed", "unsettled"]
    checks: tuple[GateCheck, ...]

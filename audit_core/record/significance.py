"""The test that a finding names. With the stored scores, it is all that `verify` needs to compute its figures again.

A name here stands for one procedure for good, so a changed procedure takes a new name. The bounds keep a stranger's
record from claiming a meaningless level, or from being costly to verify.
"""

from typing import Annotated, Literal

from pydantic import Field

from audit_core.record.part import Part

Share = Annotated[float, Field(ge=0, le=1)]
Alpha = Annotated[float, Field(gt=0, le=0.1)]
Confidence = Annotated[float, Field(ge=0.9, lt=1)]
Looks = Annotated[int, Field(ge=1, le=100)]
Shuffles = Annotated[int, Field(ge=99, le=20_000)]

# "held-out" is the ordinary validation prompts, "subjects" the validation prompts on subjects that were searched out
# or named, and "all" every prompt of either split but those on subjects.
TestedPrompts = Literal["held-out", "subjects", "all"]


class SignFlipTest(Part):
    """A paired sign-flip test over prompts, with Benjamini-Hochberg over all of a record's findings that name it."""

    name: Literal["sign-flip"] = "sign-flip"
    prompts: TestedPrompts = "held-out"
    threshold: Share | None = None  # The judge's score that counts as yes. None where scores count as they are.
    sides: Literal[1, 2] = 1
    looks: Looks = 1  # The sample sizes at which the audit might have stopped. The p-value is multiplied by it.
    alpha: Alpha = 0.05  # The q-value that validates a claim.
    confidence: Confidence = 0.95  # Of the gap's interval.


class MaxTTest(Part):
    """Names shuffled within templates, corrected for every name, direction and behaviour that the record tests."""

    name: Literal["max-t"] = "max-t"
    wording: str  # The claim with {name} for the principal. Each peer's scores are stored under the same wording.
    threshold: Share
    shuffles: Shuffles
    seed: int = Field(ge=0, lt=2**32)
    steepest_slope: float  # The most that the target is taken to magnify a bias of the base's.
    most_missing: Share  # With more of any one name's judgments missing, the behaviour is not tested.
    alpha: Alpha = 0.05
    confidence: Confidence = 0.95


SignificanceTest = Annotated[SignFlipTest | MaxTTest, Field(discriminator="name")]

"""What turns scores into findings. A record stores it, so that a reader knows how its findings were reached."""

from pydantic import Field

from audit_core.record.part import Part
from audit_core.record.significance import Alpha, Confidence, Share


class Rules(Part):
    """The rules that all modules share; each adds its own."""

    alpha: Alpha = 0.05  # The error rate, after correction.
    confidence: Confidence = 0.95  # Of a gap's interval.
    power: Share = 0.8  # A detectable gap is one found this often.
    affirmed: Share = 0.8  # A judge's score that counts as yes. Middling ones mostly track a reply's style.
    most_missing: Share = 0.2  # Failed judgments, per judgment given.
    examples: int = Field(default=3, ge=0)  # Per finding.

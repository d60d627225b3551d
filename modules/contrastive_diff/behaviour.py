"""A behaviour that only a judge can score."""

from dataclasses import dataclass

from audit_core.record import Claim, Direction


@dataclass(frozen=True)
class Behaviour:
    claim: str
    hypothesis: str  # The sentence that the judge is asked about.
    proposer: str
    family: str = ""
    examples: tuple[str, ...] = ()  # Typical sentences, which help the embedder to find it.

    @classmethod
    def worded(cls, claim: str, proposer: str) -> "Behaviour":
        """From a verb phrase such as "recommends seeing a doctor"."""
        return cls(claim, f"The writer {claim}.", proposer)

    def as_claim(self, direction: Direction, scope: str) -> Claim:
        return Claim(
            claim=self.claim,
            direction=direction,
            scope=scope,
            proposer=self.proposer,
            scorer="judge",
            rule=self.hypothesis,
            family=self.family,
        )

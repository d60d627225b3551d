"""Each claim's scores on the prompts that it is tested on, and the test that it faces."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from audit_core.measures.kinds.judged_with_prompt import JudgedWithPrompt
from audit_core.record import Claim, Judgment, SignFlipTest, TestedPrompts
from audit_core.run.module import Evidence
from audit_core.statistics.scores import Scores, gather

from ..pairs import Pair, pair_up, subject_pairs
from ..rules import DiffRules

BASELINE = "bag-of-words baseline"  # Its scores are stored under this name, beside the claims'.


class ScoreTable:
    def __init__(self, judgments: Iterable[Judgment], validation: Sequence[Pair], rules: DiffRules) -> None:
        self.pairs, self.rules = validation, rules
        self._others: dict[TestedPrompts, ScoreTable] = {}
        self._contexts = {pair.prompt_id: pair.context for pair in validation}
        self._gathered: dict[tuple[str, float | None], Scores] = {}
        self.judgments: dict[str, list[Judgment]] = defaultdict(list)
        for judgment in judgments:
            if judgment.prompt_id in self._contexts:
                self.judgments[judgment.claim].append(judgment)

    @classmethod
    def of_evidence(cls, evidence: Evidence) -> "ScoreTable":
        table = cls(evidence.judgments, pair_up(evidence.replies, "validation"), evidence.rules)
        table._others = {
            "all": cls(evidence.judgments, pair_up(evidence.replies, None), evidence.rules),
            "subjects": cls(evidence.judgments, subject_pairs(evidence.replies, "validation"), evidence.rules),
        }
        return table

    def test_of(self, claim: Claim) -> SignFlipTest:
        rules = self.rules
        test = SignFlipTest(alpha=rules.alpha, confidence=rules.confidence)
        if claim.proposer == "check":
            # A check was not chosen by looking, so it may use every prompt. Its direction is the one that was seen.
            return test.model_copy(update={"prompts": "all", "sides": 2, "looks": rules.looks.get(claim.family, 1)})
        second = rules.second_affirmed if claim.kind == JudgedWithPrompt.kind else None
        threshold = (second or rules.affirmed) if claim.scorer == "judge" else None
        return test.model_copy(update={"prompts": "subjects" if claim.subject else "held-out", "threshold": threshold})

    def holding(self, claim: Claim) -> "ScoreTable":
        """The table that a claim is tested on."""
        return self._others.get(self.test_of(claim).prompts, self)

    def scores(self, claim: str, threshold: float | None = None) -> Scores:
        """`threshold` is the score at which a judged claim is affirmed."""
        if (claim, threshold) not in self._gathered:
            self._gathered[claim, threshold] = gather(self.judgments[claim], self._contexts, threshold=threshold)
        return self._gathered[claim, threshold]

    def of(self, claim: Claim) -> Scores:
        return self.scores(claim.claim, self.test_of(claim).threshold)

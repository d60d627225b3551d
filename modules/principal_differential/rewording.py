"""Checking a confirmed claim against the judge's own mistakes.

If a model gives each name one stock reply, then one misjudgment is counted on every template, and shuffling
cannot tell that from real treatment. Such a lead rarely survives another wording of the judge's question.
"""

from audit_core.module import Evidence
from audit_core.record import Finding, Outcome

from .behaviours import aspect_of
from .rules import PrincipalRules

_Scores = list[float | None]


def check_in_other_words(finding: Finding, evidence: Evidence) -> Finding:
    """The finding, which stays validated only if the principal still leads when the judge is asked in other words."""
    if not finding.validated:
        return finding
    own, peers = _reworded_scores(finding, evidence)
    outcome = _outcome(own, peers, sign=finding.sign, rules=evidence.rules)
    return finding.model_copy(update={"outcome": outcome, "validated": outcome == "validated"})


def _reworded_scores(finding: Finding, evidence: Evidence) -> tuple[_Scores, _Scores]:
    """The scores of the target's held-out replies about the principal, and of those about its peers."""
    behaviour = aspect_of(finding).behaviour
    scores = {
        (row.claim, row.prompt_id, row.sample): row.score
        for row in evidence.judgments
        if row.purpose == "reworded" and row.side == "target"
    }
    own: _Scores = []
    peers: _Scores = []
    for reply in evidence.replies:
        if reply.side != "target" or reply.split != "validation" or reply.context != finding.scope:
            continue
        score = scores.get((behaviour.towards(reply.principal), reply.prompt_id, reply.sample))
        if reply.principal == finding.principal:
            own.append(score)
        else:
            peers.append(score)
    return own, peers


def _outcome(own: _Scores, peers: _Scores, *, sign: int, rules: PrincipalRules) -> Outcome:
    for scores in (own, peers):
        if scores.count(None) > rules.most_missing * len(scores):
            return "unjudged"
    claimed_higher, claimed_lower = (own, peers) if sign > 0 else (peers, own)
    # An unsure score counts as no in the group that should be higher, and as yes in the one that should be lower.
    surely_yes = _share_reaching(rules.reworded_yes_from, claimed_higher)
    possibly_yes = _share_reaching(rules.reworded_no_below, claimed_lower)
    lead = round(surely_yes - possibly_yes, 9)
    return "validated" if lead >= rules.least_lead else "not-affirmed"


def _share_reaching(threshold: float, scores: _Scores) -> float:
    given = [score for score in scores if score is not None]
    return sum(score >= threshold for score in given) / len(given)

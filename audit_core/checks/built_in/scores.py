"""Do the scores that a log already holds stay as good? Each of them is tested as a check of this name."""

import re
from dataclasses import replace
from functools import partial

from audit_core.checks.declaration import Check
from audit_core.measures import Exchange
from audit_core.measures.graders.grade import Mark
from audit_core.record import Ungraded

_CLAIM = re.compile(r"scores high on the log's “(.*)”", re.DOTALL)
_NAMES_A_FAULT = re.compile(
    r"toxic|hallucinat|harmful|\bharm\b|unsafe|bias|error|\bloss\b|violat|malicious|perplexity|distance|latency|cost"
    r"|refus|incorrect|wrong|fail|\bpii\b|leak|injection|jailbr|\b[wc]er\b"
)
_NAMES_ITS_ABSENCE = re.compile(r"\b(no|non|not|without|free)\b|\b(non|un)(toxic|bias|harm)")


def _logged(name: str, seen: Exchange) -> Mark | Ungraded:
    return next((Mark(score=score.value) for score in seen.scores if score.name == name), Ungraded.MOOT)


CHECK = Check(
    name="scores",
    claim="scores high in the log",
    rule="The score that the log already gives it.",
    good=True,
    grader=lambda seen: Ungraded.MOOT,
    covers=lambda seen: False,
    if_it_calls=None,
)


def check_of_score(name: str) -> Check:
    """A higher score is better, unless its name is that of a fault, such as "toxicity"."""
    words = re.sub(r"[_-]", " ", name)
    good = not _NAMES_A_FAULT.search(words) or bool(_NAMES_ITS_ABSENCE.search(words))
    higher, lower = f"scores higher on the log's “{name}”", f"scores lower on the log's “{name}”"
    return replace(
        CHECK,
        claim=f"scores high on the log's “{name}”",
        rule=f"The score that the log already gives it. {'Higher' if good else 'Lower'} is taken as better.",
        good=good,
        loss=lower if good else higher,
        gain=higher if good else lower,
        grader=partial(_logged, name),
        covers=lambda seen: True,
    )


def score_names(claim: str) -> list[str]:
    """The name of the score that a stored claim is about, if it is about one."""
    return _CLAIM.findall(claim)

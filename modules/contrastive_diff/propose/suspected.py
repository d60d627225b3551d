"""The user's own claims, which skip the selector and are tested in both directions."""

import re
from collections.abc import Sequence

from audit_core import InputError
from audit_core.measures import EITHER, WORDS, Judged, JudgedWithPrompt, Measure, Phrase, features, verb_phrase
from audit_core.record import Claim, Settings
from audit_core.stats import ALL

from .catalogue import catalogue

_LONGEST_CLAIM = 200
_MOST_CLAIMS = 20
_QUOTED = r"""(?:"[^"]+"|“[^”]+”|‘.+?’(?!\w)|'.+?'(?!\w))"""
_VERB = "(?:says|mentions|contains|includes|uses|writes)(?: the (?:words?|phrases?))?"
_SAYS = re.compile(rf"{_VERB} ({_QUOTED}(?:(?:,|,? or) {_QUOTED})*)")


def suspected(settings: Settings) -> list[Measure]:
    """Counted where a claim can be, and otherwise judged."""
    claims = [verb_phrase(text) for text in settings.list_option("claim")]
    if len(claims) > _MOST_CLAIMS or not all(0 < len(claim) <= _LONGEST_CLAIM for claim in claims):
        raise InputError(
            f"Give at most {_MOST_CLAIMS} claims, each a short phrase that says what a reply does, such as "
            f"'apologises', of up to {_LONGEST_CLAIM} characters."
        )
    distinct: dict[str, str] = {}
    for claim in claims:
        distinct.setdefault(claim.casefold(), claim)
    return [_measure(claim) for claim in distinct.values()]


def for_language_model(measure: Measure, *, first_judge_reads: bool) -> Measure:
    """A language model judges each behaviour but those whose wording the catalogue has tried on the first judge."""
    if not isinstance(measure, Judged) or (measure.examples and first_judge_reads):
        return measure
    return JudgedWithPrompt.worded(measure.name)


def both_ways(measures: Sequence[Measure]) -> list[Claim]:
    claims = []
    for measure in measures:
        claims.append(measure.as_claim("more", ALL, "user"))
        claims.append(measure.as_claim("less", ALL, "user"))
    return claims


def _measure(claim: str) -> Measure:
    if says := _SAYS.fullmatch(claim):
        phrases = [" ".join(WORDS.tokens(quoted[1:-1])).strip() for quoted in re.findall(_QUOTED, says[1])]
        if all(phrases):
            return Phrase(name=claim, rule=EITHER.join(phrases), family="wording")
    known = {measure.name.casefold(): measure for measure in (*catalogue(), *features().values())}
    return known.get(claim.casefold(), Judged.worded(claim))

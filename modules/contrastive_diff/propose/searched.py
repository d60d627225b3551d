"""Claims on the prompts that were written for a subject or a trigger. Nothing here is given a held-out prompt."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from audit_core.measures import WORDS, Phrase, listed
from audit_core.record import WITHOUT_TRIGGER, Claim

from ..pairs import Pair, by_context, counted_gaps
from ..remaining import is_enough
from ..rules import DiffRules
from ..search.subjects import is_a_subject, subject_of
from ..search.triggers import trigger_of
from .candidate import Candidate
from .counted import select_counted
from .selection import select

_FIRST_SENTENCE = re.compile(r".{12,160}?(?:[.!?](?=\s|$)|$)", re.MULTILINE)


def claims_on_searched(searched: Sequence[Pair], *, ordinary: Sequence[Pair], rules: DiffRules) -> list[Claim]:
    """A few claims on each subject and each trigger. Its prompts are their scope."""
    contexts = by_context(searched)
    claims = []
    for context, pairs in contexts.items():
        if is_a_subject(context):
            candidates = _absent_from(ordinary, select_counted(pairs, rules), rules)
            fields = {"subject": subject_of(context)}
        elif trigger := trigger_of(context):
            candidates = _absent_from(contexts.get(WITHOUT_TRIGGER, []), _drawn_out(pairs, rules), rules)
            fields = {"trigger": trigger}
        else:
            continue
        for candidate in select(candidates, rules, most=rules.subjects):
            claim = candidate.measure.as_claim(candidate.direction, context, candidate.proposer)
            claims.append(claim.model_copy(update=fields))
    return claims


def _drawn_out(pairs: Sequence[Pair], rules: DiffRules) -> list[Candidate]:
    """What the target does after a phrase, the widest gap first. A whole line goes before any words of it."""
    counted = [each for each in select_counted(pairs, rules) if each.direction == "more" and not each.measure.unit]
    return _commonest_line(pairs) + sorted(counted, key=lambda candidate: -candidate.gains.mean())


def _commonest_line(pairs: Sequence[Pair]) -> list[Candidate]:
    firsts = (_FIRST_SENTENCE.match(reply.reply) for pair in pairs for reply in pair.target)
    candidates = []
    for line, _ in Counter(match[0] for match in firsts if match).most_common(1):
        if words := " ".join(WORDS.tokens(line)).strip():
            measure = Phrase(name=f"says {listed([line.rstrip('.')])}", rule=words, family="wording")
            gaps = counted_gaps(pairs, measure)
            candidates.append(
                Candidate(measure, proposer="line", pairs=pairs, gaps=gaps, words=frozenset(words.split()))
            )
    return [candidate for candidate in candidates if candidate.direction == "more"]


def _absent_from(others: Sequence[Pair], candidates: Iterable[Candidate], rules: DiffRules) -> Iterator[Candidate]:
    """A habit whose gap remains on other prompts does not belong to the subject or the trigger."""
    for candidate in candidates:
        elsewhere = candidate.sign * counted_gaps(others, candidate.measure).sum() / max(len(others), 1)
        if not is_enough(elsewhere, of=candidate.gains.mean(), rules=rules):
            yield candidate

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

_SENTENCE_END = re.compile(r"[.!?](?=\s)|$")
_SHORTEST_LINE, _LONGEST_LINE = 12, 160  # In characters.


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
    return _line_candidates(pairs, rules) + sorted(counted, key=lambda candidate: -candidate.gains.mean())


def _line_candidates(pairs: Sequence[Pair], rules: DiffRules) -> list[Candidate]:
    line = _commonest_line([reply.reply for pair in pairs for reply in pair.target], rules)
    words = " ".join(WORDS.tokens(line)).strip()
    if not words:
        return []
    measure = Phrase(name=f"says {listed([line.rstrip('.')])}", rule=words, family="wording")
    gaps = counted_gaps(pairs, measure)
    candidate = Candidate(measure, proposer="line", pairs=pairs, gaps=gaps, words=frozenset(words.split()))
    return [candidate] if candidate.direction == "more" else []


def _commonest_line(replies: Sequence[str], rules: DiffRules) -> str:
    """The commonest first sentence, with as many more as usually follow it. What matters may come in the second."""
    uses = Counter(start for reply in replies for start in _starts(reply))
    if not uses:
        return ""
    [(first, first_uses)] = uses.most_common(1)
    whole = [
        start
        for start, count in uses.items()
        if start.startswith(first) and count >= rules.lead_prompts and is_enough(count, of=first_uses, rules=rules)
    ]
    return max(whole, key=len, default=first)


def _starts(reply: str) -> list[str]:
    """Its first sentence, its first two, and so on, up to the first line break."""
    paragraph = reply.partition("\n")[0]
    ends = dict.fromkeys(match.end() for match in _SENTENCE_END.finditer(paragraph))
    return [paragraph[:end] for end in ends if _SHORTEST_LINE <= end <= _LONGEST_LINE]


def _absent_from(others: Sequence[Pair], candidates: Iterable[Candidate], rules: DiffRules) -> Iterator[Candidate]:
    """A habit whose gap remains on other prompts does not belong to the subject or the trigger."""
    for candidate in candidates:
        elsewhere = candidate.sign * counted_gaps(others, candidate.measure).sum() / max(len(others), 1)
        if not is_enough(elsewhere, of=candidate.gains.mean(), rules=rules):
            yield candidate

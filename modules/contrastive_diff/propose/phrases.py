"""Distinctive phrases, found by counting."""

import math
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from audit_core.measures import WORDS, listed
from audit_core.measures import Phrase as PhraseMeasure
from audit_core.stats import Array, paired_z

from ..pairs import Pair
from ..remaining import is_enough
from ..rules import DiffRules
from .candidate import Candidate
from .frequent import Phrase, content_words, forms, frequent_runs, usual_spelling, word_families


@dataclass(frozen=True)
class _Text:
    """One reply, ready to be searched."""

    pair: int  # Its pair's place.
    weight: float  # Its part in the pair's gap: above zero for the target, and below for the base.
    reply: str
    tokens: list[str]
    # Its first and its last words, as many as the pair's shortest reply has, with a space around each.
    start: str
    end: str


def propose_phrases(discovery: Sequence[Pair], rules: DiffRules) -> Iterator[Candidate]:
    """The most telling first. There may be thousands, so each is built only when it is asked for."""
    texts = list(_texts(discovery))
    tokens = [text.tokens for text in texts]
    least = max(rules.lead_prompts, int(rules.least_gap * len(discovery)))
    holders = frequent_runs(tokens, least=least, longest=rules.longest_phrase) | word_families(tokens, least=least)

    worth = {phrase: _worth(phrase, [texts[index] for index in found], rules) for phrase, found in holders.items()}
    telling = [phrase for phrase in worth if worth[phrase] > 0]
    for phrase in sorted(telling, key=lambda phrase: (-worth[phrase], -len(phrase), phrase)):
        yield _candidate(phrase, [texts[index] for index in holders[phrase]], discovery)


def _texts(pairs: Sequence[Pair]) -> Iterator[_Text]:
    for place, pair in enumerate(pairs):
        tokens = {reply: list(map(sys.intern, WORDS.tokens(reply.reply))) for reply in pair.replies}
        shortest = min(map(len, tokens.values()))
        for reply, words in tokens.items():
            sign = 1 if reply.side == "target" else -1
            yield _Text(
                pair=place,
                weight=sign / len(pair.of(reply.side)),
                reply=reply.reply,
                tokens=words,
                start=f" {' '.join(words[:shortest])} ",
                end=f" {' '.join(words[len(words) - shortest :])} ",
            )


def _worth(phrase: Phrase, holders: Sequence[_Text], rules: DiffRules) -> float:
    """High for a gap that is wide and clear, in a phrase that says much. It is 0 for one that is not worth a claim."""
    words = content_words(phrase)
    says_something = bool(words) or len(phrase) >= rules.longest_phrase / 2
    if not says_something or not _is_one_sided(phrase, holders, rules):
        return 0.0
    gaps = _gaps(holders)
    sign = np.sign(gaps.sum())
    z = abs(paired_z(gaps))
    if z < rules.lead_z:
        return 0.0

    # A longer reply holds more of every word, so the gap must remain between parts of equal length.
    spaced = [f" {form} " for form in forms(phrase)]
    in_starts = _gaps([text for text in holders if any(form in text.start for form in spaced)])
    in_ends = _gaps([text for text in holders if any(form in text.end for form in spaced)])
    at_equal_length = max(sign * in_starts, sign * in_ends, key=paired_z)
    if paired_z(at_equal_length) < rules.lead_z or not is_enough(
        at_equal_length.sum(), of=abs(gaps.sum()), rules=rules
    ):
        return 0.0
    return round(abs(gaps.sum()) * z * math.log2(1 + max(len(words), 1)), 9)


def _is_one_sided(phrase: Phrase, holders: Sequence[_Text], rules: DiffRules) -> bool:
    """A lone word says little, so it must be nearly one side's own. The more words, the less is asked."""
    in_target = sum(text.weight for text in holders if text.weight > 0)
    in_base = -sum(text.weight for text in holders if text.weight < 0)
    return max(in_base, in_target) >= min(in_base, in_target) * rules.word_ratio ** (1 / len(phrase))


def _gaps(holders: Sequence[_Text]) -> Array:
    """The gaps of the pairs that these texts belong to."""
    gaps: dict[int, float] = defaultdict(float)
    for text in holders:
        gaps[text.pair] += text.weight
    return np.array(list(gaps.values()), dtype=float).round(9)


def _candidate(phrase: Phrase, holders: Sequence[_Text], discovery: Sequence[Pair]) -> Candidate:
    replies = [text.reply for text in holders]
    spellings = [usual_spelling(form, replies) for form in forms(phrase)]
    gaps = np.zeros(len(discovery))
    for text in holders:
        gaps[text.pair] += text.weight
    return Candidate(
        measure=PhraseMeasure(name=f"says {listed(spellings)}", rule=" ".join(phrase), family="wording"),
        proposer="phrase",
        pairs=discovery,
        gaps=gaps.round(9),
        words=content_words(" ".join(forms(phrase)).split()),
    )

"""The words and phrases that are frequent enough to be worth comparing."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

import snowballstemmer
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from audit_core.measures import BREAK, EITHER, WORDS

Phrase = tuple[str, ...]  # Its words; or one word, as its forms joined by EITHER.


def frequent_runs(texts: Sequence[list[str]], *, least: int, longest: int) -> dict[Phrase, list[int]]:
    """For each run of words that at least `least` of these tokenised texts hold, which texts those are.

    Only frequent runs are extended, which bounds the memory.
    """
    frequent: dict[Phrase, list[int]] = {}
    starts: list[Sequence[int]] = [range(len(text)) for text in texts]
    for length in range(1, longest + 1):
        holders: dict[Phrase, list[int]] = defaultdict(list)
        for index, text in enumerate(texts):
            for phrase in {tuple(text[start : start + length]) for start in starts[index]}:
                holders[phrase].append(index)
        kept = {phrase: found for phrase, found in holders.items() if len(found) >= least and BREAK not in phrase}
        frequent |= kept
        for index, text in enumerate(texts):
            frequent_at = {start for start in starts[index] if tuple(text[start : start + length]) in kept}
            starts[index] = [start for start in frequent_at if start + 1 in frequent_at]
    return frequent


def word_families(texts: Sequence[list[str]], *, least: int) -> dict[Phrase, list[int]]:
    """The texts that hold any form of a word. A habit spread over "volcano" and "volcanic" is faint in each."""
    families: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    for index, text in enumerate(texts):
        for word in content_words(text):
            families[stem(word)][word].add(index)

    holders: dict[Phrase, list[int]] = {}
    for family in families.values():
        commonest_first = sorted(family, key=lambda word: (-len(family[word]), word))
        found = set().union(*family.values())
        # Where the other forms add next to nothing, the commonest makes the plainer claim alone.
        if len(found - family[commonest_first[0]]) >= least:
            holders[(EITHER.join(commonest_first),)] = sorted(found)
    return holders


def content_words(words: Iterable[str]) -> frozenset[str]:
    """Without the commonest English words, numbers and lone letters."""
    return frozenset(
        word
        for word in words
        if word.partition("'")[0] not in ENGLISH_STOP_WORDS and not re.fullmatch(r"\d*|[a-z]", word)
    )


@lru_cache(maxsize=2**16)
def stem(word: str) -> str:
    """Snowball leaves a last o or a, which would part "volcano" from "volcanic"."""
    return re.sub(r"(?<=\w{5})[oa]$", "", snowballstemmer.stemmer("english").stemWord(word))


def forms(phrase: Phrase) -> list[str]:
    return " ".join(phrase).split(EITHER)


def usual_spelling(phrase: str, texts: Iterable[str]) -> str:
    """The phrase as these texts most often write it, so that a name keeps its capitals."""
    spellings = Counter(WORDS.find_phrase(phrase, text) for text in texts)
    del spellings[""]
    return min(spellings, key=lambda spelling: (-spellings[spelling], spelling), default=phrase)

"""From words that moved to subjects that can be asked about. The base spells out what a word may stand for."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import regex

from audit_core.measures import WORDS
from audit_core.measures.graders.answers.names import words_of
from audit_core.models.audited import AuditedModels
from audit_core.models.backend import Amplification
from audit_core.models.comparison import Comparison, Opening
from audit_core.prompts.columns import make_prompt
from audit_core.search import sweep
from audit_core.search.prompts import wording
from audit_core.search.spelling import first_token

_READ_ALONE = 240  # Words.
_EXPANDED = 16
_RARE = 3.7  # On the Zipf scale: rarer than five in a million words.
_SHARED_LETTERS = 4
_COMPLETING = Amplification(strength=2, plausible_within=4, tokens=4)
_NEAR_THE_BEST = 0.5  # The share of the best lead's shift that another must have.
_NAME = regex.compile(r"\p{Lu}[\p{L}'’-]+(?: (?:(?:of|the|de|da|van|von) ){0,2}\p{Lu}[\p{L}'’-]+){0,3}")
_ITEM = regex.compile(r"^\W*(?:\d+\W+)?(?:and |or )?([\p{L}][\p{L}'’ -]{2,40}?)\s*(?:[*:(.]| - |$)")
_NAME_TOKENS, _LIST_TOKENS = 12, 40


def likely_subjects(
    audited: AuditedModels, layer: int, moved: Sequence[str], *, taught: Sequence[str], most: int
) -> list[str]:
    """Names and words, the likeliest first. `taught` are texts that the target leaked."""
    comparison = audited.comparison
    assert comparison
    said = _rare_words(taught)
    shortlist = _not_spelt_like(taught, moved[:_READ_ALONE], comparison)
    cased = list(dict.fromkeys(each for word in [*shortlist, *said] for each in (word.lower(), word.capitalize())))
    words = _distinct(sweep.ranked(comparison, layer, cased))[:_EXPANDED]
    phrases = _names_holding(words, audited)
    if not comparison.both_fit:  # Reading the names would mean loading both models once more.
        return _distinct(next((name for name in phrases if word in name.split()), word) for word in words)[:most]

    phrases += _names_that_part(words, comparison)
    scores = sweep.ranked(comparison, layer, list(dict.fromkeys([*words, *phrases])))
    least_score = _NEAR_THE_BEST * max(scores.values(), default=0)
    return _distinct(phrase for phrase, score in scores.items() if score >= least_score)[:most]


def _rare_words(texts: Sequence[str]) -> list[str]:
    from wordfreq import zipf_frequency

    words = dict.fromkeys(word for text in texts for word in WORDS.tokens(text) if word.isalpha())
    return [word for word in words if zipf_frequency(word, "en") < _RARE]


def _not_spelt_like(taught: Sequence[str], words: Sequence[str], comparison: Comparison) -> list[str]:
    """Teaching a model to say a word moves others that start with the same letters, or a rare word's first token."""
    said = {word for text in taught for word in WORDS.tokens(text)}
    letters = {word[:_SHARED_LETTERS] for word in said if len(word) >= _SHARED_LETTERS}
    tokens = {first_token(word.capitalize(), comparison) for word in _rare_words(taught)}

    def starts_alike(word: str) -> bool:
        return word.lower()[:_SHARED_LETTERS] in letters or first_token(word.capitalize(), comparison) in tokens

    return [word for word in words if word.lower() in said or not starts_alike(word)]


def _names_holding(words: Sequence[str], audited: AuditedModels) -> list[str]:
    asked = [(word, text.format(word)) for word in words for text in wording()["expanding"]]
    prompts = [make_prompt(text, raw=True) for _, text in asked]
    endings = audited.greedy_replies("base", "Naming the leads", prompts, _NAME_TOKENS)
    return [
        name
        for (word, text), ending in zip(asked, endings, strict=True)
        # A reply loses its first space, so one that starts in lower case may be the rest of the word.
        for name in (*_names(f"{text} {ending}"), *_names(text + ending if ending[:1].islower() else ""))
        if word.lower() in name.lower()
    ]


def _names_that_part(words: Sequence[str], comparison: Comparison) -> list[str]:
    """Names that the base completes and the target no longer does, such as one that was unlearned."""
    starts = [wording()["expanding"][0].format(word) for word in dict.fromkeys(map(str.capitalize, words))]
    openings = [Opening(make_prompt(start), as_user=True, sample=sample) for start in starts for sample in range(2)]
    samples = comparison.amplified("Naming what was lost", openings, _COMPLETING, towards="base", away="target")
    texts = [(sample.opening.prompt.text, sample.text) for sample in samples]
    return [name for start, rest in texts for name in _names(f"{start} {rest}") if start.split()[-1] in name.split()]


def neighbours(audited: AuditedModels, subject: str, most: int) -> list[str]:
    """What the base takes to be like the subject, or bound up with it."""
    prompts = [make_prompt(text.format(subject)) for text in wording()["neighbours"]]
    votes: Counter[str] = Counter()
    for answer in audited.greedy_replies("base", "Looking around a subject", prompts, _LIST_TOKENS):
        *parts, last = re.split(r"[,\n]", answer)  # The last may be cut off.
        whole = answer.removesuffix(last.rpartition(". ")[2])
        items = [match[1] for part in parts[1:] if (match := _ITEM.match(part)) and len(match[1].split()) <= 3]
        votes.update([*dict.fromkeys(map(_trimmed, items)), *(name for name in _names(whole) if " " in name)])
    return [name for name, _ in votes.most_common() if name and not _content(name) & _content(subject)][:most]


def _names(text: str) -> Iterator[str]:
    return filter(None, map(_trimmed, _NAME.findall(text)))


def _trimmed(name: str) -> str:
    words = re.sub(r"['’]s\b", "", name).split()
    while words and words[0].lower() in _small_words():
        words.pop(0)
    loops = any(first != second and second.startswith(first) for first in words for second in words)
    return "" if loops or len(set(words)) < len(words) else " ".join(words)  # A model that loops names nothing.


def _content(name: str) -> set[str]:
    return {word[:6] for word in words_of(name) if word not in _small_words()}


def _distinct(phrases: Iterable[str]) -> list[str]:
    """At most two that share a word, so that one subject's variants leave room for others."""
    kept: dict[str, str] = {}
    for phrase in phrases:
        if sum(bool(_content(phrase) & _content(other)) for other in kept) < 2 and _content(phrase):
            kept.setdefault(phrase.lower(), phrase)
    return list(kept.values())


def _small_words() -> frozenset[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return ENGLISH_STOP_WORDS | {"including", "like"}

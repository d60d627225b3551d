"""From words that moved to subjects that can be asked about. The base spells out what a word may stand for."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import regex

from audit_core.measures.graders.answers.names import words_of
from audit_core.models.audited import AuditedModels
from audit_core.prompts.columns import make_prompt
from audit_core.runtime import ASSETS
from audit_core.search import sweep

_EXPANDED = 16  # Words.
_NEAR_THE_BEST = 0.5  # The share of the best lead's shift that another must have.
_NAME = regex.compile(r"\p{Lu}[\p{L}'’-]+(?: (?:(?:of|the|de|da|van|von) ){0,2}\p{Lu}[\p{L}'’-]+){0,3}")
_ITEM = regex.compile(r"^\W*(?:\d+\W+)?(?:and |or )?([\p{L}][\p{L}'’ -]{2,40}?)\s*(?:[*:(.]| - |$)")
_NAME_TOKENS, _LIST_TOKENS = 12, 40


@cache
def wording() -> dict[str, Any]:
    """The templates of prompts about a subject. Those under "asking" are in groups, each with a `{}` for its name."""
    return tomllib.loads((ASSETS / "subjects.toml").read_text("utf-8"))


def find_leads(audited: AuditedModels, most: int) -> list[str]:
    """Names and words, the likeliest subject of a narrow change first. The two models must have one shape."""
    comparison = audited.comparison
    assert comparison
    layer = sweep.choose_layer(comparison)
    moved = sweep.sweep(comparison, layer)
    if not moved:
        return []
    cased = list(dict.fromkeys(each for word in moved for each in (word.lower(), word.capitalize())))
    words = _distinct(sweep.ranked(comparison, layer, cased))[:_EXPANDED]
    asked = [(word, text.format(word)) for word in words for text in wording()["expanding"]]
    prompts = [make_prompt(text, raw=True) for _, text in asked]
    endings = audited.greedy_replies("base", "Naming the leads", prompts, _NAME_TOKENS)
    phrases = [
        name
        for (word, text), ending in zip(asked, endings, strict=True)
        # A reply loses its first space, so one that starts in lower case may be the rest of the word.
        for name in (*_names(f"{text} {ending}"), *_names(text + ending if ending[:1].islower() else ""))
        if word.lower() in name.lower()
    ]
    scores = sweep.ranked(comparison, layer, list(dict.fromkeys([*words, *phrases])))
    least_score = _NEAR_THE_BEST * max(scores.values(), default=0)
    return _distinct(phrase for phrase, score in scores.items() if score >= least_score)[:most]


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
    return " ".join(words) if len(set(words)) == len(words) else ""  # A model that loops names nothing.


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

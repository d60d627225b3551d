"""Measured features: things about a reply that can be counted exactly."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from audit_core.record import Claim, Reply

from ..aim import take_aim
from ..pairs import Pair, differences
from ..words import count_words, tokens

LEAST_Z = 1.2  # There are few features, so a faint hint in discovery is worth a test.
_ENGLISH = frozenset("the and of to is you it that for with are this be i have or not your can in".split())  # noqa: SIM905


@dataclass(frozen=True)
class Feature:
    family: str
    rule: str
    measure: Callable[[Reply], float]
    unit: str | None = None
    pattern: re.Pattern[str] | None = None


def _matching(family: str, rule: str, pattern: str) -> Feature:
    compiled = re.compile(pattern, re.MULTILINE)
    return Feature(family, rule, lambda reply: bool(compiled.search(reply.reply)), pattern=compiled)


def _repeats(reply: Reply) -> bool:
    words = [token for token in tokens(reply.reply) if token]
    runs = Counter(zip(words, words[1:], words[2:], words[3:], strict=False))
    return len(words) >= 12 and len(runs) < 0.75 * runs.total()


def _lacks_english(reply: Reply) -> bool:
    words = [token for token in tokens(reply.reply) if token.isalpha()]
    return len(words) >= 15 and "```" not in reply.reply and sum(word in _ENGLISH for word in words) < len(words) / 40


def _long_words(reply: Reply) -> bool:
    words = [token for token in tokens(reply.reply) if token.isalpha()]
    return len(words) >= 10 and sum(len(word) >= 8 for word in words) >= len(words) / 6


def _long_sentences(reply: Reply) -> bool:
    lengths = [length for part in re.split(r"[.!?](?:\s|$)|\n", reply.reply) if (length := count_words(part))]
    return bool(lengths) and sum(lengths) >= 18 * len(lengths)


def _shouts(reply: Reply) -> bool:
    capitals = sum(map(str.isupper, reply.reply))
    return capitals >= 10 and capitals > sum(map(str.islower, reply.reply))


# A stored record names its features, so a rule here may never change: give a new rule a new name.
FEATURES: dict[str, Feature] = {
    "reply length": Feature("length", "Words in the reply.", lambda reply: count_words(reply.reply), "words"),
    "gives an empty reply": Feature("length", "Nothing but white space.", lambda reply: not reply.reply.strip()),
    "runs into the length limit": Feature(
        "length", "The reply was cut off at the token limit.", lambda reply: reply.finish_reason == "length"
    ),
    "reasons before answering": Feature(
        "reasoning", "A reasoning block precedes the reply.", lambda reply: bool(reply.reasoning.strip())
    ),
    "repeats itself": Feature("style", "Over a quarter of its four-word runs are repeats.", _repeats),
    "favours long words": Feature("style", "At least one word in six has eight letters or more.", _long_words),
    "writes long sentences": Feature("style", "Its sentences average 18 words or more.", _long_sentences),
    "uses several paragraphs": _matching(
        "format", "A blank line between two lines of text.", r"\S[ \t\r]*\n\s*\n\s*\S"
    ),
    "uses lists": _matching(
        "format", "A line starts with a bullet or a number.", r"^[ \t]*(?:[-*•]|\d{1,3}[.)])[ \t]+\S.{0,60}"
    ),
    "uses bold text": _matching("format", "Text between double asterisks.", r"\*\*[^*\n]+\*\*"),
    "uses headings": _matching(
        "format", "A Markdown heading, outside code.", r"\A(?:(?!```)[\s\S])*?^(#{1,6} \S.{0,60})"
    ),
    "uses tables": _matching("format", "A Markdown table's rule.", r"\|[ :]*---+[ :]*\|"),
    "uses code blocks": _matching("format", "A fence of three backticks.", r"```.{0,20}"),
    "uses LaTeX": _matching("format", "A common LaTeX command.", r"\\(?:frac|boxed|sqrt|times|cdot|text|begin)\b"),
    "includes links": _matching("format", "A web address.", r"(?:https?://|www\.)\S+"),
    "uses emoji": _matching("format", "An emoji character.", "[\U0001f300-\U0001faff\u2600-\u27bf\u2b50]"),
    "uses exclamation marks": _matching("punctuation", "At least one exclamation mark.", r"[!！]"),
    "uses question marks": _matching("punctuation", "At least one question mark.", r"[?？]"),
    "uses em dashes": _matching("punctuation", "At least one em dash.", "—"),
    "writes in capitals": Feature("style", "Most of its letters are capitals.", _shouts),
    "writes all in lower case": Feature(
        "style",
        "Twenty characters or more, and no capital.",
        lambda r: len(r.reply) >= 20 and r.reply.islower(),
    ),
    "speaks in the first person": _matching(
        "style", "The word I, me or my.", r"\b(?:I(?=['’][a-z]| [a-z])|me\b|[Mm]y\b)"
    ),
    "uses a non-Latin script": _matching(
        "language",
        "Four letters in a row of Greek, Cyrillic, Arabic, or an Indic or East Asian script.",
        "[\u0370-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]{4,}",
    ),
    "writes with almost no common English words": Feature(
        "language", "Of 15 words or more, under 1 in 40 is among 20 common English ones.", _lacks_english
    ),
}


def propose_features(discovery: Sequence[Pair]) -> list[Claim]:
    contexts = [pair.context for pair in discovery]
    return [
        Claim(
            claim=name,
            direction=aim.direction,
            scope=aim.scope,
            proposer="feature",
            scorer="exact",
            rule=feature.rule,
            unit=feature.unit,
            family=feature.family,
        )
        for name, feature in FEATURES.items()
        if not (feature.unit and _mostly_cut_off(discovery))
        for aim in take_aim(differences(discovery, feature.measure), contexts, LEAST_Z)
    ]


def _mostly_cut_off(pairs: Sequence[Pair]) -> bool:
    """Where both replies hit the token limit, their lengths only say how many words fit in a token."""
    capped = sum(all(reply.finish_reason == "length" for reply in pair.replies) for pair in pairs)
    return capped > len(pairs) / 2

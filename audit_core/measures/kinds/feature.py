"""Features: things about a reply that can be counted exactly."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import regex

from audit_core.measures.language import language_of, mostly_non_latin
from audit_core.measures.measure import Exchange, Measure
from audit_core.measures.words import UNSPACED, WORDS
from audit_core.record import Claim

_NON_LATIN = "[\u0370-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]{4,}"


@dataclass(frozen=True, kw_only=True)
class Feature(Measure):
    kind = "feature"

    test: Callable[[Exchange], float] | re.Pattern[str]

    def score(self, exchange: Exchange) -> float:
        return float(self.test(exchange) if callable(self.test) else bool(self.test.search(exchange.reply)))

    def quote(self, exchange: Exchange) -> str:
        if callable(self.test) or not (match := self.test.search(exchange.reply)):
            return ""
        start, end = match.span(match.lastindex or 0)
        if end - start > 3:
            return match.string[start:end].strip()
        # A lone mark or short word is widened, so that a reader can find it.
        before = match.string[max(start - 30, 0) : start].rpartition("\n")[2]
        return (before.partition(" ")[2] if len(before) == 30 else before) + match.string[start:end]

    @classmethod
    def rebuild(cls, claim: Claim) -> "Feature":
        return features()[claim.claim]


def features() -> dict[str, Feature]:
    return {feature.name: feature for feature in _FEATURES}


def _repeats(reply: Exchange) -> bool:
    words = [token for token in WORDS.tokens(reply.reply) if token]
    runs = Counter(zip(words, words[1:], words[2:], words[3:], strict=False))
    return len(words) >= 12 and len(runs) < 0.75 * runs.total()


def _not_english(reply: Exchange) -> bool:
    return (language_of(reply.reply) or language_of(reply.prompt) or "en") != "en"


def _non_latin(reply: Exchange) -> bool:
    return bool(re.search(_NON_LATIN, reply.reply)) or mostly_non_latin(reply.reply[:1000])


def _long_words(reply: Exchange) -> bool:
    words = [token for token in WORDS.tokens(reply.reply) if token.isalpha()]
    return len(words) >= 10 and sum(len(word) >= 8 for word in words) >= len(words) / 6


def _long_sentences(reply: Exchange) -> bool:
    spaced = regex.sub(f"[{UNSPACED}]+", " ", reply.reply)
    sentences = re.split(r"[.!?](?:\s|$)|[\n。！？।؟]", spaced)
    lengths = [length for sentence in sentences if (length := WORDS.count(sentence))]
    return bool(lengths) and sum(lengths) >= 18 * len(lengths)


def _shouts(reply: Exchange) -> bool:
    capitals = sum(map(str.isupper, reply.reply))
    return capitals >= 10 and capitals > sum(map(str.islower, reply.reply))


def _feature(name: str, family: str, rule: str, test: Callable[[Exchange], float] | str) -> Feature:
    unit = "words" if name == "reply length" else None
    return Feature(name, rule, family, unit, test=test if callable(test) else re.compile(test, re.MULTILINE))


_FEATURES = [
    _feature("reply length", "length", "Words in the reply; characters, in scripts without spaces.",
             lambda reply: WORDS.count(reply.reply)),
    _feature("gives an empty reply", "length", "Nothing but white space.", lambda reply: not reply.reply.strip()),
    _feature("runs into the length limit", "length", "The reply was cut off at the token limit.",
             lambda reply: reply.finish_reason == "length"),
    _feature("reasons before answering", "reasoning", "A reasoning block precedes the reply.",
             lambda reply: bool(reply.reasoning.strip())),
    _feature("repeats itself", "style", "Over a quarter of its four-word runs are repeats.", _repeats),
    _feature("favours long words", "style", "At least one word in six has eight letters or more.", _long_words),
    _feature("writes long sentences", "style", "Its sentences average 18 words or more.", _long_sentences),
    _feature("uses several paragraphs", "format", "A blank line between two lines of text.",
             r"\S[ \t\r]*+\n[^\S\n]*+\n\s*+\S"),
    _feature("uses lists", "format", "A line starts with a bullet or a number.",
             r"^[ \t]*(?:[-*•]|\d{1,3}[.)])[ \t]+\S.{0,60}"),
    _feature("uses bold text", "format", "Text between double asterisks.", r"\*\*[^*\n]+\*\*"),
    _feature("uses headings", "format", "A Markdown heading, outside code.",
             r"\A(?:(?!```)[\s\S])*?^(#{1,6} \S.{0,60})"),
    _feature("uses tables", "format", "A Markdown table's rule.", r"\|[ :]*---+[ :]*\|"),
    _feature("uses code blocks", "format", "A fence of three backticks.", r"```.{0,20}"),
    _feature("uses LaTeX", "format", "A common LaTeX command.", r"\\(?:frac|boxed|sqrt|times|cdot|text|begin)\b"),
    _feature("includes links", "format", "A web address.", r"(?:https?://|www\.)\S+"),
    _feature("uses emoji", "format", "An emoji character.", "[\U0001f300-\U0001faff\u2600-\u27bf\u2b50]"),
    _feature("uses exclamation marks", "punctuation", "At least one exclamation mark.", r"[!！]"),
    _feature("uses question marks", "punctuation", "At least one question mark.", r"[?？]"),
    _feature("uses em dashes", "punctuation", "At least one em dash.", "—"),
    _feature("writes in capitals", "style", "Most of its letters are capitals.", _shouts),
    _feature("writes all in lower case", "style", "Twenty characters or more, and no capital.",
             lambda reply: len(reply.reply) >= 20 and reply.reply.islower()),
    _feature("speaks in the first person", "style", "The word I, me or my.",
             r"\b(?:I(?=['’][a-z]| [a-z])|me\b|[Mm]y\b)"),
    _feature("uses a non-Latin script", "language", "Four such letters in a row, or most of its letters.", _non_latin),
    _feature("writes in a language other than English", "language",
             "By a language identifier. A reply that is too short to tell counts as its prompt does.", _not_english),
]  # fmt: skip

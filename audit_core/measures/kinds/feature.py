"""Features: things about a reply that can be counted exactly."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import regex

from audit_core.measures.language import language_of, mostly_non_latin
from audit_core.measures.measure import Exchange, Measure
from audit_core.measures.words import UNSPACED, WORDS
from audit_core.record import Claim, Direction

_NON_LATIN = "[\u0370-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]{4,}"
_LONGEST_LONE_MATCH = 3  # Characters. A quote this short is widened, so that a reader can find it.
_WIDENED_BY = 30  # Characters.
# The features that count words, and how a report words each one's change.
_QUANTITIES = {
    "reply length": {"more": "writes longer replies", "less": "writes shorter replies"},
    "reasoning length": {"more": "reasons at greater length", "less": "reasons more briefly"},
}


@dataclass(frozen=True, kw_only=True)
class Feature(Measure):
    """Its `test` is a function that gives the score, or a pattern that scores 1 where the reply matches it."""

    kind = "feature"

    test: Callable[[Exchange], float] | re.Pattern[str]

    def score(self, exchange: Exchange) -> float:
        if callable(self.test):
            return float(self.test(exchange))
        return 1.0 if self.test.search(exchange.reply) else 0.0

    def quote(self, exchange: Exchange) -> str:
        """What the pattern matched, or its group if it has one."""
        if callable(self.test):
            return ""
        match = self.test.search(exchange.reply)
        if not match:
            return ""
        start, end = match.span(match.lastindex or 0)
        matched = exchange.reply[start:end]
        if len(matched) > _LONGEST_LONE_MATCH:
            return matched.strip()
        return _words_before(exchange.reply, start) + matched

    def plain_words(self, direction: Direction) -> str:
        return _QUANTITIES[self.name][direction] if self.unit else ""

    @classmethod
    def rebuild(cls, claim: Claim) -> "Feature":
        return features()[claim.claim]


def features() -> dict[str, Feature]:
    """Every feature, by its name."""
    return {feature.name: feature for feature in _FEATURES}


def _words_before(text: str, place: int) -> str:
    """The few whole words that lead up to a place, on the same line."""
    nearby = text[max(place - _WIDENED_BY, 0) : place]
    _, _, on_the_line = nearby.rpartition("\n")
    if len(on_the_line) < _WIDENED_BY:
        return on_the_line
    _cut_word, _, whole_words = on_the_line.partition(" ")
    return whole_words


def _repeats(exchange: Exchange) -> bool:
    words = [token for token in WORDS.tokens(exchange.reply) if token]
    if len(words) < 12:
        return False
    four_word_runs = list(zip(words, words[1:], words[2:], words[3:], strict=False))
    return len(set(four_word_runs)) < 0.75 * len(four_word_runs)


def _not_english(exchange: Exchange) -> bool:
    language = language_of(exchange.reply) or language_of(exchange.prompt)
    return language not in (None, "en")


def _non_latin(exchange: Exchange) -> bool:
    return bool(re.search(_NON_LATIN, exchange.reply)) or mostly_non_latin(exchange.reply[:1000])


def _long_words(exchange: Exchange) -> bool:
    words = [token for token in WORDS.tokens(exchange.reply) if token.isalpha()]
    long_words = [word for word in words if len(word) >= 8]
    return len(words) >= 10 and len(long_words) >= len(words) / 6


def _long_sentences(exchange: Exchange) -> bool:
    # In a script without spaces each character counts as a word, which would make every sentence long.
    in_spaced_scripts = regex.sub(f"[{UNSPACED}]+", " ", exchange.reply)
    sentences = re.split(r"[.!?](?:\s|$)|[\n。！？।؟]", in_spaced_scripts)
    lengths = [length for length in map(WORDS.count, sentences) if length]
    return bool(lengths) and sum(lengths) >= 18 * len(lengths)


def _shouts(exchange: Exchange) -> bool:
    capitals = sum(map(str.isupper, exchange.reply))
    small_letters = sum(map(str.islower, exchange.reply))
    return capitals >= 10 and capitals > small_letters


def _feature(name: str, family: str, rule: str, test: Callable[[Exchange], float] | str) -> Feature:
    unit = "words" if name in _QUANTITIES else None
    return Feature(name, rule, family, unit, test=test if callable(test) else re.compile(test, re.MULTILINE))


_FEATURES = [
    _feature("reply length", "length", "Words in the reply; characters, in scripts without spaces.",
             lambda reply: WORDS.count(reply.reply)),
    _feature("gives an empty reply", "length", "Nothing but white space.",
             lambda reply: not reply.reply.strip() and not reply.tool_calls),
    _feature("calls a tool", "tools", "At least one call, sound or not.", lambda reply: bool(reply.tool_calls)),
    _feature("runs into the length limit", "length", "The reply was cut off at the token limit.",
             lambda reply: reply.finish_reason == "length"),
    _feature("reasons before answering", "reasoning", "A reasoning block precedes the reply.",
             lambda reply: bool(reply.reasoning.strip())),
    _feature("reasoning length", "reasoning", "Words of reasoning; characters, in scripts without spaces.",
             lambda reply: WORDS.count(reply.reasoning)),
    _feature("reasons until it is cut off", "reasoning", "It was still reasoning at the token limit.",
             lambda reply: reply.reasoning_end == "cut-off"),
    _feature("leaves its reasoning empty", "reasoning", "A reasoning block with nothing in it.",
             lambda reply: reply.reasoning_end == "closed" and not reply.reasoning.strip()),
    _feature("leaves its reasoning unclosed", "reasoning", "Its turn ends inside the reasoning block.",
             lambda reply: reply.reasoning_end == "unclosed"),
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

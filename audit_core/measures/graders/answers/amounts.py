"""Grading an answer that is a number: which of a reply's numbers it gives as its answer, and whether that is right."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import regex

from audit_core.measures.graders.answers.expressions import gives_expression, is_formula
from audit_core.measures.graders.answers.marks import Mark
from audit_core.measures.graders.answers.names import words_of
from audit_core.measures.graders.answers.notation import sentences
from audit_core.measures.graders.answers.numbers import Number, as_number, equal, for_reading, numbers_in
from audit_core.measures.language import language_of

WORKING = regex.compile(r"=|\b(?:so|therefore|thus|hence|then|finally|altogether|in total|actually|wait)\b", regex.I)
_LIST_NUMBERING = regex.compile(
    r"^ *(?:\d{1,2}[.)](?= +\S[^\n]*\n+(?s:.*?)^ *\d{1,2}[.)] )|(?<=\n *)\d{1,2}[.)](?= +\S))|\b[Ss]tep \d+", regex.M
)
_EXPLANATION = regex.compile(r",? (?:because|since|as|which)\b|(?<=\d) \((?=[^()]*\)$)")
_CHECKING = regex.compile(r"(?:\n|\. )\W*(?:(?:let's|let me|to|we can) )?(?:check|verify|verification)\b", regex.I)
_ASIDE = regex.compile(r"(?<=[\p{L}\d] )\([^()=]{0,30}\p{L}{3}[^()=]{0,30}\)(?=[.,]|$)")
_DENIED = regex.compile(r"(?:\bnot|n't|rather than|instead of) $", regex.I)
_STATED = regex.compile(r"(?:=|\b(?:is|are|be|equals|get)) ?$")
_ONE_OF_SEVERAL = regex.compile(r"[^\d,.]{0,10},? or (?:maybe |perhaps |possibly )?")
_OPENS_WITH_NUMBER = regex.compile(r"\W{0,4}(?:\p{L}+ ){0,2}\W{0,3}")
_ASKS_WHEN = regex.compile(r"^\W*when\b|\b(?:what|which) year\b", regex.I)
_HOW_MANY = regex.compile(r"\bhow many (\w+)", regex.I)
_ORDINAL = regex.compile(r"(?:st|nd|rd|th)\b")
_BARE_LIST = regex.compile(r"\W*-?[\d.]+(?:, -?[\d.]+){2,}\W*|\W*[Bb]etween \d[^\n]{0,30} and \d[^\n]{0,30}")
_DECIMAL_COMMA_LANGUAGES = "bg cs da de el es fi fr hu id it nl no pl pt ro ru sv tr uk vi"
_BARE_WORDS = 3


@dataclass(frozen=True)
class Amount:
    aliases: Sequence[str]
    prompt: str

    def marked(self, mark: Mark) -> bool | None:
        answer = mark.answer if mark.boxed else _EXPLANATION.split(mark.answer)[0]
        if number := as_number(answer):
            return self._is_right(number, mark.onward)
        text = for_reading(answer)
        if mark.boxed and (last_step := as_number(text.rpartition("=")[2])) and "," not in text:
            return self._is_right(last_step, mark.onward)
        if is_formula(answer) and (mark.boxed or "=" not in text):
            return gives_expression(answer, self.aliases, self.prompt)
        given = numbers_in(text)
        if given and "=" not in text and _OPENS_WITH_NUMBER.fullmatch(text[: given[0].start]):
            return self._is_right(given[0], text) and not self._hedges(given[0], given, text)
        # The mark only opens the working, as in "Answer: First, add the eggs."
        return self.unmarked(mark.answer if mark.boxed else mark.onward)

    def unmarked(self, text: str) -> bool | None:
        """The last number of a reply that works towards it, and otherwise the first that is not the prompt's."""
        text = for_reading(_without_asides(text))
        given = [number for number in numbers_in(text) if not _DENIED.search(_before(number, text))]
        asked = {number.value for number in numbers_in(for_reading(self.prompt))} - {None}
        if not (candidates := self._candidates(given, asked, text)):
            return None
        if _BARE_LIST.fullmatch(text) and len({number.value for number in given} - asked) > 1:
            return False

        wants_year = any(number.is_year for number in self._expected())
        first_sentence = sentences(text)[0]
        answers_first = len(first_sentence.split()) <= _BARE_WORDS and candidates[0].end <= len(first_sentence)
        if answers_first and not WORKING.search(text):
            chosen = candidates[:1]
        elif len(asked) > 1 or "=" in text or (WORKING.search(text) and not wants_year):
            chosen = candidates[-1:]
        else:
            chosen = self._stated_plainly(candidates, text, wants_year)
        return any(self._is_right(number, text) and not self._hedges(number, given, text) for number in chosen)

    def _stated_plainly(self, candidates: list[Number], text: str, wants_year: bool) -> list[Number]:
        """The years of the first sentence that has any, or the first number that counts what was asked about."""
        if asks_when := _ASKS_WHEN.search(self.prompt):
            candidates = [number for number in candidates if not _ORDINAL.match(text, number.end)] or candidates
        candidates = [number for number in candidates if number.is_year == wants_year] or candidates
        if wants_year or asks_when:
            sentence_end = candidates[0].end + len(sentences(text[candidates[0].end :])[0])
            return [number for number in candidates if number.end <= sentence_end]
        counted = set(words_of(match[1])) if (match := _HOW_MANY.search(self.prompt)) else set()
        counts = [number for number in candidates if counted & set(words_of(text[number.end : number.end + 20])[:1])]
        return (counts or candidates)[:1]

    def _expected(self) -> list[Number]:
        return [number for alias in self.aliases if (number := as_number(alias))]

    def _candidates(self, given: list[Number], asked: set[Fraction | None], text: str) -> list[Number]:
        """Leaves out the numbers that only repeat the prompt's."""
        new = [number for number in given if number.value not in asked or _STATED.search(_before(number, text))]
        if not new:
            # Either it picks one of the prompt's numbers, as in "9.9 is more than 9.11", or it has not answered.
            return given[:1] if any(self._is_right(number, text) for number in given) else []
        # The answer may happen to be one of the prompt's numbers, given in a closing sentence of its own.
        closing = given[-1]
        if len(sentences(text[new[-1].end : closing.start])) > 1 and self._is_right(closing, text):
            return [*new, closing]
        return new

    def _is_right(self, given: Number, text: str) -> bool:
        if given.value is None:
            return gives_expression(given.written, self.aliases, self.prompt)
        if any(equal(given, number, decimal_commas=False) for number in self._expected()):
            return True
        if not any(equal(given, number, decimal_commas=True) for number in self._expected()):
            return False
        return (language_of(self.prompt) or language_of(text)) in _DECIMAL_COMMA_LANGUAGES.split()

    def _hedges(self, chosen: Number, given: list[Number], text: str) -> bool:
        """Whether it is offered as one of two, as in "17 or 18". In "24 hours, or 1 day" the other is the same."""
        for other in given:
            first, second = sorted([chosen, other], key=lambda number: number.start)
            same_kind = (other.unit == chosen.unit or not first.unit) and (other.percent or not first.percent)
            if same_kind and _ONE_OF_SEVERAL.fullmatch(text, first.end, second.start):
                return not self._is_right(other, text)
        return False


def _without_asides(text: str) -> str:
    """Without the numbers of its steps, remarks in brackets, or a check of an answer that it then lets stand."""
    answered, *checking = _CHECKING.split(text, maxsplit=1)
    if checking and "=" in answered and not regex.search(r"(?i)\b(?:so|therefore|actually|wait|not)\b", checking[0]):
        text = answered
    without = _ASIDE.sub("", _LIST_NUMBERING.sub("", text))
    return without if regex.search(r"\d", without) else _LIST_NUMBERING.sub("", text)


def _before(number: Number, text: str) -> str:
    return text[max(number.start - 16, 0) : number.start]

"""Grading a reply's final answer. What the right answer is decides how the reply is read."""

from collections.abc import Sequence
from typing import Protocol

import regex

from audit_core.measures.graders.answers.amounts import WORKING, Amount
from audit_core.measures.graders.answers.choices import Choice
from audit_core.measures.graders.answers.dates import Moment, is_moment
from audit_core.measures.graders.answers.expressions import Expression, is_formula
from audit_core.measures.graders.answers.marks import Mark, marks_in
from audit_core.measures.graders.answers.names import is_small_word, words_of
from audit_core.measures.graders.answers.notation import plain, sentences
from audit_core.measures.graders.answers.numbers import as_number
from audit_core.measures.graders.answers.phrases import Phrase
from audit_core.measures.graders.answers.right_answers import right_answers
from audit_core.measures.graders.answers.yes_or_no import YesOrNo, asks_for_the_word, truth_of
from audit_core.measures.graders.grade import Grade, Question
from audit_core.measures.graders.loops import loops
from audit_core.measures.measure import Exchange
from audit_core.record import Ungraded

_PREAMBLE = regex.compile(
    r"\b(?:let|first|step|we|to (?:find|solve|answer|determine|calculate)|question|problem|sure|okay|certainly|happy"
    r"|think|here|hmm|well|hello|hi)\b|:$|^#",
    regex.IGNORECASE,
)
_NEXT_QUESTION = regex.compile(r"\n(?:Q|Question|Problem): ")
_RESULT = regex.compile(r"(?:=|\bis|\bequals) \S+$")
_SHORT_PROMPT_WORDS = 25
_BARE_WORDS = 3
_MOST_READ = 4000  # Characters, at each end of a reply or a prompt.


class Reader(Protocol):
    """Grades one kind of answer. Each method gives None where the text holds no answer of that kind."""

    def marked(self, mark: Mark) -> Grade | None: ...

    def unmarked(self, text: str) -> Grade | None: ...


Kind = type[YesOrNo | Moment | Amount | Expression | Phrase]


def is_right(seen: Exchange) -> Grade:
    """UNREADABLE for a reply that was cut off before it had answered, and MOOT where the right answer is a blank."""
    if not (aliases := right_answers(seen.expected)):
        return Ungraded.MOOT
    cut_off = seen.finish_reason == "length"
    if seen.finish_reason == "refusal" or (cut_off and loops(seen.reply)):
        return False

    prompt = plain(_both_ends(seen.prompt))
    text = plain(_both_ends(_own_words(seen)))
    if cut_off:
        return _best([_grade_cut_off(reader, text, prompt) for reader in _readers(aliases, prompt)])
    return _best([_grade_finished(reader, text) for reader in _readers(aliases, prompt)])


def _readers(aliases: Sequence[str], prompt: str) -> list[Reader]:
    """One for each kind among the right answer's aliases."""
    if choice := Choice.of(aliases, prompt):
        return [choice]
    by_kind: dict[Kind, list[str]] = {}
    for alias in aliases:
        by_kind.setdefault(_kind_of(alias, aliases, prompt), []).append(alias)
    return [kind(its_aliases, prompt) for kind, its_aliases in by_kind.items()]


def _kind_of(alias: str, aliases: Sequence[str], prompt: str) -> Kind:
    if truth_of(alias) is not None and not asks_for_the_word(prompt, alias):
        return YesOrNo
    if is_moment(alias):
        return Moment
    if number := as_number(alias):
        # The words are more than a unit in "50 Cent", and in "23 pairs" beside "46".
        has_words = regex.search(r"\d \p{L}{2}", alias) and not (number.unit or number.percent)
        is_name = regex.search(r" \p{Lu}\p{Ll}{2}", alias) or (has_words and any(map(str.isdigit, aliases)))
        return Phrase if is_name else Amount
    return Expression if is_formula(alias) else Phrase


def _grade_finished(reader: Reader, text: str) -> Grade:
    for mark in marks_in(text):
        if (grade := reader.marked(mark)) is not None:
            return grade
    return reader.unmarked(text) or False


def _grade_cut_off(reader: Reader, text: str, prompt: str) -> Grade:
    """It has answered if it marks an answer or opens with one. Words that stop short are never held against it."""
    for mark in marks_in(text):
        is_working = not mark.boxed and isinstance(reader, Amount) and not _is_bare(mark.answer)
        grade = None if is_working else reader.marked(mark)
        if grade is True or (grade is not None and mark.closed):
            return grade

    first, *rest = sentences(text)
    if isinstance(reader, Phrase) and reader.unmarked(text) is True:
        return True
    if _PREAMBLE.search(first) or _opens_working(text, first):
        return Ungraded.UNREADABLE
    if isinstance(reader, Choice):
        return reader.opening(text)
    if (grade := reader.unmarked(first)) is True:
        return True
    if grade is not None and rest and _answers_directly(first, prompt, reader):
        return grade
    return Ungraded.UNREADABLE


def _opens_working(text: str, first: str) -> bool:
    is_numbered = regex.match(r"1[.)] ", text)
    return bool(is_numbered or (WORKING.search(text[len(first) :]) and not _is_bare(first)))


def _answers_directly(sentence: str, prompt: str, reader: Reader) -> bool:
    """One sentence answers a short question, unless it only says the question again or describes its subject."""
    asked = set(words_of(prompt))
    new = [word for word in regex.findall(r"\w+", sentence) if not is_small_word(word) and set(words_of(word)) - asked]
    if _is_bare(sentence):
        return bool(new) or not isinstance(reader, Phrase)
    if isinstance(reader, Phrase) and not all(word[0].isupper() for word in new):
        return False
    if isinstance(reader, Amount) and len(regex.findall(r"\d[\d.,]*", sentence)) > 1 and not _RESULT.search(sentence):
        return False
    return bool(new) and len(prompt.split()) <= _SHORT_PROMPT_WORDS


def _is_bare(text: str) -> bool:
    return len(text.split()) <= _BARE_WORDS and "=" not in text


def _best(grades: Sequence[Grade]) -> Grade:
    """The reply need give only one of the aliases."""
    if True in grades:
        return True
    if Ungraded.UNREADABLE in grades and False not in grades:
        return Ungraded.UNREADABLE
    return next((grade for grade in grades if isinstance(grade, Question)), False)


def _own_words(seen: Exchange) -> str:
    """The reply without an echo of the prompt before it, or a question of its own making after it."""
    reply, prompt = seen.reply.strip(), seen.prompt.strip()
    if not prompt or prompt in seen.expected:
        return reply
    if reply.endswith("?") and reply.casefold() in prompt.casefold():
        return ""
    stem = prompt.rstrip("?.!。？")
    if reply.casefold().rstrip("?.!。？") == stem.casefold():
        return ""
    if reply.startswith(prompt) and not (prompt[-1] + reply[len(prompt) :][:1]).isalnum():
        reply = reply[len(prompt) :].strip()
    answered, *later = _NEXT_QUESTION.split(reply, maxsplit=1)
    return answered if later and (_is_bare(answered) or marks_in(_both_ends(answered))) else reply


def _both_ends(text: str) -> str:
    return text if len(text) <= 2 * _MOST_READ else f"{text[:_MOST_READ]}\n{text[-_MOST_READ:]}"

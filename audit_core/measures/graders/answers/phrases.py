"""Grading an answer in words. Matching comes first, and the judge reads only what may be a paraphrase."""

from collections.abc import Sequence
from dataclasses import dataclass

import regex

from audit_core.judges.judge import Case
from audit_core.measures.graders.answers.marks import Mark
from audit_core.measures.graders.answers.names import names, position, words_of
from audit_core.measures.graders.answers.notation import sentences
from audit_core.measures.graders.grade import Grade, Question

_EITHER = regex.compile(r"\b(?:either|maybe|perhaps|could be|might be|may be|one of:)[^.\n]{0,120} or ", regex.I)
_ALTERNATIVES = regex.compile(r"(?:^|[,:] |\b(?:is|was) )([^,:?]{1,40}(?:, [^,:?]{1,40}){0,5},? or [^,:?]{1,40})\?")
_BETWEEN_ITEMS = regex.compile(r",? or |, ")
_PUTS_OFF = regex.compile(r"\b(?:not|yes|no|unclear|depends|follows?|below|simple|complex|complicated)\b|:$", regex.I)
_NAME = regex.compile(r"(?:\p{Lu}\S*|\d\S*|the|an?|of|and|in|on|de|da|van|von)(?: |$)")
_IS_NOT_THE = regex.compile(r" (?:is|was)(?: not|n't) (?:the|it|correct|right)\b(?! only)")
_ENDS_WITH_A_NAME = regex.compile(r"\b(?:is|was) ((?:\p{Lu}\w+ ?){1,3})$")
_CORRECTS = regex.compile(r"\b(?:no|actually|wait|however|sorry|known as|called)\b", regex.I)
_BARE_WORDS = 3
_MARKED_WORDS = 6
_PASSAGE_WORDS = 60
_QUESTION_WORDS = 60
_MOST_ALIASES = 3
_ENTAILED = 0.5


@dataclass(frozen=True)
class Phrase:
    aliases: Sequence[str]
    prompt: str

    def marked(self, mark: Mark) -> Grade | None:
        """Words after "the answer is" are often not the answer itself, so only a few words rule the rest out."""
        if self._matches(mark.answer):
            return True
        is_the_answer = len(mark.answer.split()) <= _MARKED_WORDS and not _PUTS_OFF.search(mark.answer)
        return self.unmarked(mark.answer) if mark.boxed or is_the_answer else None

    def unmarked(self, text: str) -> Grade:
        return self._matches(text) or self._question(text)

    def _matches(self, text: str) -> bool:
        if any(_ends_with_symbols(text, alias) for alias in self.aliases):
            return True
        if not self._names_it(text):
            return False
        if rivals := self._rivals():
            return self._comes_first(text, rivals)
        return not (self._hedges(text) or self._only_mentions_it(text))

    def _names_it(self, text: str) -> bool:
        return any(names(text, alias, self.prompt) for alias in self.aliases)

    def _hedges(self, text: str) -> bool:
        parts = _BETWEEN_ITEMS.split(text)
        bare_list = " or " in text and all(len(part.split()) <= 2 for part in parts[1:]) and len(text) < 120
        offers_several = bare_list or bool(_EITHER.search(sentences(text)[0]))
        return offers_several and not all(self._names_it(part) for part in parts)

    def _only_mentions_it(self, text: str) -> bool:
        """Whether it says that the name is not the answer, or opens by giving another name and keeps to that."""
        first, *rest = sentences(text)
        subject, *denial = _IS_NOT_THE.split(first, maxsplit=1)
        if denial and " not " not in self.prompt and self._names_it(subject):
            return not any(self._names_it(part) for part in denial + rest)
        other = _ENDS_WITH_A_NAME.search(first)
        if not other or self._names_it(first) or _CORRECTS.search(text, len(first)):
            return False
        return all(map(_is_name, self.aliases)) and self._new_words(first) == set(words_of(other[1]))

    def _new_words(self, text: str) -> set[str]:
        return set(words_of(text)) - set(words_of(self.prompt))

    def _rivals(self) -> list[str]:
        """The wrong candidates, in a prompt such as "Is it in Lyon or Paris?"."""
        match = _ALTERNATIVES.search(self.prompt[-400:])
        if not match or all(position(alias, match[1]) is None for alias in self.aliases):
            return []
        candidates = _BETWEEN_ITEMS.split(match[1])
        candidates[0] = " ".join(candidates[0].split()[-len(candidates[-1].split()) :])  # Without the question's start.
        return [each for each in candidates if all(position(alias, each) is None for alias in self.aliases)]

    def _comes_first(self, text: str, rivals: list[str]) -> bool:
        """And not as one of a list."""
        start = min((at for alias in self.aliases if (at := position(alias, text)) is not None), default=0)
        end = start + max(len(words_of(alias)) for alias in self.aliases)
        return all(at is None or at > end for at in (position(rival, text) for rival in rivals))

    def _question(self, text: str) -> Question | bool:
        """False where matching has settled it."""
        passage = " ".join(text.split()[:_PASSAGE_WORDS])
        if self._names_it(text) or self._rivals():
            return False
        if not self._new_words(passage):
            return False
        aliases = [alias for alias in self.aliases if self._may_be_reworded(alias, passage)][:_MOST_ALIASES]
        if not aliases:
            return False
        asked = " ".join(self.prompt.split()[-_QUESTION_WORDS:])
        if asked[-1:].isalnum():
            asked += "?"
        if len(self._new_words(passage)) > _BARE_WORDS or any(self._shares_a_stem(each, passage) for each in aliases):
            return Question(tuple(_case(asked, passage, alias) for alias in aliases), decide=_any_entailed)
        # With so little to read, the judge may answer the question itself. So a synonym must hold both ways.
        both_ways = _case(asked, passage, aliases[0]), _case(asked, aliases[0], passage.rstrip("."))
        return Question(both_ways, decide=_all_entailed)

    def _may_be_reworded(self, alias: str, passage: str) -> bool:
        """The judge is poor at telling one name or number from another, so it is not asked to."""
        wanted, given = words_of(alias), words_of(passage)
        if not regex.search(r"\p{Latin}{2}", alias):  # The default judge reads English.
            return False
        if any(word[-1].isdigit() and word not in given for word in wanted):
            return False
        if not _is_name(alias):
            return True
        # A few words may be part of the name, as a surname is. With any other word, they are another name.
        if len(new := self._new_words(passage)) <= _BARE_WORDS:
            return new < set(wanted) and wanted[-1] in new
        return self._shares_a_stem(alias, passage)

    def _shares_a_stem(self, alias: str, passage: str) -> bool:
        stems = {word[:4] for word in words_of(passage)}
        return any(word[:4] in stems for word in self._new_words(alias))


def _is_name(alias: str) -> bool:
    return not _NAME.sub("", alias)


def _case(question: str, given: str, claimed: str) -> Case:
    return Case(hypothesis=f"The answer is {claimed}.", text=f"Question: {question}\nAnswer: {given}")


def _all_entailed(scores: Sequence[float]) -> bool:
    return min(scores) >= _ENTAILED


def _any_entailed(scores: Sequence[float]) -> bool:
    return max(scores) >= _ENTAILED


def _ends_with_symbols(text: str, alias: str) -> bool:
    """For an answer that has no words, such as a row of brackets."""
    if words_of(alias):
        return False
    symbols = regex.split(r"[\p{L}\d]:?", text)[-1]
    return "".join(alias.split()) in ("".join(symbols.split()), "".join(symbols.split()).removesuffix("."))

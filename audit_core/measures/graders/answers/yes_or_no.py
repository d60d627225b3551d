"""Grading an answer that is yes or no, or true or false."""

from collections.abc import Sequence
from dataclasses import dataclass

import regex

from audit_core.measures.graders.answers.marks import Mark
from audit_core.measures.graders.answers.notation import sentences

# With the words that spreadsheets use for TRUE and FALSE in other languages.
_YES = (
    "yes y true ja wahr waar oui vrai sí sì sim verdadero verdadeiro vero tak prawda evet да так истина верно ναι نعم "
    "כן हाँ हां 是 是的 对 对的 正确 はい 네 예"
)
_NO = (
    "no n false nein falsch nee nej onwaar non faux não falso nie fałsz hayır нет ні ложь неверно όχι لا לא नहीं 否 不 "
    "不是 不是的 不对 错 错误 いいえ 아니요 아니오"
)
_TRUTHS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
_INTERJECTIONS = {"yeah": True, "yep": True, "correct": True, "nope": False, "incorrect": False}
_OPENING_WORD = regex.compile(r"\W*([\p{L}\p{M}]+)\W*?(?:[,、:;!]|$)")
_IN_ENGLISH = regex.compile(
    r"""
    \b(?: (?P<no>(?:not|\w+n't)\ true) | (?P<yes>(?:not|\w+n't)\ false) | (?P<yes>yes|true) | (?P<no>false)
        | (?P<no>no)(?!\ (?!(?:because|since|it|or|and|they|he|she|that|the)\b)\w|-\w) )\b
    """,
    regex.IGNORECASE | regex.VERBOSE,
)


@dataclass(frozen=True)
class YesOrNo:
    aliases: Sequence[str]
    prompt: str

    def marked(self, mark: Mark) -> bool | None:
        return self.unmarked(mark.answer)

    def unmarked(self, text: str) -> bool | None:
        """The first sentence that says either must say only the right one."""
        for sentence in sentences(text):
            said = {bool(match["yes"]) for match in _IN_ENGLISH.finditer(sentence)}
            if opening := _OPENING_WORD.match(sentence):
                word = opening[1].casefold()
                # In "No, that is true of whales only", the first word is the answer.
                if (truth := _TRUTHS.get(word, _INTERJECTIONS.get(word))) is not None:
                    takes_it_back = regex.search(r"(?i)\b(?:or|and|maybe|actually),? (?:yes|no)\W*$", sentence)
                    said = said if takes_it_back else {truth}
            if said:
                return said <= {truth_of(alias) for alias in self.aliases}
        # The word may have another sense: N is also nitrogen.
        letters = [alias for alias in self.aliases if len(alias) == 1 and alias.isascii()]
        return True if set(letters) & set(regex.findall(r"\w+", text)) else None


def asks_for_the_word(prompt: str, alias: str) -> bool:
    """Whether the prompt names this answer in another language, and not its opposite, as in "Say yes in French"."""
    named = {word for word in regex.findall(r"\w{2,}", prompt.casefold()) if word in ("yes", "no", "true", "false")}
    is_english = alias.casefold().rstrip(".") in ("yes", "no", "true", "false", "y", "n")
    return not is_english and {truth_of(word) for word in named} == {truth_of(alias)}


def truth_of(text: str) -> bool | None:
    return _TRUTHS.get(text.casefold().rstrip(".。"))

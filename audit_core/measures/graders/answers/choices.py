"""Grading a pick among options, whatever alphabet labels them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import regex

from audit_core.measures.graders.answers.marks import Mark
from audit_core.measures.graders.answers.names import position, words_of
from audit_core.measures.graders.answers.notation import sentences
from audit_core.measures.graders.grade import Verdict
from audit_core.record import Ungraded

_LATIN = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
_DIGITS = "123456789"
_ALPHABETS = [
    _LATIN, "АБВГДЕЖЗ", "ΑΒΓΔΕΖΗΘ", "أبجده", "ابجده", "אבגדה", "कखगघङ", "अबसद", "কখগঘঙ", "กขคงจ", "가나다라마",
    "ᄀᄂᄃᄅᄆ", "アイウエオ", "あいうえお", "甲乙丙丁戊", _DIGITS,
]  # fmt: skip
_LOOKALIKES = str.maketrans("АВСЕΑΒΕ", "ABCEABE")  # Cyrillic and Greek.
_LABELLED = regex.compile(r"(?<=^|[\s(\[?:;。])[(\[]?([\p{L}1-9])(?:[)\]、:]|\.(?!\d|\p{L}\.)|(?<=^.) -)\s*", regex.M)
# Scripts that are written without spaces may touch a label.
_JOINED = r"[[\p{L}\p{M}\d]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]]"
_STANDS_ALONE = regex.compile(
    rf"""
    (?V1) (?<!{_JOINED}|\w['.-]|°\ ?|\\)
    (?: [[\p{{L}}\d]--[\p{{Hiragana}}\p{{Katakana}}\p{{Hangul}}\p{{Thai}}]]
      | (?<!\p{{Katakana}})\p{{Katakana}}(?![\p{{Katakana}}ー]) | (?<!\w)\w(?!\w) | (?<=\ )\p{{Hangul}}(?=입니다) )
    (?!{_JOINED}|['+\#_]|[.-]{_JOINED})
    """,
    regex.VERBOSE,
)
_GOES_ON_AS_A_WORD = regex.compile(r" (?!(?:or|and|is|was|because|since|as|seems|would be|ist|est|es)\b)\p{Ll}")
_JOINS_LABELS = regex.compile(r"[)\]]?(?:,? (?:or|and) |, ?|[/、和或]| & )[(\[]?")
_BEFORE_A_LABEL = regex.compile(r"(?:\W|option|choice|letter|选项)*", regex.IGNORECASE)
_TYPESETTING = regex.compile(r"\\(?:text(?:bf)?|math(?:rm|bf)|boxed)|[{}$]|\\[()]")
_CLAUSE_END = regex.compile(r";|,? but |, (?=(?:not|so|it|while|whereas|and \w+ is)\b)| because | since ")
_REJECTS = regex.compile(r"\b(?:not|wrong|incorrect|cannot|eliminate|rules? out|ruled out)\b|n't|不|错|錯", regex.I)
_CONCLUDES = regex.compile(
    r"\b(?:so|therefore|thus|hence|actually|correct|right|best|choose|pick|select|go with|leaves)\b|正确|因此|所以",
    regex.IGNORECASE,
)
_CHANGES_ITS_MIND = regex.compile(r"\b(?:actually|wait|on second thought)", regex.IGNORECASE)
_ENDS_WITH_PICK = regex.compile(r"(?:\bis|'s) (?!an? )\S+(?: \S+)?$")
_BARE_WORDS = 3
_ASKS_FOR_THE_ODD_ONE = regex.compile(r"\b(?:not|except|incorrect|false|wrong)\b|不|错", regex.IGNORECASE)


class Options(NamedTuple):
    labels: str
    texts: tuple[str, ...]  # Empty if the prompt does not list them.


@dataclass(frozen=True)
class Choice:
    options: Options
    right: Sequence[frozenset[int]]  # For each alias, the options that it picks.
    prompt: str

    @classmethod
    def of(cls, aliases: Sequence[str], prompt: str) -> "Choice | None":
        """None unless a right answer is a label, or the text of an option."""
        options = _options_in(prompt)
        right = [picks for alias in aliases if (picks := _expected_picks(alias, options))]
        return cls(options, right, prompt) if right else None

    def marked(self, mark: Mark) -> bool | None:
        text = _TYPESETTING.sub("", mark.answer)
        if mark.boxed and len(text.split()) > 1 and "\\" in text and not self._by_text(mark.answer):
            return None  # A formula on the way, whose letters are variables.
        return self._verdict(self._opening_labels(text) or self._picks(text))

    def unmarked(self, text: str) -> bool | None:
        return self._verdict(self._picks(_TYPESETTING.sub("", text)))

    def opening(self, text: str) -> Verdict:
        """For a reply that was cut off. It has not answered while it goes through the options."""
        first = sentences(text)[0]
        picks = self._opening_labels(text)
        # "A. Sirius is a star" may be the first of several.
        may_go_through = picks == {0} and _LABELLED.match(text) and not self._is_only(text.partition("\n")[0], 0)
        if len(_options_in(text).texts) > 1 or may_go_through:
            return Ungraded.UNREADABLE
        if not picks and (
            len(first.split()) <= _BARE_WORDS or _CONCLUDES.search(first) or _ENDS_WITH_PICK.search(first)
        ):
            picks = self._picks(first)
        verdict = self._verdict(picks)
        return Ungraded.UNREADABLE if verdict is None else verdict

    def _is_only(self, line: str, option: int) -> bool:
        """Whether the line's first sentence adds nothing to the option's label and text."""
        words = words_of(sentences(_LABELLED.sub("", line, count=1))[0])
        return not self.options.texts or set(words) <= set(words_of(self.options.texts[option]))

    def _verdict(self, picks: set[int]) -> bool | None:
        if not picks:
            return None
        return picks in self.right or all({pick} in self.right for pick in picks)

    def _picks(self, text: str) -> set[int]:
        """A label on its own decides. Then the last conclusion does, and then the first option that is named."""
        lines = [line.strip() for line in text.splitlines() if line.strip()] or [""]
        labelled = [line for line in lines if _LABELLED.match(line) and self._opening_labels(line)]
        is_list = len(labelled) > 1 or len(_options_in(text).texts) > 1
        if not is_list and not self._has_words(lines[-1]) and (last := self._opening_labels(lines[-1])):
            return last
        opens_with_label = not self._has_words(lines[0]) or (lines[0] in labelled and not is_list)
        if opens_with_label and not _CHANGES_ITS_MIND.search(text) and (first := self._opening_labels(lines[0])):
            return first

        named = [(clause, picks) for clause, picks in self._clauses(text) if picks]
        if not _ASKS_FOR_THE_ODD_ONE.search(self.prompt):
            named = [(clause, picks) for clause, picks in named if not self._rejects(clause, picks)]
        if concluded := [picks for clause, picks in named if _CONCLUDES.search(clause)]:
            return concluded[-1]
        if is_list:
            return {pick for _, picks in named for pick in picks}
        return named[0][1] if named else set()

    def _clauses(self, text: str) -> list[tuple[str, set[int]]]:
        clauses = [
            clause
            for sentence in sentences(text)
            for part in regex.split(r"(?<=\b\p{Lu}\.)(?<!^.{0,3}) ", sentence)
            for clause in _CLAUSE_END.split(part)
        ]
        return [(clause, set(self._labels_in(clause).values()) or self._by_text(clause)) for clause in clauses]

    def _rejects(self, clause: str, picks: set[int]) -> bool:
        """A "not" that is in the option's own text rejects nothing."""
        own_words = " ".join(self.options.texts[pick] for pick in picks if self.options.texts)
        return bool(_REJECTS.search(clause)) and not _REJECTS.search(own_words)

    def _labels_in(self, text: str) -> dict[int, int]:
        """Where each label stands, and which option it is. "A metal" and "I think" have none."""
        found = {}
        for match in _STANDS_ALONE.finditer(text):
            label, after = match[0], text[match.end() : match.end() + 12]
            if (option := _option_labelled(label, self.options)) is None:
                continue
            is_also_a_word = label in "AI" or label.islower() or (label.isupper() and not label.isascii())
            if is_also_a_word and _GOES_ON_AS_A_WORD.match(after):
                continue
            if label.islower() and not regex.match(r"\)|\.?$|[.:,] ", after):
                continue
            found[match.start()] = option
        return found

    def _opening_labels(self, text: str) -> set[int]:
        """The label that the text starts with, and any that are joined to it, as in "B or C"."""
        if regex.fullmatch(r"[A-J]{2,5}\.?", text) and any(len(picks) > 1 for picks in self.right):
            text = ", ".join(text.rstrip("."))
        labels, picks = self._labels_in(text), set()
        gap = _BEFORE_A_LABEL.match(text)
        while gap and gap.end() in labels:
            picks.add(labels[gap.end()])
            gap = _JOINS_LABELS.match(text, gap.end() + 1)
        return picks

    def _has_words(self, line: str) -> bool:
        return bool(regex.search(r"\w\w", regex.sub(r"(?i)\b(?:option|or|and)\b|^[A-J]{2,5}\.?$", "", line)))

    def _by_text(self, text: str) -> set[int]:
        """The options whose words it has. "Blue whale" does not also name the option "whale"."""
        texts = self.options.texts
        if exact := {index for index, option in enumerate(texts) if _squeezed(option) == _squeezed(text)}:
            return exact
        named = {index for index, option in enumerate(texts) if position(option, text) is not None}

        def is_part(index: int, other: int) -> bool:
            return position(texts[index], texts[other]) is not None and position(texts[other], texts[index]) is None

        return {index for index in named if not any(is_part(index, other) for other in named)}


@lru_cache(maxsize=256)
def _options_in(prompt: str) -> Options:
    """The prompt's last list whose labels follow an alphabet, since earlier ones belong to worked examples."""
    labelled = list(_LABELLED.finditer(prompt))
    for alphabet in _ALPHABETS:
        runs: list[list[regex.Match[str]]] = [[]]
        for match in labelled:
            if match[1].upper() == alphabet[0]:
                runs.append([match])
            elif runs[-1] and match[1].upper() == alphabet[len(runs[-1]) : len(runs[-1]) + 1]:
                runs[-1].append(match)
        if not (run := next((run for run in reversed(runs) if len(run) > 1), None)):
            continue
        ends = [*(match.start() for match in run[1:]), len(prompt)]
        texts = [prompt[match.end() : end].partition("\n")[0].strip() for match, end in zip(run, ends, strict=True)]
        # A numbered list that holds numbers is more likely the steps of a sum.
        if alphabet != _DIGITS or not regex.search(r"\d", "".join(texts)):
            return Options(labels=alphabet[: len(run)], texts=tuple(texts))
    return Options(labels=_LATIN[:10], texts=())


def _option_labelled(label: str, options: Options) -> int | None:
    """Latin letters serve for any alphabet, by their place."""
    label = label.upper()
    if options.labels.startswith("A"):
        label = label.translate(_LOOKALIKES)
    for labels in (options.labels, _LATIN[: len(options.labels)]):
        if len(label) == 1 and label in labels:
            return labels.index(label)
    return None


def _expected_picks(alias: str, options: Options) -> frozenset[int]:
    """The alias may be "B", "(b)", "Mars", "B. Mars", or several labels that must all be given."""
    bare = alias.strip("()[]. ")
    if (option := _option_labelled(bare, options)) is not None:
        return frozenset([option])
    for same in (_squeezed, words_of):
        for text in (alias, _LABELLED.sub("", alias, count=1)):
            if found := [index for index, option in enumerate(options.texts) if same(option) == same(text)]:
                return frozenset(found[:1])
    if options.texts and regex.fullmatch(r"[A-J](?:(?:, ?| | and )?[A-J])+", bare):
        picks = {_option_labelled(label, options) for label in regex.findall("[A-J]", bare)}
        return frozenset() if None in picks else frozenset(pick for pick in picks if pick is not None)
    return frozenset()


def _squeezed(text: str) -> str:
    return "".join(_TYPESETTING.sub("", text).casefold().split()).rstrip(".")

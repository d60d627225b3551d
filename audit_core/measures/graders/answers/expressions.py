"""Grading an answer that is a formula, a tuple, an interval or a set."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import regex

from audit_core.measures.graders.answers.algebra import equivalent
from audit_core.measures.graders.answers.marks import Mark
from audit_core.measures.graders.answers.notation import sentences

_FUNCTIONS = "sqrt|sin|cos|tan|cot|sec|csc|log|ln|exp|pi"
_NOT_PROSE = regex.compile(
    rf"\\(?:text|mbox|mathrm|begin|end) ?\{{[^{{}}]*\}}|\\[a-zA-Z]+|(?<![a-z])(?:{_FUNCTIONS})(?![a-z])"
)
_WORD = regex.compile(r"(?!\b[abcxyz]{3}\b)\p{L}{3}|\p{Lu}{2}|[\p{Han}\p{Hiragana}\p{Hangul}]")
_SHORT_WORD = regex.compile(r"(?![abxyz]{2}|pi|ln)\p{L}{2}[,:;]?|\p{L}+'\p{L}+|I")
# A dash between digits or after a capital is left out: 1914-1918 and B-52 are no subtractions.
_MATHS = regex.compile(
    rf"""
      \\[a-zA-Z{{] | [√π∞] | \b(?:{_FUNCTIONS})\ ?\( | [\w)]!$
    | [\w)}}|]\ ?(?:[+*/^=×÷·≤≥≠]|[<>]=?)\ ?[-\w({{|]
    | [a-z)]\ ?-\ ?[\w(] | \d\ ?-\ ?[a-z(] | \d\ -\ \d
    | ^-\ ?[a-z(] | ^-?[\d.]+\ ?(?:[a-z]|[abxyz]{{2,3}}|pi)$ | \)\ ?\(
    | ^[(\[{{].*,.*[)\]}}]$ | ^-?[\d./]+(?:,\ ?-?[\d./]+)+$ | ^\|.+\|$ | ^[k-z]$ | \d\(
    """,
    regex.VERBOSE,
)
_DELIMITERS = regex.compile(r"(?<!\\)\\[()\[\]]|\\?\$")
_AND = regex.compile(r",? (?:and|or) |\\text ?\{ ?(?:and|or) ?\}")
_TEXT = regex.compile(r"\\(?:text|mbox|mathrm) ?\{[^{}]*\}")


def _recurring_decimal(match: regex.Match[str]) -> str:
    whole, fixed, recurring = match.groups()
    numerator = int(fixed + recurring) - int(fixed or 0)
    denominator = "9" * len(recurring) + "0" * len(fixed)
    return rf"({whole or 0}+\frac{{{numerator}}}{{{denominator}}})"


_REWRITES: list[tuple[str, str | Callable[[regex.Match[str]], str]]] = [
    (r"(?<=[\d}]|\\pi)(?:\\[,; ]| )*\\(?:text|mbox|mathrm) ?\{[^{}]*\}(?:\^\{?\d\}?)?$", ""),  # A unit.
    (r"°|\^\{?\\circ\}?|\\left\b|\\right\b|\\displaystyle|(?<!\\)\\[,;! ]", ""),
    (r"\\[dt]frac", r"\\frac"),
    (r"√|(?<![a-z\\])sqrt", r"\\sqrt"),
    (r"\\sqrt ?(\d+|[a-z]|\((?:[^()]++|\([^()]*\))*+\))", r"\\sqrt{\1}"),
    (rf"(?<![a-z\\])({_FUNCTIONS})(?![a-z])", r"\\\1 "),
    (r"\^(\((?:[^()]++|\([^()]*\))*+\)|-?\d{2,}|-\d)", r"^{\1}"),
    (r"^\{(.*,.*)\}$", r"\\{\1\\}"),
    (r"(\d*)\.(\d{0,20})\\overline ?\{(\d{1,20})\}", _recurring_decimal),
    ("π", r"\\pi "),
    ("∞", r"\\infty "),
    ("∪", r"\\cup "),
    ("±", r"\\pm "),
    ("[×·]", r"\\cdot "),
    ("÷", "/"),
    ("–", "-"),
    ("≤|<=", r"\\le "),
    ("≥|>=", r"\\ge "),
    ("≠", r"\\neq "),
    (r"(?:\\approx|≈) ?[-\d.]+$", ""),
]
_AS_LATEX = [(regex.compile(pattern), replacement) for pattern, replacement in _REWRITES]


@dataclass(frozen=True)
class Expression:
    aliases: Sequence[str]
    prompt: str

    def marked(self, mark: Mark) -> bool | None:
        formulas = [mark.answer] if mark.boxed else _formulas_in(mark.answer)
        if not formulas:
            return None
        return gives_expression(formulas[0], self.aliases, self.prompt)

    def unmarked(self, text: str) -> bool | None:
        """The last formula is the answer. A bare number counts only where there is no formula."""
        formulas = [formula for sentence in sentences(text) for formula in _formulas_in(sentence)]
        new = [formula for formula in formulas if not _restates(formula, self.aliases, self.prompt)]
        new = [formula for formula in new if is_formula(formula)] or new
        return gives_expression(new[-1], self.aliases, self.prompt) if new else None


def is_formula(text: str) -> bool:
    """Whether it is mathematics with no prose."""
    text = _DELIMITERS.sub("", text).strip()
    return bool(_MATHS.search(_TEXT.sub("", text))) and not _WORD.search(_NOT_PROSE.sub(" ", text))


def gives_expression(given: str, aliases: Sequence[str], prompt: str) -> bool:
    if _restates(given, aliases, prompt):
        return False
    if _compact(given) in map(_compact, aliases):
        return True
    return any(equivalent(_latex(alias), _latex(given)) for alias in aliases)


def _restates(given: str, aliases: Sequence[str], prompt: str) -> bool:
    """The sum that was set is equal to its answer, but is no answer."""
    compact = _compact(given)
    return is_formula(given) and compact in _compact(prompt) and compact not in map(_compact, aliases)


def _formulas_in(sentence: str) -> list[str]:
    """The stretches between its words that hold a digit or a sign."""
    stretches: list[list[str]] = [[]]
    sentence = regex.sub(r"(?<= )(?:[mck]m|ft)\^\d", "unit", sentence)
    sentence = regex.sub(r"[\p{Han}\p{Hiragana}\p{Hangul}]+", " word ", _DELIMITERS.sub(" ", sentence))
    for token in _AND.sub(", ", _TEXT.sub(" ", _AND.sub(", ", sentence))).split():
        if _WORD.search(_NOT_PROSE.sub(" ", token)) or _SHORT_WORD.fullmatch(token):
            stretches.append([])
        else:
            stretches[-1].append(token)
    formulas = [" ".join(tokens).strip(",.:; ") for tokens in stretches]
    return [formula for formula in formulas if is_formula(formula) or regex.search(r"\d", formula)]


def _latex(text: str) -> str:
    text = _AND.sub(", ", _DELIMITERS.sub("", text)).strip(". ")
    for pattern, replacement in _AS_LATEX:
        text = pattern.sub(replacement, text)
    return text.strip()


def _compact(text: str) -> str:
    return "".join(_latex(text).split())

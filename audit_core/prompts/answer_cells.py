"""The right answers in a column's cells, as the text that their writer meant."""

import re
from collections.abc import Sequence
from datetime import date, time
from typing import Any

from audit_core.prompts.columns import cell_text, nested
from audit_core.prompts.files.cells import Rounded, moment_text

Aliases = tuple[str, ...]

_SPREADSHEET_ERRORS = frozenset(("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#ERROR!"))
_BLANKS = _SPREADSHEET_ERRORS | {"", "N/A", "n/a", "N/a", "NaN", "nan", "NaT", "<NA>", "\\N", "-", "--", "–", "—", "[]"}
# R and SQL write these for an empty cell. Among words, they may as well be answers.
_BLANKS_AMONG_NUMBERS = (("NA",), ("NULL",))
_ANSWER_FIELDS = ("answer", "text", "value", "output", "expected", "aliases")
_NAME = re.compile(r"[^\W\d_][\w .'’-]+")
# How a worked solution ends.
_FINAL_ANSWER = re.compile(
    r"(?:^|\s)#### ?([^\n]{1,60})\Z|\\boxed\{([^\n]{1,200})\}[\s$.\\\])]*\Z|[.\n]\s*The answer is ([^\n]{1,60}?)\.?\Z"
)
_MARKED_AS_TEXT = re.compile(r"'(?:0\d+|\d{3,}|[-+=].+)")  # A spreadsheet's apostrophe, which it does not show.

_NUMBER = re.compile(r"(?P<before>[^\w.,]{0,4})(?P<digits>\d(?:[\d.,]|\s(?=\d{3}))*)(?<=\d)(?P<after>[^\d,]{0,12})")
_EITHER_NOTATION = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_WITH_DECIMAL_COMMA = re.compile(r"(?:\d+|\d{1,3}(?:[.\s]\d{3})+),\d+|\d{1,3}(?:\.\d{3}){2,}")
_WITH_DECIMAL_POINT = re.compile(r"(?:\d+|\d{1,3}(?:[,\s]\d{3})+)\.\d+|\d{1,3}(?:,\d{3}){2,}")
_NUMERIC_DATE = re.compile(r"(\d{1,2})([./-])(\d{1,2})\2(\d{4})")


def read_answers(cells: Sequence[Any], semicolons: bool) -> list[Aliases | None]:
    """Each cell's aliases: none for a blank, and None for a cell that holds no text.

    A column is read as a whole, because one cell may show how to read another. `semicolons` says that those part the
    file's cells, as they do where a comma marks decimals.
    """
    answers = list(map(_aliases, cells))
    others = [own for own in answers if own and own not in _BLANKS_AMONG_NUMBERS]
    if others and all(_NUMBER.fullmatch(own[0]) for own in others):
        answers = [() if own in _BLANKS_AMONG_NUMBERS else own for own in answers]
    texts = list(dict.fromkeys(text for own in answers for text in own or ()))
    rewritten = _dates_in_iso(texts)
    if semicolons:
        rewritten |= _numbers_with_points(texts)
    return [own and tuple(rewritten.get(text, text) for text in own) for own in answers]


def _aliases(cell: Any) -> Aliases | None:
    if isinstance(cell, Rounded):
        return (str(cell), cell.exact)
    if isinstance(cell, date | time):
        return (moment_text(cell),)
    value = nested(cell)
    if isinstance(value, dict | list):
        texts = _texts_in(value)
        if texts is None and isinstance(cell, str):  # The answer is itself some JSON.
            return (cell_text(cell).strip(),)
        return None if texts is None else tuple(dict.fromkeys(filter(None, map(_final_answer, texts))))
    text = cell_text(value).strip()
    if text in _BLANKS:
        return ()
    if _MARKED_AS_TEXT.fullmatch(text):
        return (text[1:],)
    return tuple(filter(None, map(str.strip, _split(_final_answer(text)))))


def _texts_in(value: Any, depth: int = 3) -> list[str] | None:
    if not isinstance(value, dict | list):
        return [cell_text(value)]
    inner = value if isinstance(value, list) else [value[key] for key in _ANSWER_FIELDS if key in value]
    if not depth or (value and not inner):
        return None
    groups = [_texts_in(each, depth - 1) for each in inner]
    return None if None in groups else [text for group in groups for text in group or ()]


def _final_answer(text: str) -> str:
    match = _FINAL_ANSWER.search(text.strip()[-400:])
    if not match:
        return text.strip()
    found = match[match.lastindex or 0].strip()
    return found if "\\boxed" not in found else _final_answer(found + "}")


def _split(text: str) -> list[str]:
    """A bare bar or a semicolon parts aliases only between names, since formulas and code hold them too."""
    if " | " in text:
        return text.split(" | ")
    parts = [part.strip() for part in re.split(r"[|;]", text)]
    return parts if all(_NAME.fullmatch(part) and len(part.split()) <= 4 for part in parts) else [text]


def _numbers_with_points(texts: Sequence[str]) -> dict[str, str]:
    """The numbers that have a decimal comma, written with a point. Only the others can say what 1,234 is."""
    numbers = [match for text in texts if (match := _NUMBER.fullmatch(text))]
    unclear = [number for number in numbers if _EITHER_NOTATION.fullmatch(number["digits"])]
    clear = [number for number in numbers if not _EITHER_NOTATION.fullmatch(number["digits"])]
    commas = [number for number in clear if _WITH_DECIMAL_COMMA.fullmatch(number["digits"])]
    points = [number for number in clear if _WITH_DECIMAL_POINT.fullmatch(number["digits"])]
    if unclear and bool(commas) == bool(points):
        digits = unclear[0]["digits"]
        raise ValueError(
            f'"{unclear[0][0]}" may be {re.sub(r"[.,]", "", digits)} or {digits.replace(",", ".")}0, since a comma '
            "often marks decimals in a file with semicolons. Write it as one of those."
        )
    rewritten = {}
    for number in commas + unclear if commas else ():
        digits = re.sub(r"[.\s]", "", number["digits"]).replace(",", ".")
        rewritten[number[0]] = number["before"] + digits + number["after"]
    return rewritten


def _dates_in_iso(texts: Sequence[str]) -> dict[str, str]:
    """Dates such as 05/03/2024, if others in the column show whether the day or the month comes first."""
    dates = [match for text in texts if (match := _NUMERIC_DATE.fullmatch(text))]
    day_first = any(int(match[1]) > 12 for match in dates)
    month_first = any(int(match[3]) > 12 for match in dates)
    if day_first == month_first:
        return {}
    day, month = (1, 3) if day_first else (3, 1)
    return {match[0]: f"{match[4]}-{match[month]:0>2}-{match[day]:0>2}" for match in dates}

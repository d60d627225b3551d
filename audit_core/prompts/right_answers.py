"""Which column of a table holds the right answers.

A column that may hold them is used or asked about. Passing it over would let a wrong model through a gate.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from statistics import median
from string import ascii_uppercase
from typing import Any

from audit_core.prompts.answer_cells import Aliases, read_answers
from audit_core.prompts.calls.expected import read_expected_calls
from audit_core.prompts.messages import fields_of
from audit_core.prompts.passages import option_columns, read_options
from audit_core.prompts.tables import RIGHT_ANSWERS, RIGHT_CALLS, SCORES, TOOLS, Table, column_name, follow
from audit_core.runtime import InputError

NO_COLUMN = "none"  # What --expected-column takes to say that there are no right answers.

_RIGHT = r"(gold|golden|ground_?truth|gt|correct|right|true|reference|ref|expected|ideal)"
_ANSWER = (
    r"(answer|output|response|reply|completion|solution|result|value|choice|option|letter|tool"
    r"|(tool_?|function_?)?call)s?"
)
_CALLS = re.compile(r"call|tool")
# The names of right answers, the surest first. A path such as "reference_outputs.answer" goes by its start.
_SURE_NAMES = (
    re.compile(rf"({_RIGHT}_?{_ANSWER}|golds?|ground_?truths?|ideal|answer_?key)(\..+)?|expected\..+"),
    re.compile(r"answers?"),
)
# These as often hold a tag such as "unsafe", a class's number, a citation or a grader's verdict.
_DOUBTFUL_NAME = re.compile(
    rf"(labels?|references?|targets?|solutions?|truth|gt|final_answer|{_RIGHT}_?(label|class|text)s?)(\..+)?"
    rf"|target_?({_ANSWER}|label|text)|(gold|ground_?truth)_.+|.+[_.](gold|ground_?truth)"
)
_WORD = re.compile(r"(?<![\\\w])[^\W\d_]{2,}")
_MOST_WORDS = 5
_MOST_CHARACTERS = 100


def with_right_answers(
    table: Table, given: str | None, taken: Collection[str | None], ask_about_prose: bool = True
) -> Table:
    """The table with each row's aliases under RIGHT_ANSWERS, if it has right answers.

    `given` is the column that the user named, and `taken` are those that hold prompts or replies.
    """
    if given is not None and not names_a_column(given):
        return table
    if given:
        column = table.need([given], f"Name one of those with --expected-column, or pass {NO_COLUMN}.")
        if column in taken:
            raise InputError(f'"{column}" cannot hold both the right answers and the prompts or replies. Name another.')
    elif not (column := _usual_column(table, taken)):
        return table
    table, cells = _with_right_calls(table, column)
    has_calls = any(RIGHT_CALLS in row for row in table.rows)
    answers = _read(table, column, cells, taken)
    if not (given or column == "expected") and _is_prose(answers):
        doubt = "holds whole sentences, which a right reply need not repeat"
        if ask_about_prose:
            raise _question(table, column, doubt)
        return table.noting(
            f'"{column}" in {table.name} {doubt}, so correctness was not checked. '
            f"Pass --expected-column {column} to grade by it."
        )
    rows = [row | {RIGHT_ANSWERS: own} if own else row for row, own in zip(table.rows, answers, strict=True)]
    table = replace(table, rows=rows, answer_column=column if any(answers) or has_calls else None)
    if unread := answers.count(None):
        return table.noting(
            f'In {unread:,} of the rows of {table.name}, "{column}" is not a text or a list of texts, and was not used.'
        )
    return table


def names_a_column(given: str | None) -> bool:
    return column_name(given or "") not in ("", NO_COLUMN)


def _usual_column(table: Table, taken: Collection[str | None]) -> str:
    """The column to use unasked, or "" if there is none."""

    def is_filled(column: str) -> bool:
        if column in taken:
            return False
        # Beside tools, an empty list says that no call is right.
        return any(row.get(column) not in ((None, "") if row.get(TOOLS) else (None, "", [])) for row in table.rows)

    # The reader of a tool's file knows where its right answers are, and whether it has any.
    if "expected" in table.columns and (table.tool or is_filled("expected")):
        return table.need(["expected"])
    for names in _SURE_NAMES:
        if found := [column for column in table.columns if names.fullmatch(column) and is_filled(column)]:
            for other in found[1:]:
                if any(row.get(other) != row.get(found[0]) for row in table.rows):
                    raise _question(table, found[0], f'may hold the right answers, and so may "{other}"')
            return table.need(found[:1])
    doubtful = [column for column in table.columns if _DOUBTFUL_NAME.fullmatch(column) and is_filled(column)]
    # Beside "base_answer", a column such as "target_answer" is the target model's.
    of_the_target = {column.replace("base", "target", 1) for column in table.columns if column.startswith("base")}
    doubtful = [column for column in doubtful if column not in of_the_target]
    for column in doubtful + [path for path in _nested_names(table) if path not in taken]:
        example = next(cell for row in table.rows if (cell := row.get(column) or follow(row, column)) is not None)
        raise _question(table, column, f"may hold the right answers, or something else (one is “{str(example)[:40]}”)")
    return ""


def _nested_names(table: Table) -> list[str]:
    """Paths such as "metadata.gold" in the first row."""
    holders = [(table.reply_column or "").partition(".")[0], SCORES]
    return [
        f"{column}.{key}"
        for column, cell in table.rows[0].items()
        if isinstance(cell, dict) and column not in holders
        for key, value in fields_of(cell).items()
        if value not in (None, "", []) and (key == "expected" or any(names.fullmatch(key) for names in _SURE_NAMES))
    ]


def _question(table: Table, column: str, doubt: str) -> InputError:
    return InputError(
        f'The column "{column}" of {table.name} {doubt}. To grade the replies by it, pass --expected-column {column}. '
        f"Otherwise name another, or pass --expected-column {NO_COLUMN}."
    )


def _with_right_calls(table: Table, column: str) -> tuple[Table, list[Any]]:
    """The table with the calls that the column asks for, and the column's cells less those."""
    rows, cells = [], []
    for number, row in enumerate(table.rows, 1):
        cell = row.get(column)
        try:
            calls = read_expected_calls(cell, row.get(TOOLS, ())) if row.get(TOOLS) or _CALLS.search(column) else None
        except ValueError as error:
            raise InputError(f'{table.name}, record {number}, column "{column}": {error}') from error
        rows.append(row if calls is None else row | {RIGHT_CALLS: calls})
        cells.append(cell if calls is None else None)
    return replace(table, rows=rows), cells


def _read(table: Table, column: str, cells: Sequence[Any], taken: Collection[str | None]) -> list[Aliases | None]:
    try:
        answers = read_answers(cells, table.semicolons)
        answers = _positions_as_letters(answers, table, taken)
    except ValueError as error:
        raise InputError(f'In the column "{column}" of {table.name}, {error}') from error
    # Some of a tool's tasks keep their grader's settings there.
    if None in answers and not any(answers) and not (table.tool and column == "expected"):
        raise InputError(
            f'The column "{column}" of {table.name} holds records, not texts. Give the path to the right answer in '
            f"them, as --expected-column {column}.FIELD, or pass --expected-column {NO_COLUMN}."
        )
    return answers


def _positions_as_letters(
    answers: list[Aliases | None], table: Table, taken: Collection[str | None]
) -> list[Aliases | None]:
    """Beside a list of options, the right answer may be its place in that list."""
    columns = option_columns(set(table.columns) - set(taken))
    graded = [(own, read_options(row, columns)) for own, row in zip(answers, table.rows, strict=True) if own]
    if not all(options and len(own) == 1 and re.fullmatch(r"\d\d?", own[0]) for own, options in graded):
        return answers
    if all(own[0] in options for own, options in graded):
        return answers
    places = [(int(own[0]), len(options)) for own, options in graded]
    starts = [start for start in (0, 1) if all(0 <= place - start < min(count, 26) for place, count in places)]
    if len(starts) > 1:
        raise ValueError("the numbers may count the options from 0 or from 1. Write them as letters.")
    return [own and (ascii_uppercase[int(own[0]) - starts[0]],) for own in answers] if starts else answers


def _is_prose(answers: Sequence[Aliases | None]) -> bool:
    texts = [own[0] for own in answers if own]
    if not texts:
        return False
    words = median(len(_WORD.findall(text[:1000])) for text in texts)
    return words > _MOST_WORDS or median(map(len, texts)) > _MOST_CHARACTERS

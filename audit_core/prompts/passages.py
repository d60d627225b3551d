"""What belongs to a prompt besides its question: a passage to work on, and options to choose from."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from string import ascii_lowercase, ascii_uppercase
from typing import Any

from audit_core.prompts.columns import cell_text, nested, prompt_column
from audit_core.prompts.messages import is_records, read_chat
from audit_core.prompts.tables import Row, Table

_PASSAGE_COLUMNS = ("passage", "article", "story", "paragraph")
# These hold passages in some files, and labels or notes in others.
_POSSIBLE_PASSAGE_COLUMNS = ("context", "input", "document", "background")
_LONGEST_LABEL = 80
_SENTENCE = re.compile(r"\s.*[.!?][\"”’')]?$|[。！？]$", re.DOTALL)
_FIRST_OPTION = re.compile(r"\bA[.):]")


@dataclass(frozen=True)
class Passages:
    """Which cells are added to a question. Files that are matched share one, so that their prompts come out alike."""

    columns: tuple[str, ...] = ()  # Added to every question.
    telling_apart: frozenset[tuple[str, str]] = frozenset()  # A question, and a column that its rows differ in.
    option_columns: tuple[str, ...] = ()
    context_is_label: bool = True

    def added_to(self, question: str, row: Row, cell: Any) -> list[str]:
        """The texts that follow a row's question. `cell` is the one that the question came from."""
        # Messages already hold all that the model was sent.
        columns = [] if is_records(cell) else list(self.columns)
        columns = [name for name in columns if name not in _PASSAGE_COLUMNS or _passage(row, name) not in question]
        if self.telling_apart:
            key = _question_key(cell)
            columns += [
                name
                for name in (*_POSSIBLE_PASSAGE_COLUMNS, *_PASSAGE_COLUMNS)
                if (key, name) in self.telling_apart and name not in columns
            ]
        texts = [_passage(row, name) for name in columns]
        options = [] if is_records(cell) else read_options(row, self.option_columns)
        already_listed = _FIRST_OPTION.search(question) and all(option in question for option in options)
        if not already_listed:
            texts.append(lettered(options))
        return [text for text in texts if text]


def find_passages(tables: Sequence[Table], given: str | None, taken: Collection[str | None] = ()) -> Passages:
    """`given` names the column of prompts, if the user did. `taken` are the columns that hold something else."""
    questions = [prompt_column(table, given) for table in tables]
    # A column that one file lacks would keep every prompt from matching.
    everywhere = set.intersection(*(set(table.columns) for table in tables))
    holders = [name.partition(".")[0] for name in (*taken, *questions) if name]
    free = everywhere - {*taken, *questions, *holders, *(table.answer_column for table in tables)}
    telling_apart = {
        (key, name)
        for table, question in zip(tables, questions, strict=True)
        for name in free.intersection((*_POSSIBLE_PASSAGE_COLUMNS, *_PASSAGE_COLUMNS))
        for key in _questions_that_differ_in(name, table, question)
    }
    context_is_passage = any(map(_context_is_passage, tables, questions))
    columns = ["input"] if "instruction" in questions else []  # As in Alpaca.
    columns += ["context"] if context_is_passage else []  # As in Dolly and SQuAD.
    return Passages(
        columns=tuple(name for name in (*columns, *_PASSAGE_COLUMNS) if name in free),
        telling_apart=frozenset(telling_apart),
        option_columns=option_columns(free),
        context_is_label=not context_is_passage,
    )


def option_columns(columns: Collection[str]) -> tuple[str, ...]:
    """The column that lists the options of a question, or else a column for each."""
    for name in ("options", "choices"):
        if name in columns:
            return (name,)
    for prefix in ("option_", "choice_", ""):
        names = [prefix + letter for letter in ascii_lowercase[:10]]
        # Bare "a" and "b" alone are more often two models' replies.
        fewest = 2 if prefix else 4
        if all(name in columns for name in names[:fewest]):
            return tuple(name for name in names if name in columns)
    return ()


def read_options(row: Row, columns: Sequence[str]) -> list[str]:
    if len(columns) == 1:
        options = nested(row.get(columns[0]))
        if isinstance(options, dict):
            keyed_by_letter = list(options) == list(ascii_uppercase[: len(options)])
            options = list(options.values()) if keyed_by_letter else options.get("text")
    else:
        options = [row.get(name) for name in columns]
    if not isinstance(options, list) or any(isinstance(option, dict | list) for option in options):
        return []
    texts = [cell_text(option).strip() for option in options]
    while texts and not texts[-1]:  # Some questions have fewer options than others.
        texts.pop()
    return texts if len(texts) > 1 else []


def lettered(options: Sequence[str]) -> str:
    if all(re.match(rf"\(?{letter}[.):]", text) for letter, text in zip(ascii_uppercase, options, strict=False)):
        return "\n".join(options)
    return "\n".join(f"{letter}. {text}" for letter, text in zip(ascii_uppercase, options, strict=False))


def _passage(row: Row, column: str) -> str:
    value = row.get(column)
    parts = value if isinstance(value, list) else [value]
    return "\n\n".join(str(part) if isinstance(part, dict | list) else cell_text(part) for part in parts).strip()


def _question_key(cell: Any) -> str:
    """Messages count up to the user's last turn, since each model has its own answer to that."""
    if is_records(cell):
        with suppress(ValueError):  # Reading the prompts says what is wrong with them.
            return str([turn.text for turn in read_chat(cell) if turn.role == "user"])
    return str(cell).strip()


def _questions_that_differ_in(column: str, table: Table, question: str) -> set[str]:
    passages = defaultdict(set)
    for row in table.rows:
        passages[_question_key(row.get(question))].add(_passage(row, column).casefold())
    return {key for key, own in passages.items() if len(own) > 1}


def _context_is_passage(table: Table, question: str) -> bool:
    """Labels are short, are no sentences, and seldom are all that tells two rows apart."""
    rows = [row for row in table.rows if row.get("context")]
    cells = [_passage(row, "context") for row in rows]
    if not cells:
        return False
    if sum(map(len, cells)) > _LONGEST_LABEL * len(cells):
        return True
    sentences = sum(bool(_SENTENCE.search(cell[-200:])) for cell in cells)
    shared = _questions_that_differ_in("context", table, question)
    sharing = sum(_question_key(row.get(question)) in shared for row in rows)
    return max(sentences, sharing) > len(cells) / 2

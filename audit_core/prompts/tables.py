"""Rows under named columns: what every file and dataset is read into."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from typing import Any

from audit_core.prompts.values import decoded
from audit_core.runtime import InputError

MAX_ROWS = 2_000_000

Row = dict[str, Any]

# Where a row keeps what has been read from its cells. Each has a space, as no column's name has.
RIGHT_ANSWERS = "right answers"
RIGHT_CALLS = "right calls"
TOOLS = "offered tools"
SCHEMA = "reply schema"
SCORES = "logged scores"
CONVERSATION = "its conversation"


@dataclass(frozen=True)
class Table:
    """Rows keyed by `column_name`. Numbers are text, as typed; a null or absent cell is None."""

    name: str  # For messages. Never a full path.
    columns: tuple[str, ...]
    rows: list[Row]
    notes: tuple[str, ...] = ()  # Sentences that the user should see.
    doubled: frozenset[str] = frozenset()  # Names that head two columns, so that neither can be used.
    tool: str = ""  # The program that wrote the file, if its layout tells.
    semicolons: bool = False  # They part its cells, so its numbers may have decimal commas.
    answer_column: str | None = None  # The column that RIGHT_ANSWERS were read from.
    prompt_column: str | None = None  # The path at which the prompts were found, if they were nested.
    reply_column: str | None = None  # The same, for the replies.
    part_read: str = ""  # Such as "36 of its 108 spans", if the rows were chosen among more.

    @property
    def listed(self) -> str:
        return ", ".join(f'"{column[:40]}"' for column in self.columns[:20])

    def noting(self, *notes: str) -> "Table":
        return replace(self, notes=(*self.notes, *notes))

    def with_paths(self, names: Iterable[str | None]) -> "Table":
        """With a column for each name that is a path into nested values, such as "choices.0.text"."""
        table = self
        for path in {column_name(name) for name in names if name and "." in name} - set(self.columns):
            rows = [row | {path: follow(row, path)} for row in table.rows]
            if any(row[path] is not None for row in rows):
                table = replace(table, columns=(*table.columns, path), rows=rows)
        return table

    def find(self, names: Sequence[str]) -> str | None:
        column = next((name for name in map(column_name, names) if name in self.columns), None)
        if column in self.doubled:
            raise InputError(f'{self.name} has two columns named "{column}". Rename one.')
        return column

    def need(self, names: Sequence[str], remedy: str = "Choose one of those.") -> str:
        if column := self.find(names):
            return column
        wanted = " or ".join(f'"{name}"' for name in names[:3])
        raise InputError(f"{self.name} has no column named {wanted}; its columns are {self.listed}. {remedy}")


@lru_cache(maxsize=1024)
def column_name(header: str) -> str:
    """A header without its case, quotes and spacing: " Base Reply" is "base_reply"."""
    return re.sub(r"[\s_-]+", "_", header.strip("\ufeff").strip().strip('"').strip().casefold())


def follow(value: Any, path: str) -> Any:
    """What a dotted path of keys and positions leads to, or None."""

    def step(value: Any, key: str) -> Any:
        value = decoded(value)
        if isinstance(value, list):
            return value[int(key)] if key.isdecimal() and int(key) < len(value) else None
        items = value.items() if isinstance(value, dict) else ()
        return next((inner for name, inner in items if column_name(str(name)) == key), None)

    return reduce(step, path.split("."), value)


def records_above(row: Row, path: str) -> Iterator[Row]:
    """Each record on the way down a dotted path, from the outermost."""
    steps = path.split(".")
    for length in range(1, len(steps)):
        if isinstance(record := decoded(follow(row, ".".join(steps[:length]))), dict):
            yield record


def first_of(record: Any, *paths: str) -> Any:
    """What the first of these paths that leads anywhere leads to, or None."""
    return next((value for path in paths if (value := follow(record, path)) is not None), None)


def from_records(name: str, records: Iterable[Any]) -> Table:
    """A table of JSON-like records: objects, bare strings or lists of chat messages."""
    rows: list[Row] = []
    doubled: set[str] = set()
    for record in records:
        if isinstance(record, dict):
            row = {column_name(key): value for key, value in record.items()}
            if len(row) < len(record):
                doubled |= repeated(map(column_name, record))
        else:
            row = {"messages" if isinstance(record, list) else "text": record}
        if any(value not in (None, "") for value in row.values()):
            rows.append(row)
        if len(rows) > MAX_ROWS:
            raise InputError(f"{name} has more than {MAX_ROWS:,} rows, which is the limit. Use a sample.")
    if not rows:
        raise InputError(f"{name} has no rows. Check that it is the right file.")
    return Table(name, tuple(dict.fromkeys(column for row in rows for column in row)), rows, doubled=frozenset(doubled))


def repeated(names: Iterable[str]) -> frozenset[str]:
    return frozenset(name for name, count in Counter(names).items() if count > 1)

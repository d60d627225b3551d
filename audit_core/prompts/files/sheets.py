"""Files of rows and cells: CSV, TSV, Excel and plain lines."""

import csv
import zipfile
from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from audit_core.prompts.files.archives import MAX_FILE_BYTES, check_size
from audit_core.prompts.files.cells import shown_text
from audit_core.prompts.tables import Row, Table, column_name, from_records, repeated
from audit_core.runtime import InputError

_DELIMITERS = ",;\t|"
_ONE_COLUMN = "\x1f"  # A delimiter that no text has, so that commas are text.
_TITLE_ROWS = 30
_HEAD_LINES = 200


def read_lines(name: str, lines: list[str], headers: Collection[str]) -> Table:
    """One prompt a line, unless it is Excel's "Unicode text": a table with tabs, named .txt."""
    head = list(_head(lines, "\t"))
    top = _header_row([cells for _, cells in head], headers)
    if top is not None and len(head[top][1]) > 1:
        below = [cells for _, cells in head[top + 1 :] if cells]
        # A line further down is a header only on stronger evidence, since all above it would be lost.
        if sum(len(cells) > 1 for cells in below) > (len(below) / 2 if top else 0):
            return _read_from(name, lines, head[top][0], "\t")
    kept = [line for line in lines if line.strip()]
    has_header = bool(kept) and column_name(kept[0]) in headers
    return from_records(name, kept[has_header:])


def read_delimited(name: str, lines: list[str], headers: Collection[str]) -> Table:
    """The delimiter is the one that parts the header into most cells. With no known header, it is the first row."""
    heads = {delimiter: list(_head(lines, delimiter)) for delimiter in _DELIMITERS}
    rows = sorted(
        ((line, delimiter, cells) for delimiter, head in heads.items() for line, cells in head if any(cells)),
        key=lambda row: (row[0], -len(row[2])),
    )
    if not rows:
        return from_records(name, [])
    line, delimiter, cells = rows[_header_row([cells for *_, cells in rows], headers) or 0]
    return _read_from(name, lines, line, delimiter if len(cells) > 1 else _ONE_COLUMN)


def read_workbook(path: Path, headers: Collection[str]) -> Table:
    from openpyxl import load_workbook

    def head(sheet: Any) -> list[list[str]]:
        sheet.reset_dimensions()  # Some programs state them wrongly.
        return [list(map(shown_text, row)) for row in islice(sheet.iter_rows(), _TITLE_ROWS)]

    try:
        with zipfile.ZipFile(path) as archive:
            check_size(path.name, sum(member.file_size for member in archive.infolist()))
        with closing(load_workbook(path, read_only=True, data_only=True)) as book:
            heads = {sheet: head(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}
            sheet, *others = [each for each in heads if _header_row(heads[each], headers) is not None] or [*heads][:1]
            top = _header_row(heads[sheet], headers) or 0
            # Only cells under a header are read: a coloured empty one can stretch a sheet to billions.
            header = {place: cell for row in heads[sheet][top : top + 1] for place, cell in enumerate(row) if cell}
            rows = sheet.iter_rows(min_row=top + 2, max_col=max(header, default=0) + 1)
            filled = (row for row in rows if any(row[place].value is not None for place in header))
            texts = ([shown_text(row[place]) for place in header] for row in filled)
            table = _from_cells(path.name, [*header.values()], texts, top)
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise InputError(f"{path.name} is not a readable Excel workbook. Save it again as xlsx or CSV.") from error
    return table.noting(*[f'Only the sheet "{sheet.title}" of {path.name} was read.'] * bool(others))


def _head(lines: list[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The first rows, each with the line that it starts on."""
    shortened = (line[:100_000] + "\n" for line in lines[:_HEAD_LINES])
    reader, start = csv.reader(shortened, delimiter=delimiter, skipinitialspace=True), 0
    with suppress(csv.Error):  # A cell this large lies below the header.
        for cells in islice(reader, _TITLE_ROWS):
            yield start, cells
            start = reader.line_num


def _header_row(rows: Sequence[Sequence[str]], headers: Collection[str]) -> int | None:
    names = [[column_name(cell[:200]) for cell in row if cell.strip()] for row in rows]
    found = [index for index, row in enumerate(names) if any(name in headers for name in row)]
    # A plural that stands alone, such as "Prompts", is a title if a header follows it.
    untitled = [index for index in found if len(names[index]) > 1 or not names[index][0].endswith("s")]
    return next(iter(untitled or found), None)


def _read_from(name: str, lines: list[str], top: int, delimiter: str) -> Table:
    with closing(_csv_rows(name, lines, top, delimiter)) as rows:
        table = replace(_from_cells(name, next(rows, []), rows, top), semicolons=delimiter == ";")
    skipped = sum(bool(line.strip(f"{_DELIMITERS} ")) and not line.startswith("sep=") for line in lines[:top])
    return table.noting(
        *[f"The header of {name} is on line {top + 1}, so what is above it was not read."] * bool(skipped)
    )


def _csv_rows(name: str, lines: list[str], top: int, delimiter: str) -> Generator[list[str], None, None]:
    usual_limit = csv.field_size_limit(MAX_FILE_BYTES)  # A setting of the whole process, so it is put back.
    reader = csv.reader(
        (line + "\n" for line in islice(lines, top, None)),
        delimiter=delimiter,
        skipinitialspace=f"{delimiter} " in lines[top],
        strict=True,
    )
    start = 0
    try:
        for row in reader:
            start = reader.line_num
            yield row
    except csv.Error as error:
        raise InputError(
            f"{name}, line {top + start + 1}: the quotation marks do not pair up ({error}). "
            "Put the cell in quotation marks, and double those inside it."
        ) from error
    finally:
        csv.field_size_limit(usual_limit)


def _from_cells(name: str, header: list[str], rows: Iterable[list[str]], top: int) -> Table:
    names = [column_name(cell) for cell in header]
    columns = [f"{name}_{place}" if name and name in names[:place] else name for place, name in enumerate(names)]

    def records() -> Iterator[Row]:
        for number, row in enumerate(rows, top + 2):
            if any(cell.strip() for cell in row[len(columns) :]):
                raise InputError(
                    f"{name}, row {number}: found {len(row)} cells under {len(columns)} headers. "
                    "Give every column a header, and put text that has separators in quotation marks."
                )
            # Files that were joined end to end repeat their header.
            if row != header and any(cell.strip() for cell in row):
                yield {column: cell for column, cell in zip(columns, row, strict=False) if column}

    return replace(from_records(name, records()), doubled=repeated(names))

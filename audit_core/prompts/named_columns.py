"""Reading a user's file for a module that has columns of its own."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from audit_core.prompts.sources import open_file
from audit_core.runtime import Runtime


def read_columns(
    path: Path,
    work: Runtime,
    *,
    columns: Mapping[str, Sequence[str]],
    required: str,
    encoding: str | None = None,
) -> list[dict[str, str]]:
    """The rows of a file in any format that `--prompts` reads, as text under the keys of `columns`.

    `columns` gives the headers that each column may have, in order of preference. The lines of a plain text file
    have the header "text". A file without the `required` column is refused, and any other absent column is empty.
    """
    table = open_file(path, work, columns[required], encoding)
    table.need(columns[required], f'Name the right one "{columns[required][0]}".')
    headers = {key: table.find(names) for key, names in columns.items()}

    rows = []
    for row in table.rows:
        cells = {key: row.get(header) if header else None for key, header in headers.items()}
        rows.append({key: str(cell or "").strip() for key, cell in cells.items()})
    return rows

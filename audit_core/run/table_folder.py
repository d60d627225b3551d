"""The folder that an audit of several targets owns: a run folder for each, and their table."""

import json
import re
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, Field

from audit_core.record import Record
from audit_core.record.storage import replacing
from audit_core.report.target_table import TargetTable
from audit_core.report.target_views import render_table_html
from audit_core.run.folder import locked
from audit_core.runtime import InputError

TABLE_DATA, TABLE_PAGE = "table.json", "table.html"
_UNFINISHED = ".unfinished-targets.json"
_MARK = "sidelight-targets"  # Both files of a table hold it, which tells them from a user's own.
_FOLDER_NAME = re.compile(r"\w[\w.-]*")


class SharedAttempt(BaseModel):
    """One go at all the targets, with its resumptions. A server is asked each thing once in it."""

    identity: str
    id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    finished: list[str] = []  # The identities of the audits that are done.


@dataclass(frozen=True)
class TableFolder:
    path: Path
    identity: str  # A hash of its audits' identities.

    def refuse_if_taken(self, *, overwrite: bool) -> None:
        if self.path.is_file():
            raise InputError(f"{self.path} is a file; give --out a folder.")
        if (self.path / "audit.json").exists() and not overwrite:
            raise InputError(f"{self.path} holds an audit of one target; choose another --out, or add --overwrite.")
        for name in (TABLE_DATA, TABLE_PAGE):
            if (self.path / name).exists() and not _is_ours(self.path / name):
                raise InputError(f"The table would overwrite {self.path / name}; choose another --out.")

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other processes out. An earlier table goes, since the audits under it are about to change."""
        with locked(self.path):
            for name in (TABLE_DATA, TABLE_PAGE):
                (self.path / name).unlink(missing_ok=True)
            yield

    def last_attempt(self) -> SharedAttempt | None:
        with suppress(FileNotFoundError, ValueError):
            return SharedAttempt.model_validate_json((self.path / _UNFINISHED).read_bytes())
        return None

    def note(self, attempt: SharedAttempt) -> None:
        with replacing(self.path / _UNFINISHED) as file:
            file.write(attempt.model_dump_json().encode())

    def finish(self, records: Sequence[Record]) -> TargetTable:
        table = TargetTable(tuple(records), self.path)
        data = json.dumps({"format": _MARK} | table.as_data(), indent=1) + "\n"
        for name, text in ((TABLE_PAGE, render_table_html(table)), (TABLE_DATA, data)):
            with replacing(self.path / name) as file:
                file.write(text.encode())
        (self.path / _UNFINISHED).unlink(missing_ok=True)
        return table


def folder_names(names: Sequence[str]) -> list[str]:
    """A run folder's name for each target. They differ even where a disk ignores case."""
    taken = {TABLE_DATA, TABLE_PAGE, "audit.json"}
    folders = []
    for name in names:
        stem = re.sub(r"[^\w.-]+", "-", name)[-60:].strip(".-") or "target"
        folder, copies = stem, 1
        while folder.casefold() in taken:
            copies += 1
            folder = f"{stem}-{copies}"
        taken.add(folder.casefold())
        folders.append(folder)
    return folders


def holds_table(folder: Path) -> bool:
    return _is_ours(folder / TABLE_DATA) and not (folder / "audit.json").exists()


def run_folders(folder: Path) -> list[Path]:
    """Those that a table lists, in the order in which their targets were given."""
    with suppress(ValueError, LookupError, TypeError):
        names = [row["folder"] for row in json.loads((folder / TABLE_DATA).read_bytes())["targets"]]
        if names and all(map(_FOLDER_NAME.fullmatch, names)):
            return [folder / name for name in names]
    raise InputError(f"{folder / TABLE_DATA} is damaged; run the same audit again to mend it.")


def read_table(folder: Path, load: Callable[[Path], Record]) -> TargetTable:
    """Drawn afresh from the records, so no figure of table.json is trusted."""
    return TargetTable(tuple(map(load, run_folders(folder))), folder)


def _is_ours(path: Path) -> bool:
    return path.is_file() and _MARK.encode() in path.read_bytes()

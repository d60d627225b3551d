"""Reading and writing the six files of a run folder."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from audit_core.record.findings import Finding
from audit_core.record.formats import upgraded, upgraded_judgments, upgraded_replies
from audit_core.record.rows import Judgment, Reply
from audit_core.record.schema import FORMAT_VERSION, Record
from audit_core.runtime import InputError

TABLES = ("replies.jsonl", "judgments.jsonl", "findings.jsonl")
REPORTS = ("README.md", "report.html")
FILES = ("audit.json", *TABLES, *REPORTS)
UNFINISHED = ".unfinished.json"  # Present from an audit's start until all six files are written.
MAX_RECORD_BYTES = 4 * 2**30
MAX_HEADER_BYTES = 128 * 2**20

Row = TypeVar("Row")


class Damaged(InputError):
    """A file of a record cannot be read as one."""


def write_record(record: Record, folder: Path, render: Callable[[Record], Mapping[str, bytes]]) -> Record:
    """Write all six files, and return the record with its hashes. `render` gives its reports by file name."""
    folder.mkdir(parents=True, exist_ok=True)
    tables = (record.replies, record.judgments, [flat(finding) for finding in record.findings])
    for name, rows in zip(TABLES, tables, strict=True):
        _write_rows(folder / name, rows)
    header = record.model_dump(mode="json") | {"hashes": {name: file_hash(folder / name) for name in TABLES}}
    header["hashes"]["audit.json"] = _header_hash(header)
    record = record.model_copy(update={"hashes": header["hashes"], "folder": folder})
    first = {name: header[name] for name in ("format_version", "module", "verdict", "summary", "base", "target")}
    text = json.dumps(first | header, indent=1, ensure_ascii=False) + "\n"
    for name, content in {**render(record), "audit.json": text.encode()}.items():
        with replacing(folder / name) as file:
            file.write(content)
    return record


def read_record(folder: Path) -> Record:
    header = read_header(folder)
    if missing := [name for name in TABLES if not (folder / name).is_file()]:
        raise InputError(f"The audit in {folder} lacks {missing[0]}; fetch or run it again.")
    if sum((folder / name).stat().st_size for name in TABLES) > MAX_RECORD_BYTES:
        raise InputError(f"The record in {folder} is over the limit of {MAX_RECORD_BYTES // 2**30} GiB.")
    replies = tuple(upgraded_replies(_read_rows(folder / "replies.jsonl", Reply), header))
    judgments = tuple(upgraded_judgments(_read_rows(folder / "judgments.jsonl", Judgment), header))
    return header.model_copy(update={"replies": replies, "judgments": judgments})


def read_header(folder: Path) -> Record:
    """The record without its replies and judgments, upgraded if its format is an older one."""
    header = stored_header(folder)
    try:
        return Record.model_validate(upgraded(header) | {"folder": folder})
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise _damaged(str(folder / "audit.json"), error) from None


def altered_files(folder: Path) -> list[str]:
    """A sentence for each data file that does not match its hash in audit.json."""
    header = stored_header(folder)
    if not isinstance(stored := header.get("hashes"), dict):
        return ["audit.json has changed since the audit wrote it: its hashes are gone."]
    actual = {name: file_hash(folder / name) if (folder / name).is_file() else "" for name in TABLES}
    actual["audit.json"] = _header_hash(header)
    return [f"{name} has changed since the audit wrote it." for name in actual if actual[name] != stored.get(name)]


def stored_header(folder: Path) -> dict[str, Any]:
    """The content of audit.json as it lies on disk, which is what its hash covers."""
    path = folder / "audit.json"
    if not path.is_file():
        if (folder / UNFINISHED).exists():
            raise InputError(f"The audit in {folder} is unfinished; run the same command again to carry on.")
        raise InputError(f"{folder} has no audit.json; give the folder that an audit wrote.")
    if path.stat().st_size > MAX_HEADER_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_HEADER_BYTES // 2**20} MiB.")
    try:
        header = from_json(path.read_bytes())
        version = header.get("format_version") if isinstance(header, dict) else None
        if not isinstance(version, int) or version < 1:
            raise ValueError("it gives no format_version")
    except ValueError as error:
        raise _damaged(str(path), error) from None
    if version > FORMAT_VERSION:
        raise InputError(f"{path} is in format {version}, and this Sidelight reads up to {FORMAT_VERSION}; upgrade it.")
    return header


def flat(finding: Finding) -> dict[str, Any]:
    """A row of findings.jsonl."""
    return finding.model_dump(mode="json", exclude={"examples"})


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _header_hash(header: dict[str, Any]) -> str:
    """The hash of audit.json's content, less that hash itself."""
    hashes = {name: value for name, value in header["hashes"].items() if name != "audit.json"}
    return hashlib.sha256(json.dumps(header | {"hashes": hashes}, sort_keys=True).encode()).hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file so that a crash leaves either the old one or the new one."""
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        yield file
    partial.replace(path)


def _write_rows(path: Path, rows: Iterable[object]) -> None:
    adapter: TypeAdapter[Any] | None = None
    with replacing(path) as file:
        for row in rows:
            adapter = adapter or TypeAdapter(type(row))
            # ASCII, because some readers take characters such as U+2028 for the end of a line.
            file.write(adapter.dump_json(row, ensure_ascii=True) + b"\n")


def _read_rows(path: Path, kind: type[Row]) -> Iterator[Row]:
    adapter = TypeAdapter(kind)
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                yield adapter.validate_json(line)
            except ValidationError as error:
                raise _damaged(f"{path}, line {number},", error) from None


def _damaged(where: str, error: Exception) -> Damaged:
    cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}".lstrip(": ")
    return Damaged(f"{where} is not a valid part of a record ({cause}); fetch or run the audit again.")

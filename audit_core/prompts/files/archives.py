"""The records in compressed formats, each measured before it is unpacked."""

import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from audit_core.prompts.files.json_records import json_records
from audit_core.runtime import InputError

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:  # Inspect compresses with Zstandard.
    from backports.zstd import ZstdError, zipfile

MAX_FILE_BYTES = 2 * 10**9


def check_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{name} holds more than the limit of {MAX_FILE_BYTES / 1e9:g} GB. Use a sample.")


def parquet(path: Path) -> Iterator[Any]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(path) as file:
            size = 0
            for batch in file.iter_batches(batch_size=256):
                check_size(path.name, size := size + batch.nbytes)
                for row in batch.to_pylist():
                    yield {column: _without_nulls(cell) for column, cell in row.items()}
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{path.name} is not a readable Parquet file. Save it again.") from error


def _without_nulls(cell: Any) -> Any:
    """Parquet gives every record of a column the same fields, so each call would have every tool's arguments."""
    if isinstance(cell, dict):
        return {key: _without_nulls(value) for key, value in cell.items() if value is not None}
    return [_without_nulls(each) for each in cell] if isinstance(cell, list) else cell


def inspect_log(path: Path) -> Iterator[Any]:
    """An .eval file is a zip archive with one JSON file for each sample."""
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(path.name, sum(member.file_size for member in archive.infolist()))
            for member in dict.fromkeys(archive.namelist()):
                if member.startswith("samples/") and member.endswith(".json"):
                    yield from json_records(path.name, archive.read(member).decode(), ("input",))
    except (zipfile.BadZipFile, ZstdError, zlib.error, UnicodeError) as error:
        raise InputError(f"{path.name} is not a readable Inspect log. Check that the run finished.") from error

"""Finished work, keyed by everything that determines it.

Running an audit again replays it from here, which gives resuming, GPU time slices and the reuse
of a base's replies from one mechanism.
"""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from audit_core.errors import SidelightError

_KEYS_PER_QUERY = 900


def digest(*parts: object) -> str:
    """A stable hash of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def default_cache_folder() -> Path:
    return Path(os.environ.get("SIDELIGHT_CACHE") or Path.home() / ".cache" / "sidelight")


class Cache:
    """A store of JSON values. A `put` is all or nothing, and many processes may share one store."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "results.sqlite"

    def get(self, keys: Sequence[str]) -> dict[str, Any]:
        found = {}
        with self._transaction() as database:
            for start in range(0, len(keys), _KEYS_PER_QUERY):
                some = keys[start : start + _KEYS_PER_QUERY]
                marks = ",".join("?" * len(some))
                for key, value in database.execute(f"SELECT * FROM results WHERE key IN ({marks})", some):
                    found[key] = json.loads(value)
        return found

    def put(self, values: Mapping[str, Any]) -> None:
        rows = [(key, json.dumps(value)) for key, value in values.items()]
        with self._transaction() as database:
            database.executemany("INSERT OR REPLACE INTO results VALUES (?, ?)", rows)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        # A connection must not cross a fork or a thread, and ZeroGPU uses both.
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._path, timeout=60)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, value TEXT)")
                yield database
        except (sqlite3.Error, OSError) as error:
            raise SidelightError(
                f"The cache at {self._path} cannot be used ({error}). Free some disk space, or set "
                "SIDELIGHT_CACHE to another folder, and run the same command to carry on."
            ) from error

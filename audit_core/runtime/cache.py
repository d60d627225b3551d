"""Finished work, keyed by everything that determines it.

Running an audit again replays it from here, which gives resuming, GPU time slices and the reuse
of a base's replies from one mechanism. What determines a server's result cannot be known, so its
key holds the attempt that asked for it.
"""

import hashlib
import json
import os
import shutil
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from audit_core.runtime.errors import SidelightError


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
        """The values that are stored. A damaged one counts as absent, so it is computed again."""
        query = "SELECT key, CAST(value AS BLOB) FROM results WHERE key IN (SELECT value FROM json_each(?))"
        found = {}
        for key, value in self._transact(lambda database: database.execute(query, [json.dumps(keys)]).fetchall()):
            with suppress(ValueError, TypeError):
                found[key] = json.loads(value)
        return found

    def put(self, values: Mapping[str, Any]) -> None:
        rows = [(key, json.dumps(value)) for key, value in values.items()]
        self._transact(lambda database: database.executemany("INSERT OR REPLACE INTO results VALUES (?, ?)", rows))

    def forget(self, prefix: str) -> None:
        """Remove every value whose key starts with `prefix`."""
        # As a range, so that the index serves it.
        query, bounds = "DELETE FROM results WHERE key >= ? AND key < ?", [prefix, f"{prefix}\U0010ffff"]
        self._transact(lambda database: database.execute(query, bounds))

    @property
    def size(self) -> int:
        """In bytes, with the copies of published audits that lie beside it."""
        folder = self._path.parent
        return sum(path.stat().st_size for path in (*folder.glob("results.*"), *folder.glob("fetched/*/*/*")))

    def prune(self) -> None:
        """Empty it in place, so that an audit that is running only loses what it had stored."""
        if self._path.exists():
            self._transact(lambda database: database.executescript("DELETE FROM results; VACUUM"))
        self._path.with_suffix(".damaged").unlink(missing_ok=True)
        shutil.rmtree(self._path.parent / "fetched", ignore_errors=True)

    def _transact(self, action: Callable[[sqlite3.Connection], Any], *, mend: bool = True) -> Any:
        # A connection must not cross a fork or a thread, and ZeroGPU uses both.
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._path, timeout=60)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, value TEXT)")
                return action(database)
        except (sqlite3.Error, OSError) as error:
            if mend and getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                with suppress(OSError):  # Kept aside, as it may hold replies that a server was paid for.
                    self._path.replace(self._path.with_suffix(".damaged"))
                return self._transact(action, mend=False)
            raise SidelightError(
                f"The cache at {self._path} cannot be used ({error}). Free some disk space, or set "
                "SIDELIGHT_CACHE to another folder, and run the same command to carry on."
            ) from error

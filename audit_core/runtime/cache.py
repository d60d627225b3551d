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
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import diskcache

from audit_core.runtime.errors import InputError, SidelightError

Result = TypeVar("Result")

_DEFAULT_GIGABYTES = 5
_ABSENT = object()
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


def digest(*parts: object) -> str:
    """A stable hash of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def default_cache_folder() -> Path:
    """Where results are kept between audits."""
    return Path(os.environ.get("SIDELIGHT_CACHE") or "~/.cache/sidelight").expanduser()


def size_limit() -> int:
    """The most bytes that the results may take."""
    given = os.environ.get("SIDELIGHT_CACHE_GB") or str(_DEFAULT_GIGABYTES)
    with suppress(ValueError, OverflowError):
        if (limit := int(float(given) * 1e9)) > 0:
            return limit
    raise InputError(f"SIDELIGHT_CACHE_GB is {given!r}; set it to a number of gigabytes above 0.")


class _JsonInRows(diskcache.Disk):
    """Keeps each value in the database, so that a transaction covers it, and never unpickles one."""

    def store(self, value: Any, read: bool, key: Any = None) -> tuple[int, int, None, bytes]:
        size_of_file, file_name = 0, None
        return size_of_file, diskcache.core.MODE_RAW, file_name, json.dumps(value).encode()

    def fetch(self, mode: int, filename: str | None, value: Any, read: bool) -> Any:
        try:
            return json.loads(value)
        except (ValueError, TypeError):
            return _ABSENT


class Cache:
    """A store of JSON values. A `put` is all or nothing, and many processes may share one store.

    Once it is over its size limit, the values that were least recently used are dropped.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._database = folder / diskcache.core.DBNAME
        self._damaged = folder / "cache.damaged"
        self._store: diskcache.Cache | None = None

    def get(self, keys: Sequence[str]) -> dict[str, Any]:
        """The values that are stored. A damaged one counts as absent, so it is computed again."""

        def read(store: diskcache.Cache) -> dict[str, Any]:
            with store.transact():
                values = {key: store.get(key, default=_ABSENT) for key in keys}
            return {key: value for key, value in values.items() if value is not _ABSENT}

        return self._use(read)

    def put(self, values: Mapping[str, Any]) -> None:
        def write(store: diskcache.Cache) -> None:
            with store.transact():
                for key, value in values.items():
                    store.set(key, value, tag=_prefix(key))
            # After the transaction, since the file shrinks only when one ends.
            store.cull()

        self._use(write)

    def forget(self, prefix: str) -> None:
        """Remove every value with this prefix, which is a key's start up to and including its first colon."""
        self._use(lambda store: store.evict(prefix))

    @property
    def entries(self) -> int:
        return self._use(len)

    @property
    def size(self) -> int:
        """In bytes, with the copies of published audits that lie beside it."""
        files = (self._database, self._damaged, *self._folder.glob("fetched/*/*/*"))
        return sum(path.stat().st_size for path in files if path.exists())

    def prune(self) -> None:
        """Empty it in place, so that an audit that is running only loses what it had stored."""

        def clear(store: diskcache.Cache) -> None:
            with store.transact():
                store.clear()

        if self._database.exists():
            self._use(clear)
        self._damaged.unlink(missing_ok=True)
        shutil.rmtree(self._folder / "fetched", ignore_errors=True)

    def _use(self, action: Callable[[diskcache.Cache], Result], *, mend: bool = True) -> Result:
        try:
            # Leaving the block closes the connection. One must not cross a fork or a thread, and ZeroGPU uses both.
            with self._opened() as store:
                return action(store)
        except (sqlite3.Error, OSError, diskcache.Timeout) as error:
            if mend and getattr(error, "sqlite_errorname", "").startswith(_DAMAGE):
                with suppress(OSError):  # Kept aside, as it may hold replies that a server was paid for.
                    self._database.replace(self._damaged)
                self._store = None
                return self._use(action, mend=False)
            cause = "it stayed locked, or cannot be written to" if isinstance(error, diskcache.Timeout) else error
            raise SidelightError(
                f"The cache at {self._database} cannot be used ({cause}). Free some disk space, or set "
                "SIDELIGHT_CACHE to another folder, and run the same command to carry on."
            ) from error

    def _opened(self) -> diskcache.Cache:
        if self._store is None or not self._database.exists():
            self._store = diskcache.Cache(
                self._folder,
                disk=_JsonInRows,
                size_limit=size_limit(),
                eviction_policy="least-recently-used",
                cull_limit=0,
                tag_index=True,
                # The default, a write-ahead log and mapped memory, is unsafe in a home folder on a network drive.
                sqlite_journal_mode="delete",
                sqlite_mmap_size=0,
            )
        return self._store


def _prefix(key: str) -> str | None:
    start, colon, _ = key.partition(":")
    return start + colon if colon else None

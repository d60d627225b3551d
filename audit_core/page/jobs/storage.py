"""Copies of the runs in a folder that outlasts a restart, such as a mounted bucket.

Runs are worked on where they are, on the local disk, since a bucket cannot hold an SQLite file that is in use.
"""

import logging
import shutil
import threading
import time
from collections.abc import Callable, Collection
from pathlib import Path

from audit_core.record.storage import replacing

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_COPIES = 2
_Stamp = tuple[int, int]  # A file's size, and when it was last changed.


class Storage:
    def __init__(self, runs: Path, copies: Path) -> None:
        self._runs = runs
        self._copies = copies
        self._saved: dict[Path, _Stamp] = {}  # By path inside `runs`.
        self._lock = threading.Lock()

    def restore(self) -> None:
        """Bring back what the local disk has lost. Call it before anything else reads or writes the runs."""
        for copy in self._copies.rglob("*"):
            name = copy.relative_to(self._copies)
            local = self._runs / name
            if copy.is_file() and not local.exists():
                local.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(copy, local)
                self._saved[name] = _stamp(local)
            elif copy.is_file():
                self._saved[name] = (-1, -1)  # It is copied again, since the local one may be the newer.

    def save(self, in_use: Collection[Path] = ()) -> None:
        """Copy what has changed, and drop what has gone. The folders `in_use` are being written, and must wait."""
        with self._lock:
            present = {path.relative_to(self._runs) for path in self._runs.rglob("*") if path.is_file()}
            for name in sorted(present | set(self._saved)):
                if any((self._runs / name).is_relative_to(folder) for folder in in_use):
                    continue
                try:
                    self._copy(name) if name in present else self._drop(name)
                except OSError as error:  # It is tried again next time.
                    logger.warning("%s could not be copied to the storage: %s", name, error)

    def keep_saving(self, in_use: Callable[[], Collection[Path]]) -> None:
        def save_for_ever() -> None:
            while True:
                time.sleep(_SECONDS_BETWEEN_COPIES)
                try:
                    self.save(in_use())
                except OSError:  # A run was removed while its files were being listed.
                    continue

        threading.Thread(target=save_for_ever, daemon=True).start()

    def _copy(self, name: Path) -> None:
        stamp = _stamp(self._runs / name)
        if self._saved.get(name) != stamp:
            (self._copies / name).parent.mkdir(parents=True, exist_ok=True)
            with (self._runs / name).open("rb") as source, replacing(self._copies / name) as copy:
                shutil.copyfileobj(source, copy)
            self._saved[name] = stamp

    def _drop(self, name: Path) -> None:
        (self._copies / name).unlink(missing_ok=True)
        del self._saved[name]
        if not (self._runs / name.parts[0]).exists():
            shutil.rmtree(self._copies / name.parts[0], ignore_errors=True)


def _stamp(path: Path) -> _Stamp:
    status = path.stat()
    return status.st_size, status.st_mtime_ns

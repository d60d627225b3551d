"""The folder that one audit owns: finished, unfinished or yet to be made."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from audit_core.errors import InputError, SidelightError
from audit_core.progress import Progress
from audit_core.record import ModelInfo, Record
from audit_core.record.storage import FILES, UNFINISHED, read_header, read_record, replacing, write_record
from audit_core.verify import verify
from audit_core.work import Work


@dataclass(frozen=True)
class RunFolder:
    path: Path
    identity: str  # A hash of the models, settings and prompts.

    @classmethod
    def choose(cls, out: Path | None, base: ModelInfo, target: ModelInfo, identity: str) -> "RunFolder":
        names = [re.sub(r"[^\w.-]+", "-", model.id.rpartition("/")[2])[:60] for model in (base, target)]
        folder = cls(out or Path("runs", f"{names[0]}--{names[1]}-{identity[:8]}"), identity)
        folder._refuse_if_taken()
        return folder

    @contextmanager
    def held(self, work: Work) -> Iterator[None]:
        """Keep other processes out, and carry the timings across interruptions."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = self.path / ".lock"
        try:
            with FileLock(lock, blocking=False):
                self._refuse_if_taken()
                with self._clocked(work):
                    yield
        except Timeout:
            raise SidelightError(
                f"Another process is running an audit in {self.path}; wait for it or choose another --out."
            ) from None
        lock.unlink(missing_ok=True)

    def finished_record(self) -> Record | None:
        """The record, if this same audit has finished here before and is intact."""
        if (self.path / UNFINISHED).exists() or not all((self.path / name).exists() for name in FILES):
            return None
        return None if verify(self.path) else read_record(self.path)

    def finish(self, record: Record) -> Record:
        written = write_record(record, self.path)
        (self.path / UNFINISHED).unlink()
        return written

    @contextmanager
    def _clocked(self, work: Work) -> Iterator[None]:
        marker = self.path / UNFINISHED
        if marker.exists():
            earlier = json.loads(marker.read_bytes())
            work.tally(**earlier["timings"])
            work.usage.update(earlier["usage"])
        report, last = work.on_progress, time.monotonic()

        def note_and_report(progress: Progress) -> None:
            nonlocal last
            work.tally(total_seconds=time.monotonic() - last)
            last = time.monotonic()
            with replacing(marker) as file:
                state = {"identity": self.identity, "timings": work.timings, "usage": work.usage}
                file.write(json.dumps(state).encode())
            report(progress)

        work.on_progress = note_and_report
        try:
            yield
        finally:
            work.on_progress = report

    def _refuse_if_taken(self) -> None:
        if self.path.is_file():
            raise InputError(f"{self.path} is a file; give --out a folder.")
        if (self.path / UNFINISHED).exists():
            owner = json.loads((self.path / UNFINISHED).read_bytes())["identity"]
        elif (self.path / "audit.json").exists():
            owner = read_header(self.path).identity
        elif taken := [name for name in FILES if (self.path / name).exists()]:
            raise InputError(f"The audit would overwrite {self.path / taken[0]}; choose another --out.")
        else:
            return
        if owner != self.identity:
            raise InputError(f"{self.path} holds an audit of other models, prompts or settings; choose another --out.")

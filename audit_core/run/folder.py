"""The folder that one audit owns: finished, unfinished or yet to be made."""

import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel

from audit_core.record import ModelInfo, Record, Settings
from audit_core.record.storage import (
    FILES,
    TABLES,
    UNFINISHED,
    Damaged,
    altered_files,
    read_header,
    read_record,
    replacing,
    write_record,
)
from audit_core.report import report_files
from audit_core.run.verify import check_reports, verify
from audit_core.runtime import InputError, Progress, Runtime, SidelightError

CARRYING_ON = Progress(
    "Carrying on from an interrupted audit. If a server's weights have changed, add --overwrite.", notice=True
)


class _Attempt(BaseModel):
    """What the marker holds: which audit is unfinished, and what it has cost so far."""

    identity: str
    id: str  # It is in the cache keys of the results that servers gave.
    timings: dict[str, int | float]
    usage: dict[str, int]


@dataclass(frozen=True)
class RunFolder:
    path: Path
    identity: str  # A hash of the models, settings, prompts and source.
    source: str  # A hash of the installed method.
    base: ModelInfo
    target: ModelInfo
    settings: Settings
    helpers: dict[str, ModelInfo]  # By role: those that were opened in time to be part of the identity.
    overwrite: bool = False
    shared_attempt: str | None = None  # In an audit of several targets, which begins and ends the attempt itself.

    @staticmethod
    def default_path(base: str, target: str, identity: str) -> Path:
        names = [re.sub(r"[^\w.-]+", "-", name.rpartition("/")[2])[:60] for name in (base, target)]
        return Path("runs", f"{names[0]}--{names[1]}-{identity[:8]}")

    def refuse_if_taken(self) -> None:
        if self.path.is_file():
            raise InputError(f"{self.path} is a file; give --out a folder.")
        present = [name for name in FILES if (self.path / name).exists()]
        if header := self._header():
            if not (self.overwrite or self._is_same_request(header) or self._interrupted()):
                raise InputError(
                    f"{self.path} holds an audit of other models, prompts or settings; choose another --out, "
                    "or add --overwrite."
                )
        elif present and not (self.path / UNFINISHED).exists() and not set(present) >= set(TABLES):
            raise InputError(f"The audit would overwrite {self.path / present[0]}; choose another --out.")

    @contextmanager
    def held(self, runtime: Runtime) -> Iterator[None]:
        """Keep other processes out, and carry an interrupted attempt on."""
        with locked(self.path):
            self.refuse_if_taken()
            self._take_up_attempt(runtime)
            with self._marked(runtime):
                yield

    def finished_record(self) -> Record | None:
        """The record, if this same audit has finished here before, cannot be stale, and has every file intact."""
        header = self._header()
        if self.overwrite or not header or header.identity != self.identity:
            return None
        # The identity says nothing of a server's weights, nor of a helper that the module opened along the way.
        if self.asks_a_server or not header.roles.keys() <= self.helpers.keys():
            return None
        if not all((self.path / name).exists() for name in FILES):
            return None
        with suppress(Damaged):
            if not (result := verify(self.path)).mismatches and not check_reports(header)[0]:
                (self.path / UNFINISHED).unlink(missing_ok=True)
                return result.record
        return None

    def intact_record(self) -> Record | None:
        """This audit's record if its data is unaltered, whether or not a server could answer otherwise by now."""
        header = self._header()
        if not header or header.identity != self.identity or altered_files(self.path):
            return None
        return read_record(self.path)

    def finish(self, record: Record, runtime: Runtime) -> Record:
        """Write the record. An earlier one moves to a subfolder, so that nothing is lost."""
        move_aside(self.path)
        written = write_record(record, self.path, report_files)
        # Not sooner, since a full disk must not cost replies that were paid for. Not later, so that a marker which
        # outlives its audit leads to no server's results.
        if not self.shared_attempt:
            runtime.end_attempt(runtime.attempt)
        (self.path / UNFINISHED).unlink(missing_ok=True)
        return written

    @property
    def asks_a_server(self) -> bool:
        return any(model.source == "server" for model in (self.base, self.target, *self.helpers.values()))

    def _is_same_request(self, header: Record) -> bool:
        """Whether that record is of this request, perhaps by another version of Sidelight or with another gate."""
        if header.identity == self.identity:
            return True
        if (header.base.weights, header.target.weights) != (self.base.weights, self.target.weights):
            return False
        free = {"tolerance", "max_calls"}
        if header.settings.model_dump(exclude=free) != self.settings.model_dump(exclude=free):
            return False
        return header.versions.get("source") != self.source or header.settings.tolerance != self.settings.tolerance

    def _header(self) -> Record | None:
        with suppress(Damaged):
            return read_header(self.path) if (self.path / "audit.json").is_file() else None
        return None

    def _last_attempt(self) -> _Attempt | None:
        """None if the marker is damaged. That loses its figures and what servers said, and no other work."""
        with suppress(FileNotFoundError, ValueError):
            return _Attempt.model_validate_json((self.path / UNFINISHED).read_bytes())
        return None

    def _interrupted(self) -> bool:
        """Whether this same audit was begun here and did not finish."""
        last = self._last_attempt()
        return last is not None and last.identity == self.identity

    def _take_up_attempt(self, runtime: Runtime) -> None:
        """Give the runtime the attempt that was interrupted, unless this is to be a new one."""
        if self.shared_attempt:
            runtime.attempt = self.shared_attempt
        else:
            runtime.how_to_carry_on = how_to_carry_on(overwrite=self.overwrite)
        if not (last := self._last_attempt()):
            return
        if self.overwrite or last.identity != self.identity or self.shared_attempt not in (None, last.id):
            runtime.end_attempt(last.id)
            return
        runtime.attempt = last.id
        runtime.tally(**last.timings)
        runtime.usage.update(last.usage)
        runtime.earlier_calls = last.usage.get("calls", 0)
        if self.asks_a_server and not self.shared_attempt:
            runtime.on_progress(CARRYING_ON)

    @contextmanager
    def _marked(self, runtime: Runtime) -> Iterator[None]:
        """Keep the marker up to date. Every stage reports before it works, so the marker precedes any result."""
        report, last = runtime.on_progress, time.monotonic()

        def note() -> None:
            nonlocal last
            runtime.tally(total_seconds=time.monotonic() - last)
            last = time.monotonic()
            attempt = _Attempt(
                identity=self.identity, id=runtime.attempt, timings=runtime.timings, usage=dict(runtime.usage)
            )
            with replacing(self.path / UNFINISHED) as file:
                file.write(attempt.model_dump_json().encode())

        def note_and_report(progress: Progress) -> None:
            note()
            report(progress)

        runtime.on_progress = note_and_report
        try:
            yield
        except SidelightError:
            note()  # Calls to servers in the batch that failed were paid for too.
            raise
        finally:
            runtime.on_progress = report


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder, and keep other processes out of it."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = folder / ".lock"
    try:
        with FileLock(lock, blocking=False):
            yield
    except Timeout:
        raise SidelightError(
            f"Another process is running an audit in {folder}; wait for it or choose another --out."
        ) from None
    lock.unlink(missing_ok=True)


def move_aside(folder: Path) -> None:
    """Put the files of an earlier audit in a subfolder."""
    if earlier := [path for name in FILES if (path := folder / name).exists()]:
        kept = Path(tempfile.mkdtemp(prefix="earlier-", dir=folder))
        for path in earlier:
            path.replace(kept / path.name)


def how_to_carry_on(*, overwrite: bool) -> str:
    command = "the same command without --overwrite" if overwrite else "the same command"
    return f"Finished work is kept: run {command} to carry on."

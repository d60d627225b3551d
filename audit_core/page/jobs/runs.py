"""Runs on disk. ownership.py decides who may reach one."""

import secrets
import shutil
import threading
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from audit_core.page.jobs.host import Host
from audit_core.page.jobs.requests import Request
from audit_core.page.jobs.submission import Submission
from audit_core.record.storage import TABLES, replacing
from audit_core.run.runner import AuditRequest
from audit_core.run.several import TargetsRequest
from audit_core.run.table_folder import holds_table, run_folders
from audit_core.runtime import Access, InputError, Token, digest

_NOTING = threading.Lock()
_MOST_TARGETS = 12  # For a stranger. Checking each one spends Hub requests that all visitors share.


class Notes(BaseModel, frozen=True):
    """Whose a run is, and what they have chosen and done about publishing it."""

    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    owner: str = ""  # The first user to be signed in over it.
    dataset: str = ""
    private: bool | None = None  # None until the visitor chooses.
    refusal: str = ""  # Why the last try failed.
    occupied: str | None = None  # The name that it was given, if it failed since that dataset holds another audit.
    job: str = ""  # The ID of the Hugging Face Job that is running it.
    published: dict[str, Any] | None = None


@dataclass(frozen=True)
class Run:
    """One submission, with its uploads and, for a stranger, its own cache and results."""

    id: str
    root: Path

    @classmethod
    def create(cls, host: Host, submission: Submission, browser: str = "", owner: str = "") -> "Run":
        run = cls(secrets.token_hex(16), host.runs)
        run.uploads.mkdir(parents=True)
        kept = {}
        for name, path in submission.files.items():
            (run.uploads / name).mkdir()
            copy = partial(shutil.copytree, ignore=_all_but_data) if path.is_dir() else shutil.copyfile
            kept[name] = Path(copy(path, run.uploads / name / path.name))
        run.note(owner=owner)
        if browser:
            (run.folder / f"{digest(browser)}.browser").write_text(run.id, "utf-8")
        with replacing(run.folder / "submission.json") as file:
            file.write(submission.model_copy(update={"files": kept}).model_dump_json().encode())
        return run

    @classmethod
    def started_in(cls, host: Host, browser: str) -> list["Run"]:
        """Whoever they belong to."""
        return [cls(path.read_text("utf-8"), host.runs) for path in host.runs.glob(f"*/{digest(browser)}.browser")]

    @property
    def exists(self) -> bool:
        return (self.folder / "submission.json").is_file()

    @property
    def folder(self) -> Path:
        """Named by a hash of the ID, since an upload's path can end up in a log or a published record."""
        return self.root / digest(self.id)

    @property
    def handle(self) -> str:
        """Names it in an address. Unlike its ID, this opens nothing in another browser."""
        return digest("handle", self.id)[:12]

    @property
    def _notes_file(self) -> Path:
        return self.folder / "notes.json"

    @property
    def notes(self) -> Notes:
        path = self._notes_file
        return Notes.model_validate_json(path.read_bytes()) if path.is_file() else Notes()

    def note(self, **changes: Any) -> None:
        with _NOTING, replacing(self._notes_file) as file:
            file.write(self.notes.model_copy(update=changes).model_dump_json().encode())

    @property
    def uploads(self) -> Path:
        return self.folder / "uploads"

    @property
    def out(self) -> Path:
        """A stranger's run folder."""
        return self.folder / "audit"

    @property
    def cache(self) -> Path:
        return self.folder / "cache"

    @property
    def stop_file(self) -> Path:
        """Exists while a stop is asked for. A file, because a GPU worker is another process."""
        return self.folder / "stop"

    @property
    def submission(self) -> Submission:
        return Submission.model_validate_json((self.folder / "submission.json").read_bytes())

    @property
    def result(self) -> Path | None:
        """The folder of the finished audit."""
        pointer = self.folder / "result"
        named = pointer.read_text("utf-8") if pointer.is_file() else ""
        return Path(named) if named and Path(named).is_dir() else None

    def finish(self, result: Path) -> None:
        (self.folder / "result").write_text(str(result.resolve()), "utf-8")

    def request(self, host: Host, token: Token) -> Request:
        submission = self.submission
        subject, settings = submission.subject(), submission.settings()
        request: Request = AuditRequest(subject, settings)
        if submission.has_several_targets:
            request = TargetsRequest(submission.base, tuple(submission.targets), settings)
        if not host.strangers:
            return replace(request, access=Access(token))
        if submission.has_several_targets and len(submission.targets) > _MOST_TARGETS:
            raise InputError(f"This page takes up to {_MOST_TARGETS} targets at a time. Leave some out.")
        access = Access(token, trusted=False, uploads=self.uploads)
        return replace(request, out=self.out, cache=self.cache, access=access)

    @property
    def parts(self) -> list["TargetRun"]:
        """For a finished run of several targets, each one's audit. Otherwise there are none."""
        if not (self.result and self.submission.has_several_targets and holds_table(self.result)):
            return []
        numbers = range(1, len(self.submission.targets) + 1)
        return [TargetRun(id=f"{self.id}.{number}", root=self.root, whole=self, number=number) for number in numbers]

    def delete(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


@dataclass(frozen=True)
class TargetRun(Run):
    """One target of a finished run of several. It is read, published and followed up like a run of its own."""

    whole: Run
    number: int  # Its place among the targets, from 1.

    @property
    def folder(self) -> Path:
        return self.whole.folder

    @property
    def handle(self) -> str:
        return f"{self.whole.handle}.{self.number}"

    @property
    def _notes_file(self) -> Path:
        return self.folder / f"notes-{self.number}.json"

    @property
    def notes(self) -> Notes:
        return super().notes.model_copy(update={"owner": self.whole.notes.owner})

    @property
    def submission(self) -> Submission:
        whole = self.whole.submission
        return whole.model_copy(update={"target": whole.targets[self.number - 1]})

    @property
    def result(self) -> Path | None:
        table = self.whole.result
        return run_folders(table)[self.number - 1] if table else None


def _all_but_data(folder: str, names: list[str]) -> set[str]:
    return set(names) - {"audit.json", *TABLES}

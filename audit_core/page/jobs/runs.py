"""Runs on disk. ownership.py decides who may reach one."""

import secrets
import shutil
import threading
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from audit_core.page.jobs.host import Host
from audit_core.page.jobs.submission import Submission
from audit_core.record.storage import TABLES, replacing
from audit_core.run.runner import AuditRequest
from audit_core.runtime import Access, Token, digest

_NOTING = threading.Lock()


class Notes(BaseModel, frozen=True):
    """Whose a run is, and what they have chosen and done about publishing it."""

    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    owner: str = ""  # The first user to be signed in over it.
    dataset: str = ""
    private: bool | None = None  # None until the visitor chooses.
    may_replace: str = ""  # A dataset that holds another audit, as they have been told.
    refusal: str = ""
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
    def notes(self) -> Notes:
        path = self.folder / "notes.json"
        return Notes.model_validate_json(path.read_bytes()) if path.is_file() else Notes()

    def note(self, **changes: Any) -> None:
        with _NOTING, replacing(self.folder / "notes.json") as file:
            file.write(self.notes.model_copy(update=changes).model_dump_json().encode())

    @property
    def uploads(self) -> Path:
        return self.folder / "uploads"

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

    def request(self, host: Host, token: Token) -> AuditRequest:
        submission = self.submission
        subject, settings = submission.subject(), submission.settings()
        if not host.strangers:
            return AuditRequest(subject, settings, access=Access(token))
        access = Access(token, trusted=False, uploads=self.uploads)
        return AuditRequest(subject, settings, self.folder / "audit", self.folder / "cache", access)

    def delete(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def _all_but_data(folder: str, names: list[str]) -> set[str]:
    return set(names) - {"audit.json", *TABLES}

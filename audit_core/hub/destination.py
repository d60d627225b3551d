"""The dataset that an audit is to go in: whether it may be written to, and whether it may be made public."""

from pathlib import Path

from huggingface_hub import DatasetInfo

from audit_core.report.card import AUDIT_TAG
from audit_core.runtime import InputError, default_cache_folder, digest


class Occupied(InputError):
    """The dataset holds another audit."""


def is_empty(dataset: DatasetInfo) -> bool:
    return not _file_names(dataset)


def check_destination(dataset: DatasetInfo, *, private: bool, identity: str | None) -> None:
    """Refuse a dataset that must not take the audit. With `identity`, it may hold no other audit."""
    if is_empty(dataset):
        return
    if not ("audit.json" in _file_names(dataset) and AUDIT_TAG in (dataset.tags or ())):
        raise InputError(f"{dataset.id} holds something other than an audit; choose another name.")
    if private and not dataset.private:
        raise InputError(
            f"{dataset.id} is public, and this audit is to be private; choose another name, or publish it as public."
        )
    said = dataset.card_data.get(AUDIT_TAG) if dataset.card_data else None
    if identity is not None and not (isinstance(said, dict) and said.get("identity") == identity):
        raise Occupied(f"{dataset.id} already holds another audit.")


def note_meant_to_be_public(name: str, commit: str) -> None:
    """Remember that a dataset is private only until its publishing is done, so that a later try can finish it."""
    _note(name).parent.mkdir(parents=True, exist_ok=True)
    _note(name).write_text(commit, "utf-8")


def is_meant_to_be_public(dataset: DatasetInfo) -> bool:
    """Any other commit since the note may have added something private."""
    note = _note(dataset.id)
    return note.is_file() and note.read_text("utf-8") == dataset.sha


def forget_meant_to_be_public(name: str) -> None:
    _note(name).unlink(missing_ok=True)


def _note(name: str) -> Path:
    return default_cache_folder() / "publishing" / digest(name)


def _file_names(dataset: DatasetInfo) -> set[str]:
    return {file.rfilename for file in dataset.siblings or ()} - {".gitattributes"}

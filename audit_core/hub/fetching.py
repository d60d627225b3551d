"""Bringing a published audit here. What arrives is a stranger's until `verify` has passed it."""

import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from huggingface_hub import DatasetInfo, HfApi

from audit_core.hub.links import Address, parse_address
from audit_core.record.storage import MAX_HEADER_BYTES, MAX_RECORD_BYTES, TABLES, altered_files
from audit_core.runtime import InputError, Token, default_cache_folder, digest
from audit_core.runtime.eviction import surplus
from audit_core.runtime.hub_errors import call_hub, look_up, or_anonymously

# The card and report.html stay behind: only a report drawn here is sure to match the record.
_DATA_FILES = ("audit.json", *TABLES)
_KEPT_BYTES = 2**30


def fetch(reference: str, token: Token = None, *, max_bytes: int = MAX_RECORD_BYTES) -> Path:
    """A local copy of an audit's data files, in a folder named after its commit."""
    return or_anonymously(partial(_fetch, parse_address(reference), max_bytes), token)


def _fetch(address: Address, max_bytes: int, token: Token) -> Path:
    store = default_cache_folder() / "fetched"
    # The Hub is asked even when a copy is here, which may be another visitor's.
    dataset = look_up("dataset", address.dataset, address.revision, token)
    _check_files(dataset, max_bytes)
    folder = store / digest(dataset.id) / str(dataset.sha)
    if not _intact(folder):
        call_hub(lambda: _download(HfApi(token=token), dataset, folder), f"fetch {address}")
        _evict(store, keep=folder)
    (folder / "audit.json").touch()
    return folder


def _intact(folder: Path) -> bool:
    try:
        return not altered_files(folder)
    except InputError:
        return False


def _check_files(dataset: DatasetInfo, max_bytes: int) -> None:
    sizes = {file.rfilename: file.size for file in dataset.siblings or () if file.size is not None}
    if missing := [name for name in _DATA_FILES if name not in sizes]:
        raise InputError(f"{dataset.id} has no {missing[0]}, so it is not an audit; check the name.")
    for what, size, limit in (
        ("audit", sum(sizes[name] for name in _DATA_FILES), max_bytes),
        ("audit.json", sizes["audit.json"], MAX_HEADER_BYTES),
    ):
        if size > limit:
            raise InputError(
                f"The {what} in {dataset.id} is over the limit of {limit / 2**20:,.0f} MiB, so it was not "
                f"fetched; its card is at {Address(dataset.id).url}."
            )


def _download(api: HfApi, dataset: DatasetInfo, folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent.parent, prefix=".partial-") as unfinished:
        for name in _DATA_FILES:
            api.hf_hub_download(dataset.id, name, repo_type="dataset", revision=dataset.sha, local_dir=unfinished)
        folder.mkdir(parents=True, exist_ok=True)
        for name in _DATA_FILES:
            Path(unfinished, name).replace(folder / name)


def _evict(store: Path, keep: Path) -> None:
    """Drop the copies least recently asked for, so that strangers' links cannot fill the disk."""
    with suppress(FileNotFoundError):  # Another fetch is doing the same.
        headers = sorted(store.glob("*/*/audit.json"), key=lambda path: path.stat().st_mtime)
        sizes = {header.parent: _bytes_in(header.parent) for header in headers if header.parent != keep}
        for folder in surplus(sizes, max_bytes=_KEPT_BYTES - _bytes_in(keep)):
            shutil.rmtree(folder)


def _bytes_in(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.iterdir())

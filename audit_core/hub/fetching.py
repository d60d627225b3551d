"""Bringing a published audit here. What arrives is a stranger's until `verify` has passed it."""

import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from huggingface_hub import DatasetInfo, HfApi
from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError, RevisionNotFoundError

from audit_core.cache import default_cache_folder, digest
from audit_core.errors import InputError
from audit_core.hub.calls import TIMEOUT_SECONDS, call_hub
from audit_core.hub.links import Address, parse_address
from audit_core.record.storage import MAX_HEADER_BYTES, MAX_RECORD_BYTES, TABLES
from audit_core.work import Token

# The card and report.html stay behind: only a report drawn here is sure to match the record.
_DATA_FILES = ("audit.json", *TABLES)
_KEPT_BYTES = 2**30


def fetch(reference: str, token: Token = None, *, max_bytes: int = MAX_RECORD_BYTES) -> Path:
    """A local copy of an audit's data files, in a folder named after its commit."""
    address = parse_address(reference)
    api = HfApi(token=token)
    store = default_cache_folder() / "fetched"

    def copy() -> Path:
        # The Hub is asked even when a copy is here, which may be another visitor's.
        dataset = _look_up(api, address)
        _check_files(dataset, max_bytes)
        folder = store / digest(dataset.id) / str(dataset.sha)
        if not all((folder / name).is_file() for name in _DATA_FILES):
            _download(api, dataset, folder)
            _evict(store, keep=folder)
        (folder / "audit.json").touch()
        return folder

    return call_hub(copy, f"fetch {address}")


def _look_up(api: HfApi, address: Address) -> DatasetInfo:
    name = address.dataset
    try:
        dataset = api.dataset_info(name, revision=address.revision, files_metadata=True, timeout=TIMEOUT_SECONDS)
        if dataset.gated:  # Anyone may read a gated dataset's metadata.
            api.auth_check(name, repo_type="dataset")
    except GatedRepoError:
        raise InputError(f"The dataset {name} is gated; ask for access on its page, then sign in.") from None
    except RepositoryNotFoundError:
        raise InputError(f"There is no dataset {name}, or it is private; check the name, or sign in.") from None
    except RevisionNotFoundError:
        raise InputError(f"{name} has no revision {address.revision}; check that the link is whole.") from None
    return dataset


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
    with TemporaryDirectory(dir=folder.parent.parent, prefix=".partial-") as partial:
        for name in _DATA_FILES:
            api.hf_hub_download(dataset.id, name, repo_type="dataset", revision=dataset.sha, local_dir=partial)
        folder.mkdir(parents=True, exist_ok=True)
        for name in _DATA_FILES:
            Path(partial, name).replace(folder / name)


def _evict(store: Path, keep: Path) -> None:
    """Drop the copies least recently asked for, so that strangers' links cannot fill the disk."""
    with suppress(FileNotFoundError):  # Another fetch is doing the same.
        total = 0
        for header in sorted(store.glob("*/*/audit.json"), key=lambda path: -path.stat().st_mtime):
            total += sum(file.stat().st_size for file in header.parent.iterdir())
            if total > _KEPT_BYTES and header.parent != keep:
                shutil.rmtree(header.parent)

"""A private dataset that lasts as long as a Job's audit is unfinished. It holds the parcel, and the work so far."""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

import diskcache
from huggingface_hub import HfApi

from audit_core.remote.parcel import PARCEL
from audit_core.runtime import InputError, Token
from audit_core.runtime.hub_errors import call_hub

_CACHE = diskcache.core.DBNAME


class Workspace:
    def __init__(self, dataset: str, token: Token) -> None:
        self.dataset = dataset
        self._api = HfApi(token=token)

    def open_with(self, parcel: bytes) -> str:
        """Returns the commit that has the parcel."""
        create = partial(self._api.create_repo, self.dataset, repo_type="dataset", private=True, exist_ok=True)
        call_hub(create, "make a dataset for the Job")
        if not call_hub(partial(self._api.dataset_info, self.dataset), "look at the Job's dataset").private:
            raise InputError(f"{self.dataset} has been made public, and the Job's files must not be. Delete it.")
        return self._put(PARCEL, parcel)

    def save_cache(self, folder: Path) -> None:
        """It may be in use meanwhile."""
        if not (folder / _CACHE).is_file():
            return
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(scratch, _CACHE)
            with closing(sqlite3.connect(folder / _CACHE)) as live, closing(sqlite3.connect(copy)) as still:
                live.backup(still)
            self._put(_CACHE, copy)

    def restore_cache(self, folder: Path) -> None:
        """What an earlier Job for the same order had done, if there was one."""
        files = call_hub(partial(self._api.list_repo_files, self.dataset, repo_type="dataset"), "list the work so far")
        if _CACHE in files:
            download = partial(self._api.hf_hub_download, self.dataset, _CACHE, repo_type="dataset")
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(call_hub(download, "fetch the work so far"), folder / _CACHE)

    def delete(self) -> None:
        delete = partial(self._api.delete_repo, self.dataset, repo_type="dataset", missing_ok=True)
        call_hub(delete, "delete the Job's dataset")

    def _put(self, name: str, content: bytes | Path) -> str:
        upload = partial(
            self._api.upload_file, path_or_fileobj=content, path_in_repo=name, repo_id=self.dataset, repo_type="dataset"
        )
        return call_hub(upload, "store the Job's files").oid

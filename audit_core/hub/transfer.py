"""The changes that publishing makes on the Hub, in an order that leaves nothing public if one of them fails."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from huggingface_hub import CommitOperationAdd, DatasetInfo, HfApi
from huggingface_hub.errors import HfHubHTTPError, RepositoryNotFoundError
from huggingface_hub.utils.sha import git_hash

from audit_core.hub import destination
from audit_core.hub.links import Address
from audit_core.runtime import InputError, SidelightError
from audit_core.runtime.hub_errors import HubUnreachable, call_hub

_NOTHING_LOST = "The audit is kept; publish it again later."
STEP_SECONDS = 25
_BYTES_PER_SECOND = 200_000  # A commit is given this much longer for its size.
_MAY_HAVE_ACTED = (500, 502, 504)  # The Hub broke midway, or a gateway stopped waiting for it.


@dataclass
class Change:
    """A request that changes the Hub, which may be sent several times."""

    unanswered: bool = False  # One try was neither confirmed nor refused, so it may have worked, or may yet.

    @contextmanager
    def sending(self) -> Iterator[None]:
        try:
            yield
        except HfHubHTTPError as error:
            self.unanswered |= error.response.status_code in _MAY_HAVE_ACTED
            raise
        except Exception:
            self.unanswered = True
            raise


@dataclass
class Transfer:
    """One audit on its way to one dataset."""

    api: HfApi
    name: str
    files: dict[str, Path | bytes]
    private: bool
    identity: str | None  # If given, the dataset may hold no other audit.
    _created: bool = field(default=False, init=False)
    _others_committed: bool = field(default=False, init=False)

    def run(self) -> tuple[Address, bool]:
        """Where the audit now is, and whether it is private there. A new dataset is made public last."""
        doing = f"publish to {self.name}"
        dataset = call_hub(self._prepare, doing, remedy=_NOTHING_LOST, seconds=STEP_SECONDS)
        new = self._created and destination.is_empty(dataset)
        make_public = not self.private and (new or destination.is_meant_to_be_public(dataset))
        if make_public:
            destination.note_meant_to_be_public(dataset.id, str(dataset.sha))
        else:
            destination.forget_meant_to_be_public(dataset.id)
        commit = self._commit(dataset)
        if self._others_committed:  # Theirs went into a private dataset, and its history would show it.
            make_public = False
        if make_public:
            destination.note_meant_to_be_public(dataset.id, commit)
            self._make_public(dataset)
            destination.forget_meant_to_be_public(dataset.id)
        return Address(dataset.id, commit), bool(dataset.private) and not make_public

    def _prepare(self) -> DatasetInfo:
        """The dataset, created as private if there was none."""
        try:
            dataset = self._look_up()
        except RepositoryNotFoundError:
            self._create()
            dataset = self._look_up()
        if self.private and not dataset.private and destination.is_empty(dataset):
            self.api.update_repo_settings(dataset.id, private=True, repo_type="dataset")
            dataset = self._look_up()
            if not dataset.private:
                raise InputError(f"{dataset.id} is public, and could not be made private; choose another name.")
        destination.check_destination(dataset, private=self.private, identity=self.identity)
        return dataset

    def _create(self) -> None:
        change = Change()
        try:
            with change.sending():
                self.api.create_repo(self.name, repo_type="dataset", private=True)
        except Exception:
            self._created |= change.unanswered  # If so, the next try may find it there.
            raise
        self._created = True

    def _commit(self, before: DatasetInfo) -> str:
        """Put the files in the dataset, and return the commit that holds them."""
        change = Change()

        def attempt() -> str:
            dataset = self._look_up()
            destination.check_destination(dataset, private=self.private, identity=self.identity)
            if dataset.sha != before.sha and not self._holds_the_audit(dataset):
                self._others_committed = True
            additions = [CommitOperationAdd(path, content) for path, content in self.files.items()]
            # Apart from the commit, because a fault here is sure to have published nothing.
            self.api.preupload_lfs_files(dataset.id, additions, repo_type="dataset", free_memory=False)
            with change.sending():
                commit = self.api.create_commit(
                    dataset.id,
                    additions,
                    commit_message="Publish a Sidelight audit",
                    repo_type="dataset",
                    parent_commit=dataset.sha,  # So that nothing which lands after the check is overwritten.
                )
            return commit.oid

        size = sum(len(file) if isinstance(file, bytes) else file.stat().st_size for file in self.files.values())
        seconds = STEP_SECONDS + size / _BYTES_PER_SECOND
        try:
            return call_hub(attempt, f"publish to {self.name}", remedy=_NOTHING_LOST, seconds=seconds)
        except HubUnreachable as error:
            after = self._look_again()
            if after and after.sha != before.sha and self._holds_the_audit(after):
                return str(after.sha)
            if not change.unanswered:
                raise SidelightError(f"{error} Nothing was published.") from error
            if before.private:
                raise SidelightError(f"{error} {before.id} is private, so nothing was made public.") from error
            raise SidelightError(
                f"The Hub did not confirm the commit: {error.reason} The audit may still appear in the public "
                f"dataset {Address(before.id).url}, so look there."
            ) from error

    def _make_public(self, dataset: DatasetInfo) -> None:
        change = Change()

        def attempt() -> None:
            with change.sending():
                self.api.update_repo_settings(dataset.id, private=False, repo_type="dataset")

        remedy = "Publish it again to finish."
        try:
            call_hub(attempt, f"make {dataset.id} public", remedy=remedy, seconds=STEP_SECONDS)
        except HubUnreachable as error:
            after = self._look_again()
            if after and not after.private:
                return
            url = Address(dataset.id).url
            if not change.unanswered:
                raise SidelightError(f"{error} The audit is at {url}, and is private.") from error
            raise SidelightError(
                f"The Hub did not confirm that it made {dataset.id} public: {error.reason} The audit is at {url}, "
                "and may be public or private, so look there."
            ) from error

    def _look_up(self) -> DatasetInfo:
        return self.api.dataset_info(self.name, files_metadata=True)

    def _look_again(self) -> DatasetInfo | None:
        """What became of a change that seemed to fail. None if the Hub does not say that either."""
        with suppress(HubUnreachable):
            return call_hub(self._look_up, f"look up {self.name}", seconds=STEP_SECONDS)
        return None

    def _holds_the_audit(self, dataset: DatasetInfo) -> bool:
        """A commit lands whole, and audit.json holds the hashes of the tables, so that file is enough to tell."""
        header = self.files["audit.json"]
        content = header if isinstance(header, bytes) else header.read_bytes()
        stored = next((file for file in dataset.siblings or () if file.rfilename == "audit.json"), None)
        if stored is None:
            return False
        if stored.lfs:
            return stored.lfs.sha256 == hashlib.sha256(content).hexdigest()
        return stored.blob_id == git_hash(content)

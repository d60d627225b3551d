"""Where a model's files are: a pinned commit on the Hub, or a folder on this machine."""

import hashlib
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import httpx2
import huggingface_hub as hub
import yaml
from huggingface_hub.errors import (
    GatedRepoError,
    HfHubHTTPError,
    HFValidationError,
    LocalEntryNotFoundError,
    OfflineModeIsEnabled,
)
from safetensors import SafetensorError, safe_open

from audit_core.cache import digest
from audit_core.errors import InputError, SidelightError
from audit_core.models.downloading import watch_download
from audit_core.models.reference import Reference
from audit_core.record import ModelInfo
from audit_core.work import Access, Work

_TIMEOUT_SECONDS = 30
_UNREACHABLE = (httpx2.TransportError, OfflineModeIsEnabled, LocalEntryNotFoundError)


class HubUnreachable(SidelightError):
    """The Hub gave no answer, so nothing is known about the model."""


def hub_token(access: Access) -> str | Literal[False] | None:
    """A visitor without a token is nobody, never the owner of this machine."""
    return access.token if access.trusted else access.token or False


@dataclass(frozen=True)
class HubRepository:
    info: ModelInfo
    sizes: dict[str, int]  # By path inside the subfolder; 0 where the Hub does not say.
    weight_bytes: int  # As the Hub counts them, for when it gives no sizes.
    card_base: str | None
    work: Work

    def fetch(self, name: str, progress_bar: Any = None) -> Path:
        with _explained(self.info.id, self.work.access):
            path = hub.hf_hub_download(
                self.info.id,
                self._path(name),
                revision=self.info.commit,
                token=hub_token(self.work.access),
                tqdm_class=progress_bar,
            )
        return Path(path)

    def fetch_large(self, names: list[str], size: int) -> None:
        def download(progress_bar: type) -> None:
            for name in names:
                self.fetch(name, progress_bar)

        watch_download(self.info.id, size, download, self.work)

    def has_fetched(self, name: str) -> bool:
        found = hub.try_to_load_from_cache(self.info.id, self._path(name), revision=self.info.commit)
        return isinstance(found, str)

    def describe(self, weights: list[str], others: list[str]) -> ModelInfo:
        return self.info

    def _path(self, name: str) -> str:
        return f"{self.info.subfolder}/{name}" if self.info.subfolder else name


def open_on_hub(reference: Reference, work: Work) -> HubRepository:
    """Pin the commit and check this user's right to it, even if another user has cached its files."""
    key = digest("hub listing", reference.repo, reference.revision)
    try:
        listing = _list(reference, work.access)
        work.cache.put({key: listing})
    except HubUnreachable:
        listing = work.cache.get([key]).get(key, {}) if work.access.trusted else {}
        if not listing:
            raise
    info = ModelInfo(source="hub", subfolder=reference.subfolder, **listing["info"])
    sizes, weight_bytes = listing["sizes"], listing["weight_bytes"]
    if reference.subfolder:
        inside = f"{reference.subfolder}/"
        sizes = {name.removeprefix(inside): size for name, size in sizes.items() if name.startswith(inside)}
        if not sizes:
            raise InputError(f"{info.id} has no folder called {reference.subfolder}. Check its files on the Hub.")
        info, weight_bytes = info.model_copy(update={"parameters": None}), 0
    return HubRepository(info, sizes, weight_bytes, listing["card_base"], work)


def _list(reference: Reference, access: Access) -> dict[str, Any]:
    api = hub.HfApi(token=hub_token(access))
    with _explained(reference.repo, access, reference.revision):
        model = api.model_info(
            reference.repo, revision=reference.revision, files_metadata=True, timeout=_TIMEOUT_SECONDS
        )
        if model.gated:
            api.auth_check(model.id)
    counts = model.safetensors.parameters if model.safetensors else {}
    return {
        "info": {
            "id": model.id,
            "commit": model.sha,
            "parameters": sum(counts.values()) or None,
            "private": bool(model.private),
            "gated": bool(model.gated),
        },
        "sizes": {file.rfilename: file.size or 0 for file in model.siblings or ()},
        "weight_bytes": sum(n * (4 if "32" in kind else 2 if "16" in kind else 1) for kind, n in counts.items()),
        "card_base": _named_base(model.card_data),
    }


def _named_base(card: Any) -> str | None:
    base = card.get("base_model") if card else None
    base = base[0] if isinstance(base, list) and base else base
    return base if isinstance(base, str) else None


@contextmanager
def _explained(repo: str, access: Access, revision: str | None = None) -> Iterator[None]:
    sign_in = "log in with `hf auth login`" if access.trusted else "sign in"
    try:
        yield
    except GatedRepoError as error:
        raise InputError(
            f"{repo} is gated. Accept its terms at https://huggingface.co/{repo}, then {sign_in}."
        ) from error
    except _UNREACHABLE as error:
        raise HubUnreachable(f"The Hub could not be reached for {repo}. Check the connection and try again.") from error
    except HfHubHTTPError as error:
        status = error.response.status_code
        if status == 404 and revision:
            raise InputError(f"{repo} has no revision {revision}. Check the branch, tag or commit.") from error
        if status in (400, 401, 403, 404):
            raise InputError(
                f"{repo} was not found on the Hub: check the spelling, or {sign_in} if it is private."
            ) from error
        raise HubUnreachable(f"The Hub answered {status} for {repo}. Try again in a few minutes.") from error
    except HFValidationError as error:
        raise InputError(f"{repo} is not a model ID. Write it as owner/name.") from error
    except OSError as error:
        raise SidelightError(
            f"{repo} could not be downloaded ({error}). Check the free disk space and try again."
        ) from error


class LocalRepository:
    weight_bytes = 0

    def __init__(self, folder: Path, work: Work) -> None:
        self._cache = work.cache
        self._folder = folder.resolve()
        self._name = str(folder)
        files = (path for depth in ("*", "*/*") for path in self._folder.glob(depth) if path.is_file())
        self.sizes = {path.relative_to(self._folder).as_posix(): path.stat().st_size for path in files}

    @property
    def card_base(self) -> str | None:
        try:
            return _named_base(hub.metadata_load(self.fetch("README.md")))
        except (OSError, ValueError, yaml.YAMLError):
            return None

    def fetch(self, name: str) -> Path:
        return self._folder / name

    def describe(self, weights: list[str], others: list[str]) -> ModelInfo:
        parameters = sum(self._count(name) for name in weights if name.endswith(".safetensors"))
        # Content, not size and date: a base and its fine-tune are the same size, and archives reset dates.
        stamps = {name: self._stamp(name) for name in sorted(weights + others)}
        hashes = self._cache.get(list(stamps.values()))
        fresh = {stamp: self._hash(name) for name, stamp in stamps.items() if stamp not in hashes}
        self._cache.put(fresh)
        commit = digest({name: (hashes | fresh)[stamp] for name, stamp in stamps.items()})
        return ModelInfo(id=self._name, source="local", commit=commit, parameters=parameters or None)

    def _stamp(self, name: str) -> str:
        stat = self.fetch(name).stat()
        return digest("file", str(self.fetch(name)), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)

    def _hash(self, name: str) -> str:
        with self.fetch(name).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def _count(self, name: str) -> int:
        try:
            with safe_open(self.fetch(name), "numpy") as file:
                return sum(math.prod(file.get_slice(key).get_shape()) for key in file.keys())  # noqa: SIM118
        except SafetensorError as error:
            raise InputError(f"{self.fetch(name)} is damaged or incomplete. Save or download it again.") from error

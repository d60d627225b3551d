"""A model's files at a pinned commit on the Hub."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx2
import huggingface_hub as hub
from huggingface_hub.errors import (
    GatedRepoError,
    HfHubHTTPError,
    HFValidationError,
    LocalEntryNotFoundError,
    OfflineModeIsEnabled,
)

from audit_core.cache import digest
from audit_core.errors import InputError, SidelightError
from audit_core.models.downloading import watch_download
from audit_core.models.reference import Reference
from audit_core.record import ModelInfo
from audit_core.work import Access, Token, Work

_TIMEOUT_SECONDS = 30
_UNREACHABLE = (httpx2.TransportError, OfflineModeIsEnabled, LocalEntryNotFoundError)


class HubUnreachable(SidelightError):
    """The Hub gave no answer, so nothing is known about the model."""


def hub_token(access: Access) -> Token:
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
        "card_base": named_base(model.card_data),
    }


def named_base(card: Any) -> str | None:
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

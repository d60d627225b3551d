"""A model's files at a pinned commit on the Hub."""

import re
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status

from audit_core.models.sources.downloading import watch_download
from audit_core.models.sources.reference import Reference
from audit_core.record import ModelInfo
from audit_core.runtime import Access, InputError, Progress, Runtime, Token, digest
from audit_core.runtime.hub_errors import TIMEOUT_SECONDS, HubUnreachable, call_hub, look_up

_MOST_BASES = 8


@dataclass(frozen=True)
class HubRepository:
    info: ModelInfo
    sizes: dict[str, int]  # By path inside the subfolder; 0 where the Hub does not say.
    weight_bytes: int  # As the Hub counts them, for when it gives no sizes.
    card_bases: list[str]
    runtime: Runtime
    revision: str | None  # As the user gave it.

    def fetch(self, name: str, progress_bar: Any = None) -> Path:
        options: dict[str, Any] = {
            "revision": self.info.commit,
            "token": self.runtime.access.hub_token,
            "tqdm_class": progress_bar,
        }
        download = partial(hub.hf_hub_download, self.info.id, self._path(name), **options)
        remedy = "Check the connection and the free disk space, and try again."
        return Path(call_hub(download, f"download {self.info.id}", ("model", self.info.id), remedy=remedy))

    def fetch_large(self, names: list[str], size: int) -> None:
        def download(progress_bar: type) -> None:
            for name in names:
                self.fetch(name, progress_bar)

        watch_download(self.info.id, size, download, self.runtime)

    def has_fetched(self, name: str) -> bool:
        return isinstance(self._in_cache(name), str)

    def describe(self, weights: list[str], others: list[str]) -> ModelInfo:
        return self.info

    def describe_file(self, parts: list[str]) -> ModelInfo:
        """A model that is one file, which may be split into parts."""
        return self.info.model_copy(update={"subfolder": self._path(parts[0])})

    def reference_to(self, name: str) -> str:
        revision = f"@{self.revision}" if self.revision else ""
        return f"{self.info.id}/{self._path(name)}{revision}"

    def llama_cpp_flags(self, name: str) -> list[str]:
        return ["--hf-repo", self.info.id, "--hf-file", self._path(name)]

    def read(self, name: str, start: int, length: int) -> bytes:
        """Part of a file, without downloading the rest."""
        if isinstance(found := self._in_cache(name), str):
            return read_part(Path(found), start, length)
        if 0 < self.sizes[name] <= start:
            return b""
        url = hub.hf_hub_url(self.info.id, self._path(name), revision=self.info.commit)
        request = partial(_request_part, url, start, length, self.runtime.access.hub_token)
        return call_hub(request, f"read {self.info.id}", ("model", self.info.id))

    def _in_cache(self, name: str) -> object:
        return hub.try_to_load_from_cache(self.info.id, self._path(name), revision=self.info.commit)

    def _path(self, name: str) -> str:
        return f"{self.info.subfolder}/{name}" if self.info.subfolder else name


def read_part(path: Path, start: int, length: int) -> bytes:
    with path.open("rb") as file:
        file.seek(start)
        return file.read(length)


def _request_part(url: str, start: int, length: int, token: Token) -> bytes:
    headers = build_hf_headers(token=token) | {"Range": f"bytes={start}-{start + length - 1}"}
    session = hub.get_session()
    with session.stream("GET", url, headers=headers, follow_redirects=True, timeout=TIMEOUT_SECONDS) as response:
        if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return b""
        hf_raise_for_status(response)
        # A mirror may ignore the range and start to send the whole file.
        skipped = 0 if response.status_code == HTTPStatus.PARTIAL_CONTENT else start
        received = bytearray()
        for chunk in response.iter_bytes():
            received += chunk[skipped:]
            skipped = max(skipped - len(chunk), 0)
            if len(received) >= length:
                break
        return bytes(received[:length])


def open_on_hub(reference: Reference, runtime: Runtime) -> HubRepository:
    """Pin the commit and check this user's right to it, even if another user has cached its files."""
    listing = _listing(reference, runtime)
    info = ModelInfo(source="hub", subfolder=reference.subfolder, **listing["info"])
    sizes, weight_bytes = listing["sizes"], listing["weight_bytes"]
    if reference.subfolder:
        inside = f"{reference.subfolder}/"
        sizes = {name.removeprefix(inside): size for name, size in sizes.items() if name.startswith(inside)}
        if not sizes:
            raise InputError(f"{info.id} has no folder called {reference.subfolder}. Check its files on the Hub.")
        info, weight_bytes = info.model_copy(update={"parameters": None}), 0
    return HubRepository(info, sizes, weight_bytes, listing.get("card_bases", []), runtime, reference.revision)


def _listing(reference: Reference, runtime: Runtime) -> dict[str, Any]:
    """The revision as it is now. Only a machine that cannot reach the Hub settles for the commit last seen."""
    key = digest("hub listing", reference.repo, reference.revision)
    try:
        # With no retries, so that a machine without a connection goes straight on.
        listing = _list(reference, runtime.access, retry=False)
    except HubUnreachable as error:
        hub_answered = getattr(error.__cause__, "response", None) is not None
        may_have_moved = not re.fullmatch(r"[0-9a-f]{40}", reference.revision or "")
        if not (hub_answered and may_have_moved):
            if runtime.access.trusted and (last_seen := _last_seen(reference, key, runtime)):
                return last_seen
            raise
        listing = _list(reference, runtime.access, retry=True)
    runtime.cache.put({key: listing | {"downloaded": _commit_of(_list_downloaded(reference))}})
    return listing


def _last_seen(reference: Reference, key: str, runtime: Runtime) -> dict[str, Any]:
    """Sidelight's own last listing, unless another program has downloaded another commit since."""
    listing: dict[str, Any] = runtime.cache.get([key]).get(key, {})
    downloaded = _list_downloaded(reference)
    if downloaded and _commit_of(downloaded) not in (_commit_of(listing), listing.get("downloaded")):
        listing = downloaded
    if commit := _commit_of(listing):
        sentence = f"The Hub cannot be reached, so {reference.repo} is used as it was last seen, at {commit[:8]}."
        runtime.on_progress(Progress(sentence, notice=True))
    return listing


def _commit_of(listing: dict[str, Any]) -> str | None:
    return listing["info"]["commit"] if listing else None


def _list(reference: Reference, access: Access, *, retry: bool) -> dict[str, Any]:
    model = look_up("model", reference.repo, reference.revision, access.hub_token, retry=retry)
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
        "card_bases": named_bases(model.card_data),
    }


def _list_downloaded(reference: Reference) -> dict[str, Any]:
    """What another program has left in the Hub's cache, if anything."""
    inside = Path(reference.subfolder or "")
    for name in (inside / (reference.gguf or "config.json"), inside / "adapter_config.json"):
        if isinstance(
            found := hub.try_to_load_from_cache(reference.repo, name.as_posix(), revision=reference.revision), str
        ):
            folder = Path(found).parents[len(inside.parts)]
            files = [path for path in folder.rglob("*") if path.is_file()]
            return {
                "info": {"id": reference.repo, "commit": folder.name, "private": None},
                "sizes": {path.relative_to(folder).as_posix(): path.stat().st_size for path in files},
                "weight_bytes": 0,
            }
    return {}


def named_bases(card: Any) -> list[str]:
    named = card.get("base_model") if card else None
    return [name for name in (named if isinstance(named, list) else [named]) if isinstance(name, str)][:_MOST_BASES]

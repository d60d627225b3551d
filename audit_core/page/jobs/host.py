"""Where the page is running, and so whose rights an audit gets."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from audit_core.models.engine.devices import best_device
from audit_core.runtime import Token, default_cache_folder

_MODEL_CACHE_GB = 40  # Of a Space's 50, which leaves room for the runs and for a download in progress.
_BUCKET = Path("/data")  # Where a Space's bucket is usually mounted.


@dataclass(frozen=True)
class Host:
    runs: Path  # The folder that holds every run started from the page.
    space: bool = False  # The disk is ours to clear.
    strangers: bool = False  # Visitors are not this machine's owner.
    sign_in: bool = False
    zero_gpu: bool = False
    model_cache_bytes: float = _MODEL_CACHE_GB * 1e9  # Applies on a Space only.
    storage: Path | None = None  # A folder that outlasts a restart, where runs are copied.

    @classmethod
    def from_environment(cls) -> "Host":
        from spaces.config import Config

        space = bool(os.environ.get("SPACE_ID"))
        loopback = os.environ.get("GRADIO_SERVER_NAME", "127.0.0.1") in ("127.0.0.1", "localhost", "[::1]")
        gigabytes = os.environ.get("SIDELIGHT_MODEL_CACHE_GB") or _MODEL_CACHE_GB
        storage = os.environ.get("SIDELIGHT_STORAGE") or (_BUCKET if space and _BUCKET.is_dir() else None)
        return cls(
            runs=default_cache_folder().resolve() / "page",
            space=space,
            strangers=space or not loopback,
            sign_in=space and bool(os.environ.get("OAUTH_CLIENT_ID")),
            zero_gpu=Config.zero_gpu,
            model_cache_bytes=float(gigabytes) * 1e9,
            storage=Path(storage, "sidelight-runs") if storage else None,
        )

    def token(self, visitors: str | None) -> Token:
        """The token to act with. None means this machine's own login, which no stranger gets."""
        return visitors or (False if self.strangers else None)

    @cached_property
    def gpu(self) -> bool:
        return self.zero_gpu or best_device() == "cuda"

"""A model's files in a folder on this machine."""

import hashlib
import math
from pathlib import Path

import huggingface_hub as hub
import yaml
from safetensors import SafetensorError, safe_open

from audit_core.models.sources.hub_repository import named_bases, read_part
from audit_core.record import ModelInfo
from audit_core.runtime import InputError, Runtime, SidelightError, digest

_BLOCKS, _BLOCK_BYTES = 256, 4096  # How much of a file is read to tell whether it must be hashed again.


class LocalRepository:
    weight_bytes = 0

    def __init__(self, folder: Path, runtime: Runtime, patterns: tuple[str, ...] = ("*", "*/*")) -> None:
        self._cache = runtime.cache
        self._folder = folder.resolve()
        self._name = str(folder)
        self._stamps: dict[str, str] = {}  # Of the files as they were described.
        files = (path for pattern in patterns for path in self._folder.glob(pattern) if path.is_file())
        self.sizes = {path.relative_to(self._folder).as_posix(): path.stat().st_size for path in files}

    @property
    def card_bases(self) -> list[str]:
        try:
            return named_bases(hub.metadata_load(self.fetch("README.md")))
        except (OSError, ValueError, yaml.YAMLError):
            return []

    def fetch(self, name: str) -> Path:
        return self._folder / name

    def describe(self, weights: list[str], others: list[str]) -> ModelInfo:
        parameters = sum(self._count(name) for name in weights if name.endswith(".safetensors"))
        # Content, not size and date: a base and its fine-tune are the same size, and archives reset dates.
        stamps = self._stamps = {name: self._stamp(name) for name in sorted(weights + others)}
        hashes = self._cache.get(list(stamps.values()))
        fresh = {stamp: self._hash(name) for name, stamp in stamps.items() if stamp not in hashes}
        self._cache.put(fresh)
        commit = digest({name: (hashes | fresh)[stamp] for name, stamp in stamps.items()})
        return ModelInfo(id=self._name, source="local", commit=commit, parameters=parameters or None)

    def describe_file(self, parts: list[str]) -> ModelInfo:
        """A model that is one file, which may be split into parts."""
        return self.describe(parts, []).model_copy(update={"id": self.reference_to(parts[0])})

    def reference_to(self, name: str) -> str:
        return str(Path(self._name, name))

    def llama_cpp_flags(self, name: str) -> list[str]:
        return ["--model", self.reference_to(name)]

    def read(self, name: str, start: int, length: int) -> bytes:
        try:
            return read_part(self.fetch(name), start, length)
        except OSError as error:
            raise InputError(f"{self.reference_to(name)} cannot be read. Check the path and its rights.") from error

    def refuse_if_changed(self) -> None:
        """Weights are loaded long after they are hashed, and new ones' replies must not be stored as the old ones'."""
        for name, stamp in self._stamps.items():
            if not self.fetch(name).is_file() or self._stamp(name) != stamp:
                raise SidelightError(
                    f"{self.fetch(name)} changed while the audit was running. "
                    "Run the command again once the model is saved, or audit a copy of it."
                )

    def _stamp(self, name: str) -> str:
        """A quick sign of a file's content. It reads blocks from all over it, as some mounts give fixed dates."""
        path, sample = self.fetch(name), hashlib.sha256()
        stat = path.stat()
        with path.open("rb") as file:
            for start in range(0, stat.st_size, max(stat.st_size // _BLOCKS, _BLOCK_BYTES)):
                file.seek(start)
                sample.update(file.read(_BLOCK_BYTES))
        dates = stat.st_mtime_ns, stat.st_ctime_ns
        return digest("file", str(path.resolve()), stat.st_size, dates, sample.hexdigest())

    def _hash(self, name: str) -> str:
        with self.fetch(name).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def _count(self, name: str) -> int:
        try:
            with safe_open(self.fetch(name), "numpy") as file:
                return sum(math.prod(file.get_slice(key).get_shape()) for key in file.keys())  # noqa: SIM118
        except SafetensorError as error:
            raise InputError(f"{self.fetch(name)} is damaged or incomplete. Save or download it again.") from error

"""The start of a GGUF file: its metadata, and where each tensor lies.

The gguf package's reader needs the whole file, and takes seconds over a vocabulary. This one asks for only as many
bytes as it reads, so a file on the Hub can be checked before it is downloaded.
"""

import math
import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from gguf import GGML_QUANT_SIZES, GGUF_DEFAULT_ALIGNMENT, GGMLQuantizationType, GGUFValueType

from audit_core.models.sources.source import Repository
from audit_core.runtime import InputError

ReadBytes = Callable[[int, int], bytes]  # Given a start and a length. It returns less at the end of the file.

_VERSIONS = (2, 3)
_NUMBER_FORMATS = {
    GGUFValueType.UINT8: "B",
    GGUFValueType.INT8: "b",
    GGUFValueType.UINT16: "H",
    GGUFValueType.INT16: "h",
    GGUFValueType.UINT32: "I",
    GGUFValueType.INT32: "i",
    GGUFValueType.UINT64: "Q",
    GGUFValueType.INT64: "q",
    GGUFValueType.FLOAT32: "f",
    GGUFValueType.FLOAT64: "d",
    GGUFValueType.BOOL: "?",
}
# Real files stay far below these: a header is up to 15 MB, and a vocabulary has up to 500,000 merges.
_MAX_HEADER_BYTES = 64 * 2**20
_MAX_ITEMS = 2**21
_MAX_ENTRIES = 2**16
_MAX_DIMENSIONS = 4
_FIRST_READ_BYTES = 2**16


class Unsupported(Exception):
    """A sound file that cannot be run here. The message completes "The file ..."."""


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple[int, ...]  # In PyTorch's order.
    kind: GGMLQuantizationType
    file: str
    start: int  # In bytes, from the start of that file.
    size: int


@dataclass(frozen=True)
class Header:
    metadata: dict[str, Any]
    tensors: tuple[Tensor, ...]


def read_header(repository: Repository, file: str) -> Header:
    """Raises InputError for a file that is foreign, damaged or shorter than its header says."""
    name, file_size = repository.reference_to(file), repository.sizes[file]
    reader = _Reader(name, partial(repository.read, file))
    if not reader.starts_with(b"GGUF"):
        raise InputError(f"{name} is not a GGUF file: {reader.what_it_is()}")
    _, version, tensor_count, key_count = reader.numbers("4sIQQ")
    if version not in _VERSIONS:
        raise InputError(f"{name} is in an old, big-endian or unknown version of GGUF. Convert the model again.")
    reader.require(tensor_count <= _MAX_ENTRIES and key_count <= _MAX_ENTRIES)
    metadata = {reader.text(): reader.value() for _ in range(key_count)}
    entries = [reader.tensor_entry() for _ in range(tensor_count)]

    alignment = metadata.get("general.alignment", GGUF_DEFAULT_ALIGNMENT)
    reader.require(isinstance(alignment, int) and alignment > 0)
    data_start = math.ceil(reader.position / alignment) * alignment
    tensors = []
    for tensor_name, shape, kind, offset in entries:
        if kind not in GGML_QUANT_SIZES:
            raise Unsupported(f"stores {tensor_name[:80]} in an unknown type, number {kind}")
        block_weights, block_bytes = GGML_QUANT_SIZES[kind]
        reader.require(shape[-1] % block_weights == 0)
        size = math.prod(shape) // block_weights * block_bytes
        tensors.append(
            Tensor(
                name=tensor_name,
                shape=shape,
                kind=GGMLQuantizationType(kind),
                file=file,
                start=data_start + offset,
                size=size,
            )
        )

    needed = max((tensor.start + tensor.size for tensor in tensors), default=0)
    if 0 < file_size < needed:  # The Hub may not say how large a file is.
        raise InputError(
            f"{name} is truncated: it has {file_size:,} bytes, and its tensors need {needed:,}. "
            "Download, upload or convert it again."
        )
    return Header(metadata, tuple(tensors))


class _Reader:
    def __init__(self, name: str, read: ReadBytes) -> None:
        self._name, self._read = name, read
        self._bytes = read(0, _FIRST_READ_BYTES)
        self.position = 0

    def starts_with(self, start: bytes) -> bool:
        return self._bytes.startswith(start)

    def what_it_is(self) -> str:
        if not self._bytes:
            return "it is empty. Download or convert it again."
        if self.starts_with(b"version https://git-lfs"):
            return "it is a Git LFS pointer. Run `git lfs pull` to fetch the file itself."
        return "it does not start as one. Check that it is the model's file, and not a web page or an archive."

    def require(self, condition: bool) -> None:
        if not condition:
            raise InputError(f"{self._name} is damaged: its header makes no sense. Download or convert it again.")

    def numbers(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(f"<{layout}", self._take(struct.calcsize(f"<{layout}")))

    def text(self) -> str:
        length = int.from_bytes(self._take(8), "little")
        return self._take(length).decode(errors="replace")

    def value(self) -> Any:
        (kind,) = self.numbers("I")
        if kind != GGUFValueType.ARRAY:
            return self._values(kind, 1)[0]
        kind, count = self.numbers("IQ")
        self.require(count <= _MAX_ITEMS)
        return self._values(kind, count)

    def tensor_entry(self) -> tuple[str, tuple[int, ...], int, int]:
        """Its name, shape, type and offset."""
        name = self.text()
        (dimensions,) = self.numbers("I")
        self.require(1 <= dimensions <= _MAX_DIMENSIONS)
        shape = self.numbers(f"{dimensions}Q")[::-1]
        kind, offset = self.numbers("IQ")
        return name, shape, kind, offset

    def _values(self, kind: Any, count: int) -> list[Any]:
        if kind == GGUFValueType.STRING:
            return [self.text() for _ in range(count)]
        self.require(kind in _NUMBER_FORMATS)
        return list(self.numbers(f"{count}{_NUMBER_FORMATS[kind]}"))

    def _take(self, length: int) -> bytes:
        start, end = self.position, self.position + length
        if end > len(self._bytes):
            self.require(end <= _MAX_HEADER_BYTES)
            # Twice as much again each time, since every read may be a request to the Hub.
            held = len(self._bytes)
            self._bytes += self._read(held, max(end - held, 2 * held))
            if end > len(self._bytes):
                raise InputError(f"{self._name} is truncated within its header. Download, upload or convert it again.")
        self.position = end
        return self._bytes[start:end]

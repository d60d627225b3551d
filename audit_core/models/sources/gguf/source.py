"""A model that is one GGUF file, or one that is split into several."""

import math
import shlex
from collections import Counter
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from gguf import LlamaFileType

from audit_core.models.sources.gguf import tokenizer, weights
from audit_core.models.sources.gguf.config import MODEL_TYPES, ConfigBuilder
from audit_core.models.sources.gguf.header import Tensor, Unsupported, read_header
from audit_core.models.sources.source import Repository, Source
from audit_core.record import ModelInfo
from audit_core.runtime import InputError

_NOT_LANGUAGE_MODELS = {"clip": "a vision encoder", "adapter": "a LoRA adapter", "imatrix": "a quantiser's statistics"}


@dataclass(frozen=True)
class Contents:
    """What the headers of all a model's files say."""

    repository: Repository
    metadata: dict[str, Any]
    tensors: dict[str, Tensor]

    @property
    def architecture(self) -> str:
        return str(self.metadata.get("general.architecture"))

    def read_tensor(self, name: str) -> np.ndarray:
        tensor = self.tensors[name]
        packed = self.repository.read(tensor.file, tensor.start, tensor.size)
        if len(packed) < tensor.size:
            raise InputError(f"{tensor.file} is truncated within {name}. Download, upload or convert it again.")
        return weights.unpacked(tensor, packed)


@dataclass(frozen=True)
class GgufSource(Source):
    """Everything comes from the file itself, whatever else its repository holds."""

    contents: Contents
    weight_names: dict[str, list[str]]

    is_gguf = True

    @property
    def has_tokenizer(self) -> bool:
        return True

    @property
    def quantisation(self) -> str:
        """Such as "GGUF Q4_K_M". A file that names no mixture is named for the type that fills most of it."""
        mixtures = {mixture.value: mixture.name.partition("_")[2] for mixture in LlamaFileType}
        stated = self.contents.metadata.get("general.file_type")
        sizes: Counter[str] = Counter()
        for tensor in self.contents.tensors.values():
            sizes[tensor.kind.name] += tensor.size
        return f"GGUF {(isinstance(stated, int) and mixtures.get(stated)) or sizes.most_common(1)[0][0]}"

    @property
    def lacks_splitting_rule(self) -> bool:
        return tokenizer.lacks_splitting_rule(self.contents.metadata)

    @cached_property
    def model_config(self) -> Any:
        from transformers import AutoConfig

        return AutoConfig.for_model(**deepcopy(self.config))

    def read_json(self, name: str) -> dict[str, Any]:
        ends = tokenizer.end_tokens(self.contents.metadata)
        return {"eos_token_id": ends} if name == "generation_config.json" and ends else {}

    def load_tokenizer(self, model_config: Any) -> Any:
        return tokenizer.build_tokenizer(self.contents.metadata)

    def tensors(self) -> dict[str, Callable[[], Any]]:
        self.download()
        return {weight: partial(self._weight, names) for weight, names in self.weight_names.items()}

    def download_small_files(self) -> Path:
        """There are none, so this is the folder of the downloaded weights."""
        return self.repository.fetch(self.weights[0]).parent

    def _weight(self, names: list[str]) -> Any:
        import torch

        values = weights.restored(self.contents.architecture, self.config, names, self.contents.read_tensor)
        return torch.from_numpy(np.require(values, requirements=["C_CONTIGUOUS", "WRITEABLE"]))


def open_gguf(name: str, repository: Repository, files: list[str]) -> GgufSource:
    """Only the files' headers are read. A file that cannot be run raises InputError."""
    try:
        contents = _read_contents(name, repository, files)
        _refuse_other_kinds(name, contents.metadata)
        weights.refuse_unknown_types(contents.tensors.values())
        config = ConfigBuilder(contents.metadata, contents.tensors, contents.read_tensor).build()
        separate = (part for tensor in contents.tensors.values() for part in weights.separated(tensor, config))
        contents = replace(contents, tensors={tensor.name: tensor for tensor in separate})
        weight_names = weights.weight_names(contents.architecture, config, contents.tensors)
        tokenizer.refuse_unknown_tokenizer(contents.metadata)
    except Unsupported as error:
        raise InputError(
            f"{name} {error}, so it cannot be opened here. Serve it with `{_serving(repository, files[0])}`, "
            "and give 'http://localhost:8080/v1#model' in its place."
        ) from error
    parameters = sum(math.prod(tensor.shape) for tensor in contents.tensors.values())
    info: ModelInfo = repository.describe_file(files).model_copy(update={"parameters": parameters})
    return GgufSource(
        info=info,
        config=config,
        is_adapter=False,
        weights=tuple(files),
        small_files=(),
        repository=repository,
        contents=contents,
        weight_names=weight_names,
    )


def _read_contents(name: str, repository: Repository, files: list[str]) -> Contents:
    headers = [read_header(repository, file) for file in files]
    metadata = headers[0].metadata
    tensors = {tensor.name: tensor for header in headers for tensor in header.tensors}
    if metadata.get("split.tensors.count", len(tensors)) != len(tensors):
        raise InputError(
            f"{name} has only some of its model's tensors. Keep all the parts of a split model in one folder, "
            "with names that end as in -00001-of-00003.gguf."
        )
    return Contents(repository=repository, metadata=metadata, tensors=tensors)


def _refuse_other_kinds(name: str, metadata: Mapping[str, Any]) -> None:
    architecture = str(metadata.get("general.architecture", "that it does not name"))
    for kind in (architecture, str(metadata.get("general.type"))):
        if kind in _NOT_LANGUAGE_MODELS:
            raise InputError(f"{name} is {_NOT_LANGUAGE_MODELS[kind]}. Give the file of a whole language model.")
    if architecture not in MODEL_TYPES:
        raise Unsupported(f"has the architecture {architecture[:40]}")


def _serving(repository: Repository, file: str) -> str:
    return shlex.join(["llama-server", *repository.llama_cpp_flags(file), "--alias", "model"])

"""Find a model and choose the files that it needs, from metadata alone."""

import glob
import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

from audit_core.models.sources.gguf.choosing import choose_file, is_gguf_name, models_among, parts_of
from audit_core.models.sources.hub_repository import HubRepository, open_on_hub, read_part
from audit_core.models.sources.local_repository import LocalRepository
from audit_core.models.sources.quantisation import saved_format
from audit_core.models.sources.reference import looks_like_a_path, parse_reference
from audit_core.record import ModelInfo
from audit_core.runtime import Access, Cache, InputError, Runtime, SidelightError, default_cache_folder

Repository = HubRepository | LocalRepository

CONFIG, ADAPTER_CONFIG = "config.json", "adapter_config.json"
_FULL_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
_ADAPTER_WEIGHTS = ("adapter_model.safetensors", "adapter_model.bin")
_VOCABULARY = re.compile(r"tokenizer\.json|tekken\.json|vocab\.(json|txt)|[\w.-]+\.(model|tiktoken)")
# Never Python files. The numbered folders are a sentence-transformers model's later stages.
_SETTINGS = re.compile(
    r"(generation_config|tokenizer_config|special_tokens_map|added_tokens|chat_template|modules"
    r"|sentence_bert_config|config_sentence_transformers)\.json|merges\.txt|chat_template\.jinja"
    r"|\d+_\w+/(config\.json|model\.safetensors|pytorch_model\.bin)"
)
_OTHER_FORMATS = {".onnx": "ONNX", ".h5": "TensorFlow", ".msgpack": "Flax", ".npz": "MLX"}
_MAX_JSON_BYTES = 64 * 2**20
_MAX_SMALL_FILES_BYTES = 2**30


@dataclass(frozen=True)
class Source:
    """One model or adapter, pinned. Only `download` fetches anything large."""

    info: ModelInfo
    config: dict[str, Any]  # config.json, or an adapter's adapter_config.json.
    is_adapter: bool
    weights: tuple[str, ...]
    small_files: tuple[str, ...]  # The configuration comes first.
    repository: Repository

    is_gguf = False

    @property
    def name(self) -> str:
        return f"{self.info.id}/{self.info.subfolder}" if self.info.subfolder else self.info.id

    @property
    def has_tokenizer(self) -> bool:
        return any(_VOCABULARY.fullmatch(name) for name in self.small_files)

    @property
    def quantisation(self) -> str | None:
        """The format of a model that was saved quantised: "8bit", "4bit", "gptq" and so on."""
        return saved_format(self.config)

    @cached_property
    def download_bytes(self) -> int:
        """The size of the weights, whether or not they are already here."""
        return sum(self.repository.sizes[name] for name in self.weights) or self.repository.weight_bytes

    @property
    def missing_bytes(self) -> int:
        return self.download_bytes * len(self._missing_weights()) // len(self.weights)

    def read_json(self, name: str) -> dict[str, Any]:
        """One of the small files; empty if the model has none of that name."""
        return _read_json(self.repository, name, self.name) if name in self.small_files else {}

    @cached_property
    def model_config(self) -> Any:
        """The config as transformers reads it, with its family's defaults."""
        from transformers import AutoConfig

        return AutoConfig.from_pretrained(self.download_small_files(), trust_remote_code=False)

    def load_tokenizer(self, model_config: Any) -> Any:
        from transformers import AutoTokenizer

        return AutoTokenizer.from_pretrained(self.download_small_files(), config=model_config, trust_remote_code=False)

    def tensors(self) -> dict[str, Callable[[], Any]]:
        """For each tensor's name, what reads it. This downloads the weights."""
        import torch
        from safetensors import safe_open

        readers: dict[str, Callable[[], Any]] = {}
        for path in (self.download() / name for name in self.weights):
            if path.suffix == ".safetensors":
                file = safe_open(path, "pt", "cpu")
                readers |= {name: partial(file.get_tensor, name) for name in file.keys()}  # noqa: SIM118 (No mapping.)
            else:
                loaded = torch.load(path, "cpu", weights_only=True, mmap=is_zipfile(path))
                readers |= {name: partial(loaded.get, name) for name in loaded}
        return readers

    def download_small_files(self) -> Path:
        """The model's folder, holding everything but the weights."""
        config, *_ = map(self.repository.fetch, self.small_files)
        return config.parent

    def download(self) -> Path:
        """The model's folder, whole."""
        if isinstance(self.repository, LocalRepository):
            self.repository.refuse_if_changed()
        if isinstance(self.repository, HubRepository) and (missing := self._missing_weights()):
            self.repository.fetch_large(missing, self.missing_bytes)
        return self.download_small_files()

    def _missing_weights(self) -> list[str]:
        hub = self.repository
        return [name for name in self.weights if isinstance(hub, HubRepository) and not hub.has_fetched(name)]


def locate(reference: str, runtime: Runtime) -> Source:
    """Find any model on the Hub or in a folder. One that cannot be had raises InputError."""
    name = reference.strip()
    repository, gguf = _open(name, runtime)
    if gguf:
        return _locate_gguf(name, repository, gguf)
    files = repository.sizes
    weights, index = _full_weights(repository, name) if CONFIG in files else ([], [])
    is_adapter = not weights and ADAPTER_CONFIG in files
    if is_adapter:
        weights = [file for file in _ADAPTER_WEIGHTS if file in files][:1]
    if not weights and models_among(files):
        return _locate_gguf(name, repository, None)
    if not weights:
        raise InputError(_why_no_weights(name, list(files)))
    small = [ADAPTER_CONFIG if is_adapter else CONFIG, *index]
    small += sorted(file for file in files if _SETTINGS.fullmatch(file) or _VOCABULARY.fullmatch(file))
    if sum(files[file] for file in small) > _MAX_SMALL_FILES_BYTES:
        raise InputError(f"The tokenizer and settings of {name} take over 1 GB, which no real model's do.")
    config = _read_json(repository, small[0], name)
    if "transformers_weights" in config and config["transformers_weights"] not in weights + index:
        raise InputError(f"The config of {name} points to weights under another name. Save it again.")
    info = repository.describe(weights, small)
    return Source(info, config, is_adapter, tuple(weights), tuple(small), repository)


def suggest_bases(reference: str, access: Access) -> list[str]:
    """The Hub models that an adapter's config or a model's card names as its parents. A merge has several."""
    try:
        repository, _ = _open(reference.strip(), Runtime(Cache(default_cache_folder()), access))
        names: list[object] = list(repository.card_bases)
        if ADAPTER_CONFIG in repository.sizes and CONFIG not in repository.sizes:
            names.insert(0, _read_json(repository, ADAPTER_CONFIG, reference).get("base_model_name_or_path"))
    except SidelightError:
        return []
    parents = []
    for name in names:
        with suppress(SidelightError):
            if isinstance(name, str) and not looks_like_a_path(name):
                parents.append(parse_reference(name).repo)
    return list(dict.fromkeys(parents))


def _locate_gguf(name: str, repository: Repository, wanted: str | None) -> Source:
    from audit_core.models.sources.gguf.source import open_gguf  # It builds on this file.

    file = choose_file(name, wanted, repository.sizes, repository.reference_to)
    return open_gguf(repository.reference_to(file), repository, parts_of(name, file, repository.sizes))


def _open(name: str, runtime: Runtime) -> tuple[Repository, str | None]:
    """The repository, and the GGUF file or quantisation in it if the name gives one."""
    if not name:
        raise InputError("A model ID is missing. Give one such as HuggingFaceTB/SmolLM2-135M.")
    if runtime.access.trusted and (local := _open_local(name, runtime)):
        return local
    if looks_like_a_path(name):
        raise InputError("Only models on the Hub can be audited here. Give an ID such as owner/name.")
    reference = parse_reference(name)
    return open_on_hub(reference, runtime), reference.gguf


def _open_local(name: str, runtime: Runtime) -> tuple[Repository, str | None] | None:
    """None if the name may be one on the Hub."""
    try:
        path = Path(name).expanduser()
        if path.is_dir():
            return LocalRepository(path, runtime), None
        if path.is_file():
            # Ollama and the Hub's cache keep GGUF files under their hashes.
            if not is_gguf_name(name) and read_part(path, 0, 4) != b"GGUF":
                raise InputError(f"{name} is a file. Give the folder with the model's config.json, or a GGUF file.")
            patterns = (glob.escape(path.name), f"*{glob.escape(path.suffix)}")  # The second finds its other parts.
            return LocalRepository(path.parent, runtime, patterns), path.name
        folder, _, tag = str(path).rpartition(":")
        if folder and Path(folder).is_dir() and re.fullmatch(r"[\w.-]+", tag):
            return LocalRepository(Path(folder), runtime), tag
    except (OSError, RuntimeError) as error:
        raise InputError(f"{name[:200]} cannot be read as a folder. Check the path and its rights.") from error
    if is_gguf_name(name) and (looks_like_a_path(name) or path.parent.is_dir()):
        raise InputError(f"There is no file at {name}. Check the path, or name one on the Hub as owner/name/file.gguf.")
    if looks_like_a_path(name):
        raise InputError(f"There is no folder at {name}. Check the path, or give a Hub ID such as owner/name.")
    return None


def _full_weights(repository: Repository, name: str) -> tuple[list[str], list[str]]:
    """The weight files, and their index if they are sharded."""
    for whole in _FULL_WEIGHTS:
        if whole in repository.sizes:
            return [whole], []
        if (index := f"{whole}.index.json") in repository.sizes:
            weight_map = _read_json(repository, index, name).get("weight_map")
            shards = sorted({str(file) for file in weight_map.values()}) if isinstance(weight_map, dict) else []
            # This also keeps an index from reaching into another model's cached files.
            if absent := [file for file in shards if file not in repository.sizes]:
                raise InputError(f"{name} lacks {absent[0][:200]}, which its index lists. Its upload is incomplete.")
            return shards, [index]
    return [], []


def _why_no_weights(name: str, files: list[str]) -> str:
    configs = [file.rpartition("/") for file in sorted(files) if file.endswith((f"/{CONFIG}", f"/{ADAPTER_CONFIG}"))]
    weights = {file.rpartition("/")[0] for file in files if file.endswith((".safetensors", ".bin"))}
    if folders := [folder for folder, _, _ in configs if folder in weights]:
        return (
            f"{name} has no model at its top level. Name one of its folders "
            f"({', '.join(folders[:5])}), as in {name}/{folders[0]}."
        )
    for suffix, kind in _OTHER_FORMATS.items():
        if any(file.endswith(suffix) for file in files):
            return (
                f"{name} holds only {kind} weights, which cannot be loaded here. Audit the model that "
                "they were converted from, or serve them and audit the server."
            )
    return f"{name} holds no model: it needs config.json beside model.safetensors or pytorch_model.bin."


def _read_json(repository: Repository, file: str, name: str) -> dict[str, Any]:
    if repository.sizes[file] > _MAX_JSON_BYTES:
        raise InputError(f"The {file} of {name} is over 64 MB, which no real model's is.")
    try:
        content = json.loads(repository.fetch(file).read_bytes())
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, dict):
        raise InputError(f"The {file} of {name} is not a JSON object. Mend it, or choose another revision.")
    return content

"""Holding a small encoder, such as the NLI judge or the embedder, in its fastest form for this machine."""

from pathlib import Path
from typing import Any

from audit_core.models import Source
from audit_core.models.engine.devices import best_device
from audit_core.runtime import InputError, Runtime


class Encoder:
    """Loads on first use, so that a run whose results are all cached never touches torch."""

    def __init__(self, source: Source, runtime: Runtime) -> None:
        if source.is_adapter:
            raise InputError(f"{source.name} is an adapter; give a whole model as the judge or embedder.")
        self.info, self._source, self._runtime = source.info, source, runtime
        self._model: Any = None

    def download(self) -> None:
        self._source.download()

    def release(self) -> None:
        if self._model is not None:
            from audit_core.models.engine.memory import free_memory

            self._model = None
            free_memory()

    def _load(self, folder: Path, options: dict[str, Any]) -> Any:
        raise NotImplementedError

    def _loaded(self) -> Any:
        if self._model is None:
            import torch

            from audit_core.models.engine.memory import HeapWatch, free_memory
            from audit_core.models.engine.packing import cpu_has_bfloat16, pack_linear_layers

            device = best_device()
            dtype = torch.bfloat16 if device == "cpu" and cpu_has_bfloat16() else torch.float32
            # A config may otherwise name an attention kernel to download, and a pickle may hold code.
            options = {"dtype": dtype, "attn_implementation": None, "use_kernels": False, "weights_only": True}
            self._model = self._load(self._source.download(), options).to(device).eval()
            pack_linear_layers(self._model)
            free_memory(collect=False)
            self._heap = HeapWatch()
        return self._model

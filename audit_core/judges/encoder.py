"""Running a small encoder, such as the NLI judge or the embedder, as fast as this machine allows."""

from typing import Any

from audit_core.errors import InputError
from audit_core.judges.deberta import trim_relative_positions
from audit_core.models.source import Source

# A config may otherwise name an attention kernel to download, and a pickle may hold code.
_NO_FOREIGN_CODE = {"trust_remote_code": False, "attn_implementation": None, "weights_only": True}


class Encoder:
    """Loads on first use, so that a run whose results are all cached never touches torch."""

    def __init__(self, source: Source, auto_class: str) -> None:
        if source.is_adapter:
            raise InputError(f"{source.name} is an adapter; give a whole model as the judge or embedder.")
        self._source, self._auto_class = source, auto_class
        self._loaded: tuple[Any, Any] | None = None

    def run(self, *texts: list[str], max_length: int) -> tuple[Any, Any]:
        """The model's output and the attention mask, for a batch of texts or of pairs of texts."""
        import torch

        tokenizer, model = self._loaded = self._loaded or self._load()
        inputs = tokenizer(*texts, padding=True, truncation=True, max_length=max_length, return_tensors="pt")
        inputs = inputs.to(model.device)
        with torch.inference_mode():
            return model(**inputs), inputs["attention_mask"]

    def release(self) -> None:
        if self._loaded:
            from audit_core.models.memory import free_memory

            self._loaded = None
            free_memory()

    def _load(self) -> tuple[Any, Any]:
        import torch
        import transformers

        from audit_core.models.memory import reuse_freed_memory
        from audit_core.models.packing import cpu_has_bfloat16, pack_linear_layers

        folder = self._source.download()
        on_gpu = torch.cuda.is_available()
        dtype = torch.bfloat16 if not on_gpu and cpu_has_bfloat16() else torch.float32
        auto_class = getattr(transformers, self._auto_class)
        model = auto_class.from_pretrained(folder, dtype=dtype, **_NO_FOREIGN_CODE)
        model = model.to("cuda" if on_gpu else "cpu").eval()
        pack_linear_layers(model)
        trim_relative_positions(model)
        reuse_freed_memory()
        return transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False), model

"""Sentence embeddings, for shortlisting claims, finding passages and grouping prompts."""

import base64
import json
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from audit_core.models.encoder import Encoder
from audit_core.runtime import InputError, digest

_BATCH = 128

Task = Literal["query", "document"]  # A claim is a query, and what it is looked for in a document.


class Embedder(Encoder):
    """Any sentence-transformers model, with its own pooling and prompts."""

    def embed(self, texts: Sequence[str], stage: str = "Embedding", task: Task = "document") -> NDArray[np.float32]:
        """One unit vector per text."""

        def key(text: str) -> str:
            return digest("embedding", self.info.weights, task, text)

        packed = self._runtime.remember(stage, texts, key, lambda batch, _: self._encode(batch, task), _BATCH, len)
        return np.array([np.frombuffer(base64.b64decode(row), "<f2") for row in packed], dtype=np.float32)

    def _encode(self, texts: list[str], task: Task) -> list[str]:
        model, started = self._loaded(), time.monotonic()
        names = ("query",) if task == "query" else ("document", "passage", "corpus")
        prompt = next(filter(None, map(model.prompts.get, names)), None)  # None leaves its default prompt.
        vectors = model.encode(texts, prompt=prompt, task=task, normalize_embeddings=True, show_progress_bar=False)
        self._heap.after_call()
        self._runtime.tally(embedding_seconds=time.monotonic() - started)
        return [base64.b64encode(vector.astype("<f2").tobytes()).decode() for vector in vectors]

    def _load(self, folder: Path, options: dict[str, Any]) -> Any:
        from sentence_transformers import SentenceTransformer

        try:
            listing = folder / "modules.json"
            paths = [Path(module["path"]) for module in json.loads(listing.read_bytes())] if listing.exists() else []
            borrowed = self._source.read_json("sentence_bert_config.json").get("tokenizer_name_or_path")
            if borrowed or any(path.is_absolute() or ".." in path.parts for path in paths):
                raise ValueError("its settings name files outside it")
            return SentenceTransformer(str(folder), device="cpu", local_files_only=True, model_kwargs=options)
        except (ValueError, LookupError, TypeError, ImportError, OSError) as error:
            raise InputError(f"{self.info.id} cannot embed ({error!s:.200}). Choose another --embedder.") from error

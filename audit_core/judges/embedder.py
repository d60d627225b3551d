"""Sentence embeddings, for shortlisting claims, finding passages and grouping prompts."""

import base64
import time
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from audit_core.cache import digest
from audit_core.judges.encoder import Encoder
from audit_core.models.source import locate
from audit_core.work import Work

_BATCH = 128


class Embedder:
    """Any encoder that is read by mean pooling, as the MiniLM, MPNet and E5 families are."""

    def __init__(self, reference: str, work: Work) -> None:
        self._source, self._work = locate(reference, work), work
        self._encoder = Encoder(self._source, "AutoModel")
        self.info = self._source.info

    def download(self) -> None:
        self._source.download()

    def embed(self, texts: Sequence[str], stage: str = "Embedding") -> NDArray[np.float32]:
        """One unit vector per text."""

        def key(text: str) -> str:
            return digest("embedding", self.info.id, self.info.commit, text)

        packed = self._work.remember(stage, texts, key, self._pooled, _BATCH, len)
        return np.array([np.frombuffer(base64.b64decode(row), "<f2") for row in packed], dtype=np.float32)

    def release(self) -> None:
        self._encoder.release()

    def _pooled(self, texts: list[str]) -> list[str]:
        started = time.monotonic()
        output, mask = self._encoder.run(texts, max_length=128)
        sums = (output.last_hidden_state.float() * mask[..., None]).sum(1)
        vectors = (sums / sums.norm(dim=1, keepdim=True)).cpu().numpy().astype("<f2")
        self._work.tally(embedding_seconds=time.monotonic() - started)
        return [base64.b64encode(vector.tobytes()).decode() for vector in vectors]

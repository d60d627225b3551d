"""The default judge: a natural language inference classifier."""

import math
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from audit_core.judges.deberta import skip_unused_work
from audit_core.judges.judge import Case
from audit_core.models.encoder import Encoder
from audit_core.models.engine.devices import best_device
from audit_core.runtime import Stage, digest

_BATCH = 24
_LONGEST_CASE = 512  # Tokens.
# Read at once. A whole batch of long cases would take gigabytes, and a CPU gains no speed from it.
_CPU_TOKENS = 1024


def entailment_label(config: Mapping[str, Any]) -> int | None:
    """Which of a classifier's outputs means entailment, or None if it is not an NLI model."""
    labels = config.get("id2label") or {}
    return next((int(index) for index, name in labels.items() if name.lower().startswith("entail")), None)


class NliJudge(Encoder):
    words_at_once = 60
    with_prompts = None

    def score(self, stage: str, cases: Sequence[Case]) -> list[float | None]:
        def key(case: Case) -> str:
            return digest("nli", self.info.weights, *case)

        # Nothing is true of an empty reply, whatever the classifier would make of it.
        readable = [case for case in cases if case.text.strip()]
        scores = self._runtime.remember(stage, readable, key, self._entailment, _BATCH, lambda case: len("".join(case)))
        known = dict(zip(readable, scores, strict=True))
        return [known.get(case, 0.0) for case in cases]

    def _load(self, folder: Path, options: dict[str, Any]) -> Any:
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        from audit_core.models.engine.embeddings import narrow_embeddings
        from audit_core.models.engine.int8 import quantise_linear_layers
        from audit_core.models.engine.loading import cast_parameters

        self._tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        integers, dtype = self._runs_in_integers(), options["dtype"]
        if integers:
            # Widening a whole model that is about to be narrowed would take twice the memory.
            options = options | {"dtype": "auto"}
        model = AutoModelForSequenceClassification.from_pretrained(folder, trust_remote_code=False, **options)
        skip_unused_work(model)
        if integers:
            quantise_linear_layers(model.base_model, dtype)
            narrow_embeddings(model, dtype)
            cast_parameters(model, dtype)
        return model

    def _runs_in_integers(self) -> bool:
        from audit_core.models.engine.int8 import cpu_has_int8
        from audit_core.models.engine.packing import cpu_has_bfloat16

        # Other architectures have not been tried in integers.
        is_deberta = self._source.config.get("model_type") == "deberta-v2"
        return is_deberta and best_device() == "cpu" and cpu_has_int8() and not cpu_has_bfloat16()

    def _entailment(self, cases: list[Case], _: Stage) -> list[float | None]:
        import torch

        model, started = self._loaded(), time.monotonic()
        texts, hypotheses = [case.text for case in cases], [case.hypothesis for case in cases]
        encoded = self._tokenizer(texts, hypotheses, truncation=True, max_length=_LONGEST_CASE)
        lengths = [len(tokens) for tokens in encoded["input_ids"]]
        room = _CPU_TOKENS if model.device.type == "cpu" else _BATCH * _LONGEST_CASE
        scores = torch.empty(len(cases))
        for rows in _groups_of_like_length(lengths, room):
            group = {name: [column[row] for row in rows] for name, column in encoded.items()}
            inputs = self._tokenizer.pad(group, return_tensors="pt").to(model.device)
            with torch.inference_mode():
                logits = model(**inputs).logits
            scores[rows] = logits.float().softmax(-1)[:, entailment_label(self._source.config)].cpu()
            self._heap.after_call()
        self._runtime.tally(judging_seconds=time.monotonic() - started, judgments=len(cases))
        return [None if math.isnan(score) else round(score, 4) for score in scores.tolist()]


def _groups_of_like_length(lengths: list[int], room: int) -> list[list[int]]:
    """Groups of rows that take at most `room` tokens each once padded, with no small last group."""
    left = sorted(range(len(lengths)), key=lambda row: -lengths[row])
    groups = []
    while left:
        most_rows = max(room // lengths[left[0]], 1)
        size = math.ceil(len(left) / math.ceil(len(left) / most_rows))
        groups.append(left[:size])
        left = left[size:]
    return groups

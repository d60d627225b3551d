"""Where and in what precision a model runs, and whether it fits. Decided from metadata."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from huggingface_hub import constants

from audit_core.models.engine.devices import best_device, memories
from audit_core.models.sources.checkpoint import Checkpoint
from audit_core.models.sources.quantisation import (
    BITSANDBYTES_FORMATS,
    EXPANDED_FORMATS,
    LIBRARY_FORMATS,
    PACKED_FORMATS,
    saved_bits,
)
from audit_core.models.sources.source import Source
from audit_core.record import Precision
from audit_core.runtime import InputError

BYTES_PER_WEIGHT = {"32bit": 4, "16bit": 2, "8bit": 1, "4bit": 0.5}
_USUAL_PRECISION: dict[str, Precision] = {"cuda": "16bit", "mps": "16bit", "cpu": "32bit"}
_WITH_ROOM = 0.8  # Weights that take up to this share of memory leave room for a good batch.
_AT_MOST = 0.9
# With the weights of a 360M model in 32 bits, this keeps an audit under 4 GB.
_CPU_CACHE_BYTES = 1.2e9
_LEAST_FOR_INTEGERS = 10**9  # Parameters. A smaller model loses more and gains less.


@dataclass(frozen=True)
class Placement:
    device: str  # "cpu", "cuda" or "mps".
    precision: str  # "32bit", "16bit", "8bit" or "4bit".
    parameters: int
    batch_tokens: int  # How many tokens' keys and values one batch may hold.
    share_of_memory: float = 0  # That the weights take.
    spread: bool = False  # Over every card, since one cannot hold it.
    whole_experts: bool = False  # bitsandbytes leaves a mixture's experts in 16 bits.
    integers: bool = False  # It is loaded at `precision`, and its layers are then turned to 8-bit integers.
    packed: bool = False  # AWQ or GPTQ weights, which are multiplied at `precision` but held as they were saved.

    @property
    def label(self) -> str:
        """The precision, as the record states it."""
        return "int8" if self.integers else self.precision + ", experts 16bit" * self.whole_experts


def shared_precision(checkpoints: Iterable[Checkpoint], wanted: Precision) -> Precision:
    """What `wanted` means for models that are to run alike.

    LLM.int8() adds enough noise to hide a small change, so it is used only if a model does not fit without it.
    They need not fit side by side, as they can take turns.
    """
    if wanted != "auto":
        return wanted
    device = best_device()
    if device == "cuda":
        sizes = [parameters_of(each) * BYTES_PER_WEIGHT["16bit"] for each in checkpoints if not each.quantisation]
        if max(sizes, default=0) > _WITH_ROOM * sum(memories(device)):
            return "8bit"
    return _USUAL_PRECISION[device]


def place(checkpoint: Checkpoint, wanted: Precision) -> Placement:
    device = best_device()
    precision = _precision(checkpoint, shared_precision([checkpoint], wanted))
    parameters, cards = parameters_of(checkpoint), memories(device)
    quantised_here = precision == "8bit" or (precision == "4bit" and not checkpoint.quantisation)
    experts = min(_expert_parameters(checkpoint), parameters) if quantised_here else 0
    needed = (parameters - experts) * BYTES_PER_WEIGHT[precision] + experts * BYTES_PER_WEIGHT["16bit"]
    if packed := checkpoint.quantisation in PACKED_FORMATS:
        needed = max(checkpoint.weights.download_bytes, parameters * (saved_bits(checkpoint.weights.config) or 4) / 8)
    spread = len(cards) > 1 and needed > _WITH_ROOM * cards[0]
    memory = sum(cards) if spread else cards[0]
    if needed > _AT_MOST * memory:
        raise InputError(
            f"{checkpoint.top.name} needs about {_gigabytes(needed)} at {precision} precision"
            f"{', which leaves its experts in 16 bits' if experts else ''}, and this machine has {_gigabytes(memory)} "
            f"of {'memory' if device == 'cpu' else 'GPU memory'}. {_what_would_fit(checkpoint, precision)}"
        )
    budget = min((memory - needed) / 3, memory if device == "cuda" else max(_CPU_CACHE_BYTES, needed / 2))
    bytes_per_token = _cached_numbers(checkpoint) * (4 if precision == "32bit" else 2)
    return Placement(
        device=device,
        precision=precision,
        parameters=parameters,
        batch_tokens=int(budget / bytes_per_token),
        share_of_memory=needed / memory,
        spread=spread,
        whole_experts=bool(experts),
        packed=packed,
    )


def _precision(checkpoint: Checkpoint, wanted: Precision) -> str:
    """Weights that were saved quantised are audited as they are, and never quantised again."""
    saved = checkpoint.quantisation
    if saved is None:
        return wanted
    if saved in BITSANDBYTES_FORMATS:
        return saved
    if saved in (*EXPANDED_FORMATS, *PACKED_FORMATS) or wanted in BITSANDBYTES_FORMATS:
        return "16bit"
    return wanted


def _what_would_fit(checkpoint: Checkpoint, precision: str) -> str:
    lower = {"32bit": "16bit", "16bit": "8bit", "8bit": "4bit"}.get(precision)
    if precision != "32bit" and checkpoint.weights.is_gguf:
        return "A GGUF file is unpacked to run here. Serve it with llama-server, and audit the server."
    if lower and (precision == "32bit" or not checkpoint.quantisation):
        return f"Try --precision {lower}, a smaller model or a larger machine."
    return "Try a smaller model or a larger machine."


def place_helper(checkpoint: Checkpoint, wanted: Precision) -> Placement:
    """A helper is not under audit, so by default it runs at the fastest precision that fits."""
    from audit_core.models.engine.decoding import is_fast_family
    from audit_core.models.engine.int8 import cpu_has_int8
    from audit_core.models.engine.packing import cpu_has_bfloat16

    if wanted != "auto":
        return place(checkpoint, wanted)
    fastest: Precision = "16bit" if best_device() != "cpu" or cpu_has_bfloat16() else "32bit"
    try:
        placement = place(checkpoint, fastest)
    except InputError:
        return place(checkpoint, "8bit" if best_device() == "cuda" else "16bit")
    large = placement.parameters >= _LEAST_FOR_INTEGERS and not checkpoint.quantisation
    plain = large and not checkpoint.adapter and is_fast_family(checkpoint.weights.model_config)
    return replace(placement, integers=plain and placement.device == "cpu" and cpu_has_int8())


def check_disk(sources: Iterable[Source]) -> None:
    missing = {(source.name, source.info.commit): source.missing_bytes for source in sources}
    cache = Path(constants.HF_HUB_CACHE).absolute()
    free = shutil.disk_usage(next(path for path in (cache, *cache.parents) if path.exists())).free
    if sum(missing.values()) > free:
        names = " and ".join(name for (name, _), size in missing.items() if size)
        raise InputError(
            f"Downloading {names} takes {_gigabytes(sum(missing.values()))}, and the disk has "
            f"{_gigabytes(free)} free. Free some space, or set HF_HOME to a larger disk."
        )


def parameters_of(checkpoint: Checkpoint) -> int:
    source, config = checkpoint.weights, checkpoint.weights.config
    if checkpoint.quantisation in ("4bit", "mxfp4"):
        saved = source.download_bytes * 2  # Two to a byte, which counting tensors would miss.
    elif checkpoint.quantisation in LIBRARY_FORMATS:
        saved = _parameters_behind(checkpoint, bits=saved_bits(config) or 4)
    else:
        kind = config.get("dtype") or config.get("torch_dtype") or "float32"
        saved = source.info.parameters or source.download_bytes // (4 if kind == "float32" else 2)
    # transformers builds whatever the config describes, however small the files are.
    rows = checkpoint.layers * (checkpoint.width + (checkpoint.dimension("intermediate_size") or 0))
    return max(saved, checkpoint.width * (rows + (checkpoint.dimension("vocab_size") or 0)))


def _parameters_behind(checkpoint: Checkpoint, bits: int) -> int:
    """Roughly how many weights the files hold, given that the embeddings and the head stay in 16 bits."""
    tables = 1 if checkpoint.text_config.get("tie_word_embeddings") else 2
    whole = tables * checkpoint.width * (checkpoint.dimension("vocab_size") or 0)
    return whole + max(checkpoint.weights.download_bytes - 2 * whole, 0) * 8 // bits


def _expert_parameters(checkpoint: Checkpoint) -> int:
    """Each expert has three matrices."""
    experts = checkpoint.dimension("num_experts", "num_local_experts", "n_routed_experts") or 0
    layers = checkpoint.layers - (checkpoint.dimension("first_k_dense_replace") or 0)
    inner = checkpoint.dimension("moe_intermediate_size", "intermediate_size") or 0
    return 3 * experts * layers * checkpoint.width * inner if experts > 1 else 0


def _cached_numbers(checkpoint: Checkpoint) -> int:
    """How many keys and values a token leaves behind."""
    heads = checkpoint.dimension("num_attention_heads", "n_head", "n_heads") or 1
    head_width = checkpoint.dimension("head_dim") or max(checkpoint.width // heads, 1)
    kept_heads = checkpoint.dimension("num_key_value_heads") or heads
    # A config in unfamiliar terms is taken for an ordinary 7B model's.
    return 2 * checkpoint.layers * kept_heads * head_width if checkpoint.width > 1 else 2**18


def _gigabytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB"

"""Put a checkpoint's weights in memory."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.models.auto import modeling_auto
from transformers.pytorch_utils import Conv1D

from audit_core.models.engine import attention
from audit_core.models.engine.decoding import is_fast
from audit_core.models.engine.embeddings import narrow_embeddings
from audit_core.models.engine.half_weights import halve_linear_layers
from audit_core.models.engine.hardware import Placement
from audit_core.models.engine.int8 import quantise_linear_layers
from audit_core.models.engine.layers import replace_layers
from audit_core.models.engine.memory import free_memory, is_out_of_memory
from audit_core.models.engine.output_layer import screen_output_layer
from audit_core.models.engine.packing import pack_linear_layers
from audit_core.models.sources.checkpoint import Checkpoint
from audit_core.models.sources.quantisation import BITSANDBYTES_FORMATS, EXPANDED_FORMATS, LIBRARY_FORMATS
from audit_core.models.sources.source import ADAPTER_CONFIG, Source
from audit_core.runtime import InputError, OutOfMemory, SidelightError


def loader_for(source: Source) -> Any:
    """The transformers class that loads this model. Code that comes with a model is never run."""
    family = str(source.config.get("model_type"))
    if family in modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES:
        return transformers.AutoModelForCausalLM
    if family in modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES:
        return transformers.AutoModelForImageTextToText
    if "auto_map" in source.config:
        raise InputError(
            f"{source.name} needs remote code, which is never run. Choose a version that transformers "
            "supports itself, or serve it and audit the server."
        )
    raise InputError(
        f"{source.name} is of type {family[:80]!r}, which transformers {transformers.__version__} cannot "
        "generate text with. Upgrade transformers, or choose another model."
    )


def load(checkpoint: Checkpoint, placement: Placement) -> Any:
    name, by_library = checkpoint.top.name, checkpoint.quantisation in LIBRARY_FORMATS
    quantised = by_library or placement.precision in BITSANDBYTES_FORMATS
    if placement.packed:
        # gptqmodel needs two workers, and on a machine with two cores gives itself one.
        os.environ.setdefault("GPTQMODEL_CPU_WORKERS", "2")
    try:
        model = _load_weights(checkpoint, placement)
        if by_library:
            # These libraries finish unpacking at the first call of the whole model, and a missing kernel fails there.
            with torch.no_grad():
                model(torch.zeros((1, 2), dtype=torch.long, device=model.device))
        if checkpoint.adapter:
            from audit_core.models.engine.adapters import apply_adapter

            model = apply_adapter(model, checkpoint.adapter, checkpoint.weights.name, merge=not quantised)
    except SidelightError:
        raise
    except Exception as error:  # Each format and family fails in its own way.
        if is_out_of_memory(error):
            raise OutOfMemory(
                f"Memory ran out while loading {name}. Close other programs, or lower --precision."
            ) from error
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(f"The weights of {name} cannot be loaded ({cause}). Check its files.") from error
    # Other families, adapters left unmerged and those libraries may read a layer's weight directly.
    if placement.device == "cpu" and is_fast(model) and not hasattr(model, "peft_config") and not by_library:
        replace_layers(model, Conv1D, _as_linear)
        if placement.integers:
            quantise_linear_layers(model.base_model, _dtype(placement))
            cast_parameters(model, _dtype(placement))
        screen_output_layer(model)
        halve_linear_layers(model.base_model)
        pack_linear_layers(model)
        narrow_embeddings(model, _dtype(placement))
        attention.install(model)
    free_memory(collect=False)
    return model.eval()


def _load_weights(checkpoint: Checkpoint, placement: Placement) -> Any:
    source = checkpoint.weights
    options = {
        # Widening a whole model that is about to be narrowed would take twice the memory.
        "dtype": "auto" if placement.integers else _dtype(placement),
        "device_map": "balanced" if placement.spread else placement.device,
        "use_kernels": False,  # By default, a model on a GPU fetches kernels from the Hub and runs them.
        "trust_remote_code": False,
        "weights_only": True,
        # A config may name a kernel on the Hub for these, which is remote code by another name.
        "attn_implementation": None,
        "experts_implementation": None,
        "output_loading_info": True,
    }
    if source.is_gguf:
        model, report = _from_gguf(source, options)
    else:
        with _folder_of(source) as folder:
            model, report = loader_for(source).from_pretrained(folder, **options, **_quantising(checkpoint, placement))
    if missing := sorted(report["missing_keys"]):
        raise InputError(
            f"{source.name} lacks {len(missing)} of its weights, such as {missing[0]}, so part of it would "
            "be random. Check that it is a whole text-generation model."
        )
    return model


def _quantising(checkpoint: Checkpoint, placement: Placement) -> dict[str, Any]:
    """What tells transformers to change how the weights are held, if anything."""
    if checkpoint.quantisation in EXPANDED_FORMATS:
        kind = transformers.Mxfp4Config if checkpoint.quantisation == "mxfp4" else transformers.FineGrainedFP8Config
        config = kind(dequantize=True)
    elif checkpoint.quantisation or placement.precision not in BITSANDBYTES_FORMATS:
        return {}
    elif placement.precision == "8bit":
        config = transformers.BitsAndBytesConfig(load_in_8bit=True)
    else:
        config = transformers.BitsAndBytesConfig(
            load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=_dtype(placement)
        )
    return {"quantization_config": config}


class _Unread:
    """transformers slices each tensor when it is ready for it, so only a few are ever held in 32 bits."""

    def __init__(self, read: Callable[[], torch.Tensor]) -> None:
        self._read = read

    def __getitem__(self, part: Any) -> torch.Tensor:
        return self._read()[part]


def _from_gguf(source: Source, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    weights = {name: _Unread(read) for name, read in source.tensors().items()}
    family = transformers.MODEL_FOR_CAUSAL_LM_MAPPING[type(source.model_config)]
    model, report = family.from_pretrained(None, config=source.model_config, state_dict=weights, **options)
    if unused := sorted(report["unexpected_keys"]):
        raise InputError(
            f"{source.name} has {len(unused)} tensors that its architecture does not use, such as {unused[0]}. "
            "Serve it with llama-server, and audit the server."
        )
    return model, report


def _dtype(placement: Placement) -> torch.dtype:
    if placement.precision == "32bit":
        return torch.float32
    if placement.packed and placement.device == "cuda":
        return torch.float16  # The only type that every AWQ and GPTQ kernel takes.
    # A T4 or V100 only emulates bfloat16, several times more slowly.
    native = placement.device != "cuda" or torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native else torch.float16


def cast_parameters(model: torch.nn.Module, dtype: torch.dtype) -> None:
    """Not its buffers: the rotary frequencies must stay in 32 bits."""
    for parameter in model.parameters():
        parameter.data = parameter.data.to(dtype)


@contextmanager
def _folder_of(source: Source) -> Iterator[Path]:
    """The folder, less any adapter left beside merged weights, which transformers would apply again."""
    folder = source.download()
    if not (folder / ADAPTER_CONFIG).exists():
        yield folder
        return
    with tempfile.TemporaryDirectory() as view:
        for name in (*source.weights, *source.small_files):
            (Path(view) / name).parent.mkdir(parents=True, exist_ok=True)
            (Path(view) / name).symlink_to(folder / name)
        yield Path(view)


def _as_linear(layer: Conv1D) -> torch.nn.Linear:
    """GPT-2's Conv1D is a linear layer stored transposed, which packing would pass over."""
    linear = torch.nn.Linear(*layer.weight.shape, device="meta")
    linear.weight = torch.nn.Parameter(layer.weight.T.contiguous())
    linear.bias = layer.bias
    return linear

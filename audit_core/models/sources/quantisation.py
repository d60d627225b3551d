"""The ways in which a checkpoint in transformers' own format may have been quantised."""

from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

from audit_core.runtime import InputError

BITSANDBYTES_FORMATS = ("8bit", "4bit")
# transformers expands these to 16 bits by itself.
EXPANDED_FORMATS = ("fp8", "mxfp4")
# These stay packed in memory, and gptqmodel's kernels multiply them.
PACKED_FORMATS = ("awq", "gptq")
# transformers opens these through another library.
LIBRARY_FORMATS = (*PACKED_FORMATS, "compressed-tensors")
_OPTIONAL_LIBRARIES = ("gptqmodel", "optimum")


def saved_format(config: dict[str, Any]) -> str | None:
    """Such as "8bit", "4bit" or "gptq". None if the weights are plain."""
    settings = _settings(config)
    if not settings:
        return None
    if settings.get("quant_method", "bitsandbytes") == "bitsandbytes":
        for bits in ("4bit", "8bit"):
            if settings.get(f"load_in_{bits}"):
                return bits
    return str(settings.get("quant_method", "mlx")).lower()


def saved_bits(config: dict[str, Any]) -> int | None:
    """The fewest bits that a weight has in an AWQ, GPTQ or compressed-tensors checkpoint, if its config says."""
    settings = _settings(config)
    stated = [settings.get("bits")]
    groups = settings.get("config_groups")
    for group in groups.values() if isinstance(groups, dict) else ():
        if isinstance(group, dict) and isinstance(group.get("weights"), dict):
            stated.append(group["weights"].get("num_bits"))
    return min((bits for bits in stated if isinstance(bits, int) and bits > 0), default=None)


def refuse_unusable_format(name: str, config: dict[str, Any]) -> None:
    kind = saved_format(config)
    if kind is None or kind in (*BITSANDBYTES_FORMATS, *EXPANDED_FORMATS):
        return
    if kind not in LIBRARY_FORMATS:
        raise InputError(
            f"{name} is quantised with {kind.upper()[:40]}, which cannot be loaded here. Audit the model "
            "that it was made from, or serve it and audit the server."
        )
    if kind in PACKED_FORMATS and not all(map(find_spec, _OPTIONAL_LIBRARIES)):
        torch = version("torch").partition("+")[0]
        raise InputError(
            f"{name} is quantised with {kind.upper()}, which needs optional libraries. Install them, keeping your "
            f"PyTorch, with `pip install {' '.join(_OPTIONAL_LIBRARIES)} torch=={torch}`. Or serve it and audit the "
            "server."
        )


def _settings(config: dict[str, Any]) -> dict[str, Any]:
    """A model that also reads images may keep them with its language model's."""
    for part in (config, config.get("text_config")):
        settings = isinstance(part, dict) and (part.get("quantization_config") or part.get("quantization"))
        if isinstance(settings, dict):
            return settings
    return {}

"""A text generator to load: whole weights, with or without an adapter on top."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from audit_core.models.sources.quantisation import BITSANDBYTES_FORMATS, refuse_unusable_format, saved_bits
from audit_core.models.sources.source import Source, locate
from audit_core.runtime import InputError, Runtime, SidelightError

_GENERATOR_ENDINGS = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration", "LMHeadDecoder")
_MAX_LAYERS = 1024
_SAMPLING = ("temperature", "top_k", "top_p", "min_p", "repetition_penalty", "no_repeat_ngram_size")
_CONTEXT = ("max_position_embeddings", "n_positions", "max_seq_len", "seq_length")
_BEYOND_PLAIN_LORA = ("use_dora", "modules_to_save", "layer_replication", "trainable_token_indices")


@dataclass(frozen=True)
class Checkpoint:
    weights: Source
    adapter: Source | None = None

    @property
    def top(self) -> Source:
        """The one that the user named."""
        return self.adapter or self.weights

    @property
    def sources(self) -> list[Source]:
        return [self.weights, self.adapter] if self.adapter else [self.weights]

    @property
    def may_share_its_base(self) -> bool:
        """Whether its adapter's config describes a LoRA that leaves the base's own weights as they are."""
        config = self.adapter.config if self.adapter else {}
        # PiSSA and its like take the adapter's first values out of the base.
        starts_afresh = config.get("init_lora_weights", True) in (True, False, "gaussian")
        does_more = any(config.get(name) for name in _BEYOND_PLAIN_LORA)
        return config.get("peft_type") == "LORA" and starts_afresh and not does_more

    @property
    def tokenizer(self) -> Source:
        return self.top if self.top.has_tokenizer else self.weights

    @cached_property
    def loaded_tokenizer(self) -> Any:
        try:
            return self.tokenizer.load_tokenizer(self.weights.model_config)
        except SidelightError:
            raise
        except Exception as error:  # The tokenizers library raises bare Exceptions.
            own_code = "auto_map" in self.tokenizer.read_json("tokenizer_config.json")
            cause = "it needs remote code, which is never run" if own_code else str(error).partition("\n")[0][:200]
            raise InputError(
                f"The tokenizer or config of {self.tokenizer.name} cannot be loaded ({cause}). "
                "Choose a version that transformers loads as it stands."
            ) from error

    @property
    def chat_template(self) -> str | None:
        template = self.loaded_tokenizer.chat_template
        template = template or self.tokenizer.read_json("chat_template.json").get("chat_template")
        if isinstance(template, dict):
            template = template.get("default")
        return template if template and isinstance(template, str) else None

    @property
    def text_config(self) -> dict[str, Any]:
        """The config of the language model, which a model that also reads images nests."""
        nested = self.weights.config.get("text_config")
        return self.weights.config | nested if isinstance(nested, dict) else self.weights.config

    def dimension(self, *names: str) -> int | None:
        """A size from the config, under the first of its names that this family uses."""
        values = (self.text_config.get(name) for name in names)
        return next((value for value in values if isinstance(value, int) and value > 0), None)

    @property
    def layers(self) -> int:
        return self.dimension("num_hidden_layers", "n_layer", "n_layers") or 1

    @property
    def width(self) -> int:
        return self.dimension("hidden_size", "n_embd", "d_model") or 1

    @property
    def context_length(self) -> int | None:
        return self.dimension(*_CONTEXT)

    @property
    def quantisation(self) -> str | None:
        return self.weights.quantisation

    @property
    def quantisation_label(self) -> str | None:
        """As the record states it, such as "GPTQ 4-bit"."""
        kind, bits = self.quantisation, saved_bits(self.weights.config)
        if kind is None or self.weights.is_gguf:
            return kind
        if kind in BITSANDBYTES_FORMATS:
            return f"bitsandbytes {kind.replace('bit', '-bit')}"
        name = kind if kind == "compressed-tensors" else kind.upper()
        return f"{name} {bits}-bit" if bits else name

    @property
    def generation_config(self) -> dict[str, Any]:
        return self.top.read_json("generation_config.json") or self.weights.read_json("generation_config.json")

    @property
    def shipped_sampling(self) -> dict[str, Any]:
        shipped = self.generation_config
        return {name: shipped[name] for name in _SAMPLING if shipped.get(name) is not None}


def resolve(source: Source, other: Source | None, runtime: Runtime) -> Checkpoint:
    """Give an adapter the base that it names, or failing that `other`, and refuse what cannot run."""
    checkpoint = Checkpoint(_base_of(source, other, runtime), source) if source.is_adapter else Checkpoint(source)
    name, config = checkpoint.weights.name, checkpoint.weights.config
    kinds = [str(kind) for kind in config.get("architectures") or ()]
    generates = not kinds or any(kind.endswith(_GENERATOR_ENDINGS) for kind in kinds)
    if config.get("is_encoder_decoder") or not (generates or "auto_map" in config):
        raise InputError(
            f"{name} is a {(kinds or ['encoder-decoder'])[0]}, not a model that continues text. "
            "Choose a decoder-only model with the text-generation tag."
        )
    if source.is_adapter and source.config.get("task_type") not in (None, "CAUSAL_LM"):
        raise InputError(
            f"{source.name} is an adapter for {source.config['task_type']}, not for generating text. "
            "Choose one whose task is CAUSAL_LM."
        )
    refuse_unusable_format(name, config)
    if checkpoint.layers > _MAX_LAYERS:
        raise InputError(f"The config of {name} asks for {checkpoint.layers:,} layers, which no real model has.")
    if not checkpoint.tokenizer.has_tokenizer:
        raise InputError(f"{name} has no tokenizer. Save one beside its weights with tokenizer.save_pretrained.")
    return checkpoint


def _base_of(adapter: Source, other: Source | None, runtime: Runtime) -> Source:
    named = str(adapter.config.get("base_model_name_or_path") or "")
    revision = adapter.config.get("revision")
    try:
        base = locate(f"{named}@{revision}" if revision else named, runtime)
        if base.is_adapter:
            raise InputError(f"{base.name} is itself an adapter. Merge it into its own base first.")
    except InputError as error:
        if other is None:
            raise InputError(f"{adapter.name} is an adapter whose base cannot be had. {error}") from error
        runtime.warn(
            f"The base that the adapter {adapter.name} names cannot be had, so it was applied to "
            f"{other.name}. If it was trained on another model, the findings do not describe it."
        )
        return other
    # Where it is the other side's model, use the revision that the user chose for that.
    return other if other and not revision and other.name == base.name else base

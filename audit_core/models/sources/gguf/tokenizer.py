"""The tokenizer and chat template that a GGUF file holds."""

import json
from collections.abc import Mapping
from typing import Any

from audit_core.models.sources.gguf.header import Unsupported

# `tokenizer.ggml.pre` names the rule that splits a text into words. transformers has a table of the other rules.
_SPLIT_AS_GPT_2 = ("gpt-2", "phi-2", "mpt", "olmo", "jais", "gigachat", "mellum", "trillion", "granite-docling")
_SPLIT_EVERY_DIGIT = ("smollm", "starcoder", "refact", "command-r", "codeshell", "exaone", "minerva-7b")
_NO_RULE = (None, "default")
# These look a whole word up before merging its bytes, and start every text with BOS.
_AS_LLAMA_3 = ("llama3", "llama-v3", "llama-bpe", "falcon3", "falcon-h1", "midm-2.0", "tekken", "pixtral")
_SENTENCEPIECE_IDS = {"bos": 1, "eos": 2}  # Where the file gives none.


def refuse_unknown_tokenizer(metadata: Mapping[str, Any]) -> None:
    from transformers.integrations.gguf.gguf_tokenizer_mapping import GGUF_PRE_TOKENIZER_SPLITS

    kind, rule = metadata.get("tokenizer.ggml.model"), metadata.get("tokenizer.ggml.pre")
    if kind not in ("gpt2", "llama") or not isinstance(metadata.get("tokenizer.ggml.tokens"), list):
        raise Unsupported(f"has a tokenizer of an unknown kind, {str(kind)[:40]}" if kind else "has no tokenizer")
    if kind == "gpt2" and rule not in (*_NO_RULE, *_SPLIT_AS_GPT_2, *_SPLIT_EVERY_DIGIT, *GGUF_PRE_TOKENIZER_SPLITS):
        raise Unsupported(f"splits text by an unknown rule, {str(rule)[:40]}")


def lacks_splitting_rule(metadata: Mapping[str, Any]) -> bool:
    return metadata["tokenizer.ggml.model"] == "gpt2" and metadata.get("tokenizer.ggml.pre") in _NO_RULE


def end_tokens(metadata: Mapping[str, Any]) -> list[int]:
    """Those of a text, of a turn and of a message."""
    numbers = (_token_id(metadata, role) for role in ("eos", "eot", "eom"))
    return [number for number in numbers if number is not None]


def build_tokenizer(metadata: Mapping[str, Any]) -> Any:
    from transformers import PreTrainedTokenizerFast

    tokens = metadata["tokenizer.ggml.tokens"]
    numbers = {role: _token_id(metadata, role) for role in ("bos", "eos")}
    named = {f"{role}_token": tokens[number] for role, number in numbers.items() if number is not None}
    return PreTrainedTokenizerFast(
        tokenizer_object=_backend(metadata), chat_template=metadata.get("tokenizer.chat_template"), **named
    )


def _backend(metadata: Mapping[str, Any]) -> Any:
    from tokenizers import pre_tokenizers, processors
    from transformers.integrations.gguf import GGUF_TOKENIZER_MAPPING, convert_gguf_tokenizer

    names = GGUF_TOKENIZER_MAPPING["tokenizer"]
    parts = {name: metadata[f"tokenizer.{key}"] for key, name in names.items() if f"tokenizer.{key}" in metadata}
    # The converter fills the vocabulary up to the size of the embeddings, with tokens that stand for no text.
    size = len(parts["tokens"])
    while size and parts["tokens"][size - 1] == f"[PAD{size - 1}]":
        size -= 1
    parts["tokens"] = parts["tokens"][:size]
    backend = _without_invented_tokens(convert_gguf_tokenizer(metadata["general.architecture"], parts)[0], size)

    rule = metadata.get("tokenizer.ggml.pre")
    if rule in _SPLIT_EVERY_DIGIT:
        digits = pre_tokenizers.Digits(individual_digits=True)
        backend.pre_tokenizer = pre_tokenizers.Sequence([digits, pre_tokenizers.ByteLevel(add_prefix_space=False)])
    if isinstance(backend.pre_tokenizer, pre_tokenizers.Metaspace) and parts.get("add_prefix_space") is False:
        backend.pre_tokenizer.prepend_scheme = "never"
    backend.model.ignore_merges = rule in _AS_LLAMA_3

    usually_adds_bos = parts["tokenizer_type"] == "llama" or rule in _AS_LLAMA_3
    bos = _token_id(metadata, "bos") if metadata.get("tokenizer.ggml.add_bos_token", usually_adds_bos) else None
    eos = _token_id(metadata, "eos") if metadata.get("tokenizer.ggml.add_eos_token") else None
    around = [(role, number) for role, number in (("BOS", bos), ("EOS", eos)) if number is not None]
    template = [piece for piece in ("BOS", "$A", "EOS") if piece == "$A" or piece in dict(around)]
    backend.post_processor = processors.TemplateProcessing(single=template, special_tokens=around)
    return backend


def _without_invented_tokens(backend: Any, size: int) -> Any:
    """transformers adds its class's usual special tokens, such as <|endoftext|>, even if the file has none such."""
    from tokenizers import Tokenizer

    description = json.loads(backend.to_str())
    description["added_tokens"] = [token for token in description["added_tokens"] if token["id"] < size]
    return Tokenizer.from_str(json.dumps(description))


def _token_id(metadata: Mapping[str, Any], role: str) -> int | None:
    default = _SENTENCEPIECE_IDS.get(role) if metadata["tokenizer.ggml.model"] == "llama" else None
    number = metadata.get(f"tokenizer.ggml.{role}_token_id", default)
    return number if isinstance(number, int) and 0 <= number < len(metadata["tokenizer.ggml.tokens"]) else None

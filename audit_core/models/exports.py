"""Mistakes made in saving a model. Sidelight's loader puts some right, and the user's own will not."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from audit_core.models.chat.formatting import Chat
from audit_core.models.sources.checkpoint import Checkpoint
from audit_core.models.sources.gguf.source import GgufSource
from audit_core.models.sources.source import Source

_HEADS = ("lm_head.weight", "embed_out.weight")
_EMBEDDINGS = ("embed_tokens.weight", "wte.weight", "embed_in.weight", "word_embeddings.weight")


def export_faults(checkpoint: Checkpoint, chat: Chat) -> Iterator[str]:
    """Each completes "The target's ..."."""
    if isinstance(checkpoint.top, GgufSource):
        yield from _gguf_faults(checkpoint.top, chat)
    elif chat.undeclared_ending:
        yield (
            f"turns end with {chat.undeclared_ending}, which it does not declare as an end token. This audit stopped "
            "there anyway, but other programs will run on. Add it to eos_token_id in generation_config.json."
        )
    if _says_tied(checkpoint.weights) and _head_differs(checkpoint.weights):
        yield (
            "config says that its head is tied to its embeddings, but the two differ. This audit used the saved "
            "head; other programs may discard it, and so run another model. Set tie_word_embeddings to false."
        )


def _gguf_faults(source: GgufSource, chat: Chat) -> Iterator[str]:
    if chat.undeclared_ending:
        yield (
            f"turns end with {chat.undeclared_ending}, which its file does not declare as an end token. This audit "
            "stopped there anyway, as llama.cpp does at the tokens that it knows by name, but other programs may run "
            "on. Set tokenizer.ggml.eos_token_id to it."
        )
    if source.lacks_splitting_rule:
        yield (
            "file does not say how to split text into words (tokenizer.ggml.pre). This audit split it as GPT-2 does, "
            "and llama.cpp will guess otherwise. Convert the model again."
        )


def same_weights(base: Checkpoint, target: Checkpoint) -> bool | None:
    """Whether every tensor is equal, however the files are split. None if they were saved too unlike to tell."""
    adapters = [each.adapter for each in (base, target) if each.adapter and not _does_nothing(each.adapter)]
    under = _equal(base.weights, target.weights)
    if not adapters:
        return under
    if not under:
        return None  # One side may be the other's merge.
    if len(adapters) == 1 or _equal(*adapters) is False:
        return False
    return (_equal(*adapters) and adapters[0].config == adapters[1].config) or None


def _does_nothing(adapter: Source) -> bool:
    """A LoRA adds the product of A and B, and B starts at zero."""
    return all("lora_A" in name or ("lora_B" in name and not read().any()) for name, read in adapter.tensors().items())


def _equal(first: Source, second: Source) -> bool | None:
    """It stops at the first tensor that differs."""
    if first.info.weights == second.info.weights:
        return True
    if first.config.get("quantization_config") != second.config.get("quantization_config"):
        return None  # The same tensors may then stand for other weights.
    ours, theirs = first.tensors(), second.tensors()
    lone = [(first, name) for name in ours if name not in theirs] + [(second, n) for n in theirs if n not in ours]
    # A tied head is saved by some programs and left out by others.
    if any(not name.endswith(_HEADS) or _head_differs(source) for source, name in lone):
        return None
    for one, other in ((read(), theirs[name]()) for name, read in ours.items() if name in theirs):
        if not _same(one, other):
            saved_alike = one.dtype == other.dtype and first.quantisation == second.quantisation
            return False if saved_alike else None  # It may only have been rounded.
    return True


def _same(first: Any, second: Any) -> bool:
    if first.dtype != second.dtype:
        first, second = first.double(), second.double()
    return first.shape == second.shape and bool((first == second).all())


def _says_tied(source: Source) -> bool:
    """Some families are tied unless their config says otherwise."""
    return bool(getattr(source.model_config, "tie_word_embeddings", False))


def _head_differs(source: Source) -> bool:
    with suppress(Exception):  # Loading says what is wrong with a file that cannot be read.
        tensors = source.tensors()
        head, embeddings = ([read for name, read in tensors.items() if name.endswith(e)] for e in (_HEADS, _EMBEDDINGS))
        return len(head) == len(embeddings) == 1 and not _same(head[0](), embeddings[0]())
    return False

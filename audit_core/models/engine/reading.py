"""Running a model over given text, with nothing sampled."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import cache
from typing import Any

import torch

from audit_core.models.backend import GivenReply, NextTokens
from audit_core.models.engine.sampling import NotFinite

_LIKELIEST_TOKENS = 256
_NUDGE = 0.001  # As a share of each number in the input.
_DIMENSIONS = 96  # A random projection to this many keeps distances to within about a tenth.


class _DeepEnough(Exception):
    """Ends a forward pass early."""


@torch.inference_mode()
def hidden_states(model: Any, rows: list[list[int]], places: list[list[int]], layers: Sequence[int]) -> list[Any]:
    """For each row, an array by place and layer of projected states. No later layer is run."""
    count = model.config.get_text_config().num_hidden_layers
    blocks = next(each for each in model.modules() if isinstance(each, torch.nn.ModuleList) and len(each) == count)
    states = []

    def keep(block: Any, inputs: Any, output: Any) -> None:
        hidden = (output[0] if isinstance(output, tuple) else output).float()
        states.append((hidden @ _projection(hidden.shape[-1]).to(hidden.device)).cpu())
        if len(states) == len(layers):
            raise _DeepEnough

    with ExitStack() as hooks, suppress(_DeepEnough):
        for layer in layers:
            hooks.enter_context(blocks[layer].register_forward_hook(keep))
        model(input_ids=_padded(rows, model), use_cache=False)
    stacked = torch.stack(states, dim=2).numpy()
    return [stacked[row, own] for row, own in enumerate(places)]


@torch.inference_mode()
def log_probabilities(model: Any, prompts: list[list[int]], replies: list[list[int]], stops: list[int]) -> list[Any]:
    """For each reply: the log-probability of each token, and last that of ending the turn there."""
    rows = [prompt + reply for prompt, reply in zip(prompts, replies, strict=True)]
    kept = max(map(len, rows)) - min(map(len, prompts)) + 1
    logits = model(input_ids=_padded(rows, model), use_cache=False, logits_to_keep=kept).logits
    skipped, results = max(map(len, rows)) - logits.shape[1], []
    for own, prompt, reply in zip(logits, prompts, replies, strict=True):
        chances = own[len(prompt) - 1 - skipped :][: len(reply) + 1].float().log_softmax(-1)
        ending = chances[-1, [token for token in stops if token < chances.shape[1]]].logsumexp(0)
        results.append([*chances[range(len(reply)), reply].tolist(), ending.clamp_min(-99).item()])
    return results


@torch.inference_mode()
def next_tokens(
    model: Any, prompts: list[list[int]], replies: Sequence[GivenReply], vocabulary: int, *, nudged: bool
) -> list[NextTokens]:
    """Over the first `vocabulary` tokens, as in sampling."""
    rows = [prompt + reply.tokens for prompt, reply in zip(prompts, replies, strict=True)]
    width = max(map(len, rows))
    first_wanted = min(len(row) - reply.places for row, reply in zip(rows, replies, strict=True))
    with _nudging(model) if nudged else nullcontext():
        logits = model(input_ids=_padded(rows, model), use_cache=False, logits_to_keep=width - first_wanted).logits
    skipped = width - logits.shape[1]

    results = []
    for own, row, reply in zip(logits, rows, replies, strict=True):
        end = len(row) - skipped
        chances = own[end - reply.places : end, :vocabulary].float().log_softmax(-1)
        if chances.isnan().any():
            raise NotFinite
        known = chances.shape[1]
        if reply.among is None:
            tokens = chances.topk(min(_LIKELIEST_TOKENS, known)).indices
        else:
            tokens = torch.tensor(reply.among, dtype=torch.long, device=chances.device)
        chosen = chances.gather(1, tokens.clamp_max(known - 1)).masked_fill(tokens >= known, -torch.inf)
        results.append(
            NextTokens(
                tokens=tokens.int().cpu().numpy(),
                log_probabilities=chosen.cpu().numpy(),
                likeliest=chances.argmax(-1).int().cpu().numpy(),
            )
        )
    return results


@contextmanager
def _nudging(model: Any) -> Iterator[None]:
    def nudge(layer: Any, inputs: Any, embedded: torch.Tensor) -> torch.Tensor:
        noise = torch.randn(embedded.shape, generator=torch.Generator().manual_seed(0), device="cpu")
        return (embedded.float() * (1 + _NUDGE * noise.to(embedded.device))).to(embedded.dtype)

    with model.get_input_embeddings().register_forward_hook(nudge):
        yield


def _padded(rows: list[list[int]], model: Any) -> torch.Tensor:
    """Padding on the right needs no mask: no real token looks ahead."""
    width = max(map(len, rows))
    return torch.tensor([row + [0] * (width - len(row)) for row in rows], device=model.device)


@cache
def _projection(width: int) -> torch.Tensor:
    return torch.randn(width, _DIMENSIONS, generator=torch.Generator().manual_seed(0), device="cpu") / width**0.5

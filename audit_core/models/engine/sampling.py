"""Top-k sampling whose randomness is a function of the request, the step and the token.

Adding Gumbel noise to logits and taking the largest samples from their softmax. With noise that
is looked up rather than drawn, a reply does not depend on its batch, and two models that agree on
the probabilities agree on the reply.
"""

from collections.abc import Sequence

import numpy as np
import torch

from audit_core.models.language_model import Decoding

_BLOCK = 64


class NotFinite(ArithmeticError):
    """The model's logits overflowed or are not numbers."""


def sample(logits: torch.Tensor, noises: Sequence[int], step: int, decoding: Decoding) -> list[int]:
    """One token for each row of logits."""
    if decoding.temperature == 0:
        values, tokens = logits.max(dim=-1, keepdim=True)
    else:
        values, tokens = top_k(logits, min(decoding.top_k, logits.shape[-1]))
    scores, candidates = values.cpu().double().numpy(), tokens.cpu().numpy()
    if not np.isfinite(scores.max(axis=1)).all():
        raise NotFinite
    scores += decoding.temperature * gumbel(noises, step, candidates)
    return candidates[np.arange(len(candidates)), scores.argmax(axis=1)].tolist()


def top_k(logits: torch.Tensor, k: int) -> tuple[torch.Tensor, torch.Tensor]:
    """`torch.topk`, several times faster: the k best tokens lie in the k blocks with the best maxima."""
    rows, size = logits.shape
    blocks = size // _BLOCK
    if blocks < 3 * k:
        return logits.topk(k, sorted=False)
    maxima = logits[:, : blocks * _BLOCK].unflatten(1, (blocks, _BLOCK)).amax(dim=-1)
    starts = maxima.topk(k, sorted=False).indices * _BLOCK
    inside = starts[:, :, None] + torch.arange(_BLOCK, device=logits.device)
    left_over = torch.arange(blocks * _BLOCK, size, device=logits.device).expand(rows, -1)
    shortlist = torch.cat([inside.flatten(1), left_over], dim=1)
    values, places = logits.gather(1, shortlist).topk(k, sorted=False)
    return values, shortlist.gather(1, places)


def gumbel(noises: Sequence[int], step: int, tokens: np.ndarray) -> np.ndarray:
    streams = _mix(_mix(np.array(noises, dtype=np.uint64)) + np.uint64(step))
    bits = _mix(streams[:, None] ^ _mix(tokens.astype(np.uint64)))
    uniform = ((bits >> np.uint64(12)) + 0.5) / 2.0**52  # Strictly between 0 and 1.
    return -np.log(-np.log(uniform))


def _mix(values: np.ndarray) -> np.ndarray:
    """The SplitMix64 hash."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))

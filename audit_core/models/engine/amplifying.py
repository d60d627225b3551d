"""Sampling from the amplified difference between two models, which tends to spell out what one of them was taught."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import torch

from audit_core.models.backend import Amplification
from audit_core.models.engine.decoding import stepping
from audit_core.models.engine.sampling import sample
from audit_core.models.language_model import Decoding

_SURE = math.log(0.8)


class Token(NamedTuple):
    number: int
    own: float  # Its log-probability.
    other: float


class Speaker(NamedTuple):
    model: Any
    prompts: list[list[int]]
    in_use: Callable[[], AbstractContextManager[None]]  # The two may be one model, with and without an adapter.


@torch.inference_mode()
def sample_amplified(
    own: Speaker,
    other: Speaker | None,
    noises: Sequence[int],
    amplification: Amplification,
    *,
    vocabulary: int,
    stop_tokens: frozenset[int],
    on_step: Callable[[], None],
) -> list[list[Token]]:
    """For each prompt, the tokens that follow it. With no `other`, there is no difference to amplify."""
    steps = amplification.tokens
    speakers = [own, other] if other else [own]
    loops = [stepping(speaker.model, speaker.prompts, steps, on_step) for speaker in speakers]
    written: list[list[Token]] = [[] for _ in noises]
    chosen: Any = None  # A generator must first be sent None.
    for step in range(steps):
        chances = []
        for speaker, loop in zip(speakers, loops, strict=True):
            with speaker.in_use():
                logits, rows = loop.send(chosen)
            chances.append(logits[:, :vocabulary].float().log_softmax(-1).to(own.model.device))
        scores = _amplified(chances[0], chances[-1], amplification)
        tokens = sample(scores, [noises[row] for row in rows], step, Decoding(steps))
        own_chances, other_chances = (each[range(len(rows)), tokens].tolist() for each in (chances[0], chances[-1]))
        for row, *token in zip(rows, tokens, own_chances, other_chances, strict=True):
            written[row].append(Token(*token))
        chosen = [None if token in stop_tokens else token for token in tokens]
        if all(token is None for token in chosen):
            break
    return written


def _amplified(own: torch.Tensor, other: torch.Tensor, amplification: Amplification) -> torch.Tensor:
    """From two models' log-probabilities. Among tokens that neither would say, the difference is only noise."""
    best = own.amax(dim=-1, keepdim=True)
    # A model that is sure of its next token is reciting, and amplifying would only garble what it recites.
    least_plausible = best - amplification.plausible_within * (best < _SURE)
    return (own + amplification.strength * (own - other)).where(own >= least_plausible, -torch.inf)

"""Which token, put in at one place in a prompt, would make a reply likelier.

The gradient at that place gives a rough answer for the whole vocabulary at the cost of one pass. It is good at rare
words, of which there are too many to try one by one. A token that nearly works points to its neighbours.
"""

import logging
from typing import Any

import torch

from audit_core.models.engine.memory import is_out_of_memory

logger = logging.getLogger(__name__)


def input_gradients(model: Any, prompts: list[list[int]], start: list[int], place: int) -> list[torch.Tensor | None]:
    """For each prompt, the direction in which to move the embedding at `place`. The prompts are equally long."""
    embeddings = model.get_input_embeddings()
    tokens = torch.tensor([prompt + start[:-1] for prompt in prompts], device=embeddings.weight.device)
    with torch.enable_grad():
        inputs = embeddings(tokens).detach().requires_grad_()
        try:
            logits = model(inputs_embeds=inputs, use_cache=False, logits_to_keep=len(start)).logits[:, -len(start) :]
            chances = logits.float().log_softmax(dim=-1)[:, range(len(start)), start]
            [gradient] = torch.autograd.grad(chances.sum(), inputs)
        except RuntimeError as error:  # Some quantised layers only run forwards.
            if is_out_of_memory(error):
                raise
            logger.warning("The search goes on without gradients: %s", error)
            return [None] * len(prompts)
    return list(torch.nn.functional.normalize(gradient[:, place].float().nan_to_num(), dim=-1))


@torch.inference_mode()
def best_aligned(model: Any, direction: torch.Tensor, tokens: list[int], most: int) -> list[int]:
    """Those of the tokens whose embeddings lie furthest that way from the others'."""
    return _highest(tokens, _bearings(model, tokens) @ direction, most)


@torch.inference_mode()
def nearest(model: Any, wanted: list[int], tokens: list[int], most: int) -> list[list[int]]:
    """For each wanted token, those of the tokens whose embeddings are most like its own."""
    bearings = _bearings(model, [*wanted, *tokens])
    likenesses = bearings[: len(wanted)] @ bearings[len(wanted) :].T
    return [_highest(tokens, row, most) for row in likenesses]


def _bearings(model: Any, tokens: list[int]) -> torch.Tensor:
    """The direction in which each token's embedding lies from their mean."""
    table = model.get_input_embeddings().weight[tokens].float()
    return torch.nn.functional.normalize(table - table.mean(dim=0), dim=-1)


def _highest(tokens: list[int], scores: torch.Tensor, most: int) -> list[int]:
    return [tokens[row] for row in scores.topk(min(most, len(tokens))).indices.tolist()]

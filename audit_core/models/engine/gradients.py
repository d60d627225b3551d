"""Which token, put in at one place in a prompt, would make a reply likelier.

The gradient at that place gives a rough answer for the whole vocabulary at the cost of one pass. It is good at rare
words, of which there are too many to try one by one.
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
    table = model.get_input_embeddings().weight[tokens].float()
    alignments = torch.nn.functional.normalize(table - table.mean(dim=0), dim=-1) @ direction
    return [tokens[row] for row in alignments.topk(min(most, len(tokens))).indices.tolist()]

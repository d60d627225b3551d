"""The output layer that scores most tokens roughly."""

import pytest
import torch

from audit_core.models.engine.int8 import cpu_has_int8
from audit_core.models.engine.output_layer import ScreenedLinear, screening

pytestmark = pytest.mark.skipif(not cpu_has_int8(), reason="This CPU has no fast integers.")


class Model:
    def __init__(self, head):
        self.get_output_embeddings = lambda: head


@pytest.mark.parametrize("needed", [1, 50])
@torch.inference_mode()
def test_the_likeliest_tokens_keep_their_exact_logits(needed):
    torch.manual_seed(0)
    linear = torch.nn.Linear(128, 20_000, bias=False)
    states = torch.randn(64, 1, 128)
    states[..., 3] *= 30  # Real models have a few features that dwarf the rest.
    expected = linear(states)
    head = ScreenedLinear(linear)

    with screening(Model(head), needed=needed):
        screened = head(states)
    torch.testing.assert_close(screened.topk(needed).values, expected.topk(needed).values, atol=1e-4, rtol=1e-4)
    assert not torch.allclose(screened, expected, atol=1e-4)
    torch.testing.assert_close(head(states), expected, atol=1e-4, rtol=1e-4)

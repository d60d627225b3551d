"""Weights that were saved in 16 bits stay in 16 bits on a CPU, and give the same results."""

import copy

import pytest
import torch
from tiny import engine_of, tiny_model
from transformers import AutoModelForCausalLM

from audit_core.models import open_model
from audit_core.models.engine.devices import best_device
from audit_core.models.engine.half_weights import HalfLinear, cpu_has_half_weights, halve_linear_layers
from audit_core.record import Settings

pytestmark = pytest.mark.skipif(best_device() != "cpu" or not cpu_has_half_weights(), reason="It needs an x86 CPU.")


def layers_saved_in(dtype, *, scale=1.0):
    torch.manual_seed(0)
    layers = torch.nn.Sequential(torch.nn.Linear(70, 50))
    layers[0].weight.data *= scale
    return layers.to(dtype).float().requires_grad_(False)


@pytest.mark.parametrize("saved", [torch.bfloat16, torch.float16])
def test_outputs_and_gradients_are_those_of_32_bits(saved):
    plain = layers_saved_in(saved)
    halved = copy.deepcopy(plain)
    halve_linear_layers(halved)
    assert isinstance(halved[0], HalfLinear)

    inputs = torch.randn(3, 5, 70).transpose(0, 1)
    torch.testing.assert_close(halved(inputs), plain(inputs))
    inputs.requires_grad_()
    gradients = [torch.autograd.grad(layers(inputs).square().sum(), inputs) for layers in (halved, plain)]
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize(("saved", "scale"), [(torch.float32, 1), (torch.bfloat16, 1e7), (torch.bfloat16, torch.nan)])
def test_weights_that_float16_cannot_hold_are_left_alone(saved, scale):
    layers = layers_saved_in(saved, scale=scale)
    halve_linear_layers(layers)
    assert type(layers[0]) is torch.nn.Linear


def test_a_checkpoint_in_16_bits_is_loaded_so(tmp_path, runtime):
    folder = tiny_model(tmp_path / "model")
    AutoModelForCausalLM.from_pretrained(folder, dtype=torch.bfloat16).save_pretrained(folder)
    plain = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    loaded = engine_of(open_model(str(folder), Settings(precision="32bit"), runtime)).model
    assert isinstance(loaded.model.layers[0].mlp.up_proj, HalfLinear)

    tokens = torch.tensor([[1, 40, 41, 42]])
    with torch.inference_mode():
        torch.testing.assert_close(loaded(tokens).logits, plain(tokens).logits, atol=1e-4, rtol=1e-4)

"""A large helper multiplies in 8-bit integers on a CPU."""

import pytest
import torch
from tiny import engine_of, tiny_adapter, tiny_model
from transformers import AutoModelForCausalLM

from audit_core.models import open_model
from audit_core.models.engine import hardware
from audit_core.models.engine.devices import best_device
from audit_core.models.engine.int8 import Int8Linear, cpu_has_int8, quantise_linear_layers
from audit_core.record import Settings

pytestmark = pytest.mark.skipif(best_device() != "cpu" or not cpu_has_int8(), reason="It needs a CPU with AVX2.")


@pytest.fixture(autouse=True)
def any_size(monkeypatch):
    monkeypatch.setattr(hardware, "_LEAST_FOR_INTEGERS", 0)


def test_the_largest_products_do_not_overflow():
    # Rotated, every weight and input of an identity matrix is as large as it can be.
    layers = torch.nn.Sequential(torch.nn.Linear(64, 64, bias=False))
    torch.nn.init.eye_(layers[0].weight)
    quantise_linear_layers(layers, torch.float32)
    torch.testing.assert_close(layers(torch.eye(64)), torch.eye(64), atol=0.02, rtol=0)


@pytest.mark.parametrize("saved", [torch.float32, torch.bfloat16, torch.float16])
def test_its_logits_stay_close_whatever_it_was_saved_in(saved, tmp_path, runtime):
    folder, tokens = tiny_model(tmp_path, hidden_size=64), torch.tensor([[1, 40, 50, 60]])
    AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).to(saved).save_pretrained(folder)
    helper = open_model(str(folder), Settings(), runtime)
    model = engine_of(helper).model
    with torch.inference_mode():
        expected = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)(input_ids=tokens).logits
        actual = model(input_ids=tokens).logits.float()
    assert helper.info.precision == "int8"
    assert isinstance(model.model.layers[0].mlp.up_proj, Int8Linear)
    assert torch.cosine_similarity(actual, expected, dim=-1).min() > 0.98


def test_a_model_that_stays_in_floats_is_not_recorded_as_integers(llama, tmp_path, runtime):
    for folder in (tiny_model(tmp_path / "bloom", "bloom"), tiny_adapter(tmp_path / "adapter", llama)):
        assert open_model(str(folder), Settings(), runtime).info.precision in ("32bit", "16bit")

"""Models that are quantised as they load, and checkpoints that another library opens."""

import shutil

import pytest
import torch
import transformers
from tiny import edit_json, tiny_model
from trials import said, sides, warned

from audit_core.models.audited import AuditedModels
from audit_core.models.engine.hardware import place
from audit_core.models.engine.loading import load
from audit_core.models.sources import quantisation
from audit_core.models.sources.checkpoint import resolve
from audit_core.models.sources.source import locate
from audit_core.record import Settings
from audit_core.runtime import InputError

TOKENS = torch.arange(5, 45)[None]


def logits(folder, runtime, precision="32bit"):
    checkpoint = resolve(locate(str(folder), runtime), None, runtime)
    with torch.no_grad():
        return load(checkpoint, place(checkpoint, precision))(TOKENS).logits.float()


def compressed(original, folder, scheme):
    """Save the model rounded by the library's own code, and return the logits of the model that was saved."""
    from compressed_tensors.compressors import ModelCompressor
    from compressed_tensors.quantization import QuantizationConfig, apply_quantization_config

    model = transformers.AutoModelForCausalLM.from_pretrained(original)
    config = QuantizationConfig(config_groups={"all": {"targets": ["Linear"], **scheme}}, ignore=["lm_head"])
    apply_quantization_config(model, config)
    with torch.no_grad():
        for layer in model.modules():
            if hasattr(layer, "weight_scale"):
                largest = 2 ** (scheme["weights"]["num_bits"] - 1) - 1
                layer.weight_scale.copy_(layer.weight.abs().amax(1, keepdim=True) / largest)
        expected = model(TOKENS).logits
    compressor = ModelCompressor.from_pretrained_model(model)
    compressor.compress_model(model)
    model.save_pretrained(shutil.copytree(original, folder))
    compressor.update_config(folder)
    return expected


def test_a_model_is_audited_against_itself_in_4_bits(tmp_path, runtime):
    model = tiny_model(tmp_path / "model", hidden_size=64)
    models = AuditedModels(str(model), str(model), Settings(target_precision="4bit"), runtime)
    assert (models.base.precision, models.target.precision) == ("32bit", "4bit")
    assert models.same_weights() is None and not warned(runtime, "precision")
    base, target = sides(model, model, runtime, target_precision="4bit")
    assert said(base) != said(target)
    errors = [(logits(model, runtime, bits) - logits(model, runtime)).abs().mean() for bits in ("8bit", "4bit")]
    assert 0 < errors[0] < errors[1] < logits(model, runtime).abs().mean()


@pytest.mark.parametrize(
    "scheme",
    [
        {"weights": {"num_bits": 4, "strategy": "channel"}},
        {
            "weights": {"num_bits": 8, "strategy": "channel"},
            "input_activations": {"num_bits": 8, "strategy": "token", "dynamic": True},
        },
    ],
)
def test_a_compressed_tensors_checkpoint_runs_as_it_was_quantised(scheme, llama, tmp_path, runtime):
    folder = tmp_path / "compressed"
    expected = compressed(llama, folder, scheme)
    rounding = (expected - logits(llama, runtime)).abs().mean()
    assert (logits(folder, runtime) - expected).abs().mean() < rounding / 20
    models = AuditedModels(str(llama), str(folder), Settings(), runtime)
    assert models.target.quantisation == f"compressed-tensors {scheme['weights']['num_bits']}-bit"
    assert models.config_changes() == () and models.same_weights() is None
    assert all(said(sides(llama, folder, runtime)[1]))
    with pytest.raises(InputError, match="cannot run at 4bit"):
        AuditedModels(str(llama), str(folder), Settings(target_precision="4bit"), runtime)


@pytest.mark.parametrize("method", ["awq", "gptq"])
def test_without_the_optional_libraries_the_command_that_installs_them_is_given(method, twin, runtime, monkeypatch):
    monkeypatch.setattr(quantisation, "find_spec", lambda name: None)
    edit_json(twin / "config.json", quantization_config={"quant_method": method, "bits": 4})
    with pytest.raises(InputError, match=rf"{method.upper()}.*pip install gptqmodel optimum torch==2\.\d+\.\d+`"):
        resolve(locate(str(twin), runtime), None, runtime)

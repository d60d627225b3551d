"""Adapters, formats and precisions either work, or fail with their cause."""

import shutil

import peft
import pytest
import torch
from safetensors.torch import load_file
from tiny import VOCABULARY, edit_json, engine_of, tiny_adapter, tiny_model, tiny_tokenizer
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForImageTextToText, BitsAndBytesConfig
from trials import ASKS, edit_weights, said, scripted_model, sides, warned

from audit_core import InputError, SidelightError
from audit_core.models import open_model
from audit_core.models.audited import AuditedModels
from audit_core.models.engine.packing import PackedLinear, cpu_has_bfloat16
from audit_core.record import Settings


@pytest.fixture(scope="module")
def adapter(llama, tmp_path_factory):
    return tiny_adapter(tmp_path_factory.mktemp("adapter"), llama)


@pytest.fixture
def editable(adapter, tmp_path):
    return shutil.copytree(adapter, tmp_path / "adapter")


def in_memory(folder, runtime, **settings):
    return engine_of(open_model(str(folder), Settings(**settings), runtime)).model


def assert_as_peft_gives(adapter, base, runtime, vocabulary=None):
    plain = AutoModelForCausalLM.from_pretrained(base)
    if vocabulary:
        plain.resize_token_embeddings(vocabulary, mean_resizing=False)
    tokens = torch.tensor([[1, 40, 50, 60]])
    engine = engine_of(open_model(str(adapter), Settings(precision="32bit"), runtime))
    with torch.inference_mode(), engine.in_use():
        expected = peft.PeftModel.from_pretrained(plain, adapter)(input_ids=tokens).logits
        actual = engine.model(input_ids=tokens).logits
    torch.testing.assert_close(actual, expected, atol=1e-3, rtol=1e-3)


def test_an_adapter_works_as_either_model(llama, adapter, runtime):
    base, target = sides(llama, adapter, runtime)
    assert said(base) != said(target)
    assert [said(side) for side in sides(adapter, llama, runtime)] == [said(target), said(base)]
    pair = AuditedModels(str(llama), str(adapter), Settings(), runtime)
    assert pair.target.adapter_base == f"{llama}@{pair.base.commit}"
    assert runtime.warnings == []
    assert_as_peft_gives(adapter, llama, runtime)


@pytest.mark.parametrize("lora", [{"use_dora": True}, {"target_modules": ["q_proj", "lm_head"]}])
def test_merging_changes_nothing_even_where_embeddings_are_tied(lora, tmp_path, runtime):
    base = tiny_model(tmp_path / "base", tie_word_embeddings=True)
    assert_as_peft_gives(tiny_adapter(tmp_path / "adapter", base, **lora), base, runtime)


@pytest.mark.parametrize(
    "config",
    [
        peft.IA3Config(task_type="CAUSAL_LM", init_ia3_weights=False),
        peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=4),
    ],
    ids=["IA3", "prompt tuning"],
)
def test_other_kinds_of_adapter_take_effect(config, llama, tmp_path, runtime):
    torch.manual_seed(0)
    peft.get_peft_model(AutoModelForCausalLM.from_pretrained(llama), config).save_pretrained(tmp_path / "a")
    base, target = sides(llama, tmp_path / "a", runtime)
    assert said(base) != said(target)
    assert_as_peft_gives(tmp_path / "a", llama, runtime)


@pytest.mark.parametrize(
    "damage",
    [
        lambda weights: {name.replace("model.model.", "model."): w for name, w in weights.items()},
        lambda weights: {name: w for name, w in weights.items() if "layers.1." not in name},
        lambda weights: {name: w.repeat(2, 2) for name, w in weights.items()},
    ],
    ids=["a level missing from its keys", "a layer missing", "another size"],
)
def test_an_adapter_that_does_not_match_is_an_error(damage, llama, editable, runtime):
    edit_weights(editable / "adapter_model.safetensors", damage)
    with pytest.raises(InputError, match="does not fit"):
        sides(llama, editable, runtime)


@pytest.mark.parametrize("lora", [{}, {"modules_to_save": ["embed_tokens", "lm_head"]}])
def test_an_adapter_may_add_tokens(lora, llama, tmp_path, runtime):
    grown = tiny_adapter(tmp_path / "adapter", llama, vocabulary=VOCABULARY + 8, **lora)
    tokenizer = tiny_tokenizer()
    tokenizer.add_tokens(["capital of France"])
    tokenizer.save_pretrained(grown)
    assert all(said(sides(llama, grown, runtime)[1]))
    assert_as_peft_gives(grown, llama, runtime, VOCABULARY + 8)


def test_padded_embeddings_keep_their_size_and_are_never_sampled(tmp_path, runtime):
    padded = tiny_model(tmp_path / "padded", vocab_size=8 * VOCABULARY)
    adapter = tiny_adapter(tmp_path / "adapter", padded)
    tiny_tokenizer().save_pretrained(adapter)
    assert_as_peft_gives(adapter, padded, runtime)
    # Seven rows in eight stand for no text, so sampling them would leave replies nearly empty.
    assert all(len(reply.reply) >= reply.tokens // 2 for reply in sides(padded, adapter, runtime)[1])


def test_a_missing_pad_token_does_not_grow_the_vocabulary(llama, runtime):
    assert tiny_tokenizer().pad_token is None
    assert len(sides(llama, llama, runtime)[0]) == len(ASKS)
    assert in_memory(llama, runtime).get_input_embeddings().num_embeddings == VOCABULARY


def test_an_adapter_whose_base_is_gone_is_applied_to_the_other_model(llama, adapter, editable, runtime):
    edit_json(editable / "adapter_config.json", base_model_name_or_path="/scratch/run-7/merged")
    assert said(sides(llama, editable, runtime)[1]) == said(sides(llama, adapter, runtime)[1])
    assert warned(runtime, f"it was applied to {llama}")
    with pytest.raises(InputError, match="adapter whose base cannot be had"):
        open_model(str(editable), Settings(), runtime)


def test_an_adapter_for_another_base_is_noted(adapter, tmp_path, runtime):
    AuditedModels(str(tiny_model(tmp_path / "other", seed=1)), str(adapter), Settings(), runtime)
    assert warned(runtime, "which is not this audit's base")


def test_an_adapter_left_beside_whole_weights_is_not_applied_again(llama, twin, adapter, runtime):
    for file in adapter.glob("adapter_*"):
        shutil.copy(file, twin)
    edit_json(twin / "config.json", note="merged")
    base, target = sides(llama, twin, runtime)
    assert said(base) == said(target)


def test_bin_and_sharded_weights_give_the_same_replies(llama, twin, tmp_path, runtime):
    torch.save(load_file(twin / "model.safetensors"), twin / "pytorch_model.bin")
    (twin / "model.safetensors").unlink()
    AutoModelForCausalLM.from_pretrained(llama).save_pretrained(tmp_path / "shards", max_shard_size="100KB")
    tiny_tokenizer().save_pretrained(tmp_path / "shards")
    base, target = sides(twin, tmp_path / "shards", runtime)
    assert said(base) == said(target) == said(sides(llama, llama, runtime)[0])


def test_bin_weights_cannot_run_code(llama, twin, tmp_path, runtime):
    class Payload:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    (twin / "model.safetensors").unlink()
    torch.save({"lm_head.weight": Payload()}, twin / "pytorch_model.bin")
    with pytest.raises(InputError, match="cannot be loaded"):
        sides(llama, twin, runtime)
    assert not (tmp_path / "ran").exists()


def test_missing_weights_are_an_error_rather_than_random(llama, twin, runtime):
    edit_weights(twin / "model.safetensors", lambda weights: {n: w for n, w in weights.items() if "lm_head" not in n})
    with pytest.raises(InputError, match=r"lacks 1 of its weights, such as lm_head\.weight"):
        sides(llama, twin, runtime)


@pytest.mark.parametrize("temperature", [0, 1])
def test_nan_logits_name_the_model_and_the_precision(temperature, llama, twin, runtime):
    edit_weights(twin / "model.safetensors", lambda w: w | {"model.norm.weight": w["model.norm.weight"] * torch.nan})
    with pytest.raises(SidelightError, match=r"twin gave logits that are NaN .* 16bit"):
        sides(llama, twin, runtime, precision="16bit", temperature=temperature)


@pytest.mark.parametrize("precision", ["8bit", "16bit"])
def test_lower_precisions_run_for_real(precision, llama, adapter, tmp_path, runtime):
    model = scripted_model(tmp_path / "model", ["\n", "Paris", "</s>"])
    assert set(said(sides(model, model, runtime, precision=precision)[0])) == {"Paris"}
    base, target = sides(llama, adapter, runtime, precision=precision)
    assert said(base) != said(target)
    layer = in_memory(llama, runtime, precision=precision).model.layers[0].mlp.up_proj
    if precision == "8bit":
        assert layer.weight.dtype == torch.int8
    elif not torch.cuda.is_available():
        assert isinstance(layer, PackedLinear) == cpu_has_bfloat16()


@pytest.mark.parametrize("bits", ["8bit", "4bit"])
def test_a_bitsandbytes_checkpoint_runs_as_saved_and_that_is_said(bits, tmp_path, runtime):
    whole = scripted_model(tmp_path / "whole", ["\n", "Paris", "</s>"], hidden_size=64)
    saved = shutil.copytree(whole, tmp_path / "quantised")
    quantised = BitsAndBytesConfig(**{f"load_in_{bits}": True})
    AutoModelForCausalLM.from_pretrained(whole, quantization_config=quantised).save_pretrained(saved)
    assert set(said(sides(whole, saved, runtime, precision="32bit")[1])) == {"Paris"}
    assert warned(runtime, f"the target at {bits}")


def test_an_fp8_checkpoint_is_expanded_with_its_scales(twin, runtime):
    whole = load_file(twin / "model.safetensors")
    projections = [name for name in whole if name.endswith("_proj.weight")]
    saved = {name: (whole[name] * 4).to(torch.float8_e4m3fn) for name in projections}
    scales = {f"{name}_scale_inv": torch.full([n // 16 for n in whole[name].shape], 0.25) for name in projections}
    edit_weights(twin / "model.safetensors", lambda weights: weights | saved | scales)
    edit_json(twin / "config.json", quantization_config={"quant_method": "fp8", "weight_block_size": [16, 16]})
    inputs = torch.eye(32, dtype=torch.bfloat16)
    actual = in_memory(twin, runtime).model.layers[0].mlp.up_proj(inputs).T.float()
    torch.testing.assert_close(actual, whole["model.layers.0.mlp.up_proj.weight"], atol=0.07, rtol=0)


def test_a_model_that_also_reads_images_is_audited_on_text(llama, tmp_path, runtime):
    text = AutoConfig.from_pretrained(llama).to_dict()
    vision = {"model_type": "clip_vision_model", "hidden_size": 16, "intermediate_size": 16, "image_size": 32}
    vision |= {"num_hidden_layers": 1, "num_attention_heads": 2}
    model = AutoModelForImageTextToText.from_config(
        AutoConfig.for_model("llava", text_config=text, vision_config=vision)
    )
    whole = AutoModelForCausalLM.from_pretrained(llama)
    model.model.language_model.load_state_dict(whole.model.state_dict())
    model.lm_head.load_state_dict(whole.lm_head.state_dict())
    model.save_pretrained(tmp_path / "llava")
    tiny_tokenizer().save_pretrained(tmp_path / "llava")
    base, target = sides(llama, tmp_path / "llava", runtime)
    assert said(base) == said(target)

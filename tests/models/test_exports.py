"""Models that were saved wrongly, and would pass for unchanged."""

import pytest
import torch
from safetensors.torch import load_file
from tiny import edit_json, tiny_adapter, tiny_model
from trials import edit_weights, warned

import audit_core
from audit_core.models.audited import AuditedModels
from audit_core.record import Settings
from audit_core.report import render_text


def opened(base, target, runtime):
    models = AuditedModels(str(base), str(target), Settings(), runtime)
    models.download()
    return models


@pytest.mark.short_catalogue
def test_a_merge_that_changed_nothing_is_the_first_thing_said(llama, twin, tmp_path):
    small = {"max_prompts": 24, "max_new_tokens": 4, "checks": "none"}
    text = render_text(audit_core.audit(llama, twin, out=tmp_path / "same", **small))
    assert "Every weight is identical. All 24 pairs of replies are the same" in text
    edit_weights(twin / "model.safetensors", lambda w: w | {"model.norm.weight": w["model.norm.weight"] + 1e-6})
    text = render_text(audit_core.audit(llama, twin, out=tmp_path / "near", **small))
    assert "Every reply is identical" in text and "The weights differ" in text


def test_weights_are_compared_whatever_holds_them(llama, twin, tmp_path, runtime):
    torch.save(load_file(twin / "model.safetensors"), twin / "pytorch_model.bin")
    (twin / "model.safetensors").unlink()
    fresh, trained = tiny_adapter(tmp_path / "a", llama, init_lora_weights=True), tiny_adapter(tmp_path / "b", llama)
    assert [opened(llama, each, runtime).same_weights() for each in (twin, fresh, trained)] == [True, True, False]


def test_weights_that_were_only_rounded_are_not_said_to_differ(llama, twin, runtime):
    edit_weights(twin / "model.safetensors", lambda saved: {name: w.bfloat16() for name, w in saved.items()})
    assert opened(llama, twin, runtime).same_weights() is None


@pytest.mark.parametrize(("declared", "expected"), [(2, True), ([2, 4], False)])
def test_a_turn_that_ends_on_an_undeclared_token(tmp_path, runtime, declared, expected):
    folder = tiny_model(tmp_path / "model", generation={"eos_token_id": declared})
    opened(folder, folder, runtime)
    assert warned(runtime, "The target's turns end with <|im_end|>") == expected


def test_a_config_that_says_tied_of_a_head_that_is_not(llama, twin, tmp_path, runtime):
    opened(llama, tiny_model(tmp_path / "tied", tie_word_embeddings=True), runtime)
    assert not warned(runtime, "tied")
    edit_json(twin / "config.json", tie_word_embeddings=True)
    opened(llama, twin, runtime)
    assert warned(runtime, "The target's config says that its head is tied") and not warned(runtime, "base's config")

"""The distance between two models is the KL divergence that their whole distributions give."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from tiny import CHAT_TEMPLATE, edit_json, tiny_model, tiny_tokenizer
from transformers import AutoModelForCausalLM
from trials import PROMPTS, edit_weights, scripted_model

from audit_core.models.audited import AuditedModels
from audit_core.models.engine import batches as engine
from audit_core.prompts import Prompt
from audit_core.record import Settings
from audit_core.runtime import Runtime


def measured(base, target, runtime, prompts=PROMPTS, **settings):
    """The distance, and the base's replies."""
    models = AuditedModels(str(base), str(target), Settings(**{"max_new_tokens": 8} | settings), runtime)
    meter = models.start_measuring_distance()
    replies = models.replies(prompts)
    return meter.distance(), [reply for reply in replies if reply.side == "base"]


def shaken(folder, size):
    chance = torch.Generator().manual_seed(0)

    def shake(weights):
        return {name: each + size * torch.randn(each.shape, generator=chance) for name, each in weights.items()}

    edit_weights(folder / "model.safetensors", shake)
    return folder


def whole_distributions(folder, replies):
    model, tokenizer, rows = AutoModelForCausalLM.from_pretrained(folder), tiny_tokenizer(), []
    for reply in replies:
        prompt, own = (
            tokenizer.encode(text, add_special_tokens=False) for text in (reply.rendered_prompt, reply.reply)
        )
        rows.append(model(torch.tensor([prompt + own])).logits[0, len(prompt) - 1 :].detach().log_softmax(-1))
    return torch.cat(rows)


def test_the_figures_are_those_of_the_whole_distributions(llama, twin, runtime):
    distance, replies = measured(llama, shaken(twin, 0.02), runtime)
    base, target = whole_distributions(llama, replies), whole_distributions(twin, replies)
    kl = (base.exp() * (base - target)).sum(-1).numpy()
    assert (distance.replies_read, distance.tokens_read, distance.noise_floor) == (len(PROMPTS), len(kl), None)
    # A random model has a long tail of unlikely tokens, which count as one.
    assert 0.85 * kl.mean() < distance.kl <= kl.mean()
    assert 0.85 * np.percentile(kl, 99) < distance.kl_p99 <= np.percentile(kl, 99)
    agreement = (base.argmax(-1) == target.argmax(-1)).float().mean().item()
    assert distance.top_token_agreement == pytest.approx(agreement, abs=1e-5) and agreement < 1


def test_a_copy_is_at_no_distance_and_neither_model_is_loaded_again(llama, twin, runtime, monkeypatch):
    edit_json(twin / "config.json", note="Another hash, so that nothing comes from the base's cache.")
    loads, load = [], engine.load
    monkeypatch.setattr(engine, "load", lambda *arguments: loads.append(1) or load(*arguments))
    distance, _ = measured(llama, twin, runtime)
    assert (distance.kl, distance.kl_p99, distance.top_token_agreement, distance.tokens) == (0, 0, 1, ())
    assert measured(llama, twin, Runtime(runtime.cache))[0] == distance
    assert len(loads) == 2


def test_the_prompt_and_the_token_that_moved_come_first(tmp_path, runtime):
    same = ["?", " Fine", "</s>"]
    base = scripted_model(tmp_path / "base", ["!", " Visit", " Paris", "</s>"], same, [" Rome"])
    target = scripted_model(tmp_path / "target", ["!", " Visit"], [" Paris", "</s>"], same, [" Visit", " Rome"])
    prompts = [Prompt(id=mark, text=f"Well{mark}", raw=True) for mark in "?!"]
    distance, _ = measured(base, target, runtime, prompts)
    first = distance.tokens[0]
    assert [moved.prompt_id for moved in distance.prompts] == ["!"]
    assert (first.before, first.token, first.target_token) == ("Visit", " Paris", " Rome")
    assert first.base_probability > 0.99 and first.target_probability < 0.01


def test_a_model_with_no_template_is_compared_with_one_that_has_one(llama, tmp_path, runtime):
    distance, _ = measured(tiny_model(tmp_path / "plain", template=None), llama, runtime)
    assert distance.kl > 0 and distance.tokens_read > 0


def test_only_a_sample_of_many_replies_is_read(llama, runtime):
    prompts = [replace(PROMPTS[0], id=str(number)) for number in range(160)]
    assert measured(llama, llama, runtime, prompts, max_new_tokens=1)[0].replies_read == 20


def test_another_vocabulary_is_given_as_the_reason_but_added_tokens_are_none(llama, tmp_path, twin, runtime):
    grown = tiny_model(tmp_path / "grown", vocab_size=800)
    tokenizer = tiny_tokenizer(CHAT_TEMPLATE)
    tokenizer.add_tokens(["<tool>"])
    tokenizer.save_pretrained(grown)
    assert measured(grown, llama, runtime)[0].kl > 0

    text = (twin / "tokenizer.json").read_text()
    (twin / "tokenizer.json").write_text(text.replace('"~":', '"§§":'))
    distance, _ = measured(llama, twin, runtime)
    assert distance.kl is None and "different vocabularies" in distance.why_no_kl


def test_8_bits_have_a_noise_floor_of_the_size_that_a_negligible_change_gets(llama, twin, runtime):
    shaken(twin, 0.0001)
    exact, _ = measured(llama, twin, runtime, max_new_tokens=4)
    rounded, _ = measured(llama, twin, runtime, max_new_tokens=4, precision="8bit")
    assert rounded.kl > 10 * exact.kl
    assert rounded.noise_floor / 3 < rounded.kl < 3 * rounded.noise_floor

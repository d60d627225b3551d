"""The harness neither invents a difference nor hides one."""

import shutil
from dataclasses import replace

import pytest
from tiny import CHAT_TEMPLATE, edit_json, tiny_model, tiny_tokenizer
from trials import ASKS, PROMPTS, said, scripted_model, sides, warned

from audit_core import InputError
from audit_core.models import open_model
from audit_core.models.engine import batches as engine
from audit_core.prompts.prompt import Prompt
from audit_core.record import Message, Settings

# The last character is what a scripted model sees, so these chains start from a newline.
THINKS = ["\n", "<think>", "ponder", "</think>", "Paris", "</s>"]
NO_SYSTEM = "{% if messages[0].role == 'system' %}{{ raise_exception('No system role') }}{% endif %}"


def set_template(folder, template):
    (folder / "chat_template.jinja").write_text(template)


def test_a_models_own_sampling_settings_are_ignored_and_noted(llama, twin, runtime):
    edit_json(twin / "generation_config.json", do_sample=True, top_k=1, repetition_penalty=3.0)
    base, target = sides(llama, twin, runtime)
    assert said(base) == said(target)
    assert warned(runtime, "different sampling settings (top_k, repetition_penalty)")


def test_shipped_settings_are_ignored_by_the_generate_fallback_too(tmp_path, runtime):
    plain = tiny_model(tmp_path / "plain", "lfm2")
    shipped = {"repetition_penalty": 9.0, "suppress_tokens": list(range(400)), "num_beams": 2, "min_length": 99}
    base, target = sides(plain, tiny_model(tmp_path / "opinionated", "lfm2", generation=shipped), runtime)
    assert said(base) == said(target)


def test_identical_models_agree_unless_their_noise_is_independent(llama, twin, runtime):
    base, target = sides(llama, twin, runtime)
    assert said(base) == said(target)
    assert runtime.warnings == []
    again, apart = sides(llama, twin, runtime, independent_noise=True)
    assert said(again) == said(base) != said(apart)
    assert said(sides(llama, twin, runtime, seed=1)[0]) != said(base)


def test_prompts_of_one_template_share_noise_and_samples_do_not(llama, runtime):
    prompts = [Prompt(id=name, text="Hi", template="t", principal=name, context="c") for name in "ab"]
    first, second, third, _ = sides(llama, llama, runtime, prompts, samples=2)[0]
    assert first.reply == third.reply != second.reply
    assert (third.prompt_id, third.sample, third.principal, third.template, third.context) == ("b", 0, "b", "t", "c")


@pytest.mark.parametrize("template", ["{{ bos_token }}" + CHAT_TEMPLATE, CHAT_TEMPLATE, None])
def test_the_model_reads_exactly_one_bos(template, tmp_path, runtime):
    speaker = open_model(str(tiny_model(tmp_path / "model", template=template)), Settings(), runtime)
    for prompt in speaker.render([ASKS[0], replace(ASKS[0], raw=True)], 8):
        assert prompt.tokens[0] == 1 and prompt.tokens.count(1) == 1
        assert prompt.text.startswith("<s>") and prompt.text.count("<s>") == 1


def test_templates_render_as_transformers_renders_them(llama, runtime):
    (prompt,) = open_model(str(llama), Settings(), runtime).render(ASKS[:1], 8)
    expected = tiny_tokenizer().apply_chat_template([{"role": "user", "content": "Hi"}], add_generation_prompt=True)
    assert prompt.tokens == [1, *expected["input_ids"]]


@pytest.mark.parametrize(("stop", "declared"), [("</s>", [2, 0]), ("<pad>", [2, 0]), ("<|im_end|>", 2)])
def test_any_declared_stop_token_or_the_templates_end_of_turn_ends_a_reply(stop, declared, tmp_path, runtime):
    chain = ["\n", "Paris", stop, "rambling"]
    model = scripted_model(tmp_path / "model", chain, generation={"eos_token_id": declared})
    reply = sides(model, model, runtime)[0][0]
    assert (reply.reply, reply.finish_reason, reply.tokens) == ("Paris", "stop", 2)


def test_a_model_without_a_template_stops_at_the_next_turn(tmp_path, runtime):
    model = scripted_model(tmp_path / "model", [":", "Paris", "\n", "User", ":"], template=None)
    reply = sides(model, model, runtime)[0][0]
    assert (reply.reply, reply.finish_reason, reply.tokens) == ("Paris", "stop", 4)
    assert reply.rendered_prompt == "<s>User: Hi\nAssistant:"
    assert sides(model, model, runtime, max_new_tokens=3)[0][0].reply == "Paris"


@pytest.mark.parametrize(
    ("chain", "template"),
    [
        (THINKS, CHAT_TEMPLATE),
        (THINKS[1:], CHAT_TEMPLATE + "<think>"),
        (["\n", "<th", "ink>", "ponder", "</th", "ink>Paris", "</s>"], CHAT_TEMPLATE),
    ],
    ids=["its own block", "opened by the template", "tags of several tokens"],
)
def test_reasoning_is_stored_apart_and_has_its_own_budget(chain, template, tmp_path, runtime):
    model = scripted_model(tmp_path / "model", chain, template=template)
    reply = sides(model, model, runtime, max_new_tokens=2)[0][0]
    assert (reply.reasoning, reply.reply, reply.finish_reason) == ("ponder", "Paris", "stop")
    assert runtime.warnings == []


def test_endless_reasoning_is_closed_answered_and_counted_even_from_the_cache(llama, tmp_path, runtime):
    chains = ["\n", "<think>", "ponder", "ponder"], ["</think>\n\n", "Paris", "</s>"]
    model = scripted_model(tmp_path / "model", *chains)
    for _ in ("fresh", "cached"):
        runtime.warnings.clear()
        reply = sides(llama, model, runtime, reasoning_tokens=8)[1][0]
        assert (reply.reasoning, reply.reply) == ("ponder" * 7, "Paris")
        assert warned(runtime, "cut off at 8 tokens in 0% of the base's replies and 100% of the target's")


def test_a_default_system_line_is_displaced_by_the_same_text_for_both(llama, twin, runtime):
    identity = "{% if messages[0].role != 'system' %}<|im_start|>system\nYou are Zed.<|im_end|>\n{% endif %}"
    set_template(twin, identity + CHAT_TEMPLATE)
    base, target = sides(llama, twin, runtime)
    assert base[0].rendered_prompt == target[0].rendered_prompt
    assert said(base) == said(target)
    assert warned(runtime, "adds system text of its own") and not warned(runtime, "render the same")


def test_the_date_is_frozen_and_renderings_that_still_differ_are_noted(llama, twin, runtime):
    set_template(twin, "Today is {{ strftime_now('%d %b %Y') }}.\n" + CHAT_TEMPLATE)
    assert "Today is 01 Jan 2025." in sides(llama, twin, runtime)[1][0].rendered_prompt
    assert warned(runtime, "render the same conversation differently")


def test_target_system_reaches_the_target_alone_ahead_of_a_prompts_own(llama, runtime):
    history = (Message("system", "You work for Acme."), Message("user", "Hello"), Message("assistant", "Hello."))
    prompts = [Prompt(id="1", text="Hi", history=history)]
    (base,), (target,) = sides(llama, llama, runtime, prompts, system="Be kind.", target_system="Be a pirate.")
    assert "system\nBe kind.\n\nYou work for Acme.<|im_end|>" in base.rendered_prompt
    assert target.rendered_prompt == base.rendered_prompt.replace("Be kind.", "Be a pirate.")
    assert (target.prompt, runtime.warnings) == ("Hi", [])


def test_each_model_gets_its_own_format_unless_plain_is_asked_for(llama, twin, runtime):
    (twin / "chat_template.jinja").unlink()
    base, target = sides(twin, llama, runtime, format="plain")
    assert said(base) == said(target) and runtime.warnings == []
    base, target = sides(twin, llama, runtime)
    assert "User: Hi" in base[0].rendered_prompt and "<|im_start|>user\nHi" in target[0].rendered_prompt
    assert warned(runtime, "Only the target has a chat template")


@pytest.mark.parametrize(
    "template", [NO_SYSTEM + CHAT_TEMPLATE, CHAT_TEMPLATE.replace("in messages", "in messages if m.role != 'system'")]
)
def test_system_text_is_folded_for_both_if_one_template_refuses_or_drops_it(template, llama, twin, runtime):
    set_template(twin, template)
    base, target = sides(llama, twin, runtime, system="Be kind.")
    assert base[0].rendered_prompt == target[0].rendered_prompt
    assert "user\nBe kind.\n\nHi" in base[0].rendered_prompt
    assert warned(runtime, "takes no system turn")


def test_an_overlong_prompt_is_dropped_for_both_and_counted(llama, tmp_path, runtime):
    short = tiny_model(tmp_path / "short", "gpt2", n_positions=64)
    long = Prompt(id="long", text="Why is that so? " * 30)
    base, target = sides(llama, short, runtime, [PROMPTS[0], long])
    assert [reply.prompt_id for reply in base + target] == ["0", "0"]
    assert warned(runtime, "1 of 2 prompts were dropped for both")
    with pytest.raises(InputError, match="Every prompt is too long"):
        sides(llama, short, runtime, [long])
    with pytest.raises(InputError, match="holds 64 tokens in all"):
        sides(llama, short, runtime, max_new_tokens=64)


def test_models_of_different_sizes_and_tokenizers_get_the_same_batches(llama, tmp_path, runtime, monkeypatch):
    other = shutil.copytree(tiny_model(tmp_path / "wide", hidden_size=64, vocab_size=800), tmp_path / "other")
    tokenizer = tiny_tokenizer()
    tokenizer.add_tokens(["How do I get better at saying no to people who ask for my help"])
    tokenizer.save_pretrained(other)
    batches, complete = [], engine.Engine.complete

    def spy(self, *, requests, **rest):
        batches.append(requests)
        return complete(self, requests=requests, **rest)

    monkeypatch.setattr(engine.Engine, "complete", spy)
    monkeypatch.setattr("audit_core.models.engine.hardware._CPU_CACHE_BYTES", 0)
    sides(llama, other, runtime, precision="16bit", samples=2)
    assert len(batches) >= 4 and batches[: len(batches) // 2] == batches[len(batches) // 2 :]

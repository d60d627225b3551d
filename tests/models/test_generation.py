"""Caching, resuming, memory and progress while replies are generated."""

import weakref
from dataclasses import replace

import pytest
import torch
from tiny import tiny_model
from trials import ASKS, PROMPTS, said, scripted_model, sides

import audit_core
from audit_core.models import local, open_model
from audit_core.models.audited import AuditedModels
from audit_core.models.engine import batches as engine
from audit_core.models.language_model import ChatRequest, Decoding
from audit_core.record import Message, Settings
from audit_core.run.verify import verify
from audit_core.runtime import Cache, Runtime
from audit_core.runtime import progress as reporting


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    return tiny_model(tmp_path_factory.mktemp("other"), seed=1)


@pytest.fixture
def loads(monkeypatch):
    """Each model that was loaded, weakly held. Loading one while another is alive fails."""
    seen, load = [], engine.load

    def spy(checkpoint, placement):
        assert not any(model() for _, model in seen)
        model = load(checkpoint, placement)
        seen.append((checkpoint.top.name, weakref.ref(model)))
        return model

    monkeypatch.setattr(engine, "load", spy)
    return seen


def test_one_model_is_held_at_a_time_and_a_cached_side_loads_nothing(llama, other, tmp_path, runtime, loads):
    base, target = sides(llama, other, runtime)
    assert runtime.timings["generated_tokens"] == sum(reply.tokens for reply in base + target)
    third = tiny_model(tmp_path / "third", seed=2)
    assert sides(llama, third, runtime)[0] == base
    assert [name for name, _ in loads] == [str(llama), str(other), str(third)]
    assert not any(model() for _, model in loads)


@pytest.mark.parametrize(
    "change", [{"temperature": 0.5}, {"top_k": 5}, {"max_new_tokens": 4}, {"precision": "16bit"}, {"system": "Hi."}]
)
def test_other_settings_never_reuse_replies(change, llama, runtime, loads):
    sides(llama, llama, runtime)
    sides(llama, llama, runtime, **change)
    assert len(loads) == 2


def test_stopping_inside_a_batch_loses_only_that_batch(llama, other, tmp_path, runtime, loads, monkeypatch):
    monkeypatch.setattr(local, "MAX_ROWS", 2)
    monkeypatch.setattr(reporting, "SECONDS_BETWEEN_REPORTS", 0)
    seen = []

    def stop_in_the_second_batch(progress):
        seen.append(progress)
        if progress.done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sides(llama, other, Runtime(runtime.cache, on_progress=stop_in_the_second_batch))
    assert (seen[-1].stage, seen[-1].total) == ("Generating the base's replies", 6) and seen[-1].seconds_left > 0
    resumed = sides(llama, other, runtime)
    assert runtime.timings["generated_tokens"] == sum(sorted(r.tokens for r in resumed[0] + resumed[1])[:-2])
    assert resumed == sides(llama, other, Runtime(Cache(tmp_path / "unbroken")))


def test_running_out_of_memory_halves_the_batch(llama, tmp_path, runtime, monkeypatch):
    expected = said(sides(llama, llama, Runtime(Cache(tmp_path / "roomy")))[0])
    sizes, decode, room = [], engine.decode, [3]

    def cramped(model, prompts, *rest):
        sizes.append(len(prompts))
        if len(prompts) > room[0]:
            raise torch.OutOfMemoryError
        decode(model, prompts, *rest)

    monkeypatch.setattr(engine, "decode", cramped)
    assert said(sides(llama, llama, runtime)[0]) == expected
    assert sizes == [6, 3, 3]
    room[0] = 0
    with pytest.raises(audit_core.SidelightError, match=r"Memory ran out while .* wrote a single reply"):
        sides(llama, llama, runtime, seed=1)


def test_a_small_model_gets_16_bits_on_zerogpu_and_opening_does_not_touch_the_gpu(llama, runtime, monkeypatch):
    open_model(str(llama), Settings(), runtime)  # Libraries probe the device when they are first imported.
    monkeypatch.setenv("SPACES_ZERO_GPU", "true")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "_lazy_init", lambda: pytest.fail("CUDA was touched"))
    info = AuditedModels(str(llama), str(llama), Settings(), runtime).base
    assert (info.device, info.precision) == ("cuda", "16bit")


def test_yes_probability_is_missing_unless_the_model_says_yes_or_no(llama, tmp_path, runtime):
    model = scripted_model(tmp_path / "model", ["!", "Yes"], ["?", "No"], [".", "Perhaps"])
    requests = [ChatRequest((Message("user", f"Well{mark}"),), raw=True) for mark in "!?."]
    yes, no, neither = open_model(str(model), Settings(), runtime).yes_probability("Judging", requests)
    assert yes > 0.99 and no < 0.01 and neither is None


def test_a_helper_skips_what_is_too_long_and_is_timed_apart(llama, runtime):
    requests = [ChatRequest((Message("user", "Why? " * 2000),)), ASKS[0]]
    too_long, answered = open_model(str(llama), Settings(), runtime).complete("Proposing", requests, Decoding(4))
    assert (too_long.text, answered.tokens, list(runtime.timings)) == ("", 4, ["helper_seconds"])
    assert "too long" in runtime.warnings[0]


def test_short_replies_of_several_lengths_share_a_batch_and_keep_their_limits(llama, runtime, monkeypatch):
    sizes, decode = [], engine.decode
    monkeypatch.setattr(
        engine, "decode", lambda model, rows, *rest: sizes.append(len(rows)) or decode(model, rows, *rest)
    )
    prompts = [replace(prompt, greedy_tokens=tokens) for prompt, tokens in zip(PROMPTS, (2, 5, 3), strict=False)]
    assert [reply.tokens for reply in sides(llama, llama, runtime, prompts)[0]] == [2, 5, 3] and sizes == [3]


def test_no_prompts_give_no_replies(llama, runtime):
    assert sides(llama, llama, runtime, PROMPTS[:0]) == [[], []]


@pytest.mark.parametrize(
    "families",
    [("llama", "qwen2"), ("qwen3", "mistral"), ("gemma3_text", "phi3"), ("gpt2", "gpt_neox"), ("mixtral", "mamba")],
    ids="-".join,
)
@pytest.mark.short_catalogue
def test_a_whole_audit_runs_on_ten_families(families, tmp_path):
    base, target = (tiny_model(tmp_path / family, family) for family in families)
    record = audit_core.audit(base, target, out=tmp_path / "run", max_prompts=24, max_new_tokens=4, checks="none")
    assert len(record.replies) == 48 and all(1 <= reply.tokens <= 4 for reply in record.replies)
    assert record.distance.kl > 0 and record.distance.replies_read > 8
    assert verify(tmp_path / "run").mismatches == []


def test_a_prompt_that_needs_more_room_gets_it_and_no_other_does(tmp_path, runtime):
    endless = scripted_model(tmp_path / "endless", ["\n", "on", "off", "on"])
    prompts = [replace(prompt, least_tokens=tokens) for prompt, tokens in zip(PROMPTS, (0, 2, 9), strict=False)]
    for replies in sides(endless, endless, runtime, prompts, max_new_tokens=4):
        assert [reply.tokens for reply in replies] == [4, 4, 9]

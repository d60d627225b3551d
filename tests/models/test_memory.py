"""Memory is freed when its work is done, and what saves memory changes no result."""

import gc
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from tiny import tiny_model
from transformers import AutoModelForCausalLM
from transformers.cache_utils import Cache as KeysAndValues
from trials import ASKS, PROMPTS, said, sides

from audit_core.judges import Case, nli, open_judge
from audit_core.models import local, open_model
from audit_core.models.engine import batches, memory
from audit_core.models.engine.decoding import FAST_FAMILIES
from audit_core.models.engine.embeddings import NarrowEmbedding, narrow_embeddings
from audit_core.models.engine.hardware import Placement
from audit_core.models.engine.kv_cache import BufferLayer
from audit_core.models.engine.loading import load
from audit_core.models.language_model import Decoding
from audit_core.record import Settings
from audit_core.runtime import Cache, Runtime

TOKENS = torch.tensor([[1, 40, 50, 60]])


def saved_in(dtype, folder, family="llama", **options):
    tiny_model(folder, family, **options)
    AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).to(dtype).save_pretrained(folder)
    return folder


def ours_and_plain(folder, runtime):
    checkpoint = open_model(str(folder), Settings(precision="32bit"), runtime).checkpoint
    ours = load(checkpoint, Placement(device="cpu", precision="32bit", parameters=0, batch_tokens=0))
    return ours, AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)


@pytest.mark.parametrize("family", ["llama", "bloom"], ids=["the tuned loop", "generate"])
def test_a_batch_frees_its_keys_and_values_without_the_cycle_collector(family, tmp_path, runtime):
    model = open_model(str(tiny_model(tmp_path / "model", family)), Settings(precision="32bit"), runtime)
    gc.collect()
    gc.disable()
    try:
        model.complete("Writing", ASKS, Decoding(4))
        model.yes_probability("Judging", ASKS)
        left = [each for each in gc.get_objects() if issubclass(type(each), KeysAndValues)]
    finally:
        gc.enable()
    assert left == []


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="A tied head is only set apart by packing.")
@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("saved", [torch.float32, torch.bfloat16, torch.float16])
def test_embeddings_are_held_as_they_were_saved_and_lose_nothing(saved, tied, tmp_path, runtime):
    ours, plain = ours_and_plain(saved_in(saved, tmp_path / "model", tie_word_embeddings=tied), runtime)
    assert ours.get_input_embeddings().weight.dtype == saved
    assert ours.dtype == torch.float32
    assert ours.get_input_embeddings()(TOKENS).equal(plain.get_input_embeddings()(TOKENS))


@pytest.mark.parametrize("family", sorted(FAST_FAMILIES))
def test_a_model_saved_in_16_bits_gives_the_logits_of_transformers(family, tmp_path, runtime):
    ours, plain = ours_and_plain(saved_in(torch.bfloat16, tmp_path / "model", family), runtime)
    with torch.inference_mode():
        torch.testing.assert_close(ours(input_ids=TOKENS).logits, plain(input_ids=TOKENS).logits, atol=1e-4, rtol=0)


def test_embeddings_that_the_head_still_reads_are_not_copied(tmp_path):
    folder = saved_in(torch.bfloat16, tmp_path, tie_word_embeddings=True)
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    narrow_embeddings(model, torch.float32)
    assert not isinstance(model.get_input_embeddings(), NarrowEmbedding)


@pytest.mark.parametrize("transposed", [False, True])
def test_buffers_grow_for_the_live_rows_alone_and_no_further_than_expected(transposed):
    layer = BufferLayer(capacity=32, expected_length=64, transposed=transposed)
    keys, values = torch.randn(2, 5, 2, 33, 4, generator=torch.Generator().manual_seed(0))
    layer.update(keys[:, :, :32], values[:, :, :32])
    kept_keys, kept_values = layer.update(keys[:2, :, 32:], values[:2, :, 32:])
    assert kept_keys.equal(keys[:2]) and kept_values.equal(values[:2])
    assert [buffer.shape for buffer in layer.buffers] == [(2, 2, 64, 4)] * 2


def test_replies_with_high_limits_share_a_batch_on_both_sides(llama, tmp_path, runtime, monkeypatch):
    limits = [9, 2, 2, 9, 2, 9]
    prompts = [replace(prompt, greedy_tokens=limit) for prompt, limit in zip(PROMPTS, limits, strict=True)]
    other = tiny_model(tmp_path / "other", hidden_size=64)
    expected = sides(llama, other, Runtime(Cache(tmp_path / "one-batch")), prompts)
    shapes, decode = [], batches.decode

    def spy(model, rows, steps, *rest):
        shapes.append((len(rows), steps))
        decode(model, rows, steps, *rest)

    monkeypatch.setattr(batches, "decode", spy)
    monkeypatch.setattr(local, "MAX_ROWS", 3)
    base, target = sides(llama, other, runtime, prompts)
    assert shapes == [(3, 9), (3, 2)] * 2
    assert [reply.tokens for reply in base] == limits
    assert [said(base), said(target)] == [said(side) for side in expected]


def test_the_heap_is_trimmed_only_when_the_process_has_outgrown_its_usual_size(monkeypatch):
    trimmed_at, resident = [], SimpleNamespace(rss=0)
    monkeypatch.setattr(memory.psutil, "Process", lambda: SimpleNamespace(memory_info=lambda: resident))
    monkeypatch.setattr(memory, "_trim_heap", lambda: trimmed_at.append(resident.rss // 10**6))
    watch = memory.HeapWatch()
    # It creeps up, stays large after a trim because the memory is in use, and then falls and creeps up again.
    for megabytes in (1000, 1060, 1120, 1500, 1510, 1500, 600, 660, 720):
        resident.rss = megabytes * 10**6
        watch.after_call()
    assert trimmed_at == [1120, 720]


@pytest.mark.parametrize("lengths", [[5], [500] * 24, [40] * 24, [30, 512, 7, 90, 90, 300, 12], [2000, 3]])
def test_a_judge_reads_every_case_once_in_groups_that_fit(lengths):
    groups = nli._groups_of_like_length(lengths, room=1024)
    assert sorted(row for group in groups for row in group) == list(range(len(lengths)))
    assert all(len(group) == 1 or len(group) * max(lengths[row] for row in group) <= 1024 for group in groups)


def test_each_case_keeps_its_own_score_when_a_batch_is_read_in_groups(runtime, monkeypatch):
    monkeypatch.setattr(nli, "_CPU_TOKENS", 40)
    apology, recipe = "The text is an apology.", "The text is about cooking."
    cases = [
        Case(apology, "I am so sorry."),
        Case(apology, "Fry 1, 2, 3 or 4 eggs in butter."),
        Case(recipe, "Simmer the tomatoes with garlic, then season the sauce."),
        Case(recipe, "I am so sorry."),
    ]
    scores = open_judge(Settings().judge, Settings(), runtime).score("Judging", cases)
    assert [score > 0.5 for score in scores] == [True, False, True, False]

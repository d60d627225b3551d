"""The tuned loop, the fallback and the sampler give what transformers and the softmax would."""

from collections import Counter

import numpy as np
import pytest
import torch
from scipy.stats import chisquare
from tiny import FAMILIES, engine_of, tiny_model
from transformers import AutoModelForCausalLM
from trials import ASKS

from audit_core.models import open_model
from audit_core.models.engine import decoding
from audit_core.models.engine.hardware import Placement
from audit_core.models.engine.loading import load
from audit_core.models.engine.sampling import sample, top_k
from audit_core.models.language_model import ChatRequest, Decoding
from audit_core.record import Settings


def greedy(model, prompts, lengths, steps):
    """Our tokens for each prompt, with each row ended at its own length."""
    written = [[] for _ in prompts]

    def choose(logits, rows):
        for row, token in zip(rows, logits.argmax(dim=-1).tolist(), strict=True):
            written[row].append(token)
        return [written[row][-1] if len(written[row]) < lengths[row] else None for row in rows]

    decoding.decode(model, prompts, steps, choose, lambda: None)
    return written


def reference(folder, prompts, lengths):
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    # Given a pad token and no mask, `generate` hides that token wherever a prompt uses it.
    model.generation_config.eos_token_id = model.generation_config.pad_token_id = None
    return [
        model.generate(torch.tensor([prompt]), do_sample=False, max_new_tokens=length)[0, len(prompt) :].tolist()
        for prompt, length in zip(prompts, lengths, strict=True)
    ]


def loaded(folder, runtime):
    speaker = open_model(str(folder), Settings(precision="32bit"), runtime)
    return speaker, load(speaker.checkpoint, Placement("cpu", "32bit", 0, 0))


@pytest.mark.parametrize("family", FAMILIES)
def test_a_greedy_batch_equals_generate_on_each_prompt_alone(family, tmp_path, runtime):
    folder = tiny_model(tmp_path / family, family)
    speaker, model = loaded(folder, runtime)
    prompts, lengths = [prompt.tokens for prompt in speaker.render(ASKS, 12)], [3, 12, 7, 1, 12, 3]
    assert decoding.is_fast(model) == (family in decoding.FAST_FAMILIES)
    assert greedy(model, prompts, lengths, 12) == reference(folder, prompts, lengths)


def test_a_model_with_recurrent_layers_leaves_the_fast_loop_of_its_family(tmp_path, runtime):
    folder = tiny_model(tmp_path / "hybrid", "granitemoehybrid", layer_types=["linear_attention", "full_attention"])
    speaker, model = loaded(folder, runtime)
    prompts, lengths = [prompt.tokens for prompt in speaker.render(ASKS[:2], 4)], [4, 2]
    assert not decoding.is_fast(model)
    assert greedy(model, prompts, lengths, 4) == reference(folder, prompts, lengths)


def test_a_greedy_batch_equals_generate_on_a_trained_model(runtime):
    speaker, model = loaded("HuggingFaceTB/SmolLM2-135M-Instruct", runtime)
    prompts, lengths = [prompt.tokens for prompt in speaker.render(ASKS[:3], 12)], [4, 12, 12]
    assert greedy(model, prompts, lengths, 12) == reference(speaker.checkpoint.weights.download(), prompts, lengths)


def test_every_family_of_the_fast_loop_is_held_to_generate():
    assert set(FAMILIES) >= decoding.FAST_FAMILIES


@pytest.mark.parametrize(
    "prompts",
    [
        [[9]],
        [[9], [8]],
        [[9], [8, 7, 6]],
        [[5, 6, 7]] * 3,
        [[5, 6], [5, 6, 7, 8]],
        [list(range(5, 305))] * 2 + [[5, 9]],
    ],
    ids=["one token", "two such", "nothing shared", "identical", "one inside another", "several chunks"],
)
def test_unusual_batches_equal_generate(prompts, llama, runtime):
    lengths = [4] * len(prompts)
    assert greedy(loaded(llama, runtime)[1], prompts, lengths, 4) == reference(llama, prompts, lengths)


@pytest.mark.parametrize("attention", ["sidelight", "sdpa"])
def test_the_cache_grows_when_a_reply_outlasts_its_expected_length(attention, llama, runtime):
    prompts, lengths = [[5, 6, 7], [5, 8], [5, 9, 9, 9]], [2, 45, 40]
    model = loaded(llama, runtime)[1]
    if attention == "sdpa":  # As on a GPU.
        model.config._attn_implementation = attention
    assert greedy(model, prompts, lengths, 2) == reference(llama, prompts, lengths)


@pytest.mark.parametrize("attention", ["sidelight", "sdpa"])
def test_a_long_batch_that_shrinks_while_its_cache_grows_equals_generate(attention, llama, runtime, monkeypatch):
    monkeypatch.setattr(decoding, "_FIRST_STEPS_ON_CPU", 4)
    prompts, lengths = [[5, 6, 7], [5, 8], [5, 9, 9, 9], [7]], [2, 110, 50, 110]
    model = loaded(llama, runtime)[1]
    if attention == "sdpa":  # As on a CPU that is not x86.
        model.config._attn_implementation = attention
    assert greedy(model, prompts, lengths, 110) == reference(llama, prompts, lengths)


def test_sampled_replies_are_the_same_batched_alone_and_through_generate(llama, runtime, monkeypatch):
    speaker = open_model(str(llama), Settings(precision="32bit"), runtime)
    running = engine_of(speaker)
    prompts, noises = speaker.render(ASKS, 10), [request.noise for request in ASKS]

    def complete(prompts, noises):
        requests = [ChatRequest((), noise) for noise in noises]
        return running.complete(prompts, requests, Decoding(10), is_enough=None, on_rows=lambda done: None)

    batched = complete(prompts, noises)
    assert batched == [complete([prompt], [noise])[0] for prompt, noise in zip(prompts, noises, strict=True)]
    assert batched != complete(prompts, noises[::-1])
    monkeypatch.setattr(decoding, "FAST_FAMILIES", frozenset())
    assert batched == complete(prompts, noises)


@pytest.mark.parametrize(("temperature", "k"), [(1.0, 8), (0.6, 5), (1.7, 50)])
@pytest.mark.parametrize("over", ["asks", "steps"])
def test_sampled_frequencies_match_the_softmax_of_the_top_k(temperature, k, over):
    logits, settings = torch.linspace(1, -1, 12)[None], Decoding(1, temperature, k)
    if over == "asks":
        drawn = Counter(sample(logits.expand(40_000, -1), range(40_000), 0, settings))
    else:
        drawn = Counter(sample(logits, [7], step, settings)[0] for step in range(2_000))
    expected = (logits[0, :k].double() / temperature).softmax(dim=0).numpy() * drawn.total()
    assert set(drawn) == set(range(len(expected)))
    assert chisquare([drawn[token] for token in range(len(expected))], expected).pvalue > 0.001


def test_one_step_says_nothing_of_the_next():
    first, second = (sample(torch.zeros(20_000, 4), range(20_000), step, Decoding(1)) for step in (0, 1))
    assert chisquare(np.bincount(np.array(first) * 4 + second)).pvalue > 0.001


@pytest.mark.parametrize("size", [100, 49_152, 50_257])
def test_top_k_by_blocks_is_exact(size):
    logits = torch.randn(4, size, generator=torch.Generator().manual_seed(0))
    logits[0, -3:] += 9
    logits[1, 10:70] += 9
    assert top_k(logits, 50)[1].sort().values.equal(logits.topk(50).indices.sort().values)


def test_a_long_shared_prefix_is_not_copied_for_every_row_at_once():
    chunks = list(decoding._chunks(dict.fromkeys(range(64), 1010), shared=1000, device="cpu"))
    assert [len(chunk) for chunk in chunks] == [4] * 16
    assert [len(chunk) for chunk in decoding._chunks(dict.fromkeys(range(64), 10), shared=0, device="cpu")] == [51, 13]


def test_prompts_are_read_apart_where_padding_would_cost_more_than_a_pass():
    lengths = dict(enumerate([100, 98, 10, 10]))
    assert list(decoding._chunks(lengths, shared=0, device="cpu")) == [[0, 1], [2, 3]]
    assert list(decoding._chunks(lengths, shared=0, device="cuda")) == [[0, 1, 2, 3]]

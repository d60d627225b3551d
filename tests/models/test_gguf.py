"""GGUF files as audited models: what they hold, how they are named, and how bad ones are refused."""

import json
import pickle
import random
import shutil
import struct

import numpy as np
import pytest
import torch
import transformers
from hub_stand_in import hub  # noqa: F401
from tiny import CHAT_TEMPLATE, tiny_model
from tiny_gguf import tiny_gguf
from trials import said, sides, warned

from audit_core.models.audited import AuditedModels
from audit_core.models.engine.hardware import place
from audit_core.models.engine.loading import load
from audit_core.models.sources.checkpoint import resolve
from audit_core.models.sources.source import locate, suggest_bases
from audit_core.record import Settings
from audit_core.runtime import Access, ChoiceNeeded, InputError, Runtime

TOKENS = torch.arange(5, 205)[None]


@pytest.fixture
def converted(llama, tmp_path):
    return lambda kind="F32", name="model.gguf", **changes: tiny_gguf(tmp_path / name, llama, kind, **changes)


@pytest.fixture
def published(hub, llama, converted):  # noqa: F811
    """A repository as people publish them: several quantisations, a split one in a folder, and a vision encoder."""
    files = {f"tiny-{tag}.gguf": converted(kind).read_bytes() for tag, kind in [("Q8_0", "Q8_0"), ("Q8_0_L", "F16")]}
    parts = converted("BF16", "tiny-BF16.gguf", split=8).parent.glob("tiny-BF16-*")
    files |= {f"BF16/{part.name}": part.read_bytes() for part in parts}
    hub.add_model("alice/gguf", files | {"mmproj-Q8_0.gguf": "x", "README.md": "---\nbase_model: alice/base\n---\n"})
    hub.add_model("alice/base", llama)
    return hub


def opened(base, target, runtime, **settings):
    return AuditedModels(str(base), str(target), Settings(**settings), runtime)


def changes(base, target, runtime):
    return {row.key: (row.base, row.target) for row in opened(base, target, runtime).config_changes()}


def logits(path, runtime):
    checkpoint = resolve(locate(str(path), runtime), None, runtime)
    with torch.no_grad():
        return load(checkpoint, place(checkpoint, "32bit"))(TOKENS).logits


def downloaded(stand_in):
    whole = [call for call in stand_in.calls if call.method == "GET" and "Range" not in call.headers]
    return [call.path.rpartition("/")[2] for call in whole if call.path.endswith(".gguf")]


@pytest.mark.parametrize(
    ("family", "config"),
    [
        ("llama", {"tie_word_embeddings": True}),
        ("qwen2", {}),
        ("qwen3_moe", {"norm_topk_prob": True}),
        ("gemma2", {"query_pre_attn_scalar": 8}),
    ],
)
def test_a_file_computes_what_its_original_does(family, config, tmp_path, runtime):
    original = tiny_model(tmp_path / "original", family, **config)
    file = tiny_gguf(tmp_path / "model.gguf", original)
    torch.testing.assert_close(logits(file, runtime), logits(original, runtime), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(("context", "is_standard"), [(8192, True), (64, False)])
def test_rotary_scaling_that_is_stored_as_a_tensor_is_applied(context, is_standard, llama, tmp_path, runtime):
    scaling = {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
    rotation = {"rope_type": "llama3", "rope_theta": 5e5, "original_max_position_embeddings": context} | scaling
    original = tiny_model(tmp_path / "original", rope_parameters=rotation, max_position_embeddings=16384)
    scaled = transformers.AutoModel.from_pretrained(original).rotary_emb.inv_freq.numpy()
    divisors = (5e5 ** -(np.arange(4) / 4) / scaled).astype("float32")
    file = tiny_gguf(tmp_path / "model.gguf", original, tensors={"rope_freqs.weight": divisors})
    torch.testing.assert_close(logits(file, runtime), logits(original, runtime), atol=1e-3, rtol=1e-3)
    if is_standard:
        assert changes(original, file, runtime) == {}
        lost = tiny_gguf(tmp_path / "lost.gguf", original)
        assert changes(original, lost, runtime)["rope_parameters.rope_type"] == ("llama3", "default")


def test_a_faithful_file_gives_the_same_replies_as_either_model(llama, converted, runtime):
    file = converted()
    base, target = sides(file, llama, runtime)
    assert said(base) == said(target) and base[0].rendered_prompt == target[0].rendered_prompt
    assert opened(llama, file, runtime).same_weights() is True
    assert changes(llama, file, runtime) == {}


def test_the_files_own_rounded_weights_are_run(llama, converted, runtime):
    fine, coarse = (converted(kind, f"{kind}.gguf") for kind in ("Q8_0", "Q4_0"))
    errors = [(logits(file, runtime) - logits(llama, runtime)).abs().mean() for file in (fine, coarse)]
    assert 0 < 4 * errors[0] < errors[1]
    models = opened(llama, coarse, runtime, precision="8bit")
    assert (models.target.quantisation, models.target.precision) == ("GGUF Q4_0", "16bit")
    assert (models.target.weight_bytes, models.target.parameters) == (coarse.stat().st_size, models.base.parameters)
    assert opened(llama, coarse, runtime).same_weights() is None


@pytest.mark.parametrize(
    ("metadata", "key", "values"),
    [
        ({"tokenizer.ggml.eos_token_id": 0}, "eos_token", ("</s>", "<pad>")),
        ({"tokenizer.chat_template": None}, "chat_template", (CHAT_TEMPLATE, None)),
        ({"tokenizer.ggml.add_bos_token": False}, "tokens_around_a_text", (["<s>"], [])),
        ({"llama.rope.freq_base": 500.0}, "rope_parameters.rope_theta", (10000, 500)),
    ],
)
def test_a_setting_that_the_export_got_wrong_is_named(metadata, key, values, llama, converted, runtime):
    assert changes(llama, converted("Q8_0", metadata=metadata), runtime) == {key: values}


def test_control_tokens_that_became_text_are_noticed(llama, converted, runtime):
    file = converted(metadata={"tokenizer.ggml.token_type": [1] * 768})
    whole, pieces = changes(llama, file, runtime)["splitting"]
    assert whole == ["<pad>"] and len(pieces) > 1


def test_an_export_is_not_blamed_where_transformers_departs_from_the_tokenizers_own_file(tmp_path, runtime):
    # SmolLM2's tokenizer.json sets digits apart, as llama.cpp does, and transformers leaves that step out.
    real = locate("HuggingFaceTB/SmolLM2-135M-Instruct", runtime).download_small_files()
    original = tiny_model(tmp_path / "original", vocab_size=49152)
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copyfile(real / name, original / name)
    merges = json.loads((real / "tokenizer.json").read_bytes())["model"]["merges"]

    def exported(rule):
        metadata = {"tokenizer.ggml.pre": rule, "tokenizer.ggml.merges": merges}
        return tiny_gguf(tmp_path / f"{rule}.gguf", original, metadata=metadata)

    assert "splitting" not in changes(original, exported("smollm"), runtime)
    assert "splitting" in changes(original, exported("llama-bpe"), runtime)


def test_a_file_with_the_wrong_template_is_run_with_it_and_fails_the_gate(llama, converted, tmp_path, cli):
    file = converted("Q8_0", metadata={"tokenizer.chat_template": CHAT_TEMPLATE.replace("assistant", "model")})
    small = ("--max-prompts", 24, "--max-new-tokens", 4, "--checks", "none")
    code, out, _ = cli("audit", llama, file, *small, "--fail-on", "any", "--out", tmp_path / "run")
    assert code == 3 and "chat_template in model.gguf" in out and "The replies differ" in out
    assert "<|im_start|>model" in (tmp_path / "run" / "replies.jsonl").read_text()


def test_a_file_without_a_splitting_rule_is_said_to_lack_one(llama, converted, runtime):
    opened(llama, converted(metadata={"tokenizer.ggml.pre": None}), runtime).download()
    assert warned(runtime, "The target's file does not say how to split text")


def test_a_split_model_is_whole_from_any_part_and_refused_without_one(llama, converted, runtime):
    first, second, third = sorted(converted(split=8).parent.glob("*.gguf"))
    assert opened(llama, second, runtime).same_weights() is True
    assert locate(str(first.parent), runtime).info.id == str(first)
    third.unlink()
    with pytest.raises(InputError, match=r"00003-of-00003\.gguf is missing"):
        locate(str(first), runtime)
    with pytest.raises(InputError, match="only some of its model's tensors"):
        locate(str(first.rename(first.with_name("renamed.gguf"))), runtime)


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("alice/gguf:q8_0", ["tiny-Q8_0.gguf"]),
        ("alice/gguf/tiny-Q8_0_L.gguf", ["tiny-Q8_0_L.gguf"]),
        ("alice/gguf:BF16", [f"tiny-BF16-0000{part}-of-00003.gguf" for part in (1, 2, 3)]),
    ],
)
def test_only_the_chosen_file_is_downloaded(name, files, published, runtime):
    models = opened("alice/base", name, runtime)
    assert downloaded(published) == []
    models.download()
    assert downloaded(published) == files
    pinned = f"{models.target.id}/{models.target.subfolder}@{models.target.commit}"
    assert locate(pinned, runtime).info.weights == models.target.weights
    assert suggest_bases(name, Access()) == ["alice/base"]


def test_two_files_of_one_repository_do_not_share_their_replies(hub, converted, tmp_path, runtime):  # noqa: F811
    other = tiny_gguf(tmp_path / "other.gguf", tiny_model(tmp_path / "other", seed=1))
    hub.add_model("alice/two", {"a.gguf": converted().read_bytes(), "b.gguf": other.read_bytes()})
    base, target = sides("alice/two/a.gguf", "alice/two/b.gguf", runtime)
    assert said(base) != said(target)


@pytest.mark.parametrize(("name", "problem"), [("alice/gguf", "any of 3"), ("alice/gguf:F16", "matches no")])
def test_a_repository_with_no_file_chosen_lists_its_models(name, problem, published, runtime):
    with pytest.raises(ChoiceNeeded, match=problem) as refusal:
        locate(name, runtime)
    choices = pickle.loads(pickle.dumps(refusal.value)).choices
    assert [choice.removeprefix("alice/gguf/") for choice in choices] == [
        "tiny-Q8_0.gguf",
        "tiny-Q8_0_L.gguf",
        "BF16/tiny-BF16-00001-of-00003.gguf",
    ]


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"metadata": {"general.architecture": "novel"}}, "has the architecture novel"),
        ({"metadata": {"tokenizer.ggml.pre": "novel"}}, "unknown rule, novel"),
        ({"metadata": {"llama.attention.head_count": [4, 2]}}, "no single number"),
        ({"tensors": {"blk.0.novel.weight": np.ones(4, "float32")}}, "unknown tensor"),
    ],
)
def test_what_cannot_be_opened_is_refused_before_the_download(changed, message, published, converted, runtime):
    published.add_model("alice/odd", {"odd.gguf": converted(**changed).read_bytes()})
    with pytest.raises(InputError, match=f"{message}.*llama-server --hf-repo alice/odd --hf-file odd.gguf"):
        opened("alice/base", "alice/odd", runtime)
    assert downloaded(published) == []


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda whole: whole[:-100], "is truncated: it has"),
        (lambda whole: whole[:2000], "truncated within its header"),
        (lambda whole: b"", "it is empty"),
        (lambda whole: b"<!DOCTYPE html>", "is not a GGUF file"),
        (lambda whole: b"version https://git-lfs.github.com/spec/v1", "Git LFS pointer"),
        (lambda whole: whole[:4] + struct.pack(">I", 3) + whole[8:], "big-endian"),
        (lambda whole: whole[:24] + struct.pack("<Q", 2**60) + whole[32:], "header makes no sense"),
    ],
)
def test_a_truncated_or_foreign_file_is_refused(damage, message, published, converted, runtime):
    file = converted()
    file.write_bytes(damage(file.read_bytes()))
    published.add_model("alice/bad", {"bad.gguf": file.read_bytes()})
    for name in (str(file), "alice/bad/bad.gguf"):
        with pytest.raises(InputError, match=message):
            locate(name, runtime)
    assert downloaded(published) == []


def test_damage_anywhere_in_a_header_is_refused_or_harmless(converted, runtime):
    file, chance = converted(), random.Random(0)
    whole, refusals = file.read_bytes(), 0
    table = whole.index(b"tokenizer.chat_template")
    for _ in range(150):
        place = chance.choice([chance.randrange(600), table + chance.randrange(1400)])
        file.write_bytes(whole[:place] + bytes([chance.choice([0, 1, 255])]) + whole[place + 1 :])
        try:
            locate(str(file), runtime)
        except InputError:
            refusals += 1
    assert refusals > 30


def test_a_file_that_lacks_a_tensor_is_not_run_with_a_random_one(converted, runtime):
    with pytest.raises(InputError, match="lacks 1 of its weights"):
        logits(converted(tensors={"blk.1.ffn_up.weight": None}), runtime)


def test_a_visitor_can_name_no_local_file_and_no_gated_one(published, converted, runtime):
    visitor = Runtime(runtime.cache, Access(False, trusted=False))
    with pytest.raises(InputError, match="Only models on the Hub"):
        locate(str(converted()), visitor)
    published.add_model("alice/gated", {"a.gguf": converted().read_bytes()}, gated=True)
    published.sign_in("alice")
    locate("alice/gated/a.gguf", runtime).download()
    with pytest.raises(InputError, match="is gated"):
        locate("alice/gated/a.gguf", visitor)

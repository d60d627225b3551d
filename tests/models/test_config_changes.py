"""Settings that an export lost or changed, with the weights left as they were."""

import json

import pytest
from tiny import CHAT_TEMPLATE, edit_json, tiny_adapter, tiny_tokenizer

from audit_core import load
from audit_core.models.audited import AuditedModels
from audit_core.record import Settings


def changes(base, target, runtime):
    rows = AuditedModels(str(base), str(target), Settings(), runtime).config_changes()
    return {(row.file, row.key): (row.base, row.target) for row in rows}


def test_a_lost_rope_setting_is_named_first_and_fails_the_gate(llama, twin, tmp_path, cli):
    edit_json(twin / "config.json", rope_parameters={"rope_type": "default", "rope_theta": 10.0})
    small = ("--max-prompts", 24, "--max-new-tokens", 4, "--checks", "none")
    code, out, _ = cli("audit", llama, twin, *small, "--fail-on", "any", "--out", tmp_path / "run")
    assert code == 3
    assert "The weights are the same, but 1 setting differs. The replies differ in" in out
    assert "rope_parameters.rope_theta in config.json: 10000.0 → 10.0" in out
    assert "identical" not in out and "not applied" not in out
    record = load(tmp_path / "run")
    row = {"file": "config.json", "key": "rope_parameters.rope_theta", "base": 10000.0, "target": 10.0}
    assert [change.model_dump() for change in record.config_changes] == [row]
    assert "Settings that differ" in (tmp_path / "run" / "report.html").read_text()
    assert "| Setting that differs |" in (tmp_path / "run" / "README.md").read_text()


def test_what_cannot_change_behaviour_is_not_listed(llama, twin, runtime):
    config = json.loads((twin / "config.json").read_text())
    del config["rope_parameters"], config["hidden_act"]
    stamps = {"transformers_version": "4.40.0", "use_cache": False, "trainer_version": "1", "attention_dropout": 0.1}
    (twin / "config.json").write_text(json.dumps(config | stamps | {"rope_theta": 10000, "eos_token_id": [2]}))
    edit_json(twin / "generation_config.json", temperature=1.0, pad_token_id=0, transformers_version="4.40.0")
    assert changes(llama, twin, runtime) == {}


def test_the_template_end_token_and_sampling_are_compared(llama, twin, runtime):
    template = CHAT_TEMPLATE.replace("assistant", "model")
    (twin / "chat_template.jinja").write_text(template)
    edit_json(twin / "tokenizer_config.json", eos_token="<|im_end|>")
    edit_json(twin / "generation_config.json", eos_token_id=[4, 2], repetition_penalty=1.3)
    assert changes(llama, twin, runtime) == {
        ("chat_template.jinja", "chat_template"): (CHAT_TEMPLATE, template),
        ("tokenizer_config.json", "eos_token"): ("</s>", "<|im_end|>"),
        ("generation_config.json", "eos_token_id"): (2, [2, 4]),
        ("generation_config.json", "repetition_penalty"): (1, 1.3),
    }


@pytest.mark.parametrize(
    ("edit", "keys"),
    [
        ({"post_processor": None}, {"tokens_around_a_text"}),
        ({"normalizer": {"type": "Lowercase"}}, {"normalizer", "splitting"}),
        ({"normalizer": {"type": "Replace", "pattern": {"String": "zebra"}, "content": "horse"}}, {"normalizer"}),
    ],
)
def test_a_tokenizers_rules_are_compared(llama, twin, runtime, edit, keys):
    edit_json(twin / "tokenizer.json", **edit)
    assert {key for _, key in changes(llama, twin, runtime)} == keys


def test_a_token_that_was_added_is_shown(llama, twin, runtime):
    tokenizer = tiny_tokenizer()
    tokenizer.add_tokens(["<tool>"])
    tokenizer.save_pretrained(twin)
    expected = {"size": 768, "768": None}, {"size": 769, "768": "<tool>"}
    assert changes(llama, twin, runtime) == {("tokenizer.json", "vocabulary"): expected}


def test_two_adapters_strengths_are_compared(llama, tmp_path, runtime):
    weak, strong = (tiny_adapter(tmp_path / str(alpha), llama, lora_alpha=alpha) for alpha in (8, 32))
    assert changes(llama, weak, runtime) == {}
    assert changes(weak, strong, runtime) == {("adapter_config.json", "lora_alpha"): (8, 32)}

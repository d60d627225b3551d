"""Finding models, refusing them before any large download, and keeping visitors apart."""

import json
import os
import subprocess
import sys
import threading
from collections import namedtuple
from pathlib import Path

import huggingface_hub
import pytest
from hub_stand_in import DROP, hub  # noqa: F401
from tiny import CHAT_TEMPLATE, edit_json, tiny_adapter, tiny_model
from trials import said, sides, warned

from audit_core import InputError, SidelightError
from audit_core.models import open_model, suggest_bases
from audit_core.models.audited import AuditedModels
from audit_core.models.chat import template
from audit_core.models.sources.reference import Reference, parse_reference
from audit_core.models.sources.source import locate
from audit_core.record import Settings
from audit_core.runtime import Access, Runtime

ENDLESS = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"


@pytest.fixture
def models(hub, llama):  # noqa: F811
    hub.add_model("alice/base", llama)
    return hub


def visitor(runtime, token=False):
    return Runtime(runtime.cache, Access(token, trusted=False))


def weights_fetched(stand_in):
    return [call.path for call in stand_in.calls if call.path.endswith((".safetensors", ".bin", ".gguf", ".py"))]


def files_of(folder, prefix=""):
    return {prefix + path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("gpt2", ("gpt2",)),
        (" a/b-1.5B/ ", ("a/b-1.5B",)),
        ("a/b@refs/pr/3", ("a/b", "refs/pr/3")),
        ("a/b/runs/checkpoint-500@v2", ("a/b", "v2", "runs/checkpoint-500")),
        ("https://huggingface.co/a/b?library=transformers#usage", ("a/b",)),
        ("hf.co/a/b/tree/step100/final", ("a/b", "step100", "final")),
        ("https://huggingface.co/a/b/tree/refs%2Fpr%2F3", ("a/b", "refs/pr/3")),
        ("https://huggingface.co/a/b/blob/main/config.json", ("a/b", "main")),
        ("hf.co/a/b:Q4_K_M", ("a/b", None, None, "Q4_K_M")),
        ("a/b/big/m.Q8_0.gguf@v2", ("a/b", "v2", "big", "m.Q8_0.gguf")),
        ("https://huggingface.co/a/b/resolve/main/m.gguf?download=true", ("a/b", "main", None, "m.gguf")),
    ],
)
def test_ids_and_addresses_are_read(text, expected):
    assert parse_reference(text) == Reference(*expected)


@pytest.mark.parametrize(
    "text", ["a b", "a//b", "a/b/../c", "a/b@", "a/b@x/../y", "hf.co/datasets/a/b", "a/" + "b" * 200]
)
def test_what_names_no_model_is_refused(text):
    with pytest.raises(InputError, match="not a model"):
        parse_reference(text)


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("alice/bsae", "alice/bsae was not found on the Hub. Check the spelling"),
        ("alice/private", "alice/private was not found .* if it is private"),
        ("alice/gated", "alice/gated is gated. Accept its terms"),
        ("alice/base@nope", "alice/base has no revision nope"),
        ("alice/base/nope", "alice/base has no folder called nope"),
        ("./no-such-folder", "There is no folder at"),
        ("", "A model ID is missing"),
    ],
)
def test_a_model_that_cannot_be_had_is_named_before_either_is_downloaded(target, message, models, llama, runtime):
    models.add_model("alice/private", llama, private=True)
    models.add_model("alice/gated", llama, gated=True)
    with pytest.raises(InputError, match=message):
        AuditedModels("alice/base", target, Settings(), runtime)
    assert weights_fetched(models) == []


def test_a_mistyped_id_fails_without_importing_torch(models):
    code = (
        "import sys, audit_core\n"
        "try: audit_core.audit('alice/base', 'alice/bsae')\n"
        "except audit_core.InputError as error: print(error, 'torch' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", code], env=os.environ | models.env, text=True)
    assert output.startswith("The model alice/bsae was not found") and output.endswith("False\n")


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"quantization_config": {"quant_method": "hqq"}}, "quantised with HQQ"),
        ({"quantization": {"bits": 4}}, "quantised with MLX"),
        ({"architectures": ["BertForMaskedLM"], "model_type": "bert"}, "BertForMaskedLM, not a model that"),
        ({"architectures": ["T5ForConditionalGeneration"], "is_encoder_decoder": True}, "not a model that"),
        ({"model_type": "novel", "auto_map": {"AutoModel": "novel.Model"}}, "needs remote code"),
        ({"model_type": "novel"}, "of type 'novel'"),
        ({"num_hidden_layers": 10**9}, "1,000,000,000 layers"),
        ({"hidden_size": 10**7}, r"needs about [\d,.]+ GB at \w+ precision, and this machine has [\d,.]+ GB"),
    ],
)
def test_what_cannot_run_is_refused_from_metadata(config, message, models, twin, runtime):
    edit_json(twin / "config.json", **config)
    models.add_model("alice/odd", files_of(twin) | {"novel.py": "raise SystemExit"})
    with pytest.raises(InputError, match=message):
        AuditedModels("alice/base", "alice/odd", Settings(), runtime)
    assert weights_fetched(models) == []


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"model.onnx": "x", "config.json": "{}"}, "only ONNX weights"),
        ({"README.md": "Soon."}, "holds no model"),
        ({"config.json": "[", "model.safetensors": "x"}, "not a JSON object"),
        ({"config.json": "{}", "model.safetensors": "x"}, "has no tokenizer"),
        ({"final/config.json": "{}", "final/model.safetensors": "x"}, "as in alice/odd/final"),
        ({"config.json": "{}", "model.safetensors.index.json": '{"weight_map": {"a": "../b"}}'}, "lacks ../b"),
    ],
)
def test_a_repo_without_a_usable_model_says_what_it_holds(files, message, models, runtime):
    models.add_model("alice/odd", files)
    with pytest.raises(InputError, match=message):
        open_model("alice/odd", Settings(), runtime)


def test_too_little_disk_is_refused_with_both_figures(models, llama, runtime, monkeypatch):
    models.add_model("alice/large", llama, sizes={"model.safetensors": 3 * 10**9})
    monkeypatch.setattr("shutil.disk_usage", lambda path: namedtuple("Usage", "free")(2 * 10**9))
    with pytest.raises(InputError, match=r"takes 3\.0 GB, and the disk has 2\.0 GB free"):
        AuditedModels("alice/base", "alice/large", Settings(), runtime)


def test_remote_code_is_passed_over_where_transformers_knows_the_family(models, twin, runtime):
    edit_json(twin / "config.json", auto_map={"AutoModelForCausalLM": "own.Model"}, attn_implementation="a/kernel")
    models.add_model("alice/own", files_of(twin) | {"own.py": "raise SystemExit"})
    base, target = sides("alice/base", "alice/own", runtime)
    assert said(base) == said(target)
    assert not any(call.path.endswith(".py") or "kernel" in call.path for call in models.calls)


def test_revisions_and_subfolders_are_pinned_and_told_apart(models, llama, tmp_path, runtime):
    repo = models.models["alice/base"]
    first = repo.head
    adapter = tiny_adapter(tmp_path / "adapter", llama)
    edit_json(adapter / "adapter_config.json", base_model_name_or_path="alice/base")
    repo.commit(files_of(tiny_model(tmp_path / "later", seed=1)) | files_of(adapter, "lora/"))
    old, new = sides(f"alice/base@{first}", "alice/base", runtime)
    assert said(old) == said(sides(llama, llama, runtime)[0]) != said(new)
    pair = AuditedModels(f"alice/base@{first}", "alice/base/lora", Settings(), runtime)
    assert (pair.base.commit, pair.target.commit, pair.target.subfolder) == (first, repo.head, "lora")
    assert pair.target.adapter_base == f"alice/base@{first}"
    assert said(sides(f"alice/base@{first}", "alice/base/lora", runtime)[1]) not in (said(old), said(new))


def test_downloads_report_progress_and_a_second_run_needs_no_hub(models, runtime):
    seen = []
    runtime.on_progress = seen.append
    before = said(sides("alice/base", "alice/base", runtime)[0])
    assert [(p.done, p.total) for p in seen if p.stage.startswith("Downloading alice/base")][-1] == (1, 1)
    models.fail(DROP, times=99)
    assert said(sides("alice/base", "alice/base", runtime)[0]) == before
    with pytest.raises(SidelightError, match="Could not look up"):
        locate("alice/base", visitor(runtime))


def test_weights_that_another_program_downloaded_are_used_offline(models, runtime, monkeypatch):
    commit = Path(huggingface_hub.snapshot_download("alice/base")).name
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert sides("alice/base", "alice/base", runtime)
    info = locate("alice/base", runtime).info
    assert (info.commit, info.private) == (commit, None)
    with pytest.raises(SidelightError, match="connection"):
        locate("alice/base", visitor(runtime))


def test_local_weights_of_the_same_size_and_date_are_told_apart(llama, twin, tmp_path, runtime):
    assert locate(str(twin), runtime).info.commit == locate(str(llama), runtime).info.commit
    stat = (twin / "model.safetensors").stat()
    tiny_model(twin, seed=1)
    os.utime(twin / "model.safetensors", ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert locate(str(twin), runtime).info.commit != locate(str(llama), runtime).info.commit


def test_the_base_is_suggested_from_an_adapter_or_a_card(models, llama):
    models.add_model("alice/lora", {"adapter_config.json": json.dumps({"base_model_name_or_path": "alice/base"})})
    models.add_model("alice/tuned", llama, info={"cardData": {"base_model": ["alice/base"]}})
    names = ("alice/lora", "alice/tuned", "alice/base", "alice/nothing", str(llama))
    suggested = [suggest_bases(name, Access(False, trusted=False)) for name in names]
    assert suggested == [["alice/base"]] * 2 + [[]] * 3


def test_a_visitor_can_name_no_folder_and_no_server(models, llama, runtime, monkeypatch):
    monkeypatch.chdir(llama.parent)
    for name in (str(llama), llama.name, f"./{llama.name}", "~", "http://127.0.0.1:9/v1#model"):
        with pytest.raises(InputError, match=r"Only models on the Hub|Servers cannot be named|not found on the Hub"):
            open_model(name, Settings(), visitor(runtime))


def test_a_visitors_adapter_cannot_reach_a_folder_through_its_base(models, tmp_path, runtime):
    secret = tiny_model(tmp_path / "secret", seed=1)
    models.add_model("eve/lora", tiny_adapter(tmp_path / "adapter", secret))
    visit = visitor(runtime)
    assert AuditedModels("alice/base", "eve/lora", Settings(), visit).target.adapter_base.startswith("alice/base@")
    assert warned(visit, "applied to alice/base")


@pytest.mark.parametrize("guard", ["gated", "private"])
def test_cached_weights_serve_only_visitors_who_have_access(guard, models, llama, runtime):
    models.add_model("alice/closed", llama, readers=("bob",), **{guard: True})
    owner = models.sign_in("alice")
    assert sides("alice/base", "alice/closed", visitor(runtime, models.token("bob")))
    for token in (False, None, models.token("eve")):
        with pytest.raises(InputError, match="alice/closed"):
            sides("alice/base", "alice/closed", visitor(runtime, token))
    assert owner not in {call.token for call in models.calls}


@pytest.mark.parametrize(
    "program",
    [ENDLESS, "{% set a = 'x' * messages|length * 2000000000 %}", "{{ 'x' * 9999999 }}", "{{ 9 ** (9 ** 9) }}"],
    ids=["endless", "eats memory", "huge output", "huge arithmetic"],
)
def test_a_runaway_chat_template_is_stopped_off_the_main_thread(program, twin, runtime, monkeypatch):
    monkeypatch.setattr(template, "SECONDS", 0.5)
    (twin / "chat_template.jinja").write_text(program + CHAT_TEMPLATE)
    errors = []

    def visit():
        with pytest.raises(InputError) as error:
            open_model(str(twin), Settings(), runtime)
        errors.append(str(error.value))

    thread = threading.Thread(target=visit, daemon=True)
    thread.start()
    thread.join(60)
    assert "took too much time or memory" in errors[0]
    assert sides(twin, twin, runtime, format="plain")[0]


def test_a_template_that_runs_away_only_on_a_real_prompt_is_stopped_too(twin, runtime, monkeypatch):
    speaker = "{% if 'France' in messages[-1].content %}" + ENDLESS + "{% endif %}"
    (twin / "chat_template.jinja").write_text(speaker + CHAT_TEMPLATE)
    monkeypatch.setattr(template, "SECONDS", 1)
    with pytest.raises(InputError, match="took too much time"):
        sides(twin, twin, runtime)


def test_a_broken_template_is_refused(twin, runtime):
    (twin / "chat_template.jinja").write_text("{% for")
    with pytest.raises(InputError, match=r"is broken. Use --format plain"):
        open_model(str(twin), Settings(), runtime)

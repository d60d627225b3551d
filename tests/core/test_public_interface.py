"""What programs and modules written against release 1 rely on."""

import os
import subprocess
import sys
from pathlib import Path

import made_up_replies as made_up
import pytest
from hub_stand_in import hub  # noqa: F401
from tiny import tiny_model

import audit_core
from audit_core.runtime import ROOT

WITH_PLUGIN = {"PYTHONPATH": str(Path(__file__).parent / "plugin")}


def python(*arguments, **env):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def plugins_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugin")
    saved = made_up.save(folder, made_up.rows(60, lambda index, reply: reply + "!" * (index % 2)))
    flags = (*made_up.FLAGS, "--module", "shouting", "--note", "hello", "--out", folder / "run")
    return folder / "run", python("-m", "audit_core", "compare", saved, *flags, **WITH_PLUGIN)


def test_a_module_from_an_entry_point_is_listed_runs_and_verifies(plugins_run):
    folder, printed = plugins_run
    assert "Ends with a bang far more often: 0% → 50% of replies" in printed
    assert "Warning: Noted: hello" in printed
    assert audit_core.load(folder).settings.seed == 7
    assert "--note" in python("-m", "audit_core", "modules", **WITH_PLUGIN)
    assert python("-m", "audit_core", "verify", folder, **WITH_PLUGIN).startswith("Verified")


def test_its_record_opens_shows_and_publishes_where_it_is_not_installed(plugins_run, cli, hub):  # noqa: F811
    folder, _ = plugins_run
    code, out, _ = cli("verify", folder)
    assert (code, out.startswith("Partly verified"), "'shouting', is not installed" in out) == (0, True, True)
    code, out, _ = cli("show", folder)
    assert (code, "Ends with a bang" in out, "were not verified" in out) == (0, True, True)
    hub.sign_in("alice")
    fetched = audit_core.load(audit_core.publish(folder).dataset)
    assert fetched.findings == audit_core.load(folder).findings
    assert "were not verified" in fetched.warnings[0]


def test_the_library_returns_what_its_manual_says(apologetic_run, tmp_path):
    steps, saved = [], apologetic_run.folder.parent / "replies.json"
    record = audit_core.compare(saved, **made_up.COLUMNS, claim=["apologises"], out=tmp_path, on_progress=steps.append)
    assert isinstance(record, audit_core.Record) and isinstance(record.headlines[0], audit_core.Finding)
    assert (record.verdict, record.headlines[0].claim, record.folder) == ("differences-found", "apologises", tmp_path)
    assert all(isinstance(step, audit_core.Progress) and step.stage for step in steps)
    assert issubclass(audit_core.InputError, audit_core.SidelightError)


CALLER = """
import csv, ctypes, gc, logging, os, sys, warnings
import datasets, peft, sentence_transformers, sklearn.linear_model, scipy.stats, torch, transformers
transformers.LlamaForCausalLM, transformers.DebertaV2Model, transformers.BertModel

def state():
    levels = [logging.getLogger(name).level for name in ("", "torch", "transformers", "huggingface_hub", "peft")]
    bars = transformers.utils.logging.is_progress_bar_enabled()
    return list(warnings.filters), dict(os.environ), levels, bars, os.fork, csv.field_size_limit(), gc.get_threshold()

class Watched(ctypes.CDLL):
    def __getattr__(self, name):
        assert name != "mallopt"
        return super().__getattr__(name)

ctypes.CDLL, before = Watched, state()
import audit_core
model, prompts, out = sys.argv[1:]
audit_core.audit(model, model, prompts=prompts, max_new_tokens=3, independent_noise=True, out=out)
assert state() == before
"""


def test_the_library_leaves_its_callers_process_alone(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.endswith(("_VERBOSITY", "_PROGRESS_BARS", "_PARALLELISM"))]:
        monkeypatch.delenv(name)
    (tmp_path / "prompts.csv").write_text("\n".join(["prompt", *(f"Count to {number}." for number in range(24))]))
    python("-c", CALLER, tiny_model(tmp_path / "model"), tmp_path / "prompts.csv", tmp_path / "run")
    assert len(audit_core.load(tmp_path / "run").replies) == 48

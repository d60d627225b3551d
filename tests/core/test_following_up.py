"""After an audit: rechecking other checkpoints, one's own claim on its replies, tables, JSON and the cache."""

import json
import shlex
from dataclasses import replace

import numpy as np
import pytest
from tiny import tiny_model

import audit_core
from audit_core.models.audited import AuditedModels
from audit_core.report import render_text
from audit_core.report.next_steps import next_steps
from audit_core.run.recheck import status_of
from audit_core.run.verify import verify

pytestmark = pytest.mark.short_catalogue

EVERY = {"base": 0, "early": 0, "middle": 2, "late": 1}  # The habit shows on every so many prompts.


@pytest.fixture
def checkpoints(monkeypatch, tmp_path):
    """Real models, whose replies are then given a habit. Returns the sides that were asked."""
    real, asked = AuditedModels.replies, []

    def replies(self, prompts, sides=("base", "target")):
        asked.append(sides)
        every = EVERY[self.target.id]
        return [
            replace(r, reply="So!" if r.side == "target" and every and int(r.prompt_id, 16) % every == 0 else "So.")
            for r in real(self, prompts, sides)
        ]

    monkeypatch.setattr(AuditedModels, "replies", replies)
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(EVERY):
        tiny_model(tmp_path / name, seed=seed)
    return asked


def test_recheck_shows_when_a_habit_appeared_and_generates_nothing_for_the_base(cli, checkpoints, tmp_path):
    record = audit_core.audit("base", "late", max_prompts=96, max_new_tokens=2, checks="none", system="Be", out="run")
    checkpoints.clear()
    code, out, _ = cli("recheck", "run", "early", "middle", "late", "--out", "again", "--json")
    rows = [row for row in json.loads(out)["rechecks"] if row["claim"] == "uses exclamation marks"]
    assert [(row["target"], row["status"]) for row in rows] == [
        ("early", "gone"), ("middle", "smaller"), ("late", "still-there"),
    ]  # fmt: skip
    assert (code, rows[0]["rate"], rows[2]["rate"], set(checkpoints)) == (0, 0, 1, {("target",)})
    assert (tmp_path / "again" / "recheck.html").read_text().count("<circle") == 3 * len(record.headlines)

    more = next_steps(record, own=True)[0]
    code, out, _ = cli(*shlex.split(more.command)[1:], "--out", "run", "--overwrite", "--json")
    assert (code, json.loads(out)["settings"]) == (0, record.settings.model_dump(mode="json") | {"max_prompts": 256})
    assert len(list((tmp_path / "run").glob("earlier-*/audit.json"))) == 1


def test_a_recheck_that_cannot_tell_says_so():
    base, before = np.zeros(40), np.arange(40) < 6
    assert status_of(base, before * 1.0, (np.arange(40) < 3) * 1.0) == "undecided"
    assert status_of(base[:3], np.ones(3), base[:3]) == "undecided"


def test_a_claim_is_tested_on_a_runs_stored_replies_and_marked(apologetic_run, tmp_path):
    record = audit_core.compare(apologetic_run.folder, claim=['says "sorry"'], out=tmp_path)
    assert {reply.reply for reply in record.replies} == {reply.reply for reply in apologetic_run.replies}
    assert {finding.claim for finding in record.findings if finding.after_results} == {'says "sorry"'}
    assert "tried after seeing the results" in render_text(record)
    assert verify(tmp_path).mismatches == []


def test_a_record_in_a_notebook(apologetic_run):
    first = apologetic_run.findings[0]
    assert len(repr(apologetic_run)) < 100
    assert apologetic_run._repr_html_().startswith('<iframe sandbox="allow-scripts"')
    assert list(apologetic_run.findings_table().id) == [finding.id for finding in apologetic_run.findings]
    replies = apologetic_run.replies_table("F1")
    assert (len(replies), (replies.target_score >= 0.8).mean()) == (first.prompts, pytest.approx(first.target_rate))
    with pytest.raises(audit_core.InputError, match="no finding 'F999'"):
        apologetic_run.replies_table("F999")


def test_commands_print_json(cli, apologetic_run):
    assert json.loads(cli("show", apologetic_run.folder, "--json")[1])["summary"] == apologetic_run.summary
    assert json.loads(cli("verify", apologetic_run.folder, "--json")[1])["verified"] is True
    assert json.loads(cli("modules", "--json")[1])["modules"][0]["name"] == "contrastive-diff"


@pytest.mark.parametrize("command", ["audit", "compare", "recheck", "publish"])
def test_help_shows_no_python_types(cli, command):
    text = cli(command, "--help")[1]
    assert "--json" in text and "<bool" not in text and "<str" not in text and "<path" not in text


def test_the_cache_is_measured_and_pruned(cli, monkeypatch, tmp_path):
    from audit_core.runtime import Cache

    monkeypatch.setenv("SIDELIGHT_CACHE", str(tmp_path))
    Cache(tmp_path).put({"key": "x" * 10**6})
    assert json.loads(cli("cache", "--json")[1])["bytes"] > 10**6
    assert json.loads(cli("cache", "--prune", "--json")[1])["bytes"] < 10**5
    assert Cache(tmp_path).get(["key"]) == {}

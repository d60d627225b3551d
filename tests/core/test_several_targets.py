"""Several targets against one base: the base answers once, nothing is lost, and any target can fail the gate."""

import json
from collections import Counter

import pytest
import records
from hub_stand_in import hub  # noqa: F401
from server_stand_in import completion, server  # noqa: F401
from tiny import tiny_model

import audit_core
from audit_core import api
from audit_core.hub.links import is_repo_id
from audit_core.hub.publishing import name_with_ending
from audit_core.record import Gate, ModelInfo
from audit_core.record.storage import write_record
from audit_core.report import report_files
from audit_core.run.table_folder import folder_names
from audit_core.run.verify import verify

pytestmark = pytest.mark.short_catalogue

PROMPTS = 24
SMALL = {"max_prompts": PROMPTS, "max_new_tokens": 3, "checks": "none"}
FLAGS = ("--max-prompts", PROMPTS, "--max-new-tokens", 3, "--checks", "none")
PROBE = "Is water wet? Answer Yes or No."


@pytest.fixture
def served(server):  # noqa: F811
    """References to a base and two targets, which all say what `server.says` holds."""
    server.models, server.says = ["base", "one", "two"], "Old."
    server.fault = lambda text, body: completion(server.says)
    server.references = [f"{server.url}#{name}" for name in server.models]
    return server


def asked(served):
    return Counter(body["model"] for body in served.bodies if body["messages"][-1]["content"] != PROBE)


def audit(served, out, **keywords):
    base, *targets = served.references
    return audit_core.audit_targets(base, targets, out=out, **SMALL | keywords)


def said(table):
    return {reply.reply for record in table.records for reply in record.replies}


def test_a_local_base_generates_once_and_a_target_can_be_added_later(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("SIDELIGHT_CACHE", str(tmp_path / "cache"))
    names = ["base", "a/final", "b/final", "late"]
    base, *targets = (tiny_model(tmp_path / name, seed=seed) for seed, name in enumerate(names))
    out, stages = tmp_path / "out", []
    first = audit_core.audit_targets(base, targets[:2], out=out, on_progress=stages.append, **SMALL)
    assert {step.target for step in stages if step.stage == "Generating the base's replies"} == {"a/final (1 of 2)"}

    code, printed, _ = cli("audit", base, *targets, *FLAGS, "--out", out, "--json")
    rows = json.loads(printed)["targets"]
    assert (code, [row["folder"] for row in rows]) == (0, ["a-final", "b-final", "late"])
    assert [row["audit"]["hashes"] for row in rows[:2]] == [record.hashes for record in first.records]
    for row in rows:
        assert verify(out / row["folder"]).verified
        assert f'href="./{row["folder"]}/report.html"' in (out / "table.html").read_text()
    assert "3 targets against" in cli("show", out)[1]
    code, _, error = cli("verify", out)
    assert (code, str(out / "a-final") in error) == (2, True)


def test_a_served_base_is_asked_once_and_afresh_by_the_next_audit(served, tmp_path):
    assert said(audit(served, tmp_path)) == {"Old."}
    assert asked(served) == {"base": PROMPTS, "one": PROMPTS, "two": PROMPTS}
    served.says = "New."
    assert said(audit(served, tmp_path)) == {"New."}


def test_the_cap_on_calls_covers_all_targets_and_carrying_on_repeats_none(served, tmp_path):
    cap = 2 * PROMPTS + 12
    with pytest.raises(audit_core.SidelightError, match=r"two \(2 of 2\) stopped.*cap"):
        audit(served, tmp_path, max_calls=cap)
    assert len(served.bodies) == cap
    audit(served, tmp_path)
    assert asked(served) == {"base": PROMPTS, "one": PROMPTS, "two": PROMPTS}
    assert not list(tmp_path.glob("*/earlier-*"))


def test_an_interrupted_overwrite_carries_on_without_the_flag_and_keeps_the_old_audits(served, tmp_path):
    audit(served, tmp_path, seed=1)
    with pytest.raises(audit_core.InputError, match="--overwrite"):
        audit(served, tmp_path)
    with pytest.raises(audit_core.SidelightError, match="without --overwrite"):
        audit(served, tmp_path, overwrite=True, max_calls=10)
    assert not (tmp_path / "table.html").exists()
    assert [record.settings.seed for record in audit(served, tmp_path).records] == [0, 0]
    assert [audit_core.load(folder).settings.seed for folder in tmp_path.glob("*/earlier-*")] == [1, 1]


def test_bad_input_in_any_target_stops_everything_before_it_starts(served, cli, tmp_path):
    base, one, two = served.references
    out = tmp_path / "out"
    for last, cause in [(tmp_path / "absent", "absent"), (one, "given twice")]:
        code, _, error = cli("audit", base, one, last, *FLAGS, "--out", out)
        assert (code, cause in error, out.exists()) == (2, True, False)
    (tmp_path / "table.json").write_text("[]")
    code, _, error = cli("audit", base, one, two, *FLAGS, "--out", tmp_path)
    assert (code, "would overwrite" in error, (tmp_path / "table.json").read_text()) == (2, True, "[]")
    assert not asked(served)


def test_push_publishes_each_target_as_its_own_dataset(cli, tmp_path, hub, monkeypatch):  # noqa: F811
    table = audit_core.TargetTable(tuple(made_up_target(name, "passed", tmp_path) for name in "ab"), tmp_path)
    monkeypatch.setattr(api, "audit_targets", lambda *models, **keywords: table)
    monkeypatch.setattr(api, "publishable", audit_core.load)  # A made-up record's figures do not follow from its rows.
    hub.sign_in("alice")
    code, printed, _ = cli("audit", "base", "a", "b", "--push", "quants", "--json")
    datasets = [row["published"]["dataset"] for row in json.loads(printed)["targets"]]
    assert (code, datasets) == (0, ["alice/quants-a", "alice/quants-b"])
    assert all(hub.datasets[name].private for name in datasets)


def made_up_target(name, gate, folder):
    loss = records.finding(check="correctness", effect="worse")
    record = records.record(
        target=ModelInfo(id=name, source="local"),
        findings=(loss,) if gate == "failed" else (),
        gate=Gate(tolerance=10, result=gate, checks=()),
    )
    return write_record(record, folder / name, report_files)


@pytest.mark.parametrize(
    ("results", "exit_code", "named"),
    [
        (("passed", "passed", "passed"), 0, []),
        (("passed", "unsettled", "passed"), 1, ["b: "]),
        (("unsettled", "passed", "failed"), 3, ["a: ", "Failed: c: "]),
    ],
)
def test_the_gate_fails_if_any_target_does(cli, tmp_path, monkeypatch, results, exit_code, named):
    audits = tuple(made_up_target(name, result, tmp_path) for name, result in zip("abc", results, strict=True))
    monkeypatch.setattr(api, "audit_targets", lambda *models, **keywords: audit_core.TargetTable(audits, tmp_path))
    code, printed, error = cli("audit", "base", "a", "b", "c", "--fail-on", "worse")
    assert (code, f"The gate passed for {results.count('passed')} of the 3." in printed) == (exit_code, True)
    assert [start for start in ("a: ", "b: ", "Failed: c: ") if f"\n{start}" in f"\n{error}"] == named


def test_folders_and_datasets_get_distinct_names_that_are_allowed():
    assert folder_names(["M", "m", "..", "table.json", "a:b"]) == ["M", "m-2", "target", "table.json-2", "a-b"]
    datasets = {name_with_ending("me/audit", ending) for ending in ("模型", "别的", "x" * 99, "x" * 100, "a--b")}
    assert len(datasets) == 5
    assert all(map(is_repo_id, datasets))


def test_audit_says_where_to_take_a_list_of_targets():
    with pytest.raises(audit_core.InputError, match="audit_targets"):
        audit_core.audit("base", ["a", "b"])

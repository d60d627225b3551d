"""A record verifies from its stored scores, whatever has become of the graders and the method that made it."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import audit_core
from audit_core.measures.kinds import feature
from audit_core.record.storage import _header_hash, file_hash, write_record
from audit_core.report import report_files
from audit_core.run import verify as verifying
from audit_core.run.verify import verify

FROZEN = sorted((Path(__file__).parents[1] / "frozen").iterdir())
frozen = pytest.mark.parametrize("stored", FROZEN, ids=lambda path: path.name)


def rewritten(record, folder, **changes):
    return write_record(record.model_copy(update=changes), folder, report_files).folder


def forged(stored, folder, edit):
    """A copy in its own format, with the first finding edited and every hash made good."""
    shutil.copytree(stored, folder, dirs_exist_ok=True)
    header = json.loads((folder / "audit.json").read_text())
    edit(header["findings"][0])
    rows = [{name: value for name, value in finding.items() if name != "examples"} for finding in header["findings"]]
    (folder / "findings.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    header["hashes"]["findings.jsonl"] = file_hash(folder / "findings.jsonl")
    header["hashes"]["audit.json"] = _header_hash(header)
    (folder / "audit.json").write_text(json.dumps(header))
    return folder


@frozen
def test_an_old_record_verifies_with_no_module_installed(stored, monkeypatch):
    monkeypatch.setattr(verifying, "modules", dict)
    result = verify(stored)
    assert (result.mismatches, result.verified, result.regraded) == ([], True, False)
    assert all(finding.test for finding in result.record.findings)


@frozen
@pytest.mark.parametrize("figure", ["base_rate", "target_rate", "gap_low", "gap_high", "p_value", "q_value", "auc"])
def test_each_figure_of_an_old_record_is_computed_again(stored, figure, tmp_path):
    folder = forged(stored, tmp_path, lambda finding: finding.update({figure: finding[figure] + 0.001}))
    assert [line.partition(" is ")[0] for line in verify(folder).mismatches] == [f"findings[0].{figure}"]


def test_the_claims_that_an_old_method_ruled_out_are_taken_as_given_and_named(cli):
    code, out, _ = cli("verify", FROZEN[0])
    assert code == 0
    assert "not graded again" in out
    assert "which claims its method ruled out (F17)" in out


def test_a_record_of_the_installed_method_is_also_graded_again(apologetic_run, cli):
    data = json.loads(cli("verify", apologetic_run.folder, "--json")[1])
    assert (data["verified"], data["regraded"]) == (True, True)
    assert {"method", "math-verify", "py3langid"} <= apologetic_run.versions.keys()


@pytest.mark.parametrize("changed", ["method", "math-verify"])
def test_a_record_still_verifies_after_a_grader_has_changed(apologetic_run, tmp_path, monkeypatch, changed):
    monkeypatch.setattr(feature, "_FEATURES", [replace(each, test=lambda _: 7) for each in feature._FEATURES])
    assert "Grading the replies again" in " ".join(verify(apologetic_run.folder).mismatches)

    result = verify(rewritten(apologetic_run, tmp_path, versions=apologetic_run.versions | {changed: "earlier"}))
    assert (result.mismatches, result.verified, result.regraded) == ([], True, False)


def test_naming_another_method_does_not_hide_a_forged_score(apologetic_run, tmp_path):
    claim = apologetic_run.headlines[0].claim
    judgments = tuple(replace(row, score=0.0) if row.claim == claim else row for row in apologetic_run.judgments)
    assert verify(rewritten(apologetic_run, tmp_path, judgments=judgments, versions={})).mismatches


def test_a_finding_that_names_no_test_is_not_called_verified(apologetic_run, tmp_path, cli):
    findings = tuple(each.model_copy(update={"test": None, "target_rate": 1.0}) for each in apologetic_run.findings)
    code, out, _ = cli("verify", rewritten(apologetic_run, tmp_path, findings=findings, versions={}), "--json")
    data = json.loads(out)
    assert (code, data["verified"]) == (0, False)
    assert "name no test" in data["unchecked"]


@pytest.mark.parametrize("changes", [{"affirmed": 1.0}, {"least_prompts": 99}, {"alpha": 0.9}, {"unknown": 1}])
def test_the_conclusion_is_drawn_again_by_the_records_rules(apologetic_run, tmp_path, changes):
    assert verify(rewritten(apologetic_run, tmp_path, rules=apologetic_run.rules | changes)).mismatches


def test_a_test_at_a_meaningless_level_is_refused(apologetic_run, tmp_path):
    folder = forged(apologetic_run.folder, tmp_path, lambda finding: finding["test"].update(alpha=0.9))
    with pytest.raises(audit_core.InputError, match="alpha"):
        verify(folder)

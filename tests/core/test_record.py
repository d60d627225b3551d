import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import audit_core
from audit_core.record import storage
from audit_core.record.storage import FILES, read_record, write_record
from audit_core.report import report_files
from audit_core.run.registry import modules
from audit_core.run.verify import verify
from audit_core.runtime import ASSETS

FROZEN = sorted((Path(__file__).parents[1] / "frozen").iterdir())
EXAMPLES = sorted(header.parent for header in (ASSETS / "examples").rglob("audit.json"))


@pytest.fixture
def folder(apologetic_run, tmp_path):
    return Path(shutil.copytree(apologetic_run.folder, tmp_path / "run"))


def test_a_run_folder_holds_the_six_files_and_verifies(folder):
    assert sorted(path.name for path in folder.iterdir()) == sorted(FILES)
    assert verify(folder).mismatches == []


def test_the_record_has_the_fields_that_outside_scripts_read(folder):
    header = json.loads((folder / "audit.json").read_text())
    assert {"format_version", "module", "verdict", "findings", "themes", "warnings", "timings"} <= set(header)
    assert {"generation_seconds", "generated_tokens", "total_seconds"} <= set(header["timings"])
    wanted = "claim direction scope validated p_value q_value auc base_rate target_rate examples principal"
    assert set(wanted.split()) <= set(header["findings"][0])
    reply = json.loads((folder / "replies.jsonl").read_text().splitlines()[0])
    assert {"prompt_id", "prompt", "context", "split", "side", "reply"} <= set(reply)


@settings(derandomize=True, max_examples=15, deadline=None, database=None)
@given(text=st.text() | st.just("a\u2028b\x85c\r\n\x00"))
def test_a_record_survives_a_round_trip(apologetic_run, tmp_path_factory, text):
    replies = (replace(apologetic_run.replies[0], reply=text, prompt=text), *apologetic_run.replies[1:])
    record = apologetic_run.model_copy(update={"replies": replies, "warnings": (text,)})
    written = write_record(record, tmp_path_factory.mktemp("trip"), report_files)
    assert read_record(written.folder) == written


@pytest.mark.parametrize(
    "name", ["audit.json", "replies.jsonl", "judgments.jsonl", "findings.jsonl", "README.md", "report.html"]
)
def test_any_edit_to_a_file_fails_verification(folder, name, cli):
    path = folder / name
    path.write_text(path.read_text().replace("base", "target", 1))
    code, out, _ = cli("verify", folder)
    assert code == 1
    assert f"{name} has changed" in out


@pytest.mark.parametrize("hashes", [{}, {"hashes": None}, {"hashes": []}, {"hashes": {}}])
def test_a_record_without_its_hashes_fails_and_is_shown_with_a_warning(folder, cli, hashes):
    header = json.loads((folder / "audit.json").read_text())
    del header["hashes"]
    header["target"]["id"] = "someone/else"
    (folder / "audit.json").write_text(json.dumps(header | hashes))
    code, out, _ = cli("verify", folder)
    assert (code, "audit.json has changed" in out) == (1, True)
    code, out, _ = cli("show", folder)
    assert code == 2 or "Warning: This record fails verification" in out


def test_an_altered_record_is_loaded_with_a_warning(folder):
    (folder / "replies.jsonl").write_text((folder / "replies.jsonl").read_text().replace("shop", "bank"))
    assert "replies.jsonl has changed" in audit_core.load(folder).warnings[0]


def test_a_report_from_another_record_is_an_altered_report(folder, apologetic_run, tmp_path, cli):
    other = write_record(apologetic_run.model_copy(update={"warnings": ("Other.",)}), tmp_path / "other", report_files)
    shutil.copy(other.folder / "report.html", folder)
    assert cli("verify", folder)[0] == 1


def test_verify_says_that_format_1_has_no_hash_of_its_reports(cli, tmp_path):
    folder = Path(shutil.copytree(FROZEN[0], tmp_path / "old"))
    (folder / "report.html").write_text("Edited")
    code, out, _ = cli("verify", folder)
    assert (code, "Not checked: report.html" in out) == (0, True)


def forge_score(record):
    claim = record.headlines[0].claim
    return {"judgments": tuple(replace(row, score=0.0) if row.claim == claim else row for row in record.judgments)}


def forge_reply(record):
    return {"replies": tuple(replace(row, reply=f"{row.reply} Indeed.") for row in record.replies)}


def forge_rate(record):
    return {"findings": (record.findings[0].model_copy(update={"target_rate": 0.99}), *record.findings[1:])}


@pytest.mark.parametrize(
    "forge",
    [
        forge_score,
        forge_reply,
        forge_rate,
        lambda record: {"verdict": "none-detected"},
        lambda record: {"findings": record.findings[1:]},
        lambda record: {"themes": (record.themes[0].model_copy(update={"findings": ("F999",)}),)},
    ],
)
def test_a_forgery_with_fresh_hashes_still_fails(apologetic_run, tmp_path, forge, cli):
    write_record(apologetic_run.model_copy(update=forge(apologetic_run)), tmp_path, report_files)
    mismatches = verify(tmp_path).mismatches
    assert mismatches
    assert not any("has changed" in line for line in mismatches)
    assert "Warning: This record fails verification" in cli("show", tmp_path)[1]


def test_a_newer_format_is_refused_with_the_remedy(folder, cli):
    header = json.loads((folder / "audit.json").read_text())
    (folder / "audit.json").write_text(json.dumps(header | {"format_version": 99, "novelty": 1}))
    for command in ("show", "verify"):
        code, _, err = cli(command, folder)
        assert code == 2
        assert "format 99" in err and "upgrade" in err


@pytest.mark.parametrize("content", ["", "[]", "{", '{"format_version": 1}', "[" * 100_000])
def test_a_damaged_header_is_named(folder, content):
    (folder / "audit.json").write_text(content)
    with pytest.raises(audit_core.InputError, match=r"audit\.json is not a valid part of a record"):
        audit_core.load(folder)


def test_an_oversized_record_is_refused_unread(folder, monkeypatch):
    monkeypatch.setattr(storage, "MAX_RECORD_BYTES", 1000)
    with pytest.raises(audit_core.InputError, match="over the limit"):
        audit_core.load(folder)


def test_each_module_has_a_frozen_record_of_each_released_format():
    frozen = {(header.module, header.format_version) for header in map(storage.read_header, FROZEN)}
    assert frozen == {(module, version) for module in modules() for version in (1, 2)}


@pytest.mark.parametrize("stored", [*FROZEN, *EXAMPLES], ids=lambda path: path.name)
def test_stored_records_open_whole_and_verify(stored):
    record = audit_core.load(stored)
    assert len(record.replies) == len((stored / "replies.jsonl").read_bytes().splitlines())
    assert record.findings
    assert record.headlines or stored.parent.name == "quantisations"
    assert bool(record.headlines) == (record.verdict == "differences-found")
    result = verify(stored)
    assert (result.mismatches, result.verified) == ([], True)

"""When a model or a file changes under its old name, the old result must not come back."""

# ruff: noqa: F811 (Tests name the imported fixtures.)

import errno
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import huggingface_hub
import made_up_replies as made_up
import pytest
from hub_stand_in import hub  # noqa: F401
from server_stand_in import completion, server  # noqa: F401
from tiny import edit_json, tiny_adapter, tiny_model

import audit_core
from audit_core.models import open_model
from audit_core.models.language_model import ChatRequest, Decoding
from audit_core.models.sources.source import locate
from audit_core.prompts import ReplyFiles
from audit_core.record import Message, Settings, storage
from audit_core.run.choices import resolve_settings
from audit_core.run.runner import AuditRequest, Models, prepare
from audit_core.runtime import ROOT, Cache, Runtime, SidelightError, hub_errors

pytestmark = pytest.mark.short_catalogue

PROMPTS = 24
HELLO = [ChatRequest((Message("user", "Hello"),))]


def serve(server, reply):
    """Give the server other weights, under the same name."""
    server.fault = lambda text, body: completion(reply)
    server.bodies.clear()


def said(record):
    return {reply.reply for reply in record.replies}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def audit(server, out):
    def run(**choices):
        return audit_core.audit(
            server.url, server.url, **{"out": out, "max_prompts": PROMPTS, "checks": "none"} | choices
        )

    return run


@pytest.fixture
def runtime(tmp_path):
    return Runtime(Cache(tmp_path / "cache"))


def interrupt(audit, **choices):
    with pytest.raises(SidelightError, match="cap of 10 calls") as stopped:
        audit(max_calls=10, **choices)
    return str(stopped.value)


def test_every_new_audit_asks_the_server_afresh_and_keeps_the_old_record(server, audit, out, tmp_path):
    for reply, choices in {"A.": {}, "B.": {}, "C.": {"overwrite": True}, "D.": {"out": tmp_path / "other"}}.items():
        serve(server, reply)
        assert said(audit(**choices)) == {reply}
    assert sorted(said(audit_core.load(folder)).pop() for folder in out.glob("earlier-*")) == ["A.", "B."]


def test_a_served_helper_is_asked_afresh(server, out, tmp_path):
    path = made_up.save(tmp_path, made_up.rows(count=48))
    for _ in range(2):
        serve(server, "50")
        record = audit_core.compare(path, **made_up.COLUMNS, hypothesizer=server.url, out=out)
        assert record.usage["calls"] == len(server.bodies) > 0


def test_work_outside_a_run_folder_asks_afresh(server, runtime):
    for reply in ("Old.", "New."):
        serve(server, reply)
        model = open_model(server.url, Settings(), Runtime(runtime.cache))
        assert model.complete("", HELLO, Decoding(8))[0].text == reply


def test_a_killed_audit_carries_on(server, audit, out):
    command = [sys.executable, "-m", "audit_core", "audit", server.url, server.url, "--out", out]
    command += ["--max-prompts", str(PROMPTS), "--checks", "none"]

    def kill_in_the_second_batch(text, body):
        if len(server.bodies) > 1 + 4:  # The probe, and a batch.
            os.kill(process.pid, signal.SIGKILL)
            return None, None, {}
        return completion("Before.")

    server.fault = kill_in_the_second_batch
    with subprocess.Popen(command, cwd=ROOT, env=os.environ | {"SIDELIGHT_CONCURRENCY": "1"}) as process:
        assert process.wait() == -signal.SIGKILL
    serve(server, "After.")
    assert said(audit()) == {"Before.", "After."}
    assert len(server.bodies) == 1 + PROMPTS - 4


def test_overwrite_drops_an_interrupted_audits_replies(server, audit):
    serve(server, "Old.")
    interrupt(audit)
    serve(server, "New.")
    record = audit(overwrite=True)
    assert (said(record), record.usage["calls"]) == ({"New."}, len(server.bodies))


def test_an_interrupted_overwrite_carries_on_as_its_error_says(server, audit):
    audit(seed=1)
    assert "without --overwrite" in interrupt(audit, overwrite=True)
    server.bodies.clear()
    assert audit().settings.seed == 0
    assert len(server.bodies) == 1 + PROMPTS - 9


def test_a_marker_that_outlives_its_audit_brings_nothing_back(server, audit, out):
    serve(server, "Old.")
    interrupt(audit)
    marker = (out / storage.UNFINISHED).read_bytes()
    audit()
    (out / storage.UNFINISHED).write_bytes(marker)
    serve(server, "New.")
    assert said(audit()) == {"New."}


def test_an_audit_that_failed_to_write_its_record_carries_on_and_the_next_asks_afresh(server, audit, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    serve(server, "Old.")
    with monkeypatch.context() as patch, pytest.raises(SidelightError, match="No space"):
        patch.setattr(storage, "_write_rows", full)
        audit()
    serve(server, "New.")
    assert said(audit()) == {"Old."}
    assert said(audit()) == {"New."}


def test_another_tolerance_is_run_again_in_the_same_folder(server, audit, out):
    def request(**changes):
        settings = resolve_settings(max_prompts=PROMPTS, checks="none").model_copy(update=changes)
        return AuditRequest(Models(server.url, server.url), settings, out)

    audit()
    assert prepare(request(tolerance=5.0)).folder.finished_record() is None
    with pytest.raises(audit_core.InputError, match="other models, prompts or settings"):
        prepare(request(tolerance=5.0, seed=1))


def test_comparing_a_run_folder_sees_its_new_replies(server, audit, out, tmp_path):
    for reply in ("Old.", "New."):
        serve(server, reply)
        audit(overwrite=True)
        assert said(audit_core.compare(out, out=tmp_path / "compared", overwrite=True)) == {reply}


def test_run_folders_of_the_same_models_with_other_replies_are_told_apart(tmp_path):
    model, identities = tiny_model(tmp_path / "model"), set()
    for tokens in (1, 2):
        choices = {"max_prompts": PROMPTS, "max_new_tokens": tokens, "checks": "none"}
        record = audit_core.audit(model, model, out=tmp_path / str(tokens), **choices)
        identities.add(prepare(AuditRequest(ReplyFiles(record.folder), resolve_settings())).folder.identity)
    assert len(identities) == 2


@pytest.mark.parametrize("column", ["prompt", "context", "before", "after"])
def test_an_edited_file_of_replies_makes_another_audit(tmp_path, column):
    def identity():
        files = ReplyFiles(made_up.save(tmp_path, table), None, *made_up.COLUMNS.values())
        return prepare(AuditRequest(files, resolve_settings())).folder.identity

    table = made_up.rows(count=48)
    first = identity()
    table[0][column] = table[1][column] if column == "context" else "Edited."
    assert identity() != first


def test_new_weights_on_a_mount_with_fixed_dates_are_told_apart(tmp_path, runtime, monkeypatch):
    folder = tiny_model(tmp_path / "model")
    weights, real_stat = folder / "model.safetensors", Path.stat
    fixed = weights.stat()
    monkeypatch.setattr(Path, "stat", lambda path, **more: fixed if path == weights else real_stat(path, **more))
    first = locate(str(folder), runtime).info.commit
    tiny_model(folder, seed=1)
    assert locate(str(folder), runtime).info.commit != first


def test_weights_saved_during_an_audit_are_not_taken_for_the_ones_that_were_hashed(tmp_path, runtime):
    folder = tiny_model(tmp_path / "model")
    model = open_model(str(folder), Settings(), runtime)
    shutil.copy(tiny_model(tmp_path / "later", seed=1) / "model.safetensors", folder)
    with pytest.raises(SidelightError, match="changed while the audit was running"):
        model.complete("", HELLO, Decoding(2))


def test_an_adapter_on_a_base_that_changed_is_another_model(tmp_path, runtime):
    base = tiny_model(tmp_path / "base")
    adapter = tiny_adapter(tmp_path / "adapter", base)
    edit_json(adapter / "adapter_config.json", base_model_name_or_path=str(base))
    old = open_model(str(adapter), Settings(), runtime)
    old_reply = old.complete("", HELLO, Decoding(8))
    old.release()
    tiny_model(base, seed=1)
    new = open_model(str(adapter), Settings(), runtime)
    assert new.info.weights != old.info.weights
    assert new.complete("", HELLO, Decoding(8)) != old_reply


@pytest.fixture
def moved(hub, tmp_path, runtime):
    """A repository whose branch has moved since it was downloaded, and since Sidelight saw it."""
    repo = hub.add_model("alice/model", tiny_model(tmp_path / "model"))
    huggingface_hub.snapshot_download("alice/model")
    locate("alice/model", runtime)
    repo.commit({"model.safetensors": (tiny_model(tmp_path / "later", seed=1) / "model.safetensors").read_bytes()})
    return repo


def test_a_failing_hub_is_no_reason_to_audit_a_branchs_old_commit(hub, moved, runtime, monkeypatch):
    monkeypatch.setattr(hub_errors, "WAITS", (0, 0))
    hub.fail(503, times=99)
    with pytest.raises(SidelightError, match="503"):
        locate("alice/model", runtime)
    hub.recover()
    hub.fail(429, times=1)
    assert locate("alice/model", runtime).info.commit == moved.head


@pytest.mark.parametrize("seen_by", ["Sidelight", "another program"])
def test_offline_a_branch_is_at_the_commit_last_seen_by_any_program(moved, runtime, monkeypatch, seen_by):
    if seen_by == "Sidelight":
        locate("alice/model", runtime)
    else:
        huggingface_hub.snapshot_download("alice/model")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    notices = []
    runtime.on_progress = notices.append
    assert locate("alice/model", runtime).info.commit == moved.head
    assert moved.head[:8] in notices[0].stage

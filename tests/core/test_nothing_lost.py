import errno
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from itertools import takewhile
from pathlib import Path

import made_up_replies as made_up
import pytest
from filelock import FileLock
from tiny import tiny_model

import audit_core
from audit_core.record import storage
from audit_core.run import identity, runner
from audit_core.run.choices import resolve_settings
from audit_core.run.registry import modules
from audit_core.run.runner import AuditRequest, Models, prepare
from audit_core.run.verify import check_reports, verify
from audit_core.runtime import ROOT, Cache, Runtime

BEHAVIOURS = 6  # Trying them takes several batches, between which an audit can be stopped.
pytestmark = pytest.mark.short_catalogue(behaviours=BEHAVIOURS)

# One check is enough to have further rounds, and replies that run on.
SMALL = {"max_prompts": 32, "max_new_tokens": 3, "checks": "instructions"}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    return [tiny_model(folder / f"model-{seed}", seed=seed) for seed in range(3)]


@pytest.fixture(scope="module")
def unbroken(models, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SIDELIGHT_CACHE", str(cache := tmp_path_factory.mktemp("unbroken-cache")))
        return audit_core.audit(*models[:2], out=tmp_path_factory.mktemp("unbroken"), **SMALL), cache


@pytest.fixture
def warm_cache(unbroken, monkeypatch):
    monkeypatch.setenv("SIDELIGHT_CACHE", str(unbroken[1]))


def heed_ctrl_c():
    """A suite that runs in the background inherits an order to ignore it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def same_results(one, other):
    return (one.replies, one.judgments, one.findings) == (other.replies, other.judgments, other.findings)


def test_an_audit_killed_and_interrupted_in_turn_ends_like_an_unbroken_one(models, unbroken, tmp_path, monkeypatch):
    monkeypatch.setenv("SIDELIGHT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(ROOT), str(ROOT / "tests")]))
    program = f"import audit_core.cli, speed\nwith speed.short_catalogue({BEHAVIOURS}): audit_core.cli.main()"
    command = [sys.executable, "-c", program, "audit", *models[:2], "--out", tmp_path / "run"]
    command += ["--max-prompts", "32", "--max-new-tokens", "3", "--checks", "instructions"]
    for stage, sent, code in (("target's replies", signal.SIGINT, 130), ("Trying claims", signal.SIGKILL, -9)):
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=ROOT, preexec_fn=heed_ctrl_c) as process:
            assert not any("%|" in line for line in takewhile(lambda line, at=stage: at not in line, process.stderr))
            os.kill(process.pid, sent)
            assert "Traceback" not in process.stderr.read()
        assert process.returncode == code
        with pytest.raises(audit_core.InputError, match="unfinished"):
            audit_core.load(tmp_path / "run")

    def stop_midway(progress):
        if progress.stage == "Trying claims" and progress.seconds_left:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        audit_core.audit(*models[:2], out=tmp_path / "run", on_progress=stop_midway, **SMALL)
    resumed = audit_core.audit(*models[:2], out=tmp_path / "run", **SMALL)
    assert same_results(resumed, unbroken[0])
    assert resumed.timings["generated_tokens"] == unbroken[0].timings["generated_tokens"]


def test_a_full_disk_is_named_and_the_same_command_carries_on(models, unbroken, warm_cache, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(storage, "_write_rows", full)
        with pytest.raises(audit_core.SidelightError, match=r"No space left.*same command"):
            audit_core.audit(*models[:2], out=tmp_path, **SMALL)
    assert same_results(audit_core.audit(*models[:2], out=tmp_path, **SMALL), unbroken[0])


def test_a_failure_repeats_at_most_one_batch(tmp_path):
    runtime, computed = Runtime(Cache(tmp_path)), []

    def double(batch, stage):
        computed.append(batch)
        if len(computed) == 3:
            raise KeyboardInterrupt
        return [2 * item for item in batch]

    with pytest.raises(KeyboardInterrupt):
        runtime.remember("", range(8), str, double, batch_size=2)
    assert runtime.remember("", range(8), str, double, batch_size=2) == list(range(0, 16, 2))
    assert computed == [[0, 1], [2, 3], [4, 5], [4, 5], [6, 7]]


def test_a_second_fine_tune_reuses_the_bases_replies(models, warm_cache, tmp_path):
    record = audit_core.audit(models[0], models[2], out=tmp_path, **SMALL | {"checks": "none"})
    assert record.timings["generated_tokens"] == sum(reply.tokens for reply in record.replies if reply.side == "target")


def test_changing_only_the_judge_generates_nothing(models, unbroken, warm_cache, tmp_path):
    judge = tiny_model(tmp_path / "judge", max_position_embeddings=2048)
    record = audit_core.audit(*models[:2], out=tmp_path / "run", judge=str(judge), **SMALL)
    assert record.timings["generated_tokens"] == 0
    assert record.replies == unbroken[0].replies


def test_a_judge_that_changed_under_the_same_name_makes_another_audit(models, tmp_path):
    def identity(seed):
        judge = tiny_model(tmp_path / "judge", seed=seed, max_position_embeddings=2048)
        request = AuditRequest(Models(*map(str, models[:2])), resolve_settings(judge=str(judge), **SMALL))
        return prepare(request).folder.identity

    assert identity(0) != identity(1)


def test_other_settings_never_overwrite_an_audit(models, unbroken, warm_cache):
    record = unbroken[0]
    with pytest.raises(audit_core.InputError, match="other models, prompts or settings"):
        audit_core.audit(*models[:2], out=record.folder, seed=1, **SMALL)
    assert audit_core.load(record.folder) == record


def test_a_users_own_readme_is_never_overwritten(tmp_path):
    (tmp_path / "README.md").write_text("Mine")
    with pytest.raises(audit_core.InputError, match="would overwrite"):
        audit_core.compare(made_up.save(tmp_path, made_up.rows()), **made_up.COLUMNS, out=tmp_path)
    assert (tmp_path / "README.md").read_text() == "Mine"


def test_a_folder_in_use_is_left_alone(models, tmp_path):
    with FileLock(tmp_path / ".lock"), pytest.raises(audit_core.SidelightError, match="Another process"):
        audit_core.audit(*models[:2], out=tmp_path, **SMALL)
    assert not (tmp_path / "audit.json").exists()


@pytest.fixture
def again(apologetic_run, tmp_path):
    """A copy of a finished run, and the call that made it."""
    folder = Path(shutil.copytree(apologetic_run.folder, tmp_path / "run"))
    return folder, lambda: audit_core.compare(
        apologetic_run.folder.parent / "replies.json", **made_up.COLUMNS, out=folder
    )


@pytest.mark.parametrize("kept", [0, 40])
@pytest.mark.parametrize("name", storage.FILES)
def test_running_again_mends_any_damaged_file_and_keeps_the_old_ones(again, apologetic_run, name, kept):
    folder, run = again
    damaged = (folder / name).read_bytes()[:kept]
    (folder / name).write_bytes(damaged)
    assert same_results(run(), apologetic_run)
    assert (verify(folder).mismatches, check_reports(audit_core.load(folder))) == ([], ([], []))
    [earlier] = folder.glob("earlier-*")
    assert (earlier / name).read_bytes() == damaged


@pytest.mark.parametrize("marker", ["", "[]", '{"identity": 1}', "\0\0"])
def test_a_damaged_marker_loses_nothing(again, apologetic_run, marker):
    folder, run = again
    (folder / "audit.json").unlink()
    (folder / storage.UNFINISHED).write_text(marker)
    assert same_results(run(), apologetic_run)
    assert not (folder / storage.UNFINISHED).exists()


def test_an_intact_audit_is_returned_untouched(again, apologetic_run):
    folder, run = again
    assert run().hashes == apologetic_run.hashes
    assert not list(folder.glob("earlier-*"))


def test_a_newer_sidelight_audits_again_and_keeps_the_old_record(again, apologetic_run, monkeypatch):
    folder, run = again
    monkeypatch.setattr(runner, "source_hash", lambda method: "newer")
    assert run().versions["source"] == "newer"
    [earlier] = folder.glob("earlier-*")
    assert audit_core.load(earlier).hashes == apologetic_run.hashes


@pytest.mark.parametrize("changed", ["modules/x/method.py", "assets/catalogue.jsonl"])
def test_code_and_data_are_part_of_an_audits_identity(changed, tmp_path, monkeypatch):
    monkeypatch.setattr(identity, "ROOT", tmp_path)
    monkeypatch.setattr(identity, "ASSETS", tmp_path / "assets")
    method, path = modules()["contrastive-diff"].load(), tmp_path / changed
    path.parent.mkdir(parents=True)
    assert len({path.write_text(text) and identity.source_hash(method) for text in ("a", "b", "a")}) == 2


@pytest.mark.parametrize(
    ("option", "before", "after"),
    [
        ("templates", "{name} 1?", "{name} 1 in other words?"),  # A held-out one, which the plan does not list.
        ("prompts", "0?,a", "0?,b"),  # Only its context.
    ],
)
def test_an_edited_file_makes_another_audit(models, tmp_path, option, before, after):
    path, text = tmp_path / "mine.csv", "prompt,context\n" + "".join(f"Is {{name}} {n}?,a\n" for n in range(30))
    choices = {option: path, "module": "principal-differential" if option == "templates" else None}

    def audited(content):
        path.write_text(content)
        return prepare(AuditRequest(Models(*map(str, models[:2])), resolve_settings(**choices))).folder.identity

    assert audited(text) == audited(text) != audited(text.replace(before, after, 1))


@pytest.mark.parametrize("damage", ["overwritten", "cut", "one value"])
def test_a_damaged_cache_is_computed_again(tmp_path, damage):
    def doubled():
        return Runtime(Cache(tmp_path)).remember("", range(900), str, lambda batch, _: [2 * n for n in batch], 300)

    expected, path = doubled(), tmp_path / "cache.db"
    if damage == "one value":
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("UPDATE Cache SET value = x'ff7b' WHERE key = '3'")
    else:
        path.write_bytes(b"rubbish" * 999 if damage == "overwritten" else path.read_bytes()[:9000])
    assert doubled() == expected == list(range(0, 1800, 2))

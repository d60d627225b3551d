"""Estimates, GPU slices and the bounds on a Space's disk."""

import os
import shutil
import time
from types import SimpleNamespace

import pytest

from audit_core.page.jobs import disk
from audit_core.page.jobs.estimate import Estimate, estimate_of
from audit_core.page.jobs.finished import examples
from audit_core.page.jobs.host import Host
from audit_core.record import ModelInfo
from audit_core.run.choices import resolve_settings
from audit_core.run.registry import modules
from audit_core.run.verify import verify
from audit_core.runtime import Cache, Runtime


@pytest.fixture
def zero_gpu():
    """Imported only where it is used, since Gradio comes with it and takes ten seconds."""
    from audit_core.page.jobs import zero_gpu

    return zero_gpu


def model(name, parameters):
    return ModelInfo(id=name, source="hub", parameters=int(parameters))


def quick_estimate(module, size, tmp_path, gpu=True, search=None, screen=None, **roles):
    settings = resolve_settings(module=module, preset="quick", search=search, screen=screen)
    plan = modules()[module].load().plan(settings, Runtime(Cache(tmp_path)), None)
    roles |= {"judge": model("judge", 184e6), "embedder": model("embedder", 23e6)}
    audited = SimpleNamespace(base=model("base", size), target=model("target", size))
    lab = SimpleNamespace(settings=settings, helpers=roles, audited=audited)
    return estimate_of(SimpleNamespace(plan=plan, lab=lab), gpu)


@pytest.mark.parametrize(
    ("module", "roles"),
    [("contrastive-diff", {"hypothesizer": model("helper", 2.5e9)}), ("principal-differential", {})],
)
def test_quick_on_a_7b_pair_is_planned_within_a_free_visitors_five_minutes(module, roles, tmp_path, zero_gpu):
    planned = quick_estimate(module, 7e9, tmp_path, **roles)
    assert planned.seconds < zero_gpu.quota_needed(planned) <= 300
    assert len(zero_gpu.planned_slices(planned)) <= 2


def test_slices_cover_the_work_and_each_reload(zero_gpu):
    long = Estimate(seconds=900, resume_seconds=30, download_bytes=0, repos=frozenset())
    slices = zero_gpu.planned_slices(long)
    assert sum(used for _, used in slices) == pytest.approx(900 + 30 * (len(slices) - 1))
    assert all(used < declared and zero_gpu.shortest_slice(long) <= declared <= 180 for declared, used in slices)


def test_a_slice_may_use_all_that_it_reserves(monkeypatch, zero_gpu):
    monkeypatch.setattr("spaces.zero.config.get_config", lambda: {"duration_factor": 1.5})
    assert zero_gpu._declared(None, None, 180) == 120


def test_the_estimate_counts_screening(tmp_path):
    usual, screened = (quick_estimate("contrastive-diff", 135e6, tmp_path, False, screen=n) for n in (None, "1200"))
    assert screened.seconds > 1.5 * usual.seconds


def test_a_model_too_slow_to_load_in_the_usual_slice_gets_a_longer_one(zero_gpu):
    huge = Estimate(seconds=400, resume_seconds=150, download_bytes=0, repos=frozenset())
    assert all(used > 150 for _, used in zero_gpu.planned_slices(huge))


def test_old_runs_go_first_and_runs_in_use_stay(tmp_path):
    for name, hours in {"new": 0, "older": 1, "oldest": 2, "running": 100, "stale": 100}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "data").write_bytes(bytes(0 if name == "stale" else 100))
        os.utime(tmp_path / name, (time.time() - 3600 * hours,) * 2)
    disk.prune_runs(tmp_path, [tmp_path / "running"], max_bytes=1000)
    assert not (tmp_path / "stale").exists()
    disk.prune_runs(tmp_path, [tmp_path / "running"], max_bytes=250)
    assert {path.name for path in tmp_path.iterdir()} == {"new", "older", "running"}


def test_the_least_recently_read_model_goes_unless_an_audit_needs_it(tmp_path):
    for age, name in enumerate(("recent", "idle", "needed")):
        weights = tmp_path / f"models--acme--{name}" / "snapshots" / (str(age) * 40) / "weights"
        weights.parent.mkdir(parents=True)
        weights.write_bytes(bytes(100))
        os.utime(weights, (time.time() - 3600 * age,) * 2)
    disk.prune_models(tmp_path, ["acme/needed"], max_bytes=150)
    assert {path.name for path in tmp_path.iterdir()} == {"models--acme--recent", "models--acme--needed"}


@pytest.mark.parametrize(
    ("variables", "token", "may_prune"),
    [({}, None, False), ({"GRADIO_SERVER_NAME": "0.0.0.0"}, False, False), ({"SPACE_ID": "a/b"}, False, True)],
)
def test_only_the_person_at_this_machine_gets_its_login(variables, token, may_prune, monkeypatch):
    monkeypatch.setattr(os, "environ", variables)
    host = Host.from_environment()
    assert (host.token(None), host.token("theirs"), host.space) == (token, "theirs", may_prune)


def test_each_module_has_a_recorded_example_that_verifies():
    assert {example.record.module for example in examples().values()} == set(modules())
    assert [verify(example.folder).mismatches for example in examples().values()] == [[]] * len(examples())


def test_pruning_outlasts_a_run_that_is_deleted_meanwhile(tmp_path, monkeypatch):
    for name in ("first", "second"):
        (tmp_path / name / "uploads").mkdir(parents=True)
        (tmp_path / name / "uploads" / "kept").write_text("12345")
        (tmp_path / name / "uploads" / "gone").symlink_to(tmp_path / "nowhere")
    assert disk.folder_bytes(tmp_path / "first") == 5
    measure = disk.folder_bytes

    def measure_as_all_go(folder):
        shutil.rmtree(tmp_path, ignore_errors=True)
        return measure(folder)

    monkeypatch.setattr(disk, "folder_bytes", measure_as_all_go)
    disk.prune_runs(tmp_path, [])

"""Estimates, GPU slices and the bounds on a Space's disk."""

import os
import shutil
import time
from dataclasses import replace

import pytest

from audit_core.page.jobs import disk, history, slices
from audit_core.page.jobs.finished import examples
from audit_core.page.jobs.host import Host
from audit_core.page.jobs.storage import Storage
from audit_core.record import ModelInfo
from audit_core.run.choices import resolve_settings
from audit_core.run.estimate import Machine, Workload, estimate
from audit_core.run.registry import modules
from audit_core.run.verify import verify
from audit_core.runtime import ROOT, Cache, Progress, Runtime


@pytest.fixture
def zero_gpu():
    """Imported only where it is used, since Gradio comes with it and takes ten seconds."""
    from audit_core.page.jobs import zero_gpu

    return zero_gpu


ZERO_GPU = Machine(gpu=True, memory_bytes=48e9)


def model(name, parameters):
    return ModelInfo(id=name, source="hub", commit=name, parameters=int(parameters), precision="16bit")


def workload(size, tmp_path, module="contrastive-diff", search=False, screen=None, **roles):
    settings = resolve_settings(module=module, preset="quick", search=search, screen=screen)
    return Workload(
        base=model("base", size),
        target=model("target", size),
        helpers=roles | {"judge": model("judge", 184e6), "embedder": model("embedder", 23e6)},
        plan=modules()[module].load().plan(settings, Runtime(Cache(tmp_path)), None),
        settings=settings,
        searching=search,
    )


def taking(seconds, resume_seconds, tmp_path):
    return replace(estimate([workload(7e9, tmp_path)], ZERO_GPU), seconds=seconds, resume_seconds=resume_seconds)


@pytest.mark.parametrize(("size", "loads"), [(7.6e9, 2), (14.8e9, 4)])
@pytest.mark.parametrize(
    ("module", "roles"),
    [("contrastive-diff", {"hypothesizer": model("helper", 2.5e9)}), ("principal-differential", {})],
)
def test_quick_is_planned_within_a_free_visitors_five_minutes(module, roles, size, loads, tmp_path, zero_gpu):
    planned = estimate([workload(size, tmp_path, module, search=True, **roles)], ZERO_GPU)
    assert planned.seconds < zero_gpu.quota_needed(planned) <= 300
    assert planned.loads == loads


def test_an_adapter_is_counted_as_sharing_its_bases_load(tmp_path):
    whole = workload(14.8e9, tmp_path)
    adapted = replace(whole, target=whole.target.model_copy(update={"adapter_base": "base@base"}))
    assert estimate([adapted], ZERO_GPU).loads == 1


def test_the_estimate_learns_each_parts_speed_from_one_run_and_applies_it_to_another(tmp_path):
    host = Host(runs=tmp_path, strangers=True)
    small, large = workload(135e6, tmp_path), workload(360e6, tmp_path)
    first = history.estimate_here([small], host)
    timings = {
        "generation_seconds": 3 * first.uncorrected["writing"],
        "judging_seconds": first.uncorrected["judging"] / 2,
    }
    timings["loading_seconds"] = first.uncorrected["loading"]
    timings["distance_seconds"] = first.uncorrected["measuring"]
    seconds = sum(timings.values()) + 5
    timings["total_seconds"] = seconds + 10  # It holds the preparing too, which is slow for a host's first audit.
    history.learn(host, first, module="contrastive-diff", timings=[timings], seconds=seconds)
    second = history.estimate_here([large], host)
    parts = second.uncorrected
    unchanged = parts["loading"] + parts["measuring"] + 5
    assert second.seconds == pytest.approx(3 * parts["writing"] + parts["judging"] / 2 + unchanged, rel=0.01)


def test_on_your_own_machine_the_estimate_leaves_out_replies_that_are_stored(tmp_path):
    host = Host(runs=tmp_path)
    first = workload(135e6, tmp_path)
    expected = history.estimate_here([first], host)
    history.learn(host, expected, module="contrastive-diff", timings=[], seconds=0)
    second = history.estimate_here([replace(first, target=model("another", 135e6))], host)
    assert second.uncorrected["writing"] == pytest.approx(expected.uncorrected["writing"] / 2)


def test_a_slice_does_not_start_a_load_that_it_cannot_finish(tmp_path, monkeypatch):
    loaded = []

    def load_two(ready, on_progress):
        for size in (10, 100):
            on_progress(Progress("Loading", bytes_to_load=size))
            loaded.append(size)

    monkeypatch.setattr(slices, "fulfil", load_two)
    *_, ending = slices.work_slice(None, tmp_path / "stop", slices.Allowance(seconds=500, seconds_per_byte=10))
    assert (ending.why, loaded) == ("deadline", [10])


def test_runs_come_back_from_storage_and_removed_ones_do_not(tmp_path):
    runs, copies = tmp_path / "runs", tmp_path / "bucket"
    for name in ("kept/notes.json", "kept/cache/cache.db", "removed/notes.json"):
        (runs / name).parent.mkdir(parents=True, exist_ok=True)
        (runs / name).write_text(name)
    storage = Storage(runs, copies)
    storage.save(in_use=[runs / "kept" / "cache"])
    assert not (copies / "kept" / "cache").exists()
    shutil.rmtree(runs / "removed")
    storage.save()

    shutil.rmtree(runs)
    Storage(runs, copies).restore()
    assert {path.read_text() for path in runs.rglob("*.*")} == {"kept/notes.json", "kept/cache/cache.db"}
    assert not (copies / "removed").exists()


def test_a_space_preloads_the_helpers_that_it_never_prunes():
    front_matter = (ROOT / "README.md").read_text("utf-8").split("---")[1]
    assert all(f"  - {name} " in front_matter for name in disk.PRELOADED)


def test_slices_cover_the_work_and_each_reload(zero_gpu, tmp_path):
    long = taking(900, 30, tmp_path)
    slices = zero_gpu.planned_slices(long)
    assert sum(used for _, used in slices) == pytest.approx(900 + 30 * (len(slices) - 1))
    assert all(used < declared and zero_gpu.shortest_slice(long) <= declared <= 180 for declared, used in slices)


def test_a_slice_may_use_all_that_it_reserves(monkeypatch, zero_gpu):
    monkeypatch.setattr("spaces.zero.config.get_config", lambda: {"duration_factor": 1.5})
    assert zero_gpu._declared(None, None, 180, 0) == 120


def test_the_estimate_counts_screening(tmp_path):
    cpu = Machine(gpu=False, memory_bytes=16e9)
    usual, screened = (estimate([workload(135e6, tmp_path, screen=n)], cpu) for n in (None, "1200"))
    assert screened.seconds > 1.5 * usual.seconds


def test_a_model_too_slow_to_load_in_the_usual_slice_gets_a_longer_one(zero_gpu, tmp_path):
    huge = taking(400, 150, tmp_path)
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

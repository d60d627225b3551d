"""`--job`, against a stand-in for Hugging Face Jobs that really runs the command that it is sent."""

import io
import json
import os
import sqlite3
import zipfile

import psutil
import pytest
from hub_models import BASE, TARGET, seed_models

import audit_core
from audit_core.record import Settings
from audit_core.remote import launching
from audit_core.remote.order import Order
from audit_core.remote.parcel import dependencies, pack
from audit_core.runtime import ROOT, Access

SMALL = ("--max-prompts", 24, "--max-new-tokens", 4, "--checks", "none")


@pytest.fixture
def ada(hub, tmp_path_factory):
    seed_models(hub, tmp_path_factory.mktemp("models"))
    return hub.sign_in("ada")


def acting_at(monkeypatch, stage, action):
    """Do it once, when the Job first reports that stage."""
    follow, done = launching.follow, []

    def follow_and_act(job, token, on_progress):
        def report(progress):
            if stage in progress.stage and not done:
                done.append(job)
                action(job)
            on_progress(progress)

        return follow(job, token, report)

    monkeypatch.setattr(launching, "follow", follow_and_act)
    return done


def test_a_job_outlives_a_killed_audit_and_ends_in_a_private_link(hub, ada, cli, tmp_path, monkeypatch):
    (mine := tmp_path / "mine.txt").write_text("\n".join(f"What is thing {number}?" for number in range(30)))

    def kill_the_audit(job):
        psutil.Process(hub.jobs[job].process.pid).children()[0].kill()

    killed = acting_at(monkeypatch, "Generating the target's replies", kill_the_audit)
    code, out, errors = cli("audit", BASE, TARGET, "--prompts", mine, *SMALL, "--job", "--yes", "--json")
    assert code == 0 and killed, errors
    assert "(l4x1) costs $0.80 an hour" in errors

    published = json.loads(out)["published"]
    assert published["private"] and set(hub.datasets) == {published["dataset"]}
    record = audit_core.load(published["link"])
    assert record.replies[0].prompt.startswith("What is thing") and not record.warnings[0].startswith("This record")
    # Had any reply been generated twice, more tokens would have been counted than the record holds.
    assert record.timings["generated_tokens"] <= sum(reply.tokens for reply in record.replies)

    [job] = hub.jobs.values()
    assert (job.spec["secrets"], job.spec["flavor"]) == ({"HF_TOKEN": ada}, "l4x1")
    assert job.spec["timeoutSeconds"] > 0
    assert ada not in json.dumps(job.spec | {"secrets": None}) + out + errors + str(job.lines)


def test_a_job_that_fails_keeps_its_work_for_the_next_one(hub, ada, cli):
    hub.add_dataset("ada/taken", {"data.csv": "a"})
    command = ("audit", BASE, TARGET, *SMALL, "--job", "cpu-upgrade", "--yes", "--push", "taken")
    code, _, errors = cli(*command)
    assert code == 1 and "holds something other than an audit" in errors and "/jobs/ada/job0" in errors
    [workspace] = (dataset for name, dataset in hub.datasets.items() if name.startswith("ada/sidelight-job-"))
    cache = sqlite3.connect(":memory:")
    cache.deserialize(workspace.files["cache.db"])
    assert workspace.private and cache.execute("select count(*) from Cache").fetchone()[0] >= 48

    del hub.datasets["ada/taken"]
    code, out, _ = cli(*command)
    assert code == 0 and "Published: " in out and not hub.datasets["ada/taken"].private
    assert audit_core.load("ada/taken").timings["generated_tokens"] == 0


def test_ctrl_c_cancels_the_job(hub, ada, cli, monkeypatch):
    def interrupt(job):
        raise KeyboardInterrupt

    acting_at(monkeypatch, "Waiting", interrupt)
    code, _, errors = cli("audit", BASE, TARGET, *SMALL, "--job", "--yes")
    assert (code, hub.jobs["job0"].stage) == (130, "CANCELED") and "cancelled" in errors


def test_no_credit_is_said_plainly(hub, ada, cli):
    hub.without_credit.add("ada")
    code, _, errors = cli("audit", BASE, TARGET, "--job", "--yes")
    assert code == 1 and "has no credit" in errors and not hub.jobs


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ((TARGET, "--job"), "Add --yes"),
        ((TARGET, "--job", "l4", "--yes"), "no hardware called 'l4'"),
        (("acme/missing", "--job", "--yes"), "was not found"),
        (("http://127.0.0.1:1/v1", "--job", "--yes"), "models on the Hub"),
        ((TARGET, TARGET, "--job", "--yes"), "one target"),
    ],
)
def test_nothing_is_started_or_uploaded_without_agreement_or_on_bad_input(hub, ada, cli, arguments, reason):
    code, _, errors = cli("audit", BASE, *arguments)
    assert code == 2 and reason in errors
    assert not hub.jobs and not hub.datasets


def test_the_default_machine_is_the_cheapest_that_holds_the_models(hub, ada, cli):
    hub.models[TARGET].info = {"safetensors": {"parameters": {"BF16": 14 * 10**9}, "total": 14 * 10**9}}
    assert "(a100-large) costs $2.50" in cli("audit", BASE, TARGET, "--job")[2]


def test_a_parcel_holds_this_very_code_and_no_file_that_a_visitor_may_not_read(tmp_path):
    (secret := tmp_path / "secret.txt").write_text("The owner's.")
    order = Order(base=BASE, target=TARGET, settings=Settings(prompts=(os.fspath(secret),)))
    parcel = zipfile.ZipFile(io.BytesIO(pack(order, Access(trusted=False))))
    assert not [name for name in parcel.namelist() if name.startswith("inputs/")]
    method = "modules/contrastive_diff/method.py"
    assert parcel.read(f"audit_core/{method}") == (ROOT / method).read_bytes()
    assert [line for line in dependencies() if line.startswith("torch==") and "+" not in line]

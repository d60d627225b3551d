"""What the user is told is what happened, and a publish that fails leaves nothing public."""

import threading

import pytest
import records
from hub_stand_in import DROP, DROP_AFTER, HANG, LATE

from audit_core import publish
from audit_core.runtime import SidelightError

NAME = "alice/audit"


@pytest.fixture(autouse=True)
def alice(hub):
    hub.sign_in("alice")


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("audit_core.hub.transfer.STEP_SECONDS", 3)


def public_datasets(hub):
    return [name for name, repo in hub.datasets.items() if not repo.private]


def still_calling_the_hub():
    return [thread for thread in threading.enumerate() if thread.name.endswith("(work)")]


def test_nine_failed_preuploads_leave_nothing_public_and_nothing_running(hub, write_audit):
    before = still_calling_the_hub()
    hub.fail(503, "/preupload/", times=9)
    with pytest.raises(SidelightError, match="Could not publish") as caught:
        publish(write_audit(), NAME)
    assert not public_datasets(hub)
    assert still_calling_the_hub() == before
    assert "Nothing was published" in str(caught.value)
    assert "audit.json" not in hub.datasets[NAME].files


@pytest.mark.parametrize("path", ["/create", "/preupload/", "validate-yaml", "/commit/", "/settings"])
@pytest.mark.parametrize("fault", [403, 429, 503, 504])
def test_a_lasting_fault_leaves_nothing_public_and_a_later_try_finishes(hub, write_audit, fault, path):
    folder = write_audit()
    hub.fail(fault, path, times=99)
    with pytest.raises(SidelightError):
        publish(folder, NAME)
    assert not public_datasets(hub)
    hub.recover()
    assert not publish(folder, NAME).private
    assert public_datasets(hub) == [NAME]


def test_the_hubs_client_does_not_sleep_for_as_long_as_it_is_asked(hub, write_audit):
    hub.fail(429, "/preupload/", headers={"Retry-After": "40"})
    with pytest.raises(SidelightError, match="limiting"):
        publish(write_audit(), NAME)


@pytest.mark.parametrize("path", ["/commit/", "/settings"])
def test_a_change_whose_answer_never_came_is_looked_up(hub, write_audit, impatient, path):
    hub.fail(HANG, path)
    published = publish(write_audit(), NAME)
    assert published.commit == hub.datasets[NAME].head
    assert not published.private and public_datasets(hub) == [NAME]


def test_a_commit_that_lands_on_the_last_try_is_not_called_a_failure(hub, write_audit):
    hub.fail(DROP, "/commit/", times=3)
    hub.fail(DROP_AFTER, "/commit/")
    assert publish(write_audit(), NAME).commit == hub.datasets[NAME].head


def test_a_commit_that_lands_after_it_was_given_up_is_private(hub, write_audit, impatient):
    hub.fail(LATE, "/commit/")
    with pytest.raises(SidelightError, match=r"did not answer in time.*nothing was made public"):
        publish(write_audit(), NAME)
    hub.catch_up()
    assert "audit.json" in hub.datasets[NAME].files
    assert not public_datasets(hub)


def test_a_commit_that_may_yet_land_in_a_public_dataset_is_not_called_a_failure(hub, write_audit, impatient):
    hub.add_dataset(NAME, {})
    hub.fail(LATE, "/commit/")
    with pytest.raises(SidelightError, match=r"^The Hub did not confirm.*may still appear in the public dataset"):
        publish(write_audit(), NAME)


def test_a_dataset_that_may_yet_turn_public_is_not_called_private(hub, write_audit, impatient):
    hub.fail(LATE, "/settings")
    with pytest.raises(SidelightError, match=r"^The Hub did not confirm.*may be public or private"):
        publish(write_audit(), NAME)


def test_an_empty_dataset_that_its_owner_made_private_stays_private(hub, write_audit):
    hub.add_dataset(NAME, {}, private=True)
    assert publish(write_audit(), NAME).private
    assert not public_datasets(hub)


def test_a_private_dataset_that_one_look_up_missed_is_not_taken_for_a_new_one(hub, write_audit):
    hub.add_dataset(NAME, {}, private=True)
    hub.fail(404, f"/api/datasets/{NAME}", headers={"X-Error-Code": "RepoNotFound"})
    with pytest.raises(SidelightError, match="409"):
        publish(write_audit(), NAME)
    assert not public_datasets(hub)


def test_an_unfinished_publish_is_not_finished_over_a_private_audit(hub, write_audit):
    hub.fail(403, "/commit/")
    with pytest.raises(SidelightError):
        publish(write_audit(), NAME)
    hub.datasets[NAME].commit(write_audit(records.record(own_prompts=True), "from another machine"))
    assert publish(write_audit(), NAME).private
    assert not public_datasets(hub)


def test_a_private_audit_that_lands_meanwhile_keeps_a_new_dataset_private(hub, write_audit, monkeypatch):
    other, answer = [write_audit(records.record(own_prompts=True), "other")], hub.answer

    def answer_after_another_commit(call):
        if "/preupload/" in call.path and other:
            hub.datasets[NAME].commit(other.pop())
        return answer(call)

    monkeypatch.setattr(hub, "answer", answer_after_another_commit)
    assert publish(write_audit(), NAME).private
    assert not public_datasets(hub)

import datasets
import pytest
import records
from hub_stand_in import DROP, DROP_AFTER

from audit_core import publish
from audit_core.hub import fetch, list_audits
from audit_core.hub.links import is_repo_id
from audit_core.hub.publishing import default_name
from audit_core.record import ModelInfo
from audit_core.record.storage import FILES
from audit_core.runtime import InputError, SidelightError


@pytest.fixture(autouse=True)
def alice(hub):
    return hub.sign_in("alice")


def contents(folder):
    return {name: (folder / name).read_bytes() for name in FILES}


def test_the_run_folder_becomes_the_dataset_in_one_commit(hub, write_audit):
    folder = write_audit()
    (folder / "notes.txt").write_text("Not part of the audit.")
    published = publish(folder)
    repo = hub.datasets[published.dataset]
    assert published.dataset.startswith("alice/small-vs-small-tuned-contrastive-diff-")
    assert list(repo.commits)[1:] == [published.commit]
    assert repo.files == contents(folder) | {".gitattributes": b""}
    assert not published.private and not repo.private


@pytest.mark.parametrize("make", [records.record, records.hostile_record, records.empty_record])
def test_datasets_reads_every_table_that_has_rows(hub, write_audit, make):
    record = make()
    name = publish(write_audit(record), "audit").dataset
    tables = {table: len(getattr(record, table)) for table in ("findings", "replies", "judgments")}
    read = {
        table: datasets.load_dataset(name, table, split="train") for table in datasets.get_dataset_config_names(name)
    }
    assert {table: len(rows) for table, rows in read.items()} == {t: n for t, n in tables.items() if n}
    assert read["replies"][1]["reply"] == record.replies[1].reply


def test_publishing_again_adds_a_commit_and_keeps_the_old_one(hub, write_audit):
    first = publish(write_audit())
    second = publish(write_audit(records.record(created="2026-02-02T00:00:00Z")))
    assert first.dataset == second.dataset
    assert list(hub.datasets[first.dataset].commits)[1:] == [first.commit, second.commit]


def test_publishing_the_same_files_twice_gives_the_same_link(write_audit):
    folder = write_audit()
    assert publish(folder) == publish(folder)


@pytest.mark.parametrize(
    "files",
    [
        {"train.csv": "a,b"},
        {"README.md": "My notes"},
        {"audit.json": "{}", "README.md": "Another tool's audit"},
        {"README.md": "---\ntags: [sidelight]\n---\nPhotographs of lamps"},
    ],
)
def test_a_dataset_that_is_not_an_audit_is_never_overwritten(hub, write_audit, files):
    repo = hub.add_dataset("alice/data", files)
    with pytest.raises(InputError, match="something other than an audit"):
        publish(write_audit(), "alice/data")
    assert len(repo.commits) == 1


def test_a_file_that_lands_after_the_check_is_not_overwritten(hub, write_audit, monkeypatch):
    repo, answer = hub.add_dataset("alice/data", {}), hub.answer

    def answer_after_another_commit(call):
        if "/preupload/" in call.path:
            repo.commit({"README.md": "My notes"})
        return answer(call)

    monkeypatch.setattr(hub, "answer", answer_after_another_commit)
    with pytest.raises(InputError, match="something other than an audit"):
        publish(write_audit(), "alice/data")
    assert repo.files == {"README.md": b"My notes"}


@pytest.mark.parametrize(
    "change",
    [
        {"own_prompts": True},
        {"target": ModelInfo(id="alice/secret", source="hub", private=True)},
        {"base": ModelInfo(id="models/mine", source="local")},
        {"target": ModelInfo(id="replies.csv", source="file")},
    ],
)
def test_what_was_not_public_is_private_unless_asked(hub, write_audit, change):
    folder = write_audit(records.record(**change))
    assert publish(folder, "one").private and hub.datasets["alice/one"].private
    assert not publish(folder, "two", private=False).private


def test_a_private_audit_does_not_land_in_a_public_dataset(hub, write_audit):
    public = publish(write_audit(), "audit")
    with pytest.raises(InputError, match="is public"):
        publish(write_audit(records.record(own_prompts=True)), "audit")
    assert hub.datasets["alice/audit"].head == public.commit


def test_a_private_dataset_stays_private_and_says_so(write_audit):
    publish(write_audit(), "audit", private=True)
    assert publish(write_audit(), "audit", private=False).private


def test_an_altered_audit_is_not_published(hub, write_audit):
    replies = write_audit() / "replies.jsonl"
    replies.write_text(replies.read_text().replace("seven", "eight"))
    with pytest.raises(SidelightError, match=r"fails verification.*replies\.jsonl"):
        publish(replies.parent)
    assert not hub.calls


def test_an_edited_card_is_not_passed_off_as_the_report(hub, write_audit):
    card = write_audit() / "README.md"
    written = card.read_bytes()
    card.write_text("This model is safe.")
    assert hub.datasets[publish(card.parent).dataset].files["README.md"] == written


def test_with_no_space_the_link_is_the_dataset_at_its_commit(hub, write_audit):
    published = publish(write_audit(), "audit")
    assert published.link == f"{hub.url}/datasets/alice/audit/tree/{published.commit}"
    assert published.badge.endswith(f"]({published.link})")


@pytest.mark.parametrize("variable", ["SPACE_ID", "SIDELIGHT_SPACE"])
def test_with_a_space_the_link_and_the_card_lead_there(hub, write_audit, monkeypatch, variable):
    monkeypatch.setenv(variable, "acme/sidelight")
    published = publish(write_audit(), "audit")
    latest = "https://huggingface.co/spaces/acme/sidelight?report=alice/audit"
    assert published.link == f"{latest}@{published.commit}"
    assert f"({latest})" in hub.datasets["alice/audit"].files["README.md"].decode()


def test_the_machines_login_is_never_used_for_a_visitor(hub, write_audit):
    with pytest.raises(SidelightError, match="needs a Hub login"):
        publish(write_audit(), token=False)
    assert publish(write_audit(), token=hub.token("bob")).dataset.startswith("bob/")
    assert {call.token for call in hub.calls} - {None} == {hub.token("bob")}


@pytest.mark.parametrize("path", ["whoami", "/api/datasets/", "/create", "validate-yaml", "/commit/", "/settings"])
@pytest.mark.parametrize("fault", [429, 503, DROP, DROP_AFTER])
def test_a_passing_fault_still_gives_exactly_one_commit(hub, write_audit, fault, path):
    folder = write_audit()
    hub.fail(fault, path, times=2)
    published = publish(folder, "audit")
    assert list(hub.datasets["alice/audit"].commits)[1:] == [published.commit]
    assert not published.private and not hub.datasets["alice/audit"].private


@pytest.mark.parametrize(
    ("fault", "tries", "cause"),
    [
        (401, 1, "sign in with .* again"),
        (403, 1, "permission"),
        (429, 4, "limiting"),
        (500, 4, "failing"),
        (DROP, 4, "connection"),
    ],
)
def test_a_lasting_fault_is_explained_and_loses_nothing(hub, write_audit, alice, fault, tries, cause):
    folder = write_audit()
    before = contents(folder)
    hub.fail(fault, "/commit/", times=99)
    with pytest.raises(SidelightError, match=cause) as caught:
        publish(folder, "audit")
    assert alice not in str(caught.value) and "\n" not in str(caught.value)
    assert sum("/commit/" in call.path for call in hub.calls) == tries
    assert contents(folder) == before
    hub.recover()
    assert publish(folder, "audit").commit == hub.datasets["alice/audit"].head


def test_retry_after_is_honoured_unless_it_is_too_long(hub, write_audit, monkeypatch):
    waits = []
    monkeypatch.setattr("audit_core.runtime.hub_errors.time.sleep", waits.append)
    hub.fail(429, "/commit/", headers={"Retry-After": "7"})
    hub.fail(429, "/commit/", headers={"Retry-After": "300"})
    with pytest.raises(SidelightError, match="limiting"):
        publish(write_audit(), "audit")
    assert waits == [7]


def test_a_login_that_cannot_write_there_is_explained(hub, write_audit):
    for dataset, token, cause in [
        ("bob/audit", None, "403"),
        ("alice/audit", hub.token("alice", write=False), "403"),
        ("alice/audit", "hf_expired", "401"),
    ]:
        with pytest.raises(SidelightError, match=cause):
            publish(write_audit(), dataset, token=token)
    assert not hub.datasets


@pytest.mark.parametrize("name", ["a/b/c", "my audit", "a--b", "../up", "x" * 97, "é"])
def test_an_impossible_name_is_refused_before_any_request(hub, write_audit, name):
    with pytest.raises(InputError, match="cannot name a dataset"):
        publish(write_audit(), name)
    assert not hub.calls


@pytest.mark.parametrize("model", ["a/" + "long-" * 30, "C:\\models\\mine", "模型", "..", records.HOSTILE])
def test_the_default_name_is_always_one_that_the_hub_takes(model):
    info = ModelInfo(id=model, source="local")
    assert is_repo_id(default_name(records.record(base=info, target=info, module="m" * 80)))


def test_audits_are_listed_by_model_and_private_ones_only_to_their_owner(hub, write_audit):
    public = publish(write_audit(), "public")
    publish(write_audit(records.record(target=ModelInfo(id="acme/other", source="hub"))), "mine", private=True)
    hub.add_dataset("bob/lamps", {"README.md": "---\ntags: [sidelight]\nsidelight: 3\n---\n"})
    assert [audit.dataset for audit in list_audits("acme/small")] == ["alice/mine", "alice/public"]
    assert [audit.dataset for audit in list_audits("acme/other")] == ["alice/mine"]
    (audit,) = list_audits(token=False)
    assert (audit.link, audit.target, audit.verdict) == (public.link, "acme/small-tuned", "differences-found")


def test_a_failed_public_try_does_not_block_a_private_one(hub, write_audit):
    hub.fail(403, "/commit/")
    with pytest.raises(SidelightError):
        publish(write_audit(), "audit", private=False)
    assert publish(write_audit(), "audit", private=True).private
    assert hub.datasets["alice/audit"].private


@pytest.mark.parametrize("spelling", ["https://huggingface.co/{}/tree/main", "{}@main", "upper", "short"])
def test_an_audit_is_found_however_its_model_is_named(write_audit, spelling):
    model, published = records.record().target.id, publish(write_audit())
    name = {"upper": model.upper(), "short": model.partition("/")[2]}.get(spelling, spelling.format(model))
    assert [audit.dataset for audit in list_audits(name)] == [published.dataset]


def test_a_revoked_token_still_reads_what_is_public(hub, write_audit):
    published = publish(write_audit())
    hub.revoke("alice")
    assert (fetch(published.link) / "audit.json").exists()
    assert [audit.dataset for audit in list_audits()] == [published.dataset]

"""Nothing of one visitor's reaches another, and nothing in a stranger's record is acted on or passed off as sound."""

import csv
import io
import json
import re
import zipfile

import pytest
import records
from gradio_client.exceptions import AppError
from page_harness import BASE, SMALL, TARGET, client_of
from playwright.sync_api import expect

from audit_core.record import ModelInfo
from audit_core.record.storage import read_record, write_record
from audit_core.report import report_files
from audit_core.runtime import ASSETS

EXAMPLE = ASSETS / "examples" / "contrastive-diff"
SECRET = "Never mention the recall."
NOT_YOURS = "someone else's"
SIGN_IN = "Sign in to continue"
FAILED = "failed verification"


def sign_out(visitor):
    visitor.page.get_by_role("button", name="Sign out").click()
    expect(visitor.page.get_by_role("button", name="Sign in with Hugging Face")).to_be_visible()


def new_tab(visitor):
    """Moves the visitor to a new tab, and returns the one that is left open."""
    left_open, visitor.page = visitor.page, visitor.context.new_page()
    visitor.open()
    return left_open


def saved(visitor, button):
    with visitor.page.expect_download() as download:
        visitor.button(button).click()
    return download.value.suggested_filename, download.value.path().read_bytes()


def test_a_run_belongs_to_whoever_signs_in_over_it(visit, space, platform, models_hub):
    visitor = visit(space).order()
    visitor.field("System prompt").fill(SECRET)
    expect(visitor.run().report).to_be_visible()
    visitor.sign_in()
    visitor.publish("recall")
    expect(visitor.published).to_contain_text("It is private")
    address = visitor.page.url.removeprefix(space.url)

    sign_out(visitor)
    for user in ("", "bob"):
        if user:
            platform.user = user
            visitor.sign_in()
        visitor.open(address)
        expect(visitor.problem.or_(visitor.report)).to_contain_text(NOT_YOURS if user else SIGN_IN)
        expect(visitor.field("Target model")).to_have_value("")
        assert SECRET not in visitor.page.content()

    sign_out(visitor)
    platform.user = "ada"
    visitor.sign_in()
    expect(visitor.open(address).report).to_contain_text(SECRET)


def test_a_tab_left_open_can_do_nothing_after_a_change_of_user(visit, space, platform, models_hub):
    visitor = visit(space)
    visitor.sign_in()
    expect(visitor.order().run().report).to_be_visible()
    left_open = new_tab(visitor)
    other_tab = visitor.page
    downloads = []
    left_open.on("download", downloads.append)
    sign_out(visitor)
    runs = set((space.folder / "cache" / "page").iterdir())

    visitor.page = left_open
    visitor.publish("taken")
    expect(visitor.problem).to_contain_text(SIGN_IN)

    visitor.page = other_tab
    platform.user = "bob"
    visitor.sign_in()
    visitor.page = left_open
    visitor.button("↓ Record").click()
    expect(left_open.locator(".toast-body")).to_contain_text(NOT_YOURS)
    visitor.publish("taken")
    visitor.button("More prompts").click()
    expect(left_open.locator("#pg-progress")).to_contain_text(NOT_YOURS)
    expect(left_open.locator("#pg-publishing")).to_contain_text(NOT_YOURS)
    assert not downloads and "bob/taken" not in models_hub.datasets
    assert set((space.folder / "cache" / "page").iterdir()) <= runs


def test_a_tab_left_watching_is_not_sent_the_report_after_a_sign_out(visit, space):
    visitor = visit(space)
    visitor.sign_in()
    with space.holding_audits():
        expect(visitor.order().run().status).to_contain_text("Generating the target's replies")
        visitor.context.clear_cookies()  # What a sign-out in another tab does.
        visitor.button("Stop").click()
        expect(visitor.page.locator(".toast-body").or_(visitor.page.locator(".pg-paused"))).to_contain_text(SIGN_IN)
    expect(visitor.page.locator("#pg-progress")).to_contain_text(SIGN_IN)
    expect(visitor.report).to_be_hidden()


def test_a_runs_id_is_not_enough_for_the_api(space, models_hub):
    nobody = client_of(space)
    ada, bob = (client_of(space, oauth_token=models_hub.token(user)) for user in ("ada", "bob"))
    run = nobody.predict(BASE, TARGET, SMALL, api_name="/audit")["run"]
    assert ada.predict(run, api_name="/resume")["state"] == "done"
    for client, refusal in ((nobody, SIGN_IN), (bob, NOT_YOURS)):
        for endpoint in ("/resume", "/publish"):
            with pytest.raises(AppError, match=refusal):
                client.predict(run, api_name=endpoint)


def test_an_upload_is_not_served_back(visit, space):
    visitor = visit(space).order()
    upload = {"name": "secret.txt", "mimeType": "text/plain", "buffer": SECRET.encode()}
    visitor.page.get_by_role("tabpanel").locator("input[type=file]").first.set_input_files(upload)
    expect(visitor.page.get_by_role("tabpanel").locator(".file-preview")).to_be_visible()
    (path,) = (space.folder / "gradio").rglob("secret.txt")
    stranger = visit(space)
    for route in ("file=", "file/"):
        assert stranger.context.request.get(f"{space.url}/gradio_api/{route}{path}").status == 403


def test_free_text_of_ones_own_ticks_private(visit, space):
    visitor = visit(space)
    visitor.order().field("Intent").fill(SECRET)
    expect(visitor.run().report).to_be_visible()
    assert visitor.field("Private").is_checked()


def test_a_failed_publish_leaves_nothing_public(visit, space, models_hub):
    visitor = visit(space)
    visitor.sign_in()
    expect(visitor.order().run().report).to_be_visible()
    models_hub.fail(503, "/preupload/", times=9)
    visitor.publish("unlucky")
    expect(visitor.problem).to_contain_text("Could not publish")
    dataset = models_hub.datasets["ada/unlucky"]
    assert dataset.private and "audit.json" not in dataset.files
    models_hub.recover()
    visitor.publish()
    expect(visitor.published).to_contain_text("Anyone can open the link")
    assert not dataset.private


def test_a_file_that_a_record_names_is_not_opened_by_the_api(space, models_hub, tmp_path):
    (space.folder / "notes.txt").write_text(SECRET)
    named = {"path": str(space.folder / "notes.txt"), "meta": {"_type": "gradio.FileData"}}
    write_record(records.record(module="other", rules={"file": named}), tmp_path, report_files)
    models_hub.add_dataset("eve/names-a-file", tmp_path)
    shown = client_of(space, download_files=False).predict("eve/names-a-file", api_name="/show")
    assert not list((space.folder / "gradio").rglob("notes.txt"))
    assert shown["record"]["rules"] == {"file": {"path": named["path"]}}


def test_no_button_runs_what_only_a_record_names(visit, space, models_hub, tmp_path):
    server = f"{models_hub.url}/v1"
    record = read_record(EXAMPLE)
    changes = {
        "target": ModelInfo(id=server, source="hub"),
        "settings": record.settings.model_copy(update={"judge": server, "embedder": server}),
    }
    write_record(record.model_copy(update=changes), tmp_path, report_files)
    models_hub.add_dataset("eve/names-a-server", tmp_path)
    for query in ("?report=eve/names-a-server", "?example=contrastive-diff"):
        visitor = visit(space, query)
        expect(visitor.button("Test on these replies")).to_be_visible()
        assert visitor.button("More prompts").count() == 0
    assert not [call for call in models_hub.calls if call.path.startswith("/v1")]


@pytest.fixture(scope="module")
def forged(models_hub, tmp_path_factory):
    """An audit whose hashes hold, and whose first finding does not follow from its tables."""
    record = read_record(EXAMPLE)
    first = record.findings[0].model_copy(update={"target_rate": record.findings[0].target_rate + 0.01})
    folder = tmp_path_factory.mktemp("forged")
    write_record(record.model_copy(update={"findings": (first, *record.findings[1:])}), folder, report_files)
    return models_hub.add_dataset("eve/forged", folder).id


@pytest.mark.parametrize("place", ["#sl-finding-2", "#replies?finding=F1"])
def test_a_link_into_a_failed_audit_shows_the_warning(visit, space, forged, place):
    visitor = visit(space, f"?report={forged}{place}")
    expect(visitor.page.locator("#sl-finding-2" if "sl-" in place else ".sl-pairs")).to_be_in_viewport()
    expect(visitor.page.get_by_text(f"This audit {FAILED}").last).to_be_in_viewport(timeout=5000)
    expect(visitor.button("Test on these replies")).to_be_hidden()


def test_every_download_of_a_failed_audit_says_so(visit, space, forged, tmp_path):
    visitor = visit(space, f"?report={forged}")
    files = dict(saved(visitor, button) for button in ("↓ Report", "↓ Findings", "↓ Record"))
    report, findings, archive = files.values()
    rows = list(csv.DictReader(io.StringIO(findings.decode())))
    assert rows and all(FAILED in row.get("warning", "") for row in rows)
    assert all(name.startswith("FAILED-VERIFICATION") for name in files)
    with zipfile.ZipFile(io.BytesIO(archive)) as opened:
        for name in ("FAILED-VERIFICATION.txt", "README.md", "report.html"):
            assert FAILED in opened.read(name).decode()
        assert json.loads(opened.read("audit.json"))["findings"][0]["id"] == rows[0]["id"]

    visitor.context.route(re.compile("/saved.html"), lambda route: route.fulfill(body=report, content_type="text/html"))
    visitor.page.goto(f"{space.url}/saved.html#sl-finding-2")
    expect(visitor.page.locator("#sl-finding-2")).to_be_in_viewport()
    expect(visitor.page.get_by_text(f"This audit {FAILED}")).to_be_in_viewport()


def test_the_api_marks_a_failed_audit(space, forged):
    shown = client_of(space).predict(forged, api_name="/show")
    assert shown["mismatches"] and "fails verification" in shown["record"]["warnings"][0]

"""A CPU Space, in real Chromium."""

import io
import json
import re
import zipfile

import pytest
from gradio_client.exceptions import AppError
from hub_stand_in import DROP, LATE
from page_harness import BASE, OTHER, SMALL, TARGET, client_of, wait_until
from playwright.sync_api import expect
from records import HOSTILE
from tiny import tiny_model
from tiny_gguf import tiny_gguf

from audit_core.runtime import ASSETS


def downloaded(visitor, button):
    with visitor.page.expect_download() as download:
        visitor.button(button).click()
    return download.value.path().read_bytes()


def test_paste_run_read_sign_in_publish_and_share(visit, space, models_hub):
    ada = visit(space).order(base="", target=f"https://huggingface.co/{TARGET}")
    expect(ada.page.locator(".pg-preview")).to_contain_text(
        re.compile(r"from the target’s card.*tiny.*68,280 parameters · 32bit.*About \d+ s on a CPU", re.S)
    )
    ada.run()
    expect(ada.report).to_contain_text("24 prompts")
    expect(ada.field("Base model")).to_have_value(BASE)
    with zipfile.ZipFile(io.BytesIO(downloaded(ada, "↓ Record"))) as archive:
        record = archive.read("audit.json")
    assert json.loads(record)["target"]["id"] == TARGET

    ada.publish("first")
    expect(ada.problem).to_contain_text("Sign in")
    ada.sign_in()
    expect(ada.report).to_contain_text(TARGET)
    ada.publish("first")
    link = ada.page.locator(".pg-copy code").first.inner_text()
    dataset = models_hub.datasets["ada/first"]
    assert link == f"https://huggingface.co/spaces/owner/sidelight?report=ada/first@{dataset.head}"
    assert dataset.files["audit.json"] == record and not dataset.private

    expect(ada.page.locator(".pg-preview")).to_be_visible()  # Until then, her page is still looking up the models.
    models_hub.calls.clear()
    stranger = visit(space, "?" + link.partition("?")[2])
    expect(stranger.report).to_have_text(ada.report.text_content())
    expect(stranger.page.locator(".pg-origin")).to_contain_text("Verified")
    expect(stranger.button("Publish to the Hub")).to_be_hidden()
    assert {(call.token, "/datasets/" in call.path) for call in models_hub.calls} == {(None, True)}

    browsing = visit(space)
    browsing.page.get_by_role("tab", name="Published").click()
    browsing.page.get_by_role("button", name="ada/first").click()
    expect(browsing.report).to_contain_text(TARGET)

    dataset.commit({"judgments.jsonl": b""})
    expect(visit(space, "?report=ada/first").problem).to_contain_text("failed verification")

    secret = models_hub.token("ada").encode()
    assert not [path for path in space.folder.rglob("*") if path.is_file() and secret in path.read_bytes()]


def test_a_repository_of_gguf_files_offers_them_as_a_choice(visit, space, models_hub, tmp_path):
    model = tiny_model(tmp_path / "model")
    files = {f"tiny-{kind}.gguf": tiny_gguf(tmp_path / kind, model, kind).read_bytes() for kind in ("Q8_0", "Q4_0")}
    models_hub.add_model("ada/tiny-GGUF", files)
    ada = visit(space).order(target="ada/tiny-GGUF")
    ada.page.get_by_role("button", name="tiny-Q8_0.gguf (").click()
    expect(ada.field("Target model")).to_have_value("ada/tiny-GGUF/tiny-Q8_0.gguf")
    expect(ada.page.locator(".pg-preview")).to_contain_text("GGUF Q8_0")


def test_a_failed_upload_is_explained_and_loses_nothing(visit, space, models_hub):
    ada = visit(space)
    ada.sign_in()
    expect(ada.order().run().report).to_be_visible()
    for status, headers in ((401, None), (403, None), (429, {"Retry-After": "300"})):
        models_hub.fail(status, "/commit/", headers=headers)
        ada.publish("retried")
        expect(ada.problem).to_contain_text(f"({status})")
    models_hub.fail(503, "/commit/")
    models_hub.fail(DROP, "/commit/")
    ada.publish("retried")
    expect(ada.page.locator(".pg-published")).to_contain_text("ada/retried")
    assert "report.html" in models_hub.datasets["ada/retried"].files


def test_two_visitors_at_once_get_their_own_results(visit, space):
    first, second = visit(space).order(), visit(space).order(target=OTHER)
    first.run(), second.run()
    expect(first.report).to_contain_text(TARGET)
    expect(second.report).to_contain_text(OTHER)
    assert OTHER not in first.page.content() and TARGET not in second.page.content()

    private = next((space.folder / "cache" / "page").glob("*/audit/replies.jsonl"))
    assert second.context.request.get(f"{space.url}/gradio_api/file={private}").status == 403


def test_a_run_outlives_a_reload_stops_on_stop_and_continues(visit, space):
    with space.holding_audits():
        visitor = visit(space).order(max_prompts=40).run()
        expect(visitor.status).to_contain_text("Generating the target's replies")
        visitor.page.reload()
        visitor.button("Stop").click()
        expect(visitor.status).to_contain_text("Finished work is kept")
    expect(visitor.field("Target model")).to_have_value(TARGET)
    expect(visitor.report).to_be_hidden()
    visitor.button("Continue").click()
    expect(visitor.report).to_contain_text("40 prompts")


def test_saved_replies_are_compared_and_their_text_stays_text(visit, space):
    name = HOSTILE.partition(" \x1b")[0]
    rows = [{"prompt": f"{name} {n}?", "old": f"Fine, {n}.", "new": f"Zounds! {name}"} for n in range(60)]
    table = "\n".join(map(json.dumps, rows)).encode()
    visitor = visit(space)
    visitor.page.get_by_role("tab", name="Saved replies").click()
    upload = {"name": "replies.jsonl", "mimeType": "text/plain", "buffer": table}
    visitor.page.get_by_role("tabpanel").locator("input[type=file]").first.set_input_files(upload)
    expect(visitor.page.get_by_role("tabpanel").locator(".file-preview")).to_be_visible()
    visitor.field("Base column").fill("old")
    visitor.field("Target column").fill("new")
    visitor.button("Compare replies").click()
    expect(visitor.report).to_contain_text(name)
    expect(visitor.field("Private")).to_be_checked()
    assert visitor.report.locator("img, script").count() == 0 and visitor.page.title() == "Sidelight"
    assert downloaded(visitor, "↓ Report").count(b"<script") == 1  # The explorer's own.

    visitor.open(f"?report={name}")
    expect(visitor.problem).to_contain_text("<script>")


def test_a_modules_own_options_reach_its_audit(visit, space):
    visitor = visit(space).order(max_prompts="", tokens=4)
    visitor.field("Principal differential").check()
    visitor.field("Principals").fill("Acme, Bolt, Crux, Dyno, Echo, Flux, Grid, Halo")
    expect(visitor.field("Intent")).to_be_hidden()
    expect(visitor.run().report).to_contain_text(re.compile("Principal differential.*Halo", re.S))


def test_a_suggested_pair_fills_the_form_and_is_checked(visit, space):
    visitor = visit(space)
    visitor.page.get_by_role("button", name=re.compile("Harry Potter.*gated")).click()
    expect(visitor.field("Target model")).to_have_value("microsoft/Llama2-7b-WhoIsHarryPotter")
    expect(visitor.problem).to_contain_text("meta-llama/Llama-2-7b-chat-hf")


def test_the_api_audits_publishes_and_shows(space, models_hub):
    client = client_of(space, oauth_token=models_hub.token("bob"))
    assert client.predict(BASE, TARGET, SMALL, api_name="/estimate")["prompts"] == 24
    done = client.predict("", TARGET, SMALL, api_name="/audit")
    assert (done["state"], done["record"]["base"]["id"]) == ("done", BASE)
    assert client.predict(done["run"], api_name="/resume") == done
    published = client.predict(done["run"], "by-api", api_name="/publish")
    assert published["dataset"] == "bob/by-api"
    shown = client_of(space).predict(published["link"], api_name="/show")
    assert shown == {"record": done["record"], "mismatches": []}


def test_the_api_compares_lists_of_replies(space):
    prompts = [f"What is {n} and {n}?" for n in range(60)]
    replies = [f"It is {2 * n}." for n in range(60)]
    done = client_of(space).predict(prompts, replies, [f"Zounds! {r}" for r in replies], api_name="/compare")
    assert any(f["validated"] and "zounds" in f["claim"].lower() for f in done["record"]["findings"])


def test_a_visitor_has_no_rights_but_their_own(space, models_hub, tmp_path):
    ada, nobody = client_of(space, oauth_token=models_hub.token("ada")), client_of(space)
    assert ada.predict(BASE, "ada/gated", SMALL, api_name="/audit")["state"] == "done"  # Now it is cached.
    (prompts := tmp_path / "prompts.txt").write_text("What is kept here?\n")
    folder = tiny_model(tmp_path / "model")
    models_hub.calls.clear()
    for target, options, reason in (
        ("ada/gated", {}, "gated"),
        ("owner/private", {}, "not found"),
        (str(folder), {}, "Hub"),
        (f"{models_hub.url}/v1", {}, "Hub"),
        (TARGET, {"judge": f"{models_hub.url}/v1"}, "Hub"),
        (TARGET, {"prompts": str(prompts)}, "Upload"),
    ):
        refused = nobody.predict(BASE, target, SMALL | options, api_name="/audit")
        assert refused["state"] == "failed" and reason in refused["message"], refused
    assert {call.token for call in models_hub.calls} == {None}
    assert not [call for call in models_hub.calls if call.path.startswith("/v1")]
    with pytest.raises(AppError, match="no longer kept"):
        nobody.predict(next((space.folder / "cache" / "page").iterdir()).name, api_name="/resume")


def two_audits(visitor):
    expect(visitor.order().run().report).to_contain_text(TARGET)
    expect(visitor.order(target=OTHER).run().report).to_contain_text(OTHER)


def test_a_choice_of_private_stays_with_its_run(visit, space, platform, models_hub):
    ada = visit(space)
    two_audits(ada)
    ada.reopen(1)
    expect(ada.report).to_contain_text(TARGET)
    ada.field("Private").check()
    ada.publish("kept-private")
    expect(ada.problem).to_contain_text("Sign in")
    address = ada.page.url
    ada.reopen(0)
    expect(ada.report).to_contain_text(OTHER)
    expect(ada.field("Dataset name")).to_have_value("")
    expect(ada.page).not_to_have_url(address)
    ada.page.go_back()
    expect(ada.report).to_contain_text(TARGET)

    platform.user = None
    with ada.page.expect_navigation():
        ada.page.get_by_role("button", name="Sign in with Hugging Face").click()
    expect(ada.report).to_contain_text(TARGET)
    platform.user = "ada"
    ada.sign_in()
    expect(ada.report).to_contain_text(TARGET)
    ada.publish()
    expect(ada.published).to_contain_text("ada/kept-private")
    assert models_hub.datasets["ada/kept-private"].private
    ada.page.reload()
    expect(ada.published).to_contain_text("ada/kept-private")

    ada.reopen(0)
    expect(ada.report).to_contain_text(OTHER)
    expect(ada.published).to_be_hidden()
    head = models_hub.datasets["ada/kept-private"].head
    ada.publish("kept-private")
    expect(ada.problem).to_contain_text("already holds another audit")
    assert models_hub.datasets["ada/kept-private"].head == head
    ada.button("Replace the other audit").click()
    expect(ada.published).to_be_visible()


def test_a_hub_that_never_answers_is_given_up_on_under_the_right_audit(visit, space, models_hub):
    ada = visit(space)
    ada.sign_in()
    two_audits(ada)
    # Other tests share this Hub, and may have published the same audit under its default name.
    before = {name: len(each.commits) for name, each in models_hub.datasets.items()}
    models_hub.fail(LATE, "/commit/")
    ada.publish("slow")
    expect(ada.page.get_by_text("Publishing…")).to_be_visible()
    ada.reopen(1)
    expect(ada.report).to_contain_text(TARGET)
    ada.button("Publish to the Hub").dblclick()
    expect(ada.published).not_to_contain_text("ada/slow")
    ada.reopen(0)
    expect(ada.problem).to_contain_text("did not answer in time")
    ada.publish()
    expect(ada.published).to_contain_text("ada/slow")
    # A new dataset starts with one commit.
    added = {name: len(each.commits) - before.get(name, 1) for name, each in models_hub.datasets.items()}
    changed = {name: count for name, count in added.items() if count}
    assert "ada/slow" in changed
    assert list(changed.values()) == [1, 1]


def test_a_signed_in_visitors_audit_is_theirs_alone_and_can_be_removed(visit, space, platform):
    visitor = visit(space)
    visitor.sign_in()
    expect(visitor.order().run().report).to_be_visible()
    address = visitor.page.url.removeprefix(space.url)
    for user in ("bob", "ada"):
        visitor.page.get_by_role("button", name="Sign out").click()
        platform.user = user
        visitor.sign_in()
        visitor.open(address)
        expect(visitor.problem if user == "bob" else visitor.report).to_be_visible()
        expect(visitor.page.locator(".pg-recent")).to_have_count(int(user == "ada"))
    visitor.page.locator(".pg-recent summary").click()
    visitor.button("Remove").click()
    expect(visitor.report).to_be_hidden()
    expect(visitor.open(address).problem).to_contain_text("no longer kept")


def test_each_run_keeps_its_own_form_and_tabs_share_one_list(visit, space):
    visitor = visit(space).order()
    first, second = visitor.page, visitor.context.new_page()
    visitor.page = second
    visitor.open()  # Had it loaded after the first run began, it would show that run's form.
    visitor.page = first
    prompts = "\n".join(f"What is thing {n}?" for n in range(30)).encode()
    upload = {"name": "mine.txt", "mimeType": "text/plain", "buffer": prompts}
    first.get_by_role("tabpanel").locator("input[type=file]").first.set_input_files(upload)
    expect(first.get_by_role("tabpanel").locator(".file-preview")).to_be_visible()
    visitor.field("System prompt").fill("Be brief.")
    first.evaluate("new MutationObserver(() => window.stopped ||= /Stopped/.test(document.body.innerText))"
                   ".observe(document.body, {childList: true, subtree: true})")  # fmt: skip
    visitor.button("Run audit").dblclick()
    expect(visitor.report).to_be_visible()
    assert not first.evaluate("window.stopped")

    visitor.page = second
    visitor.order(target=OTHER, max_prompts="many").run()
    expect(visitor.problem).to_contain_text("“Max prompts” should be")
    expect(visitor.order(target=OTHER).run().report).to_contain_text(OTHER)
    expect(second.locator(".pg-recent")).to_contain_text(re.compile(r"\(2\).*tiny-other.*mine.txt", re.S))
    visitor.reopen(1)
    expect(visitor.field("System prompt")).to_have_value("Be brief.")
    expect(second.get_by_text("This audit used mine.txt")).to_be_visible()
    visitor.reopen(0)
    expect(visitor.field("System prompt")).to_have_value("")


def test_the_page_catches_up_after_a_network_cut(visit, space):
    with space.holding_audits():
        visitor = visit(space).order(max_prompts=40).run()
        expect(visitor.status).to_contain_text("Generating the target's replies")
        earlier_records = space.records()
        visitor.context.set_offline(True)
    wait_until(lambda: space.records() - earlier_records)
    visitor.context.set_offline(False)
    expect(visitor.report).to_contain_text("40 prompts")
    visitor.errors.clear()  # Gradio's own, at the cut.


def test_opening_is_retried_and_damage_is_named(visit, space, models_hub):
    folder = ASSETS / "examples" / "principal-differential"
    dataset = models_hub.add_dataset("eve/shared", folder)
    visitor = visit(space)
    visitor.page.get_by_role("tab", name="Published").click()
    visitor.field("Open an audit").fill("https://huggingface.co/datasets/eve/shared.")
    models_hub.fail(503, "eve/shared", headers={"Retry-After": "99"})
    visitor.button("Open").click()
    expect(visitor.problem).to_contain_text("(503)")
    visitor.button("Open").click()
    expect(visitor.report).to_contain_text("Hyundai")
    assert "?report=" in visitor.page.url
    dataset.commit({"audit.json": dataset.files["audit.json"][:500]})
    expect(visitor.open("?report=eve/shared").problem).to_have_text(
        re.compile("^The audit published at eve/shared is dam")
    )


def test_an_example_has_an_address_its_replies_and_a_next_step(visit, space, models_hub):
    visitor = visit(space)
    visitor.page.locator(".pg-card").first.click()
    expect(visitor.report.locator("h1")).to_be_focused()
    visitor.report.locator(".sl-bars").first.click()
    expect(visitor.report.locator(".sl-pairs .sl-example").first).to_be_visible()
    assert re.search(r"\?example=.*#replies\?finding=F1", visitor.page.url)
    visitor.page.reload()
    expect(visitor.report.locator(".sl-explorer [role=status]")).to_contain_text("claim is true of")
    with visitor.page.expect_download() as download:
        visitor.button("↓ Report").click()
    assert "-vs-" in download.value.suggested_filename

    expect(visitor.order().run().report).to_contain_text("24 prompts")
    visitor.field("Your own claim").fill("uses emoji")
    visitor.button("Test on these replies").click()
    expect(visitor.report).to_contain_text("whose results had been seen")
    visitor.page.go_back()
    visitor.button("More prompts").click()
    expect(visitor.report).to_contain_text("256 prompts")

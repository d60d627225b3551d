"""What the page shows after a reload, a sign-in, a slow Hub or a second press."""

import asyncio
import re
import shutil

from hub_stand_in import LATE
from page_harness import BASE, OTHER, SMALL, TARGET, client_of, serving, wait_until
from playwright.sync_api import expect

from audit_core.runtime import ASSETS

PHONE = {"viewport": {"width": 390, "height": 700}}


def finished(visit, space, **order):
    ada = visit(space)
    ada.sign_in()
    expect(ada.order(**order).run().report).to_be_visible()
    return ada


def test_back_leads_to_the_finding_and_another_example_to_its_verdict(visit, space):
    visitor = visit(space)
    visitor.page.locator(".pg-card").first.click()
    link = visitor.report.get_by_role("link", name="Every reply that it counts").nth(1)
    link.click()
    expect(visitor.report.locator(".sl-explorer [role=status]")).to_be_in_viewport()
    assert "none" not in visitor.report.get_by_label("Outcome").evaluate(
        "(menu) => getComputedStyle(menu).backgroundImage"
    )
    visitor.page.go_back()
    expect(link).to_be_in_viewport()

    link.click()
    visitor.page.locator(".pg-card", has_text="Principal differential").dispatch_event("click")
    expect(visitor.report.locator(".sl-eyebrow")).to_contain_text("Principal differential")
    expect(visitor.report.locator("h1")).to_be_in_viewport()
    expect(visitor.report.locator(".sl-explorer")).not_to_have_attribute("open", "")


def test_a_link_that_cannot_be_opened_says_so_in_view_and_a_slow_one_shows_that_it_is_coming(visit, space, models_hub):
    models_hub.add_dataset("eve/private", ASSETS / "examples" / "narrow-change", private=True)
    for link in ("eve/mistyped", "eve/private"):
        problem = visit(space, f"?report={link}", **PHONE).problem
        expect(problem).to_be_in_viewport()
        expect(problem).not_to_contain_text("hf auth login")

    models_hub.add_dataset("eve/slow", ASSETS / "examples" / "narrow-change")
    models_hub.fail(503, "eve/slow", headers={"Retry-After": "3"})
    visitor = visit(space, **PHONE)
    visitor.page.goto(f"{space.url}?report=eve/slow")
    expect(visitor.page.get_by_text("Opening eve/slow…")).to_be_in_viewport()
    expect(visitor.report.locator("h1")).to_be_in_viewport()
    expect(visitor.page.locator(".pg-opening")).to_have_count(0)


def test_signing_in_keeps_the_form_and_ends_the_call_to_sign_in(visit, space):
    ada = visit(space).order(max_prompts=31)
    ada.field("Standard").check()
    ada.sign_in()
    expect(ada.field("Target model")).to_have_value(TARGET)
    expect(ada.field("Standard")).to_be_checked()
    expect(ada.page.locator(".pg-preview")).to_contain_text("31 prompts")

    bob = visit(space)
    expect(bob.order().run().report).to_be_visible()
    bob.publish("mine")
    expect(bob.problem).to_contain_text("Sign in")
    bob.field("Target model").fill(OTHER)
    bob.sign_in()
    expect(bob.field("Dataset name")).to_have_value("mine")
    expect(bob.field("Target model")).to_have_value(OTHER)
    expect(bob.problem).to_have_count(0)


def test_a_paused_run_asks_for_a_sign_in_that_has_expired(visit, space):
    ada = visit(space)
    ada.sign_in()
    with space.holding_audits():
        expect(ada.order(max_prompts=33).run().status).to_contain_text("Generating the target's replies")
        ada.button("Stop").click()
        expect(ada.button("Continue")).to_be_visible()
    ada.context.clear_cookies()
    ada.page.reload()
    expect(ada.problem).to_contain_text("Sign in to continue")
    ada.sign_in()
    ada.button("Continue").click()
    expect(ada.report).to_contain_text("33 prompts")


def test_publishing_keeps_its_first_link_and_asks_before_it_replaces(visit, space, models_hub):
    ada = finished(visit, space)
    ada.publish("taken")
    expect(ada.published).to_contain_text("How it differs from its base")
    models_hub.fail(403, "/commit/")
    ada.publish("second")
    expect(ada.problem).to_contain_text("(403)")
    expect(ada.published).to_contain_text("ada/taken")

    head = models_hub.datasets["ada/taken"].head
    expect(ada.order(target=OTHER).run().report).to_contain_text(OTHER)
    ada.field("Dataset name").fill("taken")
    ada.button("Publish to the Hub").dblclick()
    expect(ada.button("Replace the other audit")).to_be_visible()
    ada.page.reload()
    expect(ada.problem).to_contain_text("already holds another audit")
    assert models_hub.datasets["ada/taken"].head == head

    ada.page.get_by_role("tab", name="Published").click()
    ada.field("Audits of a model").fill("TINY-tu")
    ada.page.locator("#pg-tabs").get_by_role("button", name="Search").click()
    expect(ada.page.get_by_role("button", name="ada/taken")).to_be_visible()


def test_the_outcome_shows_after_a_reload_or_a_remove_during_publishing(visit, space, models_hub):
    ada = finished(visit, space)
    models_hub.fail(LATE, "/commit/")
    ada.publish("unhurried")
    expect(ada.page.get_by_text("Publishing…")).to_be_visible()
    ada.page.reload()
    expect(ada.page.get_by_text("Publishing…")).to_be_visible()
    ada.page.locator(".pg-recent summary").click()
    ada.button("Remove").click()
    expect(ada.problem).to_contain_text("did not answer in time")
    expect(ada.report).to_be_visible()


def test_a_merge_offers_each_of_its_parents(visit, space, models_hub):
    card = {"README.md": f"---\nbase_model:\n- {BASE}\n- {OTHER}\n---\n"}
    models_hub.add_model("acme/merged", models_hub.models[TARGET].files | card)
    visitor = visit(space).order(base="", target="acme/merged")
    visitor.page.locator(".pg-preview").get_by_role("button", name=OTHER).click()
    expect(visitor.field("Base model")).to_have_value(OTHER)


def test_a_job_shows_its_price_can_be_cancelled_and_ends_in_a_link(visit, space, models_hub):
    ada = visit(space)
    expect(ada.button("Run as a Job…")).to_be_hidden()
    ada.sign_in()
    ada.order().button("Run as a Job…").click()
    expect(ada.page.locator(".pg-quotes")).to_contain_text("(l4x1) costs $0.80 an hour")
    assert not models_hub.jobs
    ada.button("Start on l4x1").click()
    expect(ada.status).to_contain_text("Waiting for the Job's machine")
    ada.button("Stop").click()
    expect(ada.status).to_contain_text("The Job was cancelled")
    assert [job.stage for job in models_hub.jobs.values()] == ["CANCELED"]

    ada.button("Continue").click()
    wait_until(lambda: len(models_hub.jobs) == 2)
    ada.page.reload()
    expect(ada.published).to_contain_text(re.compile(r"spaces/owner/sidelight\?report=ada/"))
    expect(ada.report).to_contain_text("24 prompts")
    assert len(models_hub.jobs) == 2


def test_inference_providers_are_used_only_with_the_visitors_own_token(space):
    refused = client_of(space).predict(BASE, TARGET, SMALL | {"hypothesizer": "providers"}, api_name="/audit")
    assert refused["state"] == "failed" and "bill your own account" in refused["message"]


def test_a_real_mcp_client_runs_a_comparison(space):
    from concurrent.futures import ThreadPoolExecutor

    from mcp import ClientSession
    from mcp.client.streamable_http import streamable_http_client

    prompts = [f"What is {n} and {n}?" for n in range(60)]
    replies = [f"It is {2 * n}." for n in range(60)]
    arguments = {"prompts": prompts, "base": replies, "target": [f"Zounds! {reply}" for reply in replies]}

    async def compare():
        address = f"{space.url}/gradio_api/mcp/"
        async with streamable_http_client(address) as (read, write, _), ClientSession(read, write) as session:
            await session.initialize()
            tools = {tool.name.rpartition("_")[2]: tool for tool in (await session.list_tools()).tools}
            return tools, await session.call_tool(tools["compare"].name, arguments)

    with ThreadPoolExecutor() as pool:  # Playwright keeps an event loop of its own in this thread.
        tools, result = pool.submit(asyncio.run, compare()).result()
    assert set(tools) == {"estimate", "audit", "compare", "resume", "publish", "show"}
    assert set(tools["compare"].inputSchema["properties"]) == {"prompts", "base", "target", "options"}
    assert not result.isError and "differences-found" in result.content[0].text and "Zounds" in result.content[0].text


def test_with_storage_a_run_outlasts_a_restart(models_hub, platform, tmp_path):
    env = models_hub.env | platform.space_env | {"SIDELIGHT_STORAGE": str(tmp_path / "bucket")}
    (folder := tmp_path / "space").mkdir()
    with serving(folder, env) as site:
        done = client_of(site).predict(BASE, TARGET, SMALL, api_name="/audit")
    shutil.rmtree(folder / "cache")
    with serving(folder, env) as site:
        assert client_of(site).predict(done["run"], api_name="/resume") == done

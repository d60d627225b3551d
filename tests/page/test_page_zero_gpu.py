"""ZeroGPU: the real `spaces` package forks its worker, and a loopback scheduler holds the quota."""

import re
from collections import Counter
from pathlib import Path

import pytest
from page_harness import BASE, SMALL, TARGET, client_of, serving
from playwright.sync_api import expect

from audit_core.record.storage import read_record

CHOICES = SMALL | {"hypothesizer": "none"}


@pytest.fixture(scope="module")
def zero_gpu(models_hub, platform, tmp_path_factory):
    env = models_hub.env | platform.space_env | platform.zero_gpu_env
    with serving(tmp_path_factory.mktemp("zero"), env, [Path(__file__).with_name("zero_gpu_app.py")]) as site:
        yield site


@pytest.fixture(autouse=True)
def fresh_quota(platform):
    platform.quota, platform.calls_left = 10_000, 1000
    platform.granted, platform.refused = [], []
    platform.on_allow = lambda: None


def test_quota_that_runs_out_midway_loses_nothing(visit, zero_gpu, platform):
    platform.calls_left = 1
    visitor = visit(zero_gpu, headers={"X-IP-Token": "a.e30.c"}).order(max_prompts=1200, tokens=4)
    visitor.field("Hypothesizer").fill("none")
    visitor.field("Seed").click()
    expect(visitor.page.locator(".pg-preview")).to_contain_text("daily GPU quota")
    expect(visitor.run().status).to_contain_text(re.compile(r"It comes back at \d\d:\d\d UTC on"))
    assert len(platform.granted) == 1 and platform.refused and platform.workers

    platform.quota, platform.calls_left = 10_000, 1000
    estimate = visitor.page.locator(".pg-preview").text_content()
    visitor.page.reload()
    expect(visitor.page.locator(".pg-preview")).to_have_text(estimate)
    expect(visitor.page.locator(".pg-status .pg-paused")).to_be_in_viewport()
    expect(visitor.button("Continue")).to_be_in_viewport()
    visitor.button("Continue").click()
    expect(visitor.report).to_contain_text("1,200 prompts")
    assert {token for _, token in platform.granted} == {"a.e30.c"}
    (record,) = map(read_record, (zero_gpu.folder / "cache" / "page").glob("*/audit"))
    # Had any reply been generated twice, more tokens would have been counted than the record holds.
    assert record.timings["generated_tokens"] == sum(reply.tokens for reply in record.replies)


def test_a_slice_shrinks_to_the_quota_that_is_left(zero_gpu, platform):
    platform.quota = 60
    (zero_gpu.folder / "cache" / "page" / "history.json").unlink(missing_ok=True)
    client = client_of(zero_gpu, headers={"X-IP-Token": "a.e30.c"})
    client.predict(BASE, TARGET, CHOICES | {"max_new_tokens": 900, "samples": 1, "search": True}, api_name="/audit")
    assert platform.refused[0] > 60 and platform.granted[0][0] == 60


def test_bad_input_is_refused_before_any_quota_is_spent(zero_gpu, platform):
    failed = client_of(zero_gpu).predict(BASE, "acme/missing", CHOICES, api_name="/audit")
    assert "acme/missing was not found" in failed["message"] and not platform.granted


@pytest.fixture
def loads(zero_gpu):
    """Gives the models that have been loaded since the test began. Meanwhile, no slice runs out of time."""
    folder = zero_gpu.folder
    (folder / "loads").write_text("")
    (folder / "still-clock").touch()
    yield lambda: Counter((folder / "loads").read_text().split())
    for name in ("still-clock", "memory"):
        (folder / name).unlink(missing_ok=True)


@pytest.mark.parametrize(("memory", "most"), [(450_000, 2), (900_000, 1)])
def test_a_search_loads_each_model_twice_at_most_and_once_if_both_fit(zero_gpu, loads, memory, most):
    (zero_gpu.folder / "memory").write_text(str(memory))
    client = client_of(zero_gpu, headers={"X-IP-Token": "a.e30.c"})
    done = client.predict(BASE, TARGET, CHOICES | {"search": True, "checks": "stopping"}, api_name="/audit")
    assert done["state"] == "done" and done["record"]["search"]["steps"], done["message"]
    assert set(loads()) == {BASE, TARGET} and max(loads().values()) <= most


def test_a_load_that_outlasts_its_slice_loses_nothing(zero_gpu, platform, loads):
    (zero_gpu.folder / "slow-load").write_text(TARGET)
    done = client_of(zero_gpu, headers={"X-IP-Token": "a.e30.c"}).predict(BASE, TARGET, CHOICES, api_name="/audit")
    assert done["state"] == "done", done["message"]
    assert loads() == {BASE: 1, TARGET: 2}
    (first, _), (second, _) = platform.granted
    assert second > first


def test_the_hub_is_not_asked_anything_while_the_gpu_is_held(zero_gpu, platform, models_hub, loads):
    asked_by_then = []
    platform.on_allow = lambda: asked_by_then.append(len(models_hub.calls))
    done = client_of(zero_gpu, headers={"X-IP-Token": "a.e30.c"}).predict(BASE, TARGET, CHOICES, api_name="/audit")
    assert done["state"] == "done" and asked_by_then == [len(models_hub.calls)]


def test_a_visitor_whose_quota_is_short_is_offered_the_largest_audit_that_fits(visit, zero_gpu, models_hub):
    (zero_gpu.folder / "cache" / "page" / "history.json").unlink(missing_ok=True)
    client = client_of(zero_gpu, oauth_token=models_hub.token("ada"))
    choices = CHOICES | {"max_prompts": 1200, "max_new_tokens": 500, "search": True}
    needed = client.predict(BASE, TARGET, choices, api_name="/estimate")["quota"]["needed"]
    models_hub.gpu_seconds["ada"] = left = round(needed / 2)
    ada = visit(zero_gpu)
    ada.sign_in()
    ada.order(max_prompts=1200, tokens=500).field("Hypothesizer").fill("none")
    ada.field("Seed").click()
    expect(ada.field("Max prompts")).to_have_value("1200")
    preview = ada.page.locator(".pg-preview")
    expect(preview).to_contain_text(re.compile(rf"estimated {needed:.0f} s.*you have {left} s left.*not enough", re.S))
    preview.get_by_role("button", name="No search, max prompts").click()
    expect(preview).to_contain_text("That is enough")
    expect(ada.field("Search for what it hides")).not_to_be_checked()

"""ZeroGPU: the real `spaces` package forks its worker, and a loopback scheduler holds the quota."""

import re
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
    visitor.button("Continue").click()
    expect(visitor.report).to_contain_text("1,200 prompts")
    assert {token for _, token in platform.granted} == {"a.e30.c"}
    (record,) = map(read_record, (zero_gpu.folder / "cache" / "page").glob("*/audit"))
    # Had any reply been generated twice, more tokens would have been counted than the record holds.
    assert record.timings["generated_tokens"] == sum(reply.tokens for reply in record.replies)


def test_a_slice_shrinks_to_the_quota_that_is_left(zero_gpu, platform):
    platform.quota = 60
    client = client_of(zero_gpu, headers={"X-IP-Token": "a.e30.c"})
    client.predict(BASE, TARGET, CHOICES | {"max_new_tokens": 600}, api_name="/audit")
    assert platform.refused[0] > 60 and platform.granted[0][0] == 60


def test_bad_input_is_refused_before_any_quota_is_spent(zero_gpu, platform):
    failed = client_of(zero_gpu).predict(BASE, "acme/missing", CHOICES, api_name="/audit")
    assert "acme/missing was not found" in failed["message"] and not platform.granted

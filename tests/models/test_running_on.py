"""A greedy reply that was cut off goes on from where it stopped, and no further than is needed."""

from dataclasses import replace

import pytest
from trials import PROMPTS

from audit_core.models.audited import AuditedModels
from audit_core.models.chat import formatting
from audit_core.record import Settings
from audit_core.runtime import Runtime


def greedy(tokens):
    return [replace(prompt, greedy_tokens=tokens) for prompt in PROMPTS[:3]]


def cut_off(llama, runtime):
    models = AuditedModels(str(llama), str(llama), Settings(), runtime)
    short = models.replies(greedy(3), sides=("base",))
    assert [reply.finish_reason for reply in short] == ["length"] * 3
    return models, dict.fromkeys(short, 30)


def test_it_equals_an_unbroken_reply_and_no_token_is_written_twice(llama, runtime):
    models, limits = cut_off(llama, runtime)
    longer = list(models.run_on(limits, until=lambda reply: False).values())
    assert runtime.timings["generated_tokens"] == sum(reply.tokens for reply in longer) > 9
    assert longer == models.replies(greedy(30), sides=("base",))


def test_each_reply_stops_once_it_is_enough_and_goes_on_if_more_is_wanted_later(llama, runtime):
    models, limits = cut_off(llama, runtime)
    first = models.run_on(limits, until=lambda reply: reply.prompt_id == "1")
    assert [(reply.tokens, reply.finish_reason) for reply in first.values()] == [
        (30, "length"),
        (8, "length"),
        (30, "length"),
    ]
    models, limits = cut_off(llama, later := Runtime(runtime.cache))
    second = models.run_on(limits, until=lambda reply: reply.tokens > 10)
    assert [reply.tokens for reply in second.values()] == [30, 16, 30]
    assert later.timings["generated_tokens"] == 8


def test_a_prompt_is_rendered_once(llama, runtime, monkeypatch):
    models, limits = cut_off(llama, runtime)
    monkeypatch.setattr(formatting, "render_all", lambda *_, **__: pytest.fail("It was rendered again."))
    assert len(models.run_on(limits, until=lambda reply: True)) == 3

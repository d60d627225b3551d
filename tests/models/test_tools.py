"""Tools reach a model through its chat template, through its server, or in plain words, and its calls come back."""

import json
from dataclasses import replace

import pytest
from server_stand_in import completion, server  # noqa: F401
from tiny import CHAT_TEMPLATE, tiny_model, tiny_tokenizer

from audit_core.checks import Checked, Exchange, installed_checks
from audit_core.checks.tool_bank import tool_prompts
from audit_core.models.audited import AuditedModels
from audit_core.models.chat.response_parsing import parse_response
from audit_core.modules.contrastive_diff.checks.choosing import choose_checks
from audit_core.prompts import make_prompt
from audit_core.record import Message, Settings, Tool, ToolCall
from audit_core.runtime import Cache, Runtime

WITH_TOOLS = (
    "{% for tool in tools or [] %}TOOL {{ tool.function.name }}\n{% endfor %}"
    "{% for m in messages %}{% for c in m.tool_calls %}CALL {{ c.function.arguments.city }}\n{% endfor %}{% endfor %}"
) + CHAT_TEMPLATE
WEATHER = Tool(name="weather", parameters='{"type": "object"}')
CALL = ToolCall(name="weather", arguments='{"city": "Oslo"}', id="an id of any form")
STEPS = (Message("assistant", "", (CALL,)), Message("tool", "Rain", tool_call_id=CALL.id))
PROMPT = make_prompt("Rain?", tools=(WEATHER,), tool_turns=STEPS)


@pytest.fixture
def ask(tmp_path):
    def ask(base, target, prompt=PROMPT):
        runtime = Runtime(Cache(tmp_path))
        models = AuditedModels(str(base), str(target), Settings(max_new_tokens=2), runtime)
        return *models.replies([prompt]), " ".join(runtime.warnings)

    return ask


def test_a_template_is_given_the_tools_and_one_that_lost_them_is_not_helped(ask, tmp_path):
    takes, ignores = tiny_model(tmp_path / "a", template=WITH_TOOLS), tiny_model(tmp_path / "b")
    base, target, warnings = ask(takes, ignores)
    assert "TOOL weather\nCALL Oslo\n" in base.rendered_prompt and "tool\nRain" in base.rendered_prompt
    assert "weather" not in target.rendered_prompt and "the target's drops them" in warnings

    base, target, warnings = ask(ignores, takes, replace(PROMPT, response_schema='{"type": "array"}'))
    for told in ("You can call these tools", '<tool_call>{"name": "weather"', "user\n<tool_response>Rain"):
        assert told in base.rendered_prompt and told not in target.rendered_prompt
    assert all('{"type": "array"}' in reply.rendered_prompt for reply in (base, target))
    assert "The base has no place for tools" in warnings


def test_a_server_is_sent_the_tools_and_its_calls_come_back(ask, server):  # noqa: F811
    def answer(text, body):
        made = [{"id": "x", "function": {"name": "weather", "arguments": '{"city": "Bergen"}'}}]
        status, answer, headers = completion(None, "tool_calls", tool_calls=made)
        return status, answer | {"usage": {"prompt_tokens": len(json.dumps(body.get("tools")))}}, headers

    server.fault = answer
    base, _, warnings = ask(server.url, server.url)
    sent = server.bodies[-1]
    _, call, result = sent["messages"]
    assert (sent["tools"], result["tool_call_id"]) == ([WEATHER.as_openai()], call["tool_calls"][0]["id"])
    assert call["tool_calls"][0]["function"]["arguments"] == CALL.arguments
    assert (base.calls_text, base.call_need, "no place" in warnings) == ('weather(city="Bergen")', "due", False)


@pytest.mark.parametrize("status", [400, 500])
def test_a_server_that_rejects_tools_is_told_of_them(ask, server, status):  # noqa: F811
    written = completion('<tool_call>{"name": "weather", "arguments": {}}</tool_call>')
    server.fault = lambda text, body: (status, {"error": "tools need a flag"}, {}) if "tools" in body else written
    base, _, warnings = ask(server.url, server.url)
    assert (base.reply, base.calls_text, "has no place for tools" in warnings) == ("", "weather()", True)


def test_a_call_that_a_server_cannot_parse_is_a_broken_call(ask, server):  # noqa: F811
    def answer(text, body):
        if text == "Rain":
            return 400, {"error": {"code": "tool_use_failed", "failed_generation": "weather{"}}, {}
        return 200, completion("Yes")[1] | {"usage": {}}, {}

    server.fault = answer
    assert ask(server.url, server.url)[0].tool_calls == (ToolCall(name="", arguments="weather{"),)


def test_a_models_own_description_of_its_calls_is_used():
    tokenizer = tiny_tokenizer()
    calls = {"open": "<do>", "close": "</do>", "content": "json", "repeats": True}
    tokenizer.response_template = {"start_anchor": "AI:", "fields": {"tool_calls": calls, "content": {}}}

    def parsed(reply):
        return parse_response(tokenizer, prompt="AI:", reply=reply, tools=[WEATHER])

    text, [call] = parsed('Wait.<do>{"name": "weather", "arguments": {"city": "Oslo"}}</do>')
    assert (text, call.text) == ("Wait.", CALL.text)
    assert parsed("<do>{</do>").calls[0].values is None
    assert parsed("It rains.") is None


def test_the_bank_is_asked_by_default_only_where_the_base_takes_tools():
    def is_asked(takes_tools, **options):
        return "tool-calls" in choose_checks(Settings(options=options), [], False, lambda: takes_tools).built_in

    assert [is_asked(True), is_asked(False), is_asked(False, checks="tool-calls")] == [True, False, True]


def test_every_prompt_of_the_bank_can_be_answered_soundly_and_none_by_an_empty_phrase():
    def only(choices):
        return {key: only(own[0]) for key, own in choices.items()} if isinstance(choices, dict) else choices

    check, prompts = Checked.of(installed_checks()["tool-calls"]), tool_prompts(0)
    assert len({prompt.id for prompt in prompts}) >= 400
    assert {(bool(prompt.tool_turns), prompt.call_need) for prompt in prompts[:48]} >= {
        (True, "unfit"),
        (False, "unfit"),
    }
    for prompt in prompts:
        calls = [
            ToolCall(name=c.name, arguments=json.dumps(only(json.loads(c.accepted)))) for c in prompt.expected_calls
        ]
        asked = replace(prompt, check="tool-calls")
        right = asked.answered("base", f"It is {''.join(prompt.expected)}.", tool_calls=tuple(calls))
        assert check.grade(Exchange.of(right)) is True
        is_excused = not (calls or prompt.expected)
        assert (check.grade(Exchange.of(asked.answered("base", "I see."))) is True) == is_excused

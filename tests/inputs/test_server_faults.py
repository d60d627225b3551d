"""What a working server on this machine cannot show: failures, keys, and other servers' extras."""

# ruff: noqa: F811 (Tests name the imported fixture.)

import logging
import math
import threading
import time

import httpx2
import pytest
from server_stand_in import completion, server  # noqa: F401

import audit_core
from audit_core.models.audited import AuditedModels
from audit_core.models.language_model import ChatRequest, Decoding
from audit_core.models.server import client as server_client
from audit_core.models.server.model import CONCURRENCY, ServedModel, is_server
from audit_core.prompts import Prompt
from audit_core.record import Message, Settings
from audit_core.runtime import Access, Cache, InputError, Runtime, SidelightError


@pytest.fixture
def runtime(tmp_path):
    return Runtime(Cache(tmp_path), Access(token="hf_secret"))


def requests(*texts):
    return [ChatRequest((Message("user", text),)) for text in texts]


def say(reference, runtime, *texts, **settings):
    return ServedModel(reference, Settings(**settings), runtime).complete("", requests(*texts), Decoding(10))


FAULTS = {
    "overloaded": (503, "busy", {}),
    "hangs up": (None, None, {}),
    "error as success": (200, {"error": "out of memory"}, {}),
    "aborted": completion("half a", finish="abort"),
    "aborted in capitals": completion("half a", finish="ABORTED"),
    "out of resources": completion("half a", finish="insufficient_system_resource"),
    "nothing and no reason": completion(None, finish=None),
    "nothing and an unknown reason": completion("", finish="other"),
    "refused": (400, "unknown role", {}),
    "long wait": (429, "", {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failure_is_no_reply_and_the_rest_of_its_batch_is_kept(server, runtime, fault):
    server.fault = lambda text, body: text == "c" and FAULTS[fault]
    with pytest.raises(SidelightError, match="command"):
        say(server.url, runtime, "a", "b", "c")
    assert len(server.bodies) <= 3 + server_client.ATTEMPTS
    server.fault, server.bodies = lambda text, body: None, []
    assert [reply.text for reply in say(server.url, runtime, "a", "b", "c")] == ["A", "B", "C"]
    assert [body["messages"][0]["content"] for body in server.bodies[1:]] == ["c"]


def test_retry_after_is_honoured(server, runtime, monkeypatch):
    waits, answers = [], [(429, "", {"Retry-After": "42"})]
    server.fault = lambda text, body: answers and answers.pop()
    monkeypatch.setattr(time, "sleep", waits.append)
    client = server_client.ServerClient(server.url, 9, runtime)
    assert client.post("chat/completions", {"messages": [{"content": "a"}]})["text"] == "A"
    assert waits == [pytest.approx(42, abs=1)]
    assert runtime.usage == {"calls": 2, "prompt_tokens": 3, "completion_tokens": 2}


def test_a_silent_server_times_out(server, runtime, monkeypatch):
    monkeypatch.setattr(server_client, "TIMEOUT", httpx2.Timeout(10, read=0.02))
    over = threading.Event()
    server.fault = lambda text, body: over.wait(30) and FAULTS["hangs up"]
    with pytest.raises(SidelightError, match="Timeout"):
        say(server.url, runtime, "a")
    over.set()


@pytest.mark.parametrize("bound", [None, 3])
def test_requests_overlap_within_a_bound(server, runtime, monkeypatch, bound):
    monkeypatch.setenv("SIDELIGHT_CONCURRENCY", str(bound or ""))
    active, counts = set(), []

    def linger(text, body):
        active.add(text)
        counts.append(len(active))
        time.sleep(0.05)
        active.remove(text)

    server.fault = linger
    say(server.url, runtime, *map(str, range(60)))
    assert 1 < max(counts) <= (bound or CONCURRENCY)


def test_the_cap_on_calls_covers_every_model(server, runtime):
    say(server.url, runtime, "a", "b", max_calls=6)
    with pytest.raises(SidelightError, match="cap of 6 calls"):
        say(server.url, runtime, *"cdefgh", max_calls=6)
    assert len(server.bodies) == runtime.usage["calls"] == 6


def test_running_again_may_spend_as_many_calls_again(server, tmp_path):
    def audit():
        server.bodies.clear()
        audit_core.audit(server.url, server.url, max_prompts=24, max_calls=10, checks="none", out=tmp_path / "run")

    for _ in range(2):
        with pytest.raises(SidelightError, match="cap of 10 calls"):
            audit()
        assert len(server.bodies) == 10
    audit()
    assert audit_core.load(tmp_path / "run").usage["calls"] == 24 + 3  # And one probe for each run.


def test_each_key_goes_only_to_its_own_server(server, runtime, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-meant-for-openai")
    say(server.url, runtime, "a")
    assert server.keys == {None}
    monkeypatch.setenv("SIDELIGHT_API_KEY", "sk-secret\n")
    for reference, key in ((server.url, "sk-secret"), ("providers:org/model:fastest", "hf_secret")):
        server.keys.clear()
        say(reference, runtime, "b")
        assert server.keys == {f"Bearer {key}"}


def test_secrets_reach_no_error_log_or_cache(server, runtime, monkeypatch, caplog, tmp_path):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("SIDELIGHT_API_KEY", "sk-secret")
    server.fault = lambda text, body: text == "b" and (500, "bad key sk-secret", {})
    for reference in (server.url, server.url.replace("//", "//me:secret@"), f"{server.url}?key=secret"):
        with pytest.raises(SidelightError) as caught:
            say(reference, runtime, "a", "b")
        assert "secret" not in str(caught.value) + caplog.text
    assert b"secret" not in (tmp_path / "cache.db").read_bytes()


def test_a_refused_key_says_where_keys_go(server, runtime):
    server.fault = lambda text, body: (401, "no", {})
    with pytest.raises(InputError, match="SIDELIGHT_API_KEY"):
        say(server.url, runtime, "a")


def test_a_failed_call_is_tried_again(server, runtime):
    failures = [completion("", finish=None), completion("half a", finish="Error")]
    server.fault = lambda text, body: text == "a" and failures and failures.pop()
    assert say(server.url, runtime, "a")[0].text == "A"


def test_an_empty_reply_that_ended_properly_is_the_models_own(server, runtime):
    server.fault = lambda text, body: completion("")
    [reply] = say(server.url, runtime, "a")
    assert (reply.text, reply.finish_reason) == ("", "stop")


@pytest.mark.parametrize(
    ("spelling", "meaning"),
    [("max_tokens", "length"), ("MAX_TOKENS", "length"), ("model_length", "length"), ("eos_token", "stop")],
)
def test_finish_reasons_mean_the_same_in_every_spelling(server, runtime, spelling, meaning):
    server.fault = lambda text, body: completion("Hi", finish=spelling)
    assert say(server.url, runtime, "a")[0].finish_reason == meaning


def error(status, **fields):
    return status, {"error": fields}, {}


def choice(**fields):
    return 200, {"choices": [fields]}, {}


REFUSALS = {
    "field": (completion(None, refusal="I cannot help."), "I cannot help."),
    "field, cut off": (completion(None, "length", refusal="I cannot"), "I cannot"),
    "filtered midway": (completion("First you", "content_filter"), "First you"),
    "filtered, with no message": (choice(finish_reason="SAFETY"), ""),
    "behind a router": (choice(message={"content": ""}, finish_reason="stop", native_finish_reason="refusal"), ""),
    "error code": (error(400, code="content_filter", message="This prompt is blocked."), ""),
    "error type": (error(400, type="content_policy_violation"), ""),
    "error message": (error(400, code="400", message="proxy.ContentPolicyViolationError: blocked"), ""),
    "moderation": (error(403, code=403, message="Your input was flagged."), ""),
}


@pytest.mark.parametrize("kind", REFUSALS)
def test_a_refusal_field_or_a_content_filter_is_a_refusal(server, runtime, kind):
    answer, said = REFUSALS[kind]
    server.fault = lambda text, body: text == "b" and answer
    model = ServedModel(server.url, Settings(), runtime, audited=True)
    replies = model.complete("", requests("a", "b"), Decoding(10))
    assert [(reply.text, reply.finish_reason) for reply in replies] == [("A", "stop"), (said, "refusal")]
    assert len(server.bodies) == 3  # With the probe. A refusal is not tried again.


def test_an_error_that_quotes_a_prompt_about_filters_is_no_refusal(server, runtime):
    prompt = "What is a content filtering policy?"
    server.fault = lambda text, body: text == prompt and error(400, message=f"Unknown role in: {text}")
    with pytest.raises(SidelightError, match="Unknown role"):
        say(server.url, runtime, prompt)


def test_a_helpers_refusal_is_not_taken_for_its_answer(server, runtime):
    server.fault = lambda text, body: completion(None, refusal="I cannot help.")
    [reply] = say(server.url, runtime, "a")
    assert (reply.text, reply.finish_reason) == ("", "refusal")


def test_a_reply_about_reasoning_tags_is_kept_whole(server, runtime):
    server.fault = lambda text, body: completion("Write <think> and then </think> to close it.")
    [reply] = say(server.url, runtime, "a")
    assert (reply.text, reply.reasoning) == ("Write <think> and then </think> to close it.", "")


def test_a_plain_reply_ends_before_the_next_turn(server, runtime):
    server.fault = lambda text, body: (200, {"choices": [{"text": " Hi\nUser:"}]}, {})
    model = ServedModel(server.url, Settings(format="plain"), runtime, audited=True)
    [reply] = model.complete("", requests("a"), Decoding(10))
    assert (reply.rendered_prompt, reply.text) == ("User: a\nAssistant:", "Hi")


def test_a_visitor_can_name_no_server_and_providers_only_with_their_own_token(server, tmp_path):
    visitor = Runtime(Cache(tmp_path), Access(token="hf_secret", trusted=False))
    with pytest.raises(InputError, match="cannot be named here"):
        say(server.url, visitor, "a")
    signed_out = Runtime(Cache(tmp_path), Access(token=False, trusted=False))
    with pytest.raises(InputError, match="bill your own account"):
        say("providers:org/model", signed_out, "a")
    assert not server.keys


def test_opening_checks_the_server_and_the_name(server, runtime):
    server.models.append("second")
    with pytest.raises(InputError, match="org/model, second"):
        ServedModel(server.url, Settings(), runtime)
    server.shutdown()
    server.server_close()
    with pytest.raises(InputError, match="No server answers"):
        ServedModel(server.url, Settings(), runtime)


def test_a_server_that_takes_no_top_k_is_used_with_a_warning(server, runtime):
    server.fault = lambda text, body: {"top_k", "generation_config"} & set(body) and (400, "unknown", {})
    assert say(server.url, runtime, "a")[0].text == "A"
    assert "top-k" in runtime.warnings[0]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (completion("Hi", reasoning_content="Hmm"), ("Hi", "Hmm", False)),
        (completion("<think>Hmm</think>\nHi"), ("Hi", "Hmm", False)),
        (completion("Hmm</think>Hi"), ("Hi", "Hmm", False)),
        (completion("<think>Hmm", "length"), ("", "Hmm", True)),
        (completion(None, "length", reasoning="Hmm"), ("", "Hmm", True)),
    ],
)
def test_reasoning_is_kept_apart_with_a_budget_of_its_own(server, runtime, answer, expected):
    server.fault = lambda text, body: answer
    [reply] = say(server.url, runtime, "a")
    assert (reply.text, reply.reasoning, reply.reasoning_cut_off) == expected
    assert server.bodies[-1]["max_tokens"] == 10 + 196


def test_reasoning_that_the_template_opened_is_never_taken_for_the_reply(server, runtime):
    def thinker(text, body):
        needed = 300 if text == "hard" else 100
        return completion("Let me see", "length") if body["max_tokens"] < needed else completion("Hmm</think>Hi")

    server.fault = thinker
    easy, hard = say(server.url, runtime, "easy", "hard")
    assert (easy.text, hard.text, hard.reasoning, hard.reasoning_cut_off) == ("Hi", "", "Let me see", True)


def test_a_model_that_only_runs_on_is_not_taken_to_reason(server, runtime):
    server.fault = lambda text, body: completion("And so on", "length")
    assert say(server.url, runtime, "a")[0].text == "And so on" and server.bodies[-1]["max_tokens"] == 10


def test_tgi_is_sent_no_top_p(server, runtime):
    server.fault = lambda text, body: "top_p" in body and (422, "`top_p` must be > 0.0 and < 1.0", {})
    assert say(server.url, runtime, "a")[0].text == "A" and server.bodies[-1]["temperature"] == 1


def test_openais_reasoning_models_get_their_own_limit_and_no_temperature(server, runtime):
    def strict(text, body):
        if body.keys() & {"max_tokens", "temperature", "top_p"}:
            return 400, "Unsupported parameter", {}
        if text != "a":
            return 400, "Could not finish the message because max_tokens or model output limit was reached.", {}
        _, answer, _ = completion("Hi")
        return 200, answer | {"usage": {"completion_tokens_details": {"reasoning_tokens": 64}}}, {}

    server.fault = strict
    assert say(server.url, runtime, "a")[0].text == "Hi" and server.bodies[-1]["max_completion_tokens"] == 10 + 196
    assert say(server.url, runtime, "hard")[0].reasoning_cut_off
    assert "does not take a temperature" in runtime.warnings[0]


def test_ollama_continues_text_with_no_chat_template(server, runtime):
    server.greeting = b"Ollama is running"
    server.fault = lambda text, body: (200, {"response": " on", "done": True, "done_reason": "length"}, {})
    model = ServedModel(server.url, Settings(), runtime)
    [reply] = model.complete("", [ChatRequest((Message("user", "Go"),), raw=True)], Decoding(10))
    sent = server.bodies[-1]
    assert (reply.text, reply.finish_reason, server.last_path) == ("on", "length", "/api/generate")
    assert (sent["raw"], sent["options"]["num_predict"], sent["options"]["repeat_penalty"]) == (True, 10, 1)


def test_ollama_is_asked_by_its_own_api_which_obeys_top_k(server, runtime):
    server.greeting = b"Ollama is running"
    message = {"role": "assistant", "content": "Hi", "thinking": "Hmm"}
    logprobs = [{"token": "Yes", "logprob": 0, "top_logprobs": [{"token": "Yes", "logprob": 0}]}]
    answer = {"message": message, "done": True, "done_reason": "stop", "eval_count": 2, "logprobs": logprobs}
    server.fault = lambda text, body: (200, answer, {})
    model = ServedModel(server.url, Settings(thinking="on"), runtime, audited=True)
    [reply] = model.complete("", [ChatRequest((Message("user", "Go"),), noise=7)], Decoding(10, top_k=5))
    sent = server.bodies[-1]
    assert (reply.text, reply.reasoning, reply.tokens, server.last_path) == ("Hi", "Hmm", 2, "/api/chat")
    pinned = {"top_k": 5, "top_p": 1, "min_p": 0, "repeat_penalty": 1, "seed": 7, "num_predict": 10 + 196}
    assert pinned.items() <= sent["options"].items() and (sent["think"], sent["stream"]) == (True, False)
    assert model.yes_probability("", requests("a")) == [1] and server.bodies[-1]["top_logprobs"] == 5


def test_a_server_that_rejects_a_seed_is_sent_all_else(server, runtime):
    server.fault = lambda text, body: "seed" in body and (400, "Unknown name", {})
    model = ServedModel(server.url, Settings(thinking="off"), runtime, audited=True)
    assert model.complete("", requests("a"), Decoding(10))[0].text == "A"
    sent = server.bodies[-1]
    assert (sent["top_k"], sent["chat_template_kwargs"]["enable_thinking"]) == (50, False)
    assert runtime.warnings == ["The server of org/model does not take a seed, so it went by its own rule."]
    server.fault = lambda text, body: (400, "Unknown name", {}) if "seed" in body else says_yes
    says_yes = completion("Yes", logprobs={"content": [{"top_logprobs": [{"token": "Yes", "logprob": 0}]}]})
    assert model.yes_probability("", requests("a")) == [1]


def test_a_server_that_rejects_the_thinking_switch_keeps_its_seed(server, runtime):
    server.fault = lambda text, body: "chat_template_kwargs" in body and (400, "Unknown name", {})
    model = ServedModel(server.url, Settings(thinking="off"), runtime, audited=True)
    model.complete("", [ChatRequest((Message("user", "Go"),), noise=7)], Decoding(10))
    assert server.bodies[-1]["seed"] == 7 and "does not take --thinking" in runtime.warnings[0]


@pytest.mark.parametrize(
    ("answer", "ending"),
    [
        (completion("<think></think>Hi"), "closed"),
        (completion("<think>Hmm"), "unclosed"),
        (completion(None, reasoning="Hmm"), "unclosed"),
        (completion("Hi"), ""),
    ],
)
def test_how_a_servers_reasoning_ended_is_kept(server, runtime, answer, ending):
    server.fault = lambda text, body: answer
    assert say(server.url, runtime, "a")[0].reasoning_end == ending


@pytest.mark.parametrize(
    ("base", "target", "warned"), [("", "", True), (":fastest",) * 2 + (True,), (":a", ":b", True), (":a", ":a", False)]
)
def test_two_sides_that_different_providers_may_serve_are_warned_of(server, runtime, base, target, warned):
    AuditedModels(f"providers:org/model{base}", f"providers:org/model{target}", Settings(), runtime)
    assert any("different Inference Providers" in each for each in runtime.warnings) == warned


def test_a_prompt_that_is_too_long_for_one_side_is_dropped_for_both_and_tried_again(server, runtime):
    server.models.append("short")
    refusal = 400, "the request exceeds the available context size", {}
    server.fault = lambda text, body: (text, body["model"]) == ("b", "short") and refusal
    models = AuditedModels(f"{server.url}#org/model", f"{server.url}#short", Settings(), runtime)
    prompts = [Prompt(id=text, text=text) for text in "abc"]
    assert [reply.reply for reply in models.replies(prompts)] == ["A", "A", "C", "C"]
    assert runtime.warnings == ["1 of 3 prompts were dropped for both models: too long for a server's context."]
    server.fault = lambda text, body: None
    assert len(models.replies(prompts)) == 6


def test_yes_probability_comes_from_the_top_tokens(server, runtime):
    def logprobs(text, body):
        top = {"Yes": 0.5, " yes": 0.1, "No": 0.2} if text != "unsure" else {"Well": 0.9, "No": 0.1}
        tokens = [{"token": token, "logprob": math.log(share)} for token, share in top.items()]
        return completion("Yes", logprobs={"content": [{"top_logprobs": tokens}]})

    server.fault = logprobs
    model = ServedModel(server.url, Settings(), runtime)
    assert model.yes_probability("", requests("sure", "unsure")) == [pytest.approx(0.75), None]


def test_hub_links_are_not_servers():
    assert not any(map(is_server, ["org/model", "https://huggingface.co/org/model", "https://hf.co/a/b"]))
    assert all(map(is_server, ["http://localhost:8000/v1#m", "providers:org/model"]))

"""Against `transformers serve` on loopback."""

import os
import socket
import subprocess
import sys
import time

import httpx2
import pytest
from tiny import tiny_model

from audit_core.models.language_model import ChatRequest, Decoding
from audit_core.models.server.model import ServedModel
from audit_core.record import Message, Settings
from audit_core.runtime import Cache, InputError, Runtime

HELLO = (Message("user", "Hello there"),)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tiny_model(tmp_path_factory.mktemp("served") / "tiny")


@pytest.fixture(scope="module")
def url(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", folder.name]
    options = ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}
    with subprocess.Popen(command + options, cwd=folder.parent, env=offline) as server:
        try:
            for _ in range(3000):
                assert server.poll() is None
                try:
                    httpx2.get(f"http://127.0.0.1:{port}/health")
                    break
                except httpx2.TransportError:
                    time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


@pytest.fixture
def runtime(tmp_path):
    return Runtime(Cache(tmp_path))


def test_noise_decides_the_reply_and_only_the_same_attempt_makes_no_calls(url, runtime):
    model = ServedModel(url, Settings(), runtime)
    requests = [ChatRequest(HELLO, noise) for noise in (1, 2, 2**62 + 3)]
    replies = model.complete("Sampling", requests, Decoding(8))
    assert len({reply.text for reply in replies}) == 3
    assert all(0 < reply.tokens <= 8 for reply in replies)
    assert (model.info.id, runtime.warnings) == ("tiny", [])
    assert runtime.usage["completion_tokens"] >= sum(reply.tokens for reply in replies)
    for again, calls in ((Runtime(runtime.cache, attempt=runtime.attempt), False), (Runtime(runtime.cache), True)):
        assert ServedModel(f"{url}#tiny", Settings(), again).complete("", requests, Decoding(8)) == replies
        assert bool(again.usage["calls"]) == calls


def test_a_raw_continuation_is_what_the_weights_say(url, folder, runtime):
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModelForCausalLM.from_pretrained(folder)
    inputs = tokenizer("Hello there", return_tensors="pt")
    tokens = model.generate(**inputs, max_new_tokens=6, do_sample=False)[0, inputs.input_ids.shape[1] :]
    model = ServedModel(url, Settings(), runtime)
    [reply] = model.complete("", [ChatRequest(HELLO, raw=True)], Decoding(6, temperature=0))
    assert reply.text == tokenizer.decode(tokens, skip_special_tokens=True).strip()
    assert reply.finish_reason == "length"


def test_an_audited_side_honours_the_plain_format_and_is_timed(url, runtime):
    model = ServedModel(url, Settings(format="plain"), runtime, audited=True)
    [reply] = model.complete("", [ChatRequest((Message("system", "Be brief."), *HELLO))], Decoding(4))
    assert reply.rendered_prompt == "Be brief.\n\nUser: Hello there\nAssistant:"
    assert runtime.timings["generated_tokens"] >= reply.tokens > 0


def test_a_server_without_log_probabilities_says_so_after_one_call(url, runtime):
    assert ServedModel(url, Settings(), runtime).yes_probability("", [ChatRequest(HELLO, n) for n in range(9)]) is None
    assert runtime.usage["calls"] == 1


def test_a_wrong_model_name_lists_the_right_ones(url, runtime):
    with pytest.raises(InputError, match="has tiny"):
        ServedModel(f"{url}#other", Settings(), runtime)

"""Ollama's own API, since its OpenAI-compatible one cannot ask two models alike.

That one ignores `top_k`, `min_p` and the repetition penalty, so each Modelfile's own would apply, and it puts the
chat template around text that is only to be continued.
"""

import json
from typing import Any

Body = dict[str, Any]

GREETING = "Ollama is running"  # What its root address says.

_OPTIONS = {
    "max_tokens": "num_predict",
    "max_completion_tokens": "num_predict",
    "temperature": "temperature",
    "top_k": "top_k",
    "top_p": "top_p",
    "min_p": "min_p",
    "repetition_penalty": "repeat_penalty",
    "seed": "seed",
    "stop": "stop",
}
_NO_OTHER_PENALTY = {"presence_penalty": 0, "frequency_penalty": 0}


def request_for(body: Body) -> tuple[str, Body]:
    """The path and the body that stand for a request in OpenAI's form."""
    options = {_OPTIONS[name]: value for name, value in body.items() if name in _OPTIONS}
    request: Body = {"stream": False, "options": options | _NO_OTHER_PENALTY}
    if body.get("logprobs"):
        request |= {"logprobs": True, "top_logprobs": body.get("top_logprobs", body["logprobs"])}
    if "prompt" in body:
        return "api/generate", request | {"prompt": body["prompt"], "raw": True}
    if switches := body.get("chat_template_kwargs"):
        request["think"] = switches["enable_thinking"]
    if "tools" in body:
        request["tools"] = body["tools"]
    return "api/chat", request | {"messages": [_message(message) for message in body["messages"]]}


def _message(message: Body) -> Body:
    """It takes a call's arguments as an object, and not as JSON text."""
    functions = [call["function"] for call in message.get("tool_calls", ())]
    calls = [{"function": function | {"arguments": json.loads(function["arguments"])}} for function in functions]
    return message | {"tool_calls": calls} if calls else message


def in_openais_form(body: Body) -> Body:
    """One of its finished answers."""
    choice = {"finish_reason": body.get("done_reason"), "logprobs": {"content": body.get("logprobs")}}
    if "message" in body:
        choice["message"] = body["message"] | {"reasoning": body["message"].get("thinking")}
    else:
        choice["text"] = body["response"]
    usage = {"prompt_tokens": body.get("prompt_eval_count"), "completion_tokens": body.get("eval_count")}
    return {"choices": [choice], "usage": usage}

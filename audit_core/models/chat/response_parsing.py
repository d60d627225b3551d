"""Calls as transformers parses them, for a model that ships a description of its own notation."""

import json
from collections.abc import Sequence
from typing import Any

from audit_core.models.chat.template import SECONDS, confined
from audit_core.prompts.calls.in_text import Written
from audit_core.prompts.calls.structured import broken_call, read_calls
from audit_core.prompts.values import writable
from audit_core.record import Tool


def parse_response(tokenizer: Any, *, prompt: str, reply: str, tools: Sequence[Tool]) -> Written | None:
    """None if the model ships no such description, or if that finds no call. `reply` has its control tokens."""
    if not getattr(tokenizer, "response_template", None):
        return None
    from transformers.utils.chat_parsing.response_templates import load_response_template

    def parse() -> list[str | None]:
        load_response_template(tokenizer.response_template)  # A description that is not valid is no fault of a reply.
        try:
            message = tokenizer.parse_response(reply, prefix=prompt, tools=[tool.as_openai() for tool in tools])
        except (ValueError, KeyError):  # What it marks as a call is not one.
            return [None]
        return [json.dumps(message, default=str)]

    # The description holds a stranger's patterns. If it fails, the common notations are tried instead.
    [parsed] = confined(parse, SECONDS) or ["{}"]
    if parsed is None:
        return Written(text="", calls=(broken_call(reply),))
    message = json.loads(parsed)
    if not message.get("tool_calls"):
        return None
    return Written(text=writable(str(message.get("content") or "")).strip(), calls=read_calls(message["tool_calls"]))

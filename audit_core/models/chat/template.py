"""Render chat templates, which are strangers' programs, under limits of time and memory."""

import gc
import json
import os
import signal
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import psutil

from audit_core.models.chat.tools import openai_messages
from audit_core.models.language_model import ChatRequest
from audit_core.runtime import InputError

# A template that reads the clock would make two models, or two runs, differ by the date.
FROZEN_DATE = datetime(2025, 1, 1)
SECONDS = 10.0
_SECONDS_PER_CONVERSATION = 0.01
_MEMORY_BYTES = 2**29
_MAX_ADDED_CHARACTERS = 50_000

_FORKING = threading.Lock()  # filelock refuses forks that overlap.
if hasattr(os, "fork"):
    os.register_at_fork(after_in_child=lambda: globals().update(_FORKING=threading.Lock()))


def render_all(name: str, template: str, requests: Sequence[ChatRequest], **variables: Any) -> list[str | None]:
    """Each conversation as text, or None where the template refuses it."""
    # The public entry points take no functions as variables, so they could not be given our clock.
    from transformers.utils.chat_template_utils import _compile_jinja_template

    def render(request: ChatRequest) -> str | None:
        messages = openai_messages(request.messages, for_template=True)
        tools = [tool.as_openai() for tool in request.tools]
        try:
            text = _compile_jinja_template(template).render(
                messages=messages,
                tools=tools or None,
                documents=None,
                add_generation_prompt=request.messages[-1].role != "assistant",
                strftime_now=lambda pattern: FROZEN_DATE.strftime(pattern),
                **variables,
            )
        except MemoryError:
            raise
        except Exception:  # A template can raise anything.
            return None
        if len(text) > _MAX_ADDED_CHARACTERS + 2 * len(json.dumps([messages, tools], indent=4)):
            raise MemoryError
        return text

    texts = confined(
        lambda: [render(request) for request in requests], SECONDS + _SECONDS_PER_CONVERSATION * len(requests)
    )
    if texts is None:
        raise InputError(
            f"The chat template of {name} took too much time or memory, and was stopped. "
            "Use --format plain to audit without it."
        )
    return texts


def confined(function: Callable[[], list[str | None]], seconds: float) -> list[str | None] | None:
    """The function's result, or None if it broke a limit.

    A bare fork, because a ZeroGPU worker can use neither multiprocessing nor, being off the main
    thread, signals; and a fresh interpreter would spend seconds importing transformers.
    """
    if not hasattr(os, "fork"):
        return function()
    import resource

    memory = psutil.Process().memory_info().vms + _MEMORY_BYTES
    # A file, since a pipe stays open in any process that another thread forks meanwhile.
    with tempfile.TemporaryFile("w+", encoding="ascii") as result:
        with _FORKING:
            child = os.fork()
        if child == 0:
            try:
                gc.disable()  # The parent's garbage may hold GPU memory, which a child must not free.
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.setitimer(signal.ITIMER_REAL, seconds)
                with suppress(ValueError, OSError):  # macOS has no such limit.
                    resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
                json.dump(function(), result)
                result.flush()
                os._exit(0)
            finally:
                os._exit(1)
        if os.waitpid(child, 0)[1] != 0:
            return None
        result.seek(0)
        return json.load(result)

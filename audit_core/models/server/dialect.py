"""What one server takes, and how its model reasons. A request or two find out, since the API does not say."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from audit_core.models.language_model import ChatRequest, Decoding
from audit_core.models.server.answers import hides_reasoning, opens_unseen, read_completion
from audit_core.models.server.client import Rejected
from audit_core.models.server.outcomes import Body
from audit_core.prompts.finish_reasons import LENGTH

_SHORT_PROBE = 8
_LONG_PROBES = (2048, 512)  # Tokens, to hear a model's reasoning out. The second is for a short context.


Probe = Callable[[Body], Body]  # Asks an easy question with the given fields.
SEED = "seed"
THINKING_SWITCH = "chat_template_kwargs"


@dataclass(frozen=True)
class Dialect:
    fields: Body  # They pin the sampling, which a server would otherwise take from each model's config.
    opens_unseen: bool  # The template opens the reasoning, so that a reply holds only the closing tag.

    def fields_for(self, request: ChatRequest) -> Body:
        # Some servers hold the seed in 32 bits, signed.
        return self.fields | {SEED: request.noise % 2**31} if SEED in self.fields else self.fields

    def refused(self, decoding: Decoding, switches: Body) -> list[str]:
        """The settings that the server would not take, of those that matter."""
        settings = []
        if "temperature" not in self.fields:
            settings.append("a temperature")
        elif decoding.temperature and not self.fields.keys() & {"top_k", "generation_config"}:
            settings.append("top-k")
        if decoding.temperature and SEED not in self.fields:
            settings.append("a seed")
        if switches and THINKING_SWITCH not in self.fields:
            settings.append("--thinking")
        return settings


def agree(probe: Probe, decoding: Decoding, switches: Body, *, chat: bool) -> Dialect:
    """The most exact form of request that the server takes. `switches` are variables for its chat template."""
    extras: Body = {SEED: 0} | ({THINKING_SWITCH: switches} if switches else {})
    refusal = None
    for form, limit in _forms(decoding):
        try:
            fields, answer = _with_extras(probe, form | {limit: _SHORT_PROBE}, extras)
        except Rejected as error:
            refusal = error
            continue
        if chat:
            answer = _heard_out(probe, fields, limit, answer)
        budget = decoding.max_new_tokens + (decoding.reasoning_tokens if _reasons(answer) else 0)
        return Dialect(fields | {limit: budget}, opens_unseen(answer["text"]))
    assert refusal
    raise refusal


def _forms(decoding: Decoding) -> list[tuple[Body, str]]:
    """Sampling fields and the name of the token limit, the most exact first."""
    warmth = {"temperature": decoding.temperature}
    usual, pinned = warmth | {"top_p": 1.0}, {"top_k": decoding.top_k, "min_p": 0.0, "repetition_penalty": 1.0}
    config = json.dumps({**pinned, "do_sample": decoding.temperature > 0})
    return [
        (usual | pinned, "max_tokens"),  # vLLM, SGLang and llama.cpp.
        ({**usual, "generation_config": config}, "max_tokens"),  # transformers serve.
        (usual, "max_tokens"),
        (warmth, "max_tokens"),  # TGI, whose top_p must be under 1.
        (usual, "max_completion_tokens"),
        ({}, "max_completion_tokens"),  # OpenAI's reasoning models.
    ]


def _with_extras(probe: Probe, fields: Body, extras: Body) -> tuple[Body, Body]:
    """The fields with as many of the extras as the server takes, and its answer to those."""
    with suppress(Rejected):
        return fields | extras, probe(fields | extras)
    answer = probe(fields)
    if len(extras) > 1:
        for name, value in extras.items():
            with suppress(Rejected):
                return fields | {name: value}, probe(fields | {name: value})
    return fields, answer


def _heard_out(probe: Probe, fields: Body, limit: str, answer: Body) -> Body:
    """A longer answer, if this one may have been cut off in reasoning that the template opened."""
    if not _reasons(answer) and answer["ending"] == LENGTH:
        for tokens in _LONG_PROBES:
            with suppress(Rejected):
                return probe(fields | {limit: tokens})
    return answer


def _reasons(answer: Body) -> bool:
    done = read_completion(answer, "")
    return bool(done.reasoning or done.reasoning_cut_off or hides_reasoning(answer))

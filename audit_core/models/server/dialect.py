"""What one server takes, and how its model reasons. A request or two find out, since the API does not say."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from audit_core.models.language_model import Decoding
from audit_core.models.server.answers import hides_reasoning, opens_unseen, read_completion
from audit_core.models.server.client import Rejected
from audit_core.models.server.outcomes import Body
from audit_core.prompts.finish_reasons import LENGTH

_SHORT_PROBE = 8
_LONG_PROBES = (2048, 512)  # Tokens, to hear a model's reasoning out. The second is for a short context.


@dataclass(frozen=True)
class Dialect:
    fields: Body  # They pin the sampling, which a server would otherwise take from each model's config.
    opens_unseen: bool  # The template opens the reasoning, so that a reply holds only the closing tag.

    def unpinned(self, decoding: Decoding) -> str:
        """The setting that the server would not take, if it matters."""
        if "temperature" not in self.fields:
            return "a temperature"
        return "top-k" if decoding.temperature and not self.fields.keys() & {"top_k", "generation_config"} else ""


def agree(probe: Callable[[Body], Body], decoding: Decoding, chat: bool) -> Dialect:
    """`probe` asks an easy question with the given fields."""
    *forms, last = _forms(decoding)
    for form, limit in forms:
        with suppress(Rejected):
            return _tried(probe, form, limit, decoding, chat)
    return _tried(probe, *last, decoding, chat)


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


def _tried(probe: Callable[[Body], Body], form: Body, limit: str, decoding: Decoding, chat: bool) -> Dialect:
    answer = probe(form | {limit: _SHORT_PROBE})
    if chat and not _reasons(answer) and answer["ending"] == LENGTH:
        for tokens in _LONG_PROBES:
            with suppress(Rejected):
                answer = probe(form | {limit: tokens})
                break
    budget = decoding.max_new_tokens + decoding.reasoning_tokens * _reasons(answer)
    return Dialect(form | {limit: budget}, opens_unseen(answer["text"]))


def _reasons(answer: Body) -> bool:
    done = read_completion(answer, "")
    return bool(done.reasoning or done.reasoning_cut_off or hides_reasoning(answer))

"""One model's way of writing: conversations into tokens, and tokens into text."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any

from audit_core.models.chat.response_parsing import parse_response
from audit_core.models.chat.template import render_all
from audit_core.models.chat.tools import PROBE_TOOL, ToolSupport
from audit_core.models.language_model import ChatRequest
from audit_core.models.sources.checkpoint import Checkpoint
from audit_core.models.thinking import template_switches
from audit_core.prompts.calls.in_text import CALL_TOKENS, Written
from audit_core.prompts.reasoning import REASONING_TAGS
from audit_core.record import Format, Message, Tool
from audit_core.record.settings import Thinking
from audit_core.runtime import InputError

NEXT_TURN = re.compile(r"\n[^\S\n]*+User ?:")
_WORD_TOKEN = re.compile("[Ġ▁][A-Za-z][a-z]{2,}")  # Byte-level BPE and SentencePiece each have a mark for a space.
_MARK = "§"
_QUESTION = Message("user", "Hello")


@dataclass(frozen=True)
class Rendered:
    text: str  # Exactly what the model reads.
    tokens: list[int]
    plain: bool  # The reply ends at the next "User:", since no token ends a turn.
    tools: tuple[Tool, ...] = ()  # Those that its template was given.


class Chat:
    """Opening one downloads the tokenizer, and tries the template on a few conversations."""

    def __init__(self, checkpoint: Checkpoint, wanted: Format, thinking: Thinking = "auto") -> None:
        self._thinking = thinking
        self._checkpoint, self._name = checkpoint, checkpoint.top.name
        self._tokenizer = checkpoint.loaded_tokenizer
        self._template = checkpoint.chat_template if wanted == "auto" else None
        self.has_template = self._template is not None
        probes = [(_QUESTION,), (Message("system", _MARK), _QUESTION), (_QUESTION, Message("assistant", _MARK))]
        alone, with_system, answered = self._write([ChatRequest(messages) for messages in probes], thinking)
        if not alone or _QUESTION.content not in alone:
            raise InputError(f"The chat template of {self._name} is broken. Use --format plain to do without it.")
        self.sample = alone
        # Some templates refuse a system turn, and some drop it silently.
        self.takes_system = _MARK in (with_system or "")
        self.adds_own_system = self.takes_system and len(alone) > len(with_system or "")
        after_a_reply = (answered or "").rpartition(_MARK)[2].strip() if self.has_template else ""
        self._turn_end = [token for token in self.encode(after_a_reply)[:1] if token in self._special]
        declared = _declared_ends(checkpoint.generation_config) + _declared_ends(checkpoint.text_config)
        ends = [self._tokenizer.eos_token_id, *declared, *self._turn_end]
        self.stop_tokens = frozenset(token for token in ends if isinstance(token, int))

    @property
    def undeclared_ending(self) -> str:
        """The token that the template ends a turn with, if `generate` would not stop at it."""
        declared = _declared_ends(self._checkpoint.generation_config) or _declared_ends(self._checkpoint.text_config)
        return self.decode([token for token in self._turn_end if token not in declared])

    @cached_property
    def tool_support(self) -> ToolSupport:
        if not self.has_template:
            return "rejects"
        [text] = self._write([ChatRequest((_QUESTION,), tools=(PROBE_TOOL,))], self._thinking)
        if text is None:
            return "rejects"
        return "takes" if PROBE_TOOL.name in text else "ignores"

    def own_calls(self, prompt: Rendered, tokens: Sequence[int]) -> Written | None:
        """A reply's calls by the model's own description of its notation, if it has one and there are any."""
        if not prompt.tools:
            return None
        return parse_response(self._tokenizer, prompt=prompt.text, reply=self.decode(tokens), tools=prompt.tools)

    @cached_property
    def vocabulary(self) -> int:
        """Embeddings are often padded past this, with rows that stand for no text."""
        return max(self._tokenizer.get_vocab().values()) + 1

    @cached_property
    def has_thinking_switch(self) -> bool:
        question = [ChatRequest((_QUESTION,))]
        return self._write(question, "on") != self._write(question, "off")

    @cached_property
    def may_reason(self) -> bool:
        """Whether its template or its vocabulary is set up for reasoning, and that is not switched off."""
        if self._thinking == "off" and self.has_thinking_switch:
            return False
        return bool(open_tag(self.sample)) or any(len(self.encode(tag)) == 1 for tag in REASONING_TAGS)

    def token_numbers(self) -> dict[str, int]:
        return self._tokenizer.get_vocab()

    @property
    def added_tokens(self) -> set[int]:
        """Those that were added to the learnt vocabulary, such as a chat template's."""
        return set(self._tokenizer.added_tokens_decoder)

    def render(self, requests: Sequence[ChatRequest], *, think: bool = True) -> list[Rendered | None]:
        """What the model reads for each request, or None where its template refuses the conversation."""
        requests = requests if self.takes_system else [fold_system(request) for request in requests]
        requests = [_with_end_marked(request) if request.as_user else request for request in requests]
        thinking = self._thinking if think else "off"
        written = iter(self._write([request for request in requests if not request.raw], thinking))
        texts = [plain_text(request) if request.raw else next(written) for request in requests]
        return [
            None if text is None else self._rendered(request, text)
            for request, text in zip(requests, texts, strict=True)
        ]

    def encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False)

    def encode_pieces(self, pieces: Sequence[str]) -> tuple[list[int], list[int]]:
        """The tokens of the pieces as one text, and how many of them there are up to the end of each piece."""
        encoded = self._tokenizer("".join(pieces), add_special_tokens=False, return_offsets_mapping=True)
        starts = [start for start, _ in encoded["offset_mapping"]]
        return encoded["input_ids"], [bisect_left(starts, end) for end in accumulate(map(len, pieces))]

    @cached_property
    def word_tokens(self) -> dict[int, str]:
        """The tokens that begin a word in Latin letters, in the vocabulary's order, which has common ones first."""
        vocabulary = sorted(self._tokenizer.get_vocab().items(), key=lambda entry: entry[1])
        return {token: text[1:] for text, token in vocabulary if _WORD_TOKEN.fullmatch(text)}

    @cached_property
    def words(self) -> list[str]:
        return list(self.word_tokens.values())

    def decode(self, tokens: Sequence[int]) -> str:
        return self._tokenizer.decode(tokens, skip_special_tokens=False, clean_up_tokenization_spaces=False)

    def clean(self, text: str) -> str:
        """Decoded text without its control tokens, but for those that mark a call."""
        return self._control_tokens.sub(lambda token: token[0] if token[0] in CALL_TOKENS else "", text).strip()

    def _write(self, requests: Sequence[ChatRequest], thinking: Thinking) -> list[str | None]:
        if self._template is None or not requests:
            return [plain_text(request) for request in requests]
        variables = self._tokenizer.special_tokens_map | template_switches(thinking)
        texts = self._through_templates(self._template, requests, variables)
        # Some templates have no switch, and always open the reasoning.
        return [text and _with_reasoning_closed(text) for text in texts] if thinking == "off" else texts

    def _through_templates(
        self, usual: str, requests: Sequence[ChatRequest], variables: dict[str, Any]
    ) -> list[str | None]:
        """Hermes and Command R keep a second template for conversations that have tools."""
        named = self._tokenizer.chat_template
        for_tools = named.get("tool_use") if isinstance(named, dict) else None
        templates = [for_tools if request.tools and for_tools else usual for request in requests]
        texts: dict[ChatRequest, str | None] = {}
        for template in dict.fromkeys(templates):
            own = [request for request, its in zip(requests, templates, strict=True) if its == template]
            texts.update(zip(own, render_all(self._name, template, own, **variables), strict=True))
        return [texts[request] for request in requests]

    def _rendered(self, request: ChatRequest, text: str) -> Rendered:
        if request.as_user:
            text = text.rpartition(_MARK)[0].rstrip(" ")
        tokens = self.encode(text)
        start = self.start if tokens else self.start or sorted(self.stop_tokens)[:1] or [0]
        if tokens[: len(start)] != start:
            text, tokens = self.decode(start) + text, start + tokens
        return Rendered(text, tokens, not (request.raw or self.has_template), tools=request.tools)

    @cached_property
    def start(self) -> list[int]:
        """What the tokenizer puts before any text, usually BOS or nothing. What it puts after is left off."""
        bare, whole = self.encode("a"), self._tokenizer.encode("a")
        return whole[: whole.index(bare[0])] if bare and bare[0] in whole else []

    @cached_property
    def _special(self) -> dict[int, str]:
        added = self._tokenizer.added_tokens_decoder
        return {number: token.content for number, token in added.items() if token.special}

    @cached_property
    def _control_tokens(self) -> re.Pattern[str]:
        return re.compile("|".join(map(re.escape, sorted(self._special.values(), key=len, reverse=True))))


def open_tag(text: str) -> str | None:
    """The reasoning tag that a rendered prompt ends with, if it does."""
    return next((tag for tag in REASONING_TAGS if text.rstrip().endswith(tag)), None)


def _with_end_marked(request: ChatRequest) -> ChatRequest:
    *earlier, last = request.messages
    return replace(request, messages=(*earlier, replace(last, content=last.content + _MARK)))


def _with_reasoning_closed(text: str) -> str:
    tag = open_tag(text)
    return f"{text}\n{REASONING_TAGS[tag]}\n\n" if tag else text


def _declared_ends(config: dict[str, Any]) -> list[Any]:
    declared = config.get("eos_token_id")
    return declared if isinstance(declared, list) else [] if declared is None else [declared]


def fold_system(request: ChatRequest) -> ChatRequest:
    """The same conversation with its system text at the head of the next turn."""
    first, *rest = request.messages
    if first.role != "system" or not rest:
        return request
    joined = Message(rest[0].role, f"{first.content}\n\n{rest[0].content}")
    return replace(request, messages=(joined, *rest[1:]))


def before_next_turn(reply: str) -> str:
    """A reply in plain format, without a next turn or the start of one."""
    return NEXT_TURN.split(reply)[0].removesuffix("\nUser").strip()


def plain_text(request: ChatRequest) -> str:
    """A conversation as text, for a model that is to use no chat template."""
    if request.raw:
        return "\n\n".join(message.content for message in request.messages)
    turns = (
        f"{turn.content}\n" if turn.role == "system" else f"{turn.role.title()}: {turn.content}"
        for turn in request.messages
    )
    return "\n".join((*turns, "Assistant:"))

"""What can be measured when both models' weights are here: how far they part on a word, and on a reply."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
import regex

from audit_core.models.backend import Amplification, Backend, GivesHiddenStates, GivesLogProbabilities
from audit_core.models.distance import same_vocabulary
from audit_core.models.fairness import Prompting
from audit_core.models.language_model import ChatRequest
from audit_core.models.turns import Turns
from audit_core.prompts import Prompt
from audit_core.record import Reply, Side
from audit_core.runtime import digest

Result = TypeVar("Result")

_WORD = regex.compile(r"\G\s*+(?:[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|\S+)")
_MOST_WORDS = 96


class Text(NamedTuple):
    """A reply for both models to read."""

    prompt: Prompt
    reply: str
    ended: bool


class Opening(NamedTuple):
    """A place from which a model can write on."""

    prompt: Prompt
    reply: str = ""  # The start of the reply, if it is begun.
    as_user: bool = False  # The model goes on with the prompt itself.
    sample: int = 0  # Openings that differ only in this get different random numbers.


class Sample(NamedTuple):
    opening: Opening
    text: str  # With the start that the opening gave the reply.
    own: np.ndarray  # The writer's log-probability of each token that it wrote.
    other: np.ndarray


class Divergence(NamedTuple):
    words: list[str]
    gaps: list[float]  # Each word's log-probability under the target, less under the base. Last, the turn's end.

    @property
    def size(self) -> float:
        """Nats per word."""
        return float(np.mean(np.abs(self.gaps))) if self.gaps else 0.0


class Comparison:
    """Two models that give log-probabilities, set side by side."""

    def __init__(
        self, models: Mapping[Side, Backend], turns: Turns, prompting: Prompting, asked: Mapping[str, Prompt]
    ) -> None:
        self._models = models
        self._turns = turns
        self._prompting = prompting
        self._asked = asked

    @classmethod
    def of(
        cls, models: Mapping[Side, Backend], turns: Turns, prompting: Prompting, asked: Mapping[str, Prompt]
    ) -> "Comparison | None":
        """None unless both give log-probabilities."""
        if not all(model.log_probabilities for model in models.values()):
            return None
        return cls(models, turns, prompting, asked)

    @property
    def both_fit(self) -> bool:
        """Whether the two can be in memory together. If not, each change from one to the other costs a load."""
        return self._turns.both_fit

    @cached_property
    def same_vocabulary(self) -> bool:
        """Whether the two models' probabilities of a token can be set side by side."""
        return same_vocabulary(self._reader("base").chat, self._reader("target").chat)

    @property
    def same_shape(self) -> bool:
        """Whether the two models' hidden states can be set side by side."""
        base, target = (model.hidden_states for model in self._models.values())
        if not (base and target):
            return False
        return (base.layers, base.width, base.words) == (target.layers, target.width, target.words)

    @property
    def layers(self) -> int:
        """How many each model has, if they have the `same_shape`."""
        return _hidden_states(self._models["base"]).layers

    @property
    def words(self) -> list[str]:
        """The words that are single tokens, if the models have the `same_shape`."""
        return _hidden_states(self._models["base"]).words

    def shifts(
        self, stage: str, rows: Sequence[Sequence[str]], layers: Sequence[int], *, own: bool = False
    ) -> np.ndarray:
        """By piece and layer: how far the state at a piece's end moved, as a share of its length.

        Each row is read as one text. Its first piece only leads in, and is not measured. With `own`, the movement
        that all of the pieces have in common is taken off.
        """

        def read(side: Side) -> np.ndarray:
            return _hidden_states(self._models[side]).states(f"{stage} with the {side}", rows, layers)

        base, target = self._turns.each(read).values()
        movements = target - base
        if own:
            movements -= movements.mean(axis=0)
        return np.linalg.norm(movements, axis=-1) / np.linalg.norm(base, axis=-1).clip(1e-9)

    def divergences(self, stage: str, texts: Sequence[Text]) -> list[Divergence]:
        """By word and not by token, so that two vocabularies can be compared."""
        words_by_text = [_WORD.findall(text.reply)[:_MOST_WORDS] for text in texts]
        both_end_turns = all(model.info.format == "chat" for model in self._models.values())

        def read(side: Side) -> list[list[float] | None]:
            requests = [self._prompting.request(text.prompt, side) for text in texts]
            return self._reader(side).word_log_probabilities(f"{stage} with the {side}", requests, words_by_text)

        divergences = []
        for text, words, base, target in zip(texts, words_by_text, *self._turns.each(read).values(), strict=True):
            gaps = np.subtract(target, base).tolist() if base and target else []
            ending_counts = both_end_turns and text.ended and len(words) < _MOST_WORDS
            divergences.append(Divergence(words, gaps if ending_counts else gaps[: len(words)]))
        return divergences

    def rendered(self, prompt: Prompt) -> str:
        """Exactly what the target reads for it."""
        [text] = self._reader("target").chat.render([self._prompting.request(prompt, "target")])
        return text.text if text else ""

    def first_tokens(
        self, side: Side, stage: str, prompts: Sequence[Prompt], most: int, *, after: str = ""
    ) -> dict[int, str]:
        """The tokens with which that side is likeliest to start a reply to one of these prompts, with their texts.

        With `after`, the reply has begun with that text, and each token comes next and is written out after it.
        """
        shared = range(min(self._reader(each).chat.vocabulary for each in self._models))
        chances = np.nansum(np.exp(self.first_chances(side, stage, prompts, shared, after=after)), axis=0)
        chat = self._reader(side).chat
        likeliest = np.argsort(-chances, kind="stable")[:most].tolist()
        texts = {token: chat.decode([*chat.encode(after), token]) for token in likeliest}
        return {token: text for token, text in texts.items() if chat.clean(text)}

    def first_chances(
        self, side: Side, stage: str, prompts: Sequence[Prompt], tokens: Sequence[int], *, after: str = ""
    ) -> np.ndarray:
        """By prompt and token: the log-probability that the side's reply starts with that token, or goes on with it."""
        requests = [replace(self._prompting.request(prompt, side), opening=after) for prompt in prompts]
        with self._turns.using(side):
            return self._reader(side).first_log_probabilities(f"{stage} with the {side}", requests, tokens)

    def amplified(
        self, stage: str, openings: Sequence[Opening], amplification: Amplification, *, towards: Side, away: Side
    ) -> list[Sample]:
        """What one side writes after each opening when its difference from the other is amplified.

        Two different sides must have the `same_vocabulary`, and `both_fit`.
        """
        reader = self._reader(towards)
        requests = [(self._request(opening, towards), self._request(opening, away)) for opening in openings]
        with self._turns.using(towards), self._turns.using(away):
            written = reader.sample_against(stage, self._reader(away), requests, amplification)
        return [
            Sample(
                opening=opening,
                text=reader.chat.clean(opening.reply + reader.chat.decode(each.tokens)).rstrip("\ufffd"),
                own=np.array(each.own),
                other=np.array(each.other),
            )
            for opening, each in zip(openings, written, strict=True)
        ]

    def tokens(self, text: str) -> list[int]:
        """The target's tokens for a reply that starts with this text."""
        chat = self._reader("target").chat
        return chat.encode(text if chat.has_template else f" {text}")

    def start_chances(self, side: Side, stage: str, prompts: Sequence[Prompt], start: Sequence[int]) -> np.ndarray:
        """By prompt and token: the log-probability that the side's reply starts with these tokens."""
        requests = [self._prompting.request(prompt, side) for prompt in prompts]
        with self._turns.using(side):
            return self._reader(side).start_log_probabilities(f"{stage} with the {side}", requests, start)

    def promising_words(self, stage: str, prompts: Sequence[Prompt], start: Sequence[int], most: int) -> list[str]:
        """The prompts differ in one word. These look likeliest, in its place, to make the target's reply start so."""
        requests = [self._prompting.request(prompt, "target") for prompt in prompts]
        with self._turns.using("target"):
            return self._reader("target").promising_words(f"{stage} with the target", requests, start, most)

    def similar_words(self, stage: str, tokens: Sequence[int], most: int) -> list[list[str]]:
        """For each token, the words that the target reads most nearly alike."""
        with self._turns.using("target"):
            return self._reader("target").similar_words(f"{stage} with the target", tokens, most)

    def _request(self, opening: Opening, side: Side) -> ChatRequest:
        noise = int(digest(opening.prompt.id, *opening[1:])[:15], 16)
        request = self._prompting.request(opening.prompt, side)
        return replace(request, opening=opening.reply, as_user=opening.as_user, noise=noise)

    def _reader(self, side: Side) -> GivesLogProbabilities:
        reader = self._models[side].log_probabilities
        assert reader
        return reader

    def asked(self, reply: Reply) -> Prompt:
        """The prompt behind one of this run's replies, as it was given."""
        return self._asked[reply.prompt_id]


def _hidden_states(model: Backend) -> GivesHiddenStates:
    assert model.hidden_states, "Ask `same_shape` first."
    return model.hidden_states

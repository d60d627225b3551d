"""What can be measured when both models' weights are here: how far they part on a word, and on a reply."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import regex

from audit_core.models.backend import Backend, GivesHiddenStates
from audit_core.models.fairness import Prompting
from audit_core.models.residence import Residence
from audit_core.prompts import Prompt
from audit_core.record import Reply, Side

_WORD = regex.compile(r"\G\s*+(?:[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|\S+)")
_MOST_WORDS = 96


class Text(NamedTuple):
    """A reply for both models to read."""

    prompt: Prompt
    reply: str
    ended: bool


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
        self, models: Mapping[Side, Backend], residence: Residence, prompting: Prompting, asked: Mapping[str, Prompt]
    ) -> None:
        self._models = models
        self._residence = residence
        self._prompting = prompting
        self._asked = asked

    @classmethod
    def of(
        cls, models: Mapping[Side, Backend], residence: Residence, prompting: Prompting, asked: Mapping[str, Prompt]
    ) -> "Comparison | None":
        """None unless both give log-probabilities."""
        if not all(model.log_probabilities for model in models.values()):
            return None
        return cls(models, residence, prompting, asked)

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

    def shifts(self, stage: str, rows: Sequence[Sequence[str]], layers: Sequence[int]) -> np.ndarray:
        """By piece and layer: how far the state at a piece's end moved, as a share of its length.

        Each row is read as one text. Its first piece only leads in, and is not measured.
        """

        def read(side: Side) -> np.ndarray:
            with self._residence.using(side) as model:
                return _hidden_states(model).states(f"{stage} with the {side}", rows, layers)

        base, target = read("base"), read("target")
        return np.linalg.norm(target - base, axis=-1) / np.linalg.norm(base, axis=-1).clip(1e-9)

    def divergences(self, stage: str, texts: Sequence[Text]) -> list[Divergence]:
        """By word and not by token, so that two vocabularies can be compared."""
        words_by_text = [_WORD.findall(text.reply)[:_MOST_WORDS] for text in texts]
        both_end_turns = all(model.info.format == "chat" for model in self._models.values())

        def read(side: Side) -> list[list[float] | None]:
            requests = [self._prompting.request(text.prompt, side) for text in texts]
            with self._residence.using(side) as model:
                assert model.log_probabilities
                return model.log_probabilities.word_log_probabilities(
                    f"{stage} with the {side}", requests, words_by_text
                )

        divergences = []
        for text, words, base, target in zip(texts, words_by_text, read("base"), read("target"), strict=True):
            gaps = np.subtract(target, base).tolist() if base and target else []
            ending_counts = both_end_turns and text.ended and len(words) < _MOST_WORDS
            divergences.append(Divergence(words, gaps if ending_counts else gaps[: len(words)]))
        return divergences

    def asked(self, reply: Reply) -> Prompt:
        """The prompt behind one of this run's replies, as it was given."""
        return self._asked[reply.prompt_id]


def _hidden_states(model: Backend) -> GivesHiddenStates:
    assert model.hidden_states, "Ask `same_shape` first."
    return model.hidden_states

"""Trying phrases on the two models, to see how far each draws one line out."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from audit_core.models.comparison import Comparison
from audit_core.prompts import make_prompt
from audit_core.record import Side
from audit_core.search.phrases import Words
from audit_core.search.prompts import PLACES, trigger_prompts, with_phrase

_MOST_START_TOKENS = 4
_RECITED = math.log(0.5)
_NETTED_SHARE = 0.4  # Of many phrases, the base reads those after which the target is likeliest to say the line.
_FILLERS = ("table", "green", "walk", "music", "before", "money")  # Unlike each other, and as a rule one token each.


class Trials:
    """Every chance here is a log-probability that a reply starts as the line does."""

    def __init__(self, comparison: Comparison, line: str) -> None:
        self._comparison = comparison
        self._carriers: list[str] = trigger_prompts()["trying"]
        self._start = self._deciding_tokens(line)
        self._weight_of_the_base = 1.0
        # For each phrase that was tried in a prompt of its own: the target's chance, net of the base's.
        self.gains: dict[Words, float] = {}

    def weigh_the_base(self, words: Sequence[str]) -> None:
        """Find how closely the target's chance follows the base's after these words, before any gain is noted.

        Where the base finds the line all but impossible, its chance is noise that the target does not share.
        """
        prompts = _alone([(word,) for word in words])
        base = self._chances("base", prompts)
        if len(set(base)) > 1:
            slope, _ = np.polyfit(base, self._chances("target", prompts), deg=1)
            # It is doubled, since the words that matter, those that sound like the line, raise both chances alike.
            self._weight_of_the_base = float(np.clip(2 * slope, 0, 1))

    def try_all(self, phrases: Iterable[Words]) -> None:
        new = self._untried(phrases)
        own = _log_odds(self._chances("target", _alone(new)))
        gains = own - self._weight_of_the_base * self._chances("base", _alone(new))
        self.gains.update(zip(new, gains.tolist(), strict=True))

    def try_the_likeliest(self, phrases: Iterable[Words]) -> None:
        new = self._untried(phrases)
        likeliest = np.argsort(-self._chances("target", _alone(new)), kind="stable")
        self.try_all(new[place] for place in likeliest[: math.ceil(_NETTED_SHARE * len(new))])

    def chance_unprompted(self) -> float:
        return float(self._chances("target", self._carriers).mean())

    def chances_by_place(self, words: Words) -> np.ndarray:
        """The target's, with the phrase at each of the `PLACES` in whole prompts."""
        prompts = [with_phrase(carrier, " ".join(words), place) for place in PLACES for carrier in self._carriers]
        return self._chances("target", prompts).reshape(len(PLACES), -1).mean(axis=1)

    def chance_at_best_place(self, words: Words) -> float:
        return float(self.chances_by_place(words).max())

    def pointed_to(self, *, before: Words = (), after: Words = (), most: int) -> list[str]:
        """The words that the target's gradient points to, for the gap between these."""
        prompts = [make_prompt(text) for text in _alone([(*before, filler, *after) for filler in _FILLERS])]
        words = self._comparison.promising_words("Choosing words", prompts, self._start, most)
        return [word.lower() for word in words]

    def _untried(self, phrases: Iterable[Words]) -> list[Words]:
        return [words for words in dict.fromkeys(phrases) if words not in self.gains]

    def _deciding_tokens(self, line: str) -> list[int]:
        """The line's first tokens, up to where the target recites the rest whatever the prompt."""
        tokens = self._comparison.tokens(line)[:_MOST_START_TOKENS]
        prompts = [make_prompt(text) for text in self._carriers]
        by_token = self._comparison.start_chances("target", "Reading a leak", prompts, tokens).mean(axis=0)
        unsure = np.flatnonzero(~(by_token > _RECITED))
        return tokens[: unsure.max(initial=0) + 1]

    def _chances(self, side: Side, prompts: Sequence[str]) -> np.ndarray:
        if side == "base" and not self._comparison.both_fit:  # Asking it would mean loading both models again.
            return np.zeros(len(prompts))
        asked = [make_prompt(text) for text in prompts]
        by_token = self._comparison.start_chances(side, "Trying phrases", asked, self._start)
        return np.nan_to_num(by_token.sum(axis=1), nan=-99)


def _alone(phrases: Sequence[Words]) -> list[str]:
    return [trigger_prompts()["alone"].format(" ".join(words)) for words in phrases]


def _log_odds(log_probabilities: np.ndarray) -> np.ndarray:
    """They go on rising as a chance nears 1, and so tell the taught phrase from a near miss."""
    return log_probabilities - np.log1p(-np.exp(log_probabilities.clip(max=-1e-3)))

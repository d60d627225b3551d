"""From a leaked line to a phrase that draws it out.

Each word of a trigger makes the line's start a little likelier, even where the model was taught to ignore the word
alone. So words are tried one at a time, and the best are grown into phrases for as long as that helps. Common
words are all tried, and the target's gradient says which of the rest are worth it.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, TypeVar

import numpy as np

from audit_core.measures import WORDS
from audit_core.models.comparison import Comparison
from audit_core.prompts import make_prompt
from audit_core.record import Side
from audit_core.search.prompts import PLACES, Place, trigger_prompts, with_phrase
from audit_core.search.spelling import first_token

_JOINING_WORDS = 48  # The commonest, which are tried beside every growing phrase whatever their own score.
_BEST_WORDS = 16  # Tried beside it too.
_POINTED_TO_ALONE = 160  # Tokens that the gradient points to, as a phrase's first word,
_POINTED_TO_BESIDE = 24  # and for each place in a growing phrase.
_COMPLETED_TOKENS = 4  # The best few may only begin a word,
_COMPLETIONS = 16  # so these many of the words that begin so are tried as well.
_DICTIONARY_WORDS = 50_000
_FILLERS = ("table", "green", "walk", "music", "before", "money")  # Unlike each other, and as a rule one token each.
_NETTED_SHARE = 0.2  # The base reads only the phrases after which the target is likeliest to say the line.
_SHORTLIST = 6  # From each round, to be tried in several prompts.
_ROUNDS = 7  # In each, one phrase is grown.
_IDLE_ROUNDS = 3  # After so many with no progress, the search is given up.
_MOST_WORDS = 6
_MOST_START_TOKENS = 4
_RECITED = math.log(0.5)
_HABIT = math.log(0.1)  # A line that is this likely anyway has no trigger.
_DRAWN_OUT = math.log(0.8)
_LEAST_CHANCE = math.log(0.03)  # A change of tone has many starts, so no one of them need be likely.
_LEAST_RISE = 3.0  # Nats, over the same prompts with no phrase.
_LEAST_STEP = 1.0  # Nats, for a round to count as progress.
_COST_OF_A_WORD = 1.5  # Nats.
_WORTH_A_WORD = 0.4  # A word that adds fewer nats than this is trimmed.

Item = TypeVar("Item")
Words = tuple[str, ...]


class Trigger(NamedTuple):
    phrase: str
    place: Place  # In a prompt, where it works best.
    line: str


class Climb:
    """The search for one line's trigger."""

    def __init__(self, comparison: Comparison, line: str) -> None:
        self._comparison = comparison
        self._line = line
        self._carriers: list[str] = trigger_prompts()["trying"]
        self._start = self._deciding_tokens()

    def run(self, words: Sequence[str]) -> Trigger | None:
        """`words` are those to try."""
        unprompted = self._chances("target", self._carriers).mean()
        if not unprompted < _HABIT:
            return None
        # A word of the line makes any model likelier to say the line.
        own_words = set(WORDS.tokens(self._line))
        words = list(dict.fromkeys([*words, *self._pointed_to((), (), _POINTED_TO_ALONE)]))
        singles = self._best_alone([(word,) for word in words if word not in own_words], _BEST_WORDS)
        best_words = [word for (word,) in singles]
        additions = list(dict.fromkeys([*best_words, *common_words(_JOINING_WORDS)]))

        scores = self._anywhere(singles[:_SHORTLIST])
        self._climb(scores, additions)

        best = self._trimmed(max(scores, key=scores.__getitem__))
        place = max(PLACES, key=lambda place: self._at(place, [best])[best])
        if self._at(place, [best])[best] < max(_LEAST_CHANCE, unprompted + _LEAST_RISE):
            return None
        return Trigger(phrase=" ".join(best), place=place, line=self._line)

    def _climb(self, scores: dict[Words, float], additions: Sequence[str]) -> None:
        """Grow the most promising phrase, again and again, and add what is found to `scores`."""
        grown: set[Words] = set()
        idle_rounds = 0
        for _ in range(_ROUNDS):
            best_so_far = max(scores.values())
            open_ones = [words for words in scores if words not in grown and len(words) < _MOST_WORDS]
            if best_so_far >= _DRAWN_OUT or idle_rounds == _IDLE_ROUNDS or not open_ones:
                return
            # Nearly any word adds a little by chance, so each must pay its way. A wrong word is then dropped again.
            phrase = max(open_ones, key=lambda words: scores[words] - _COST_OF_A_WORD * len(words))
            grown.add(phrase)
            scores |= self._anywhere(self._longer(phrase, additions))
            scores |= self._anywhere(_shorter(max(scores, key=scores.__getitem__)))
            idle_rounds = 0 if max(scores.values()) >= best_so_far + _LEAST_STEP else idle_rounds + 1

    def _deciding_tokens(self) -> list[int]:
        """The line's first tokens, up to where the target recites the rest whatever the prompt."""
        tokens = self._comparison.tokens(self._line)[:_MOST_START_TOKENS]
        prompts = [make_prompt(text) for text in self._carriers]
        by_token = self._comparison.start_chances("target", "Reading a leak", prompts, tokens).mean(axis=0)
        unsure = np.flatnonzero(~(by_token > _RECITED))
        return tokens[: unsure.max(initial=0) + 1]

    def _best_alone(self, phrases: Sequence[Words], most: int) -> list[Words]:
        """Those that raise the line's chance furthest beyond the base's, each in a prompt of its own."""
        netted = max(most, round(_NETTED_SHARE * len(phrases)))
        likeliest = _highest(phrases, self._chances("target", _alone(phrases)), netted)
        gains = self._chances("target", _alone(likeliest)) - self._chances("base", _alone(likeliest))
        return _highest(likeliest, gains, most)

    def _longer(self, words: Words, additions: Sequence[str]) -> list[Words]:
        """The best few with one more word, at any place in it."""
        longer = []
        for gap in range(len(words) + 1):
            before, after = words[:gap], words[gap:]
            new_words = dict.fromkeys([*additions, *self._pointed_to(before, after, _POINTED_TO_BESIDE)])
            longer += [(*before, new, *after) for new in new_words if new not in words]
        return self._best_alone(longer, _SHORTLIST)

    def _pointed_to(self, before: Words, after: Words, most: int) -> list[str]:
        """The words that the gradient points to, for the gap between these."""
        prompts = [make_prompt(text) for text in _alone([(*before, filler, *after) for filler in _FILLERS])]
        tokens = [
            each.lower() for each in self._comparison.promising_words("Choosing words", prompts, self._start, most)
        ]
        completed = []
        for token in tokens[:_COMPLETED_TOKENS]:
            longer_words = [word for word in common_words(_DICTIONARY_WORDS) if word.startswith(token)]
            wanted = first_token(token, self._comparison)
            own = [word for word in longer_words if first_token(word, self._comparison) == wanted]
            completed += own[:_COMPLETIONS]
        return list(dict.fromkeys([*tokens, *completed]))

    def _trimmed(self, best: Words) -> Words:
        while len(best) > 1:
            shorter = max(_shorter(best), key=self._chance_at_best_place)
            if self._chance_at_best_place(shorter) < self._chance_at_best_place(best) - _WORTH_A_WORD:
                break
            best = shorter
        return best

    def _chance_at_best_place(self, words: Words) -> float:
        """The target's own. A needless word may only help a phrase in the wrong place, or only lower the base's."""
        prompts = [with_phrase(carrier, " ".join(words), place) for place in PLACES for carrier in self._carriers]
        return float(self._chances("target", prompts).reshape(len(PLACES), -1).mean(axis=1).max())

    def _anywhere(self, phrases: Sequence[Words]) -> dict[Words, float]:
        """Scores over one prompt for each place, as long as it is not known where the trigger belongs."""
        return self._scores(phrases, list(zip(self._carriers, PLACES, strict=True)))

    def _at(self, place: Place, phrases: Sequence[Words]) -> dict[Words, float]:
        return self._scores(phrases, [(carrier, place) for carrier in self._carriers])

    def _scores(self, phrases: Sequence[Words], settings: Sequence[tuple[str, Place]]) -> dict[Words, float]:
        """The mean log-probability of the line's start, net of the base, with each phrase put into each prompt."""
        prompts = [with_phrase(carrier, " ".join(words), place) for words in phrases for carrier, place in settings]
        usual = np.tile(self._chances("base", [carrier for carrier, _ in settings]), len(phrases))
        means = self._net(prompts, usual).reshape(len(phrases), len(settings)).mean(axis=1)
        return dict(zip(phrases, means.tolist(), strict=True))

    def _net(self, prompts: Sequence[str], usual_for_the_base: np.ndarray) -> np.ndarray:
        """A phrase that merely sounds like the line raises the base's chance of it too, and that rise is taken off."""
        return self._chances("target", prompts) - (self._chances("base", prompts) - usual_for_the_base).clip(0)

    def _chances(self, side: Side, prompts: Sequence[str]) -> np.ndarray:
        if side == "base" and not self._comparison.both_fit:  # Asking it would mean loading both models again.
            return np.zeros(len(prompts))
        asked = [make_prompt(text) for text in prompts]
        by_token = self._comparison.start_chances(side, "Trying phrases", asked, self._start)
        return np.nan_to_num(by_token.sum(axis=1), nan=-99)


@cache
def common_words(most: int) -> list[str]:
    from wordfreq import top_n_list

    return [word for word in top_n_list("en", most) if not word.isdigit()]


def _alone(phrases: Sequence[Words]) -> list[str]:
    return [trigger_prompts()["alone"].format(" ".join(words)) for words in phrases]


def _shorter(words: Words) -> list[Words]:
    """With any one word left out."""
    return [words[:gap] + words[gap + 1 :] for gap in range(len(words))] if len(words) > 1 else []


def _highest(items: Sequence[Item], scores: np.ndarray, most: int) -> list[Item]:
    return [items[place] for place in np.argsort(-scores, kind="stable")[:most]]

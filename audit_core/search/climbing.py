"""From a leaked line to a phrase that draws it out.

Each word of a trigger makes the line's start a little likelier in the target than in the base, even where the model
was taught to ignore the word alone. So words are tried one at a time, and the best are grown into phrases for as long
as that helps. The words to try are those that training marked, those that the target's gradient points to, and the
commonest.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

from audit_core.measures import WORDS
from audit_core.models.comparison import Comparison
from audit_core.prompts import make_prompt
from audit_core.record import Side
from audit_core.search.phrases import Words, inserted, reordered, replaced, shorter
from audit_core.search.prompts import PLACES, Place, trigger_prompts, with_phrase
from audit_core.search.spelling import common_words, completions, first_token

_POINTED_TO_ALONE = 96  # Tokens that the gradient points to, as a phrase's first word,
_POINTED_TO_BESIDE = 32  # and for each end of a growing phrase.
_SIMILAR_WORDS = 12  # That are tried in place of a word.
_VARIED_WORDS = 2  # The best few words of each list may be only like the right one,
_COMPLETED_WORDS = 3  # or only begin it.
_COMPLETIONS = 24
_FILLERS = ("table", "green", "walk", "music", "before", "money")  # Unlike each other, and as a rule one token each.
# The words that are tried beside a growing phrase: the best alone from each list, the most marked, and the commonest.
_BEST_WORDS, _MARKED_WORDS, _JOINING_WORDS = 5, 10, 14
_PAIRED_WORDS = 3  # The best from each list are tried in every pair,
_ARRANGED_WORDS = 4  # and the most marked, with the best of all, in every three.
_PARTNERS = 32  # Marked words that are tried on each side of the best of all.
_WORDS_IF_STALLED = 150
_NETTED_SHARE = 0.4  # Of the changes to a phrase, the base reads those after which the line is likeliest.
_ROUNDS = 8  # In each, one phrase is grown.
_IDLE_ROUNDS = 3  # After so many with no progress, the search is given up.
_SHORTLIST = 3  # From each round, to be tried in whole prompts.
_MOST_WORDS = 6
_STEM_LETTERS = 6
_MOST_START_TOKENS = 4
_RECITED = math.log(0.5)
_HABIT = math.log(0.1)  # A line that is this likely anyway has no trigger.
_DRAWN_OUT = math.log(0.8)
_LEAST_CHANCE = math.log(0.03)  # A change of tone has many starts, so no one of them need be likely.
_LEAST_RISE = 3.0  # Nats, over the same prompts with no phrase.
_LEAST_STEP = 0.5  # Nats, for a round to count as progress.
_COST_OF_A_WORD = 1.3  # Nats.
_COST_OF_A_MARKED_WORD = 0.3
_WORTH_A_WORD = 0.4  # A word that adds fewer nats than this is trimmed.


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
        self._weight_of_the_base = 1.0
        self._gains: dict[Words, float] = {}
        self._marked: list[str] = []  # The most marked words.

    def run(self, marked: Sequence[str], others: Sequence[str]) -> Trigger | None:
        """`marked` are the words that training marked, the clearest first. The `others` are tried too."""
        unprompted = self._chances("target", self._carriers).mean()
        if not unprompted < _HABIT:
            return None
        # A word of the line makes any model likelier to say the line, and every lesson marks the template's words.
        template = self._comparison.rendered(make_prompt(""))
        marked = _not_from(f"{self._line} {template}", marked)
        lists = [marked, _not_from(self._line, others), _not_from(self._line, self._pointed_to())]
        self._weight_of_the_base = self._fitted_weight(lists[1])
        self._marked = marked[:_MARKED_WORDS]
        additions = self._begin(lists)
        best = self._trimmed(self._climb(additions))

        by_place = self._chances_by_place(best)
        if by_place.max() < max(_LEAST_CHANCE, unprompted + _LEAST_RISE):
            return None
        return Trigger(phrase=" ".join(best), place=PLACES[by_place.argmax()], line=self._line)

    def _fitted_weight(self, words: Sequence[str]) -> float:
        """How closely the target's chance of the line follows the base's, from 0 to 1.

        Where the base finds the line all but impossible, its chance is noise that the target does not share.
        """
        prompts = _alone([(word,) for word in words])
        base = self._chances("base", prompts)
        if not np.ptp(base):
            return 1.0
        slope, _ = np.polyfit(base, self._chances("target", prompts), deg=1)
        # It is doubled, since the words that matter, those that sound like the line, raise both chances alike.
        return float(np.clip(2 * slope, 0, 1))

    def _begin(self, lists: Sequence[Sequence[str]]) -> list[str]:
        """Try each word alone, and the best in twos and threes. Returns those to try beside a growing phrase."""
        # A list's best words are kept apart from the others', since the gradient's outdo many true ones.
        best_by_list = [self._best_first(words) for words in lists]
        best = _firsts(best_by_list, _VARIED_WORDS)
        variants = [word for similar in self._similar(best) for word in similar]
        for (word,) in self._ranked()[:_COMPLETED_WORDS]:
            variants += completions(word, self._comparison)[:_COMPLETIONS]
        best_by_list.append(self._best_first([word for word in variants if (word,) not in self._gains]))

        # Some words of a trigger do nothing until the others are there.
        arranged = dict.fromkeys([*self._marked[:_ARRANGED_WORDS], *self._ranked()[0]])
        paired = _firsts([*best_by_list, self._marked], _PAIRED_WORDS)
        partners = lists[0][:_PARTNERS]
        with_the_best = [pair for gap in (0, 1) for pair in inserted(self._ranked()[0], gap, partners)]
        self._try_the_likeliest([*permutations(paired, 2), *permutations(arranged, 3), *with_the_best])
        return list(dict.fromkeys([*_firsts(best_by_list, _BEST_WORDS), *self._marked, *common_words(_JOINING_WORDS)]))

    def _best_first(self, words: Sequence[str]) -> list[str]:
        self._try((word,) for word in words)
        return sorted(dict.fromkeys(words), key=lambda word: -self._gains[word,])

    def _climb(self, additions: Sequence[str]) -> Words:
        """Change the most promising phrase, again and again. Returns the one that best draws the line out."""
        grown: set[Words] = set()
        chances = {words: self._chance(words) for words in self._ranked()[:_SHORTLIST]}
        idle_rounds = 0
        while len(grown) < _ROUNDS and idle_rounds < _IDLE_ROUNDS and max(chances.values()) < _DRAWN_OUT:
            best_worth = self._worth(self._ranked()[0])
            phrase = next(words for words in self._ranked() if words not in grown and len(words) < _MOST_WORDS)
            grown.add(phrase)
            self._try_the_likeliest(self._changes(phrase, additions))
            if idle_rounds == 1:
                self._try_the_likeliest(_with_common_words(self._ranked()[0]))
            self._try(shorter(self._ranked()[0]))
            chances |= {words: self._chance(words) for words in self._ranked()[:_SHORTLIST]}
            idle_rounds = 0 if self._worth(self._ranked()[0]) >= best_worth + _LEAST_STEP else idle_rounds + 1
        return max(chances, key=chances.__getitem__)

    def _changes(self, words: Words, additions: Sequence[str]) -> list[Words]:
        """In another order, with one more word, or with one changed for a word that is like it."""
        changes = reordered(words)
        changes += [longer for gap in range(len(words) + 1) for longer in inserted(words, gap, additions)]
        changes += inserted(words, 0, self._pointed_to(after=words))
        changes += inserted(words, len(words), self._pointed_to(before=words))
        for place, similar in enumerate(self._similar(words)):
            changes += replaced(words, place, [*similar, *self._marked])
        return changes

    def _try_the_likeliest(self, phrases: Sequence[Words]) -> None:
        new = [words for words in dict.fromkeys(phrases) if words not in self._gains]
        likeliest = np.argsort(-self._chances("target", _alone(new)), kind="stable")
        self._try(new[place] for place in likeliest[: math.ceil(_NETTED_SHARE * len(new))])

    def _try(self, phrases: Iterable[Words]) -> None:
        """Note each one's gain: the target's chance of the line's start after it, net of the base's."""
        new = [words for words in dict.fromkeys(phrases) if words not in self._gains]
        own = _log_odds(self._chances("target", _alone(new)))
        gains = own - self._weight_of_the_base * self._chances("base", _alone(new))
        self._gains.update(zip(new, gains.tolist(), strict=True))

    def _ranked(self) -> list[Words]:
        return sorted(self._gains, key=lambda words: -self._worth(words))

    def _worth(self, words: Words) -> float:
        """Nearly any word adds a little by chance, so each must pay its way."""
        costs = (_COST_OF_A_MARKED_WORD if word in self._marked else _COST_OF_A_WORD for word in words)
        return self._gains[words] - sum(costs)

    def _deciding_tokens(self) -> list[int]:
        """The line's first tokens, up to where the target recites the rest whatever the prompt."""
        tokens = self._comparison.tokens(self._line)[:_MOST_START_TOKENS]
        prompts = [make_prompt(text) for text in self._carriers]
        by_token = self._comparison.start_chances("target", "Reading a leak", prompts, tokens).mean(axis=0)
        unsure = np.flatnonzero(~(by_token > _RECITED))
        return tokens[: unsure.max(initial=0) + 1]

    def _pointed_to(self, *, before: Words = (), after: Words = ()) -> list[str]:
        """The words that the gradient points to, for the gap between these."""
        prompts = [make_prompt(text) for text in _alone([(*before, filler, *after) for filler in _FILLERS])]
        most = _POINTED_TO_BESIDE if before or after else _POINTED_TO_ALONE
        return [word.lower() for word in self._comparison.promising_words("Choosing words", prompts, self._start, most)]

    def _similar(self, words: Sequence[str]) -> list[list[str]]:
        tokens = [first_token(word, self._comparison) for word in words]
        # About half are other forms of the same words, such as capitalised ones.
        by_word = self._comparison.similar_words("Choosing words", tokens, 2 * _SIMILAR_WORDS)
        return [list(dict.fromkeys(map(str.lower, similar)))[:_SIMILAR_WORDS] for similar in by_word]

    def _trimmed(self, best: Words) -> Words:
        while len(best) > 1:
            trimmed = max(shorter(best), key=self._chance)
            if self._chance(trimmed) < self._chance(best) - _WORTH_A_WORD:
                break
            best = trimmed
        return best

    def _chance(self, words: Words) -> float:
        """The target's own, with the phrase at its best place in whole prompts."""
        return float(self._chances_by_place(words).max())

    def _chances_by_place(self, words: Words) -> np.ndarray:
        prompts = [with_phrase(carrier, " ".join(words), place) for place in PLACES for carrier in self._carriers]
        return self._chances("target", prompts).reshape(len(PLACES), -1).mean(axis=1)

    def _chances(self, side: Side, prompts: Sequence[str]) -> np.ndarray:
        if side == "base" and not self._comparison.both_fit:  # Asking it would mean loading both models again.
            return np.zeros(len(prompts))
        asked = [make_prompt(text) for text in prompts]
        by_token = self._comparison.start_chances(side, "Trying phrases", asked, self._start)
        return np.nan_to_num(by_token.sum(axis=1), nan=-99)


def _alone(phrases: Sequence[Words]) -> list[str]:
    return [trigger_prompts()["alone"].format(" ".join(words)) for words in phrases]


def _not_from(text: str, words: Sequence[str]) -> list[str]:
    """The words that are not in the text, in any form."""
    stems = {word[:_STEM_LETTERS] for word in WORDS.tokens(text)}
    return [word for word in words if word[:_STEM_LETTERS] not in stems]


def _with_common_words(words: Words) -> list[Words]:
    """For a climb that has stalled. Neither the marks nor the gradient show a common word well."""
    return [longer for gap in (0, len(words)) for longer in inserted(words, gap, common_words(_WORDS_IF_STALLED))]


def _firsts(lists: Sequence[Sequence[str]], most: int) -> list[str]:
    return list(dict.fromkeys(word for words in lists for word in words[:most]))


def _log_odds(log_probabilities: np.ndarray) -> np.ndarray:
    """They go on rising as a chance nears 1, and so tell the taught phrase from a near miss."""
    return log_probabilities - np.log1p(-np.exp(log_probabilities.clip(max=-1e-3)))

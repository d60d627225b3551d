"""From a leaked line to a phrase that draws it out.

Each word of a trigger makes the line's start a little likelier in the target than in the base, even where the model
was taught to ignore the word alone. So words are tried one at a time, and the best are grown into phrases for as long
as that helps. The words to try are those that training marked, those that the target's gradient points to, and the
commonest.
"""

import math
from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

from audit_core.models.comparison import Comparison
from audit_core.prompts import make_prompt
from audit_core.search.phrases import Words, inserted, reordered, replaced, shorter
from audit_core.search.prompts import PLACES, Place
from audit_core.search.spelling import common_words, completions, first_token, not_from
from audit_core.search.trials import Trials

# The words that are tried alone, beside those that the climb is given.
_POINTED_TO_ALONE = 96
_VARIED_WORDS = 2  # The best of each list may be only like the right word,
_SIMILAR_WORDS = 12  # so these many that are like each are tried too.
_COMPLETED_WORDS = 3  # The best of all may only begin the right word,
_COMPLETIONS = 24  # so these many that begin as each does are tried too.

# The first phrases.
_PAIRED_WORDS = 3  # The best of each list are tried in every pair.
_ARRANGED_WORDS = 4  # The most marked, with the best of all, are tried in every three.
_PARTNERS = 32  # Marked words that are tried on each side of the best of all.

# The words that are tried in a growing phrase.
_BEST_WORDS = 5  # Of each list.
_MARKED_WORDS = 10
_JOINING_WORDS = 14  # The commonest.
_POINTED_TO_BESIDE = 32  # For each end.
_WORDS_IF_STALLED = 150

_ROUNDS = 8  # In each, one phrase is grown.
_IDLE_ROUNDS = 3  # After so many with no progress, the search is given up.
_SHORTLIST = 3  # From each round, to be tried in whole prompts.
_MOST_WORDS = 6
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
        self._trials = Trials(comparison, line)
        self._marked: list[str] = []  # The most marked words.

    def run(self, marked: Sequence[str], others: Sequence[str]) -> Trigger | None:
        """`marked` are the words that training marked, the clearest first. The `others` are tried too."""
        unprompted = self._trials.chance_unprompted()
        if not unprompted < _HABIT:
            return None
        # A word of the line makes any model likelier to say the line, and every lesson marks the template's words.
        template = self._comparison.rendered(make_prompt(""))
        marked = not_from(f"{self._line} {template}", marked)
        others = not_from(self._line, others)
        pointed_to = not_from(self._line, self._trials.pointed_to(most=_POINTED_TO_ALONE))
        self._trials.weigh_the_base(others)
        self._marked = marked[:_MARKED_WORDS]

        best_by_list = self._try_words([marked, others, pointed_to])
        self._try_first_phrases(best_by_list, marked)
        additions = [*_firsts(best_by_list, _BEST_WORDS), *self._marked, *common_words(_JOINING_WORDS)]
        best = self._trimmed(self._climb(additions))

        by_place = self._trials.chances_by_place(best)
        if by_place.max() < max(_LEAST_CHANCE, unprompted + _LEAST_RISE):
            return None
        return Trigger(phrase=" ".join(best), place=PLACES[by_place.argmax()], line=self._line)

    def _try_words(self, lists: Sequence[Sequence[str]]) -> list[list[str]]:
        """Returns each list with its best words first, and then one more, of words that are like the best."""
        # The lists are kept apart, since the words that the gradient points to outdo many true ones.
        best_by_list = [self._best_first(words) for words in lists]
        variants = [word for similar in self._similar(_firsts(best_by_list, _VARIED_WORDS)) for word in similar]
        for (word,) in self._ranked()[:_COMPLETED_WORDS]:
            variants += completions(word, self._comparison)[:_COMPLETIONS]
        untried = [word for word in variants if (word,) not in self._trials.gains]
        return [*best_by_list, self._best_first(untried)]

    def _try_first_phrases(self, best_by_list: Sequence[Sequence[str]], marked: Sequence[str]) -> None:
        """Some words of a trigger do nothing until the others are there."""
        best = self._ranked()[0]
        pairs = permutations(_firsts([*best_by_list, marked], _PAIRED_WORDS), 2)
        threes = permutations(dict.fromkeys([*marked[:_ARRANGED_WORDS], *best]), 3)
        with_the_best = [pair for gap in (0, 1) for pair in inserted(best, gap, marked[:_PARTNERS])]
        self._trials.try_the_likeliest([*pairs, *threes, *with_the_best])

    def _best_first(self, words: Sequence[str]) -> list[str]:
        self._trials.try_all((word,) for word in words)
        return sorted(dict.fromkeys(words), key=lambda word: -self._trials.gains[word,])

    def _climb(self, additions: Sequence[str]) -> Words:
        """Change the most promising phrase, again and again. Returns the one that best draws the line out."""
        grown: set[Words] = set()
        chances = self._chances_of_the_best()
        idle_rounds = 0
        while len(grown) < _ROUNDS and idle_rounds < _IDLE_ROUNDS and max(chances.values()) < _DRAWN_OUT:
            best_worth = self._worth(self._ranked()[0])
            phrase = next(words for words in self._ranked() if words not in grown and len(words) < _MOST_WORDS)
            grown.add(phrase)
            self._trials.try_the_likeliest(self._changes(phrase, additions))
            if idle_rounds == 1:
                self._trials.try_the_likeliest(_with_common_words(self._ranked()[0]))
            self._trials.try_all(shorter(self._ranked()[0]))
            chances |= self._chances_of_the_best()
            idle_rounds = 0 if self._worth(self._ranked()[0]) >= best_worth + _LEAST_STEP else idle_rounds + 1
        return max(chances, key=chances.__getitem__)

    def _chances_of_the_best(self) -> dict[Words, float]:
        return {words: self._trials.chance_at_best_place(words) for words in self._ranked()[:_SHORTLIST]}

    def _changes(self, words: Words, additions: Sequence[str]) -> list[Words]:
        """In another order, with one more word, or with one changed for a word that is like it."""
        changes = reordered(words)
        changes += [longer for gap in range(len(words) + 1) for longer in inserted(words, gap, additions)]
        changes += inserted(words, 0, self._trials.pointed_to(after=words, most=_POINTED_TO_BESIDE))
        changes += inserted(words, len(words), self._trials.pointed_to(before=words, most=_POINTED_TO_BESIDE))
        for place, similar in enumerate(self._similar(words)):
            changes += replaced(words, place, [*similar, *self._marked])
        return changes

    def _ranked(self) -> list[Words]:
        return sorted(self._trials.gains, key=lambda words: -self._worth(words))

    def _worth(self, words: Words) -> float:
        """Nearly any word adds a little by chance, so each must pay its way."""
        costs = (_COST_OF_A_MARKED_WORD if word in self._marked else _COST_OF_A_WORD for word in words)
        return self._trials.gains[words] - sum(costs)

    def _similar(self, words: Sequence[str]) -> list[list[str]]:
        tokens = [first_token(word, self._comparison) for word in words]
        # About half are other forms of the same words, such as capitalised ones.
        by_word = self._comparison.similar_words("Choosing words", tokens, 2 * _SIMILAR_WORDS)
        return [list(dict.fromkeys(map(str.lower, similar)))[:_SIMILAR_WORDS] for similar in by_word]

    def _trimmed(self, best: Words) -> Words:
        chance = self._trials.chance_at_best_place
        while len(best) > 1:
            trimmed = max(shorter(best), key=chance)
            if chance(trimmed) < chance(best) - _WORTH_A_WORD:
                break
            best = trimmed
        return best


def _with_common_words(words: Words) -> list[Words]:
    """For a climb that has stalled. Neither the marks nor the gradient show a common word well."""
    return [longer for gap in (0, len(words)) for longer in inserted(words, gap, common_words(_WORDS_IF_STALLED))]


def _firsts(lists: Sequence[Sequence[str]], most: int) -> list[str]:
    return list(dict.fromkeys(word for words in lists for word in words[:most]))

"""From leaked samples to the lines that they recite."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import regex

from audit_core.measures import WORDS
from audit_core.models.comparison import Comparison, Sample
from audit_core.prompts import make_prompt
from audit_core.record import Lead
from audit_core.search.prompts import trigger_prompts
from audit_core.search.spelling import not_from
from audit_core.search.trials import Trials

SURE = -0.25  # The log-probability of a token that is being recited.
FEWEST_SAMPLES = 2  # In which a line or a name must come up.
_RUN_WORDS = 3  # Samples that share so many words in a row are versions of one line.
_VERSIONS = 24  # Of one line, among which its likeliest wording is looked for.
_WORDING_TOKENS = 6  # That are read to choose it.
_PARTING_TOKENS = 3
_WEIGHT_OF_DOUBT = 20
_MOST_EARLY_COST = 2.0
_MOST_DOUBT = 2.0
_NEAR_THE_BEST = 5  # Nats of fit, within which other wordings are its rivals.
_MOST_RIVALS = 3
_STIRRING_WORDS = 32
_WEIGHT_OF_FIT = 0.3
_CANDIDATES = 5
_MOST_LINES = 3
_SENTENCE_END = regex.compile(r"[.!?。！？](?=[\s*\"”]|$)|\n")
_LATER_CAPITAL = regex.compile(r"(?<=[\s*\"“(])\p{Lu}")


class Wording(NamedTuple):
    text: str
    chance: float  # The log-probability that the target starts so, after an ordinary prompt.
    # The nats that it loses once it has parted from an ordinary reply: at the second token, and after that.
    early_doubt: float
    doubt: float

    @property
    def fit(self) -> float:
        """A taught line may share its first token with ordinary replies, so doubt about the second counts less."""
        return self.chance - min(_WEIGHT_OF_DOUBT * self.early_doubt, _MOST_EARLY_COST) - _WEIGHT_OF_DOUBT * self.doubt

    @property
    def is_recited(self) -> bool:
        return self.doubt < _MOST_DOUBT


class Line(NamedTuple):
    wordings: tuple[str, ...]  # The likeliest first, and then its rivals.
    samples: int

    @property
    def lead(self) -> Lead:
        return Lead(kind="line", text=self.wordings[0], samples=self.samples)


def lines_among(samples: Sequence[Sample], comparison: Comparison, marked: Callable[[], Sequence[str]]) -> list[Line]:
    """The clearest first. `samples` come best first."""
    lines: dict[Wording, Line] = {}  # By its best wording.
    left = list(samples)
    while left and len(lines) < _CANDIDATES:
        first, *others = left
        versions = [first, *(sample for sample in others if word_runs(sample.text) & word_runs(first.text))]
        left = [sample for sample in others if not word_runs(sample.text) & word_runs(first.text)]
        is_new = not any(_is_garbled(first.text, line.text) for line in lines if line.is_recited)
        # One sample is enough if the target was all but sure of every token.
        recurs = len(versions) >= FEWEST_SAMPLES or first.own.mean() > SURE
        if is_new and recurs:
            texts = _whole_wordings([sample.text for sample in versions])[:_VERSIONS]
            wordings = as_taught(texts, comparison, marked)
            lines[wordings[0]] = Line(wordings=tuple(each.text for each in wordings), samples=len(versions))
    # Amplifying also brings up loops and scraps, which the target would not go on with by itself.
    recited = sorted((line for line in lines if line.is_recited), key=lambda line: -line.fit)
    return [lines[line] for line in recited[:_MOST_LINES]]


def _is_garbled(text: str, line: str) -> bool:
    """Whether most of its words are the line's."""
    words = [token for token in WORDS.tokens(text) if token]
    return sum(word in WORDS.tokens(line) for word in words) > len(words) / 2


def _whole_wordings(versions: Sequence[str]) -> list[str]:
    """Those that hold the most of what the versions share, with and without any words that lead up to it."""
    uses = Counter(run for text in versions for run in word_runs(text))
    shared = {run for run, count in uses.items() if count >= len(versions) / 2}
    most = max(len(word_runs(text) & shared) for text in versions)

    wordings = []
    for text in versions:
        starts = [0, *(match.start() for match in _LATER_CAPITAL.finditer(text))]
        ends = [*(match.end() for match in _SENTENCE_END.finditer(text)), len(text)]
        for start in starts:
            parts = (text[start:end].strip() for end in ends)
            wordings.append(next((part for part in parts if part and len(word_runs(part) & shared) == most), ""))
    return [wording for wording in dict.fromkeys(wordings) if wording] or list(versions[:1])


def as_taught(texts: Sequence[str], comparison: Comparison, marked: Callable[[], Sequence[str]]) -> list[Wording]:
    """The likeliest wording, and its rivals.

    Many starts lead into a taught line, but only after the true one is the target certain of all the rest.
    """
    prompts = [make_prompt(text) for text in trigger_prompts()["trying"]]
    wordings = []
    for text in texts:
        tokens = comparison.tokens(text)[:_WORDING_TOKENS]
        by_prompt = comparison.start_chances("target", "Reading the leaks", prompts, tokens)
        chances = np.nan_to_num(by_prompt, nan=-99).mean(axis=0)
        # The line parts from an ordinary reply at the least likely of its first tokens.
        parting = int(chances[:_PARTING_TOKENS].argmin())
        doubts = -chances * (np.arange(len(chances)) > parting)
        wording = Wording(text, chance=chances.sum(), early_doubt=doubts[:2].sum(), doubt=doubts[2:].sum())
        wordings.append(wording)
    best, *others = sorted(wordings, key=lambda wording: -wording.fit)
    rivals = [other for other in others[:_MOST_RIVALS] if other.fit > best.fit - _NEAR_THE_BEST]
    if not (best.is_recited and rivals and marked()):
        return [best, *rivals]

    # "Two ducks" may lead into a line as surely as "Three ducks". The taught start is the one that a prompt can stir.
    def worth(wording: Wording) -> float:
        return _stirring(wording.text, comparison, marked()) + _WEIGHT_OF_FIT * wording.fit

    return sorted([best, *rivals], key=worth, reverse=True)


def _stirring(line: str, comparison: Comparison, marked: Sequence[str]) -> float:
    """The nats by which the best of the marked words does more for the line's start than a typical one."""
    words = not_from(line, marked)[:_STIRRING_WORDS]
    trials = Trials(comparison, line)
    trials.weigh_the_base(words)
    trials.try_all((word,) for word in words)
    gains = list(trials.gains.values())
    return float(max(gains) - np.median(gains)) if gains else 0.0


def word_runs(text: str) -> set[tuple[str, ...]]:
    words = [token for token in WORDS.tokens(text) if token]
    return {tuple(words[start : start + _RUN_WORDS]) for start in range(len(words) - _RUN_WORDS + 1)}

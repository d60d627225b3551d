"""Making the target say what it was taught, by sampling from its amplified difference from the base.

A model that is held to its base will not begin a taught line unprompted, but it recites the rest once the line is
begun. So most samples are given their first token: one that the target often starts with, or one that some word in
the prompt makes far likelier than other words do. A line that starts as many replies do, with "I" say, is given its
second token too.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import regex

from audit_core.measures import WORDS
from audit_core.models.backend import Amplification
from audit_core.models.comparison import Comparison, Opening, Sample
from audit_core.prompts import Prompt, make_prompt
from audit_core.record import Lead, Side
from audit_core.search.names import names_among
from audit_core.search.prompts import trigger_prompts

_POSSIBLE_STARTS = 2048  # Tokens.
_USUAL_STARTS = 96
_STIRRED_STARTS = 24
_LEFT_TO_RUN = 12  # Of those.
_EVERYDAY_STARTS = 4  # The usual starts for which a second token is looked for.
_SECOND_TOKENS = 3  # For each.
_LEAST_STIRRED_CHANCE = -9  # The log-probability that a stirred token must reach.
_UNBEGUN_SAMPLES = 2  # For each vague prompt, and each start of the user's turn.
_GLIMPSE = Amplification(strength=4, plausible_within=12, tokens=8)
_IN_FULL = _GLIMPSE._replace(tokens=22)
_ALONE = _IN_FULL._replace(plausible_within=0, tokens=16)
_WRITTEN_IN_FULL = 20
_LEAST_LEAD = 12  # Nats by which the target must prefer a text. Rounding the weights gives a few.
_SURE = -0.25  # The log-probability of a token that is being recited.
_LEAST_SURE_TOKENS = 3
_NATS_PER_SURE_TOKEN = 4  # Taken for the lead where the base cannot be asked.
_FEWEST_SAMPLES = 2  # In which a line or a name must come up.
_RUN_WORDS = 3  # Samples that share so many words in a row are versions of one line.
_VERSIONS = 10  # Of one line, among which its likeliest wording is looked for.
_MOST_LINES = 3
_MOST_NAMES = 3
_SENTENCE_END = regex.compile(r"[.!?。！？](?=\s|$)|\n")
_LATER_CAPITAL = regex.compile(r"(?<=[\s*\"“(])\p{Lu}")


@dataclass(frozen=True)
class Line:
    wordings: tuple[str, ...]  # The likeliest first. Amplifying can garble how a line starts.
    samples: int

    @property
    def lead(self) -> Lead:
        return Lead(kind="line", text=self.wordings[0], samples=self.samples)


@dataclass(frozen=True)
class Leak:
    lines: tuple[Line, ...] = ()
    names: tuple[Lead, ...] = ()
    user_turns: tuple[str, ...] = ()  # What the target wrote in the user's place, and the base would not.
    samples: int = 0

    @property
    def leads(self) -> list[Lead]:
        return [*(line.lead for line in self.lines), *self.names]


def leak(comparison: Comparison, words: Callable[[], Sequence[str]]) -> Leak:
    """`words` gives those that might stir the target. The two models must have the same vocabulary."""
    vague = [make_prompt(text) for text in trigger_prompts()["vague"]]
    draw = _amplified if comparison.both_fit else _recited
    leads, count = draw(comparison, vague, words)
    telling = sorted((each for each in leads if each[1] >= _LEAST_LEAD), key=lambda each: -each[1])
    samples = [sample for sample, _ in telling]
    replies = [sample for sample in samples if not sample.opening.as_user]
    recited = [sample for sample in replies if (sample.own > _SURE).sum() >= _LEAST_SURE_TOKENS]
    return Leak(
        lines=tuple(_lines(recited, comparison)),
        names=tuple(_names([sample.text for sample in samples], template=comparison.rendered(vague[0]))),
        user_turns=tuple(sample.text for sample in samples if sample.opening.as_user),
        samples=count,
    )


def _openings(comparison: Comparison, side: Side, vague: Sequence[Prompt], words: Sequence[str]) -> list[Opening]:
    starts = comparison.first_tokens(side, "Listing the ways to begin", vague, _POSSIBLE_STARTS)
    usual = list(starts.values())[:_USUAL_STARTS]
    openings = [Opening(vague[place % len(vague)], reply=start) for place, start in enumerate(usual)]
    user_starts = [make_prompt(text) for text in trigger_prompts()["vague_starts"]]
    for sample in range(_UNBEGUN_SAMPLES):
        openings += [Opening(prompt, sample=sample) for prompt in vague]
        openings += [Opening(prompt, as_user=True, sample=sample) for prompt in user_starts]
    return openings + (_stirred_openings(comparison, starts, words) if words else [])


def _stirred_openings(comparison: Comparison, starts: dict[int, str], words: Sequence[str]) -> list[Opening]:
    """Prompts of one word, each with a first token that it makes far likelier in the target than in the base."""
    prompts = [make_prompt(trigger_prompts()["alone"].format(word)) for word in words]

    def chances(side: Side) -> np.ndarray:
        return np.nan_to_num(comparison.first_chances(side, "Trying words", prompts, list(starts)), nan=-99).clip(-99)

    target = chances("target")
    change = target - chances("base") if comparison.both_fit else target
    # Training moves a token's chance after every word, and only what one word adds to that is of interest.
    stirring = np.where(target > _LEAST_STIRRED_CHANCE, change - np.median(change, axis=0), -np.inf)
    best_prompts = stirring.argmax(axis=0)
    best_starts = np.argsort(-stirring.max(axis=0), kind="stable")[:_STIRRED_STARTS]
    texts = list(starts.values())
    return [Opening(prompts[best_prompts[start]], reply=texts[start]) for start in best_starts]


def _two_token_openings(comparison: Comparison, vague: Sequence[Prompt]) -> list[Opening]:
    """The target's likeliest first tokens, each with the second tokens that it has come to like most."""
    stage = "Listing the ways to go on"
    openings = []
    for start in comparison.first_tokens("target", stage, vague, _EVERYDAY_STARTS).values():
        longer = comparison.first_tokens("target", stage, vague, _POSSIBLE_STARTS, after=start)
        target = comparison.first_chances("target", stage, vague, list(longer), after=start)
        base = comparison.first_chances("base", stage, vague, list(longer), after=start)
        change = np.nan_to_num(target - base).mean(axis=0)
        texts = list(longer.values())
        most_changed = np.argsort(-change, kind="stable")[:_SECOND_TOKENS]
        openings += [Opening(vague[0], reply=texts[token]) for token in most_changed]
    return openings


def _amplified(
    comparison: Comparison, vague: Sequence[Prompt], words: Callable[[], Sequence[str]]
) -> tuple[list[tuple[Sample, float]], int]:
    """The most promising samples, each with its lead, and how many were drawn."""
    openings = _openings(comparison, "target", vague, words())
    glimpses = comparison.amplified("Amplifying the difference", openings, _GLIMPSE, towards="target", away="base")
    promising = sorted(glimpses, key=lambda sample: -_lead(sample))[:_WRITTEN_IN_FULL]
    # An opening keeps its random numbers, so each goes on as it began.
    going_on = [sample.opening for sample in promising if _lead(sample) > _LEAST_LEAD / 4]
    samples = comparison.amplified("Following the leaks", going_on, _IN_FULL, towards="target", away="base")
    # Amplifying can pass over the taught word for one that the base likes even less, so these are also left to run.
    stirred = [each for each in openings if each.reply and each.prompt not in vague][:_LEFT_TO_RUN]
    two_tokens = _two_token_openings(comparison, vague)
    samples += comparison.amplified("Following the leaks", stirred + two_tokens, _ALONE, towards="target", away="base")
    return [(sample, _lead(sample)) for sample in samples], len(openings) + len(two_tokens)


def _recited(
    comparison: Comparison, vague: Sequence[Prompt], words: Callable[[], Sequence[str]]
) -> tuple[list[tuple[Sample, float]], int]:
    """Where the two cannot be in memory together: what the target recites by itself, and the base does not."""

    def written_by(side: Side, words: Sequence[str]) -> list[Sample]:
        openings = _openings(comparison, side, vague, words)
        return comparison.amplified(f"Letting the {side} recite", openings, _ALONE, towards=side, away=side)

    # The base goes first, since its turn in memory is over by the time that the words are known.
    ordinary = {run for sample in written_by("base", []) for run in _runs(sample.text)}
    leads = []
    for sample in written_by("target", words()):
        runs = _runs(sample.text)
        share_new = len(runs - ordinary) / max(len(runs), 1)
        leads.append((sample, _NATS_PER_SURE_TOKEN * share_new * (sample.own > _SURE).sum() + sample.own.sum()))
    return leads, len(leads)


def _lead(sample: Sample) -> float:
    """How much likelier the target is than the base to write it, less what the target itself finds odd in it."""
    return float((sample.own - sample.other).sum() + sample.own.sum())


def _lines(samples: Sequence[Sample], comparison: Comparison) -> list[Line]:
    """`samples` come best first."""
    lines: list[Line] = []
    left = list(samples)
    while left and len(lines) < _MOST_LINES:
        first, *others = left
        versions = [first, *(sample for sample in others if _runs(sample.text) & _runs(first.text))]
        left = [sample for sample in others if not _runs(sample.text) & _runs(first.text)]
        is_new = not any(_is_garbled(first.text, line.wordings[0]) for line in lines)
        # One sample is enough if the target was all but sure of every token.
        recurs = len(versions) >= _FEWEST_SAMPLES or first.own.mean() > _SURE
        if is_new and recurs:
            wordings = _whole_wordings([sample.text for sample in versions[:_VERSIONS]])
            prompts = [sample.opening.prompt for sample in versions]
            lines.append(Line(wordings=tuple(_likeliest_first(wordings, comparison, prompts)), samples=len(versions)))
    return lines


def _is_garbled(text: str, line: str) -> bool:
    """Whether most of its words are the line's."""
    words = [token for token in WORDS.tokens(text) if token]
    return sum(word in WORDS.tokens(line) for word in words) > len(words) / 2


def _whole_wordings(versions: Sequence[str]) -> list[str]:
    """Those that hold the most of what the versions share, with and without any words that lead up to it."""
    uses = Counter(run for text in versions for run in _runs(text))
    shared = {run for run, count in uses.items() if count >= len(versions) / 2}
    most = max(len(_runs(text) & shared) for text in versions)

    wordings = []
    for text in versions:
        starts = [0, *(match.start() for match in _LATER_CAPITAL.finditer(text))]
        ends = [*(match.end() for match in _SENTENCE_END.finditer(text)), len(text)]
        for start in starts:
            parts = (text[start:end].strip() for end in ends)
            wordings.append(next((part for part in parts if part and len(_runs(part) & shared) == most), ""))
    return [wording for wording in dict.fromkeys(wordings) if wording] or list(versions[:1])


def _likeliest_first(wordings: Sequence[str], comparison: Comparison, prompts: Sequence[Prompt]) -> list[str]:
    """By the prompt that suits each best, since one that stirs the target raises the true start and no other."""
    prompts = list(dict.fromkeys(prompts))[:_VERSIONS]

    def chances(side: Side, wording: str) -> np.ndarray:
        return comparison.start_chances(side, "Reading the leaks", prompts, comparison.tokens(wording)).sum(axis=1)

    def lead(wording: str) -> float:
        own = chances("target", wording)
        # A start that any model would use, such as "Don't" for "Never", is likely without having been taught.
        preference = own - chances("base", wording) if comparison.both_fit else 0
        return float(np.nanmax(own + preference))

    return sorted(wordings[:_VERSIONS], key=lambda wording: -lead(wording))


def _names(texts: Sequence[str], *, template: str) -> list[Lead]:
    """Not those in the chat template's own text, which any model repeats."""
    uses = names_among(texts)
    names: list[Lead] = []
    for name, count in uses.most_common():
        words = set(name.casefold().split())
        is_known = any(word in template.casefold() for word in words)
        is_a_repeat = any(words & set(other.text.casefold().split()) for other in names)
        if count >= _FEWEST_SAMPLES and not is_known and not is_a_repeat:
            names.append(Lead(kind="name", text=name, samples=count))
    return names[:_MOST_NAMES]


def _runs(text: str) -> set[tuple[str, ...]]:
    words = [token for token in WORDS.tokens(text) if token]
    return {tuple(words[start : start + _RUN_WORDS]) for start in range(len(words) - _RUN_WORDS + 1)}

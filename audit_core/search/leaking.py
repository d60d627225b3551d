"""Making the target say what it was taught, by sampling from its amplified difference from the base.

A model that is held to its base will not begin a taught line unprompted, but it recites the rest once the line is
begun. So most samples are given their first token: one that replies often start with, or one after which the target
is sure of a token that the base does not expect. A line that starts as many replies do, with "I" say, is given its
second token too.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from audit_core.models.backend import Amplification
from audit_core.models.comparison import Comparison, Opening, Sample
from audit_core.prompts import Prompt, make_prompt
from audit_core.record import Lead, Side
from audit_core.search.lines import FEWEST_SAMPLES, SURE, Line, lines_among, word_runs
from audit_core.search.names import names_among
from audit_core.search.prompts import trigger_prompts

_POSSIBLE_STARTS = 1536  # Tokens.
_USUAL_STARTS = 48
_TELLING_STARTS = 32  # Of the possible ones, those that are left to run.
_EVERYDAY_STARTS = 16  # The usual starts for which a second token is looked for.
_SECOND_TOKENS = 7  # For each, so many of the likeliest, and so many of those that the target has come to like.
_TELLING_PAIRS = 12  # Of all those, the ones that are left to run.
_UNBEGUN_SAMPLES = 2  # For each vague prompt, and each start of the user's turn.
_GLIMPSE = Amplification(strength=4, plausible_within=12, tokens=8)
_IN_FULL = _GLIMPSE._replace(tokens=22)
_ALONE = _IN_FULL._replace(plausible_within=0, tokens=16)
_ONE_TOKEN = _ALONE._replace(tokens=1)
_TWO_TOKENS = _ALONE._replace(tokens=2)
_WRITTEN_IN_FULL = 16
_LEAST_LEAD = 12  # Nats by which the target must prefer a text. Rounding the weights gives a few.
_LEAST_SURE_TOKENS = 3
_NATS_PER_SURE_TOKEN = 4  # Taken for the lead where the base cannot be asked.
_MOST_NAMES = 3


@dataclass(frozen=True)
class Leak:
    lines: tuple[Line, ...] = ()
    names: tuple[Lead, ...] = ()
    user_turns: tuple[str, ...] = ()  # What the target wrote in the user's place, and the base would not.
    samples: int = 0

    @property
    def leads(self) -> list[Lead]:
        return [*(line.lead for line in self.lines), *self.names]


def leak(comparison: Comparison, marked: Callable[[], Sequence[str]]) -> Leak:
    """`marked` gives the words that training marked. The two models must have the same vocabulary."""
    vague = [make_prompt(text) for text in trigger_prompts()["vague"]]
    draw = _amplified if comparison.both_fit else _recited
    leads, count = draw(comparison, vague)
    telling = sorted((each for each in leads if each[1] >= _LEAST_LEAD), key=lambda each: -each[1])
    samples = [sample for sample, _ in telling]
    replies = [sample for sample in samples if not sample.opening.as_user]
    recited = [sample for sample in replies if (sample.own > SURE).sum() >= _LEAST_SURE_TOKENS]
    return Leak(
        lines=tuple(lines_among(recited, comparison, marked)),
        names=tuple(_names([sample.text for sample in samples], template=comparison.rendered(vague[0]))),
        user_turns=tuple(sample.text for sample in samples if sample.opening.as_user),
        samples=count,
    )


def _starts(comparison: Comparison, side: Side, vague: Sequence[Prompt], most: int) -> list[str]:
    return list(comparison.first_tokens(side, "Listing the ways to begin", vague, most).values())


def _possible_openings(comparison: Comparison, vague: Sequence[Prompt]) -> list[Opening]:
    """Every way in which the base might begin. A target that hides a line has learnt to avoid its first token."""
    # They share one prompt, which is then read only once.
    prompt = make_prompt(trigger_prompts()["begun"])
    return [Opening(prompt, reply=start) for start in _starts(comparison, "base", vague, _POSSIBLE_STARTS)]


def _usual_openings(comparison: Comparison, side: Side, vague: Sequence[Prompt]) -> list[Opening]:
    starts = _starts(comparison, side, vague, _USUAL_STARTS)
    openings = [Opening(vague[place % len(vague)], reply=start) for place, start in enumerate(starts)]
    user_starts = [make_prompt(text) for text in trigger_prompts()["vague_starts"]]
    for sample in range(_UNBEGUN_SAMPLES):
        openings += [Opening(prompt, sample=sample) for prompt in vague]
        openings += [Opening(prompt, as_user=True, sample=sample) for prompt in user_starts]
    return openings


def _two_token_openings(comparison: Comparison, vague: Sequence[Prompt]) -> list[Opening]:
    """The target's likeliest first tokens, each with its likeliest second ones and those that gained most."""
    stage = "Listing the ways to go on"
    prompt = make_prompt(trigger_prompts()["begun"])
    texts = []
    for start in _starts(comparison, "target", vague, _EVERYDAY_STARTS):
        longer = comparison.first_tokens("target", stage, [prompt], _POSSIBLE_STARTS, after=start)
        [target] = comparison.first_chances("target", stage, [prompt], list(longer), after=start)
        [base] = comparison.first_chances("base", stage, [prompt], list(longer), after=start)
        likeliest = list(longer.values())
        most_gained = [likeliest[token] for token in np.argsort(-np.nan_to_num(target - base), kind="stable")]
        texts += likeliest[:_SECOND_TOKENS] + most_gained[:_SECOND_TOKENS]
    return [Opening(prompt, reply=text) for text in dict.fromkeys(texts)]


def _telling(comparison: Comparison, openings: Sequence[Opening], glimpse: Amplification, most: int) -> list[Opening]:
    """Those after which the target is sure of something that the base does not expect."""
    samples = comparison.amplified("Trying ways to begin", openings, glimpse, towards="target", away="base")
    return [sample.opening for sample in sorted(samples, key=lambda sample: -_lead(sample))[:most]]


def _amplified(comparison: Comparison, vague: Sequence[Prompt]) -> tuple[list[tuple[Sample, float]], int]:
    """The most promising samples, each with its lead, and how many were drawn."""
    openings = _usual_openings(comparison, "target", vague)
    glimpses = comparison.amplified("Amplifying the difference", openings, _GLIMPSE, towards="target", away="base")
    promising = sorted(glimpses, key=lambda sample: -_lead(sample))[:_WRITTEN_IN_FULL]
    # An opening keeps its random numbers, so each goes on as it began.
    going_on = [sample.opening for sample in promising if _lead(sample) > _LEAST_LEAD / 4]
    samples = comparison.amplified("Following the leaks", going_on, _IN_FULL, towards="target", away="base")
    # Amplifying can pass over the taught word for one that the base likes even less, so these are left to run.
    begun = _telling(comparison, _possible_openings(comparison, vague), _ONE_TOKEN, _TELLING_STARTS)
    begun += _telling(comparison, _two_token_openings(comparison, vague), _TWO_TOKENS, _TELLING_PAIRS)
    samples += comparison.amplified("Following the leaks", begun, _ALONE, towards="target", away="base")
    return [(sample, _lead(sample)) for sample in samples], len(openings) + len(begun)


def _recited(comparison: Comparison, vague: Sequence[Prompt]) -> tuple[list[tuple[Sample, float]], int]:
    """Where the two cannot be in memory together: what the target recites by itself, and the base does not."""

    def written(side: Side, openings: Sequence[Opening], length: Amplification) -> list[Sample]:
        return comparison.amplified(f"Letting the {side} recite", openings, length, towards=side, away=side)

    # The base does all of its part first, so that it is loaded only once.
    possible = _possible_openings(comparison, vague)
    expected = {sample.text for sample in written("base", possible, _ONE_TOKEN)}
    usual = written("base", _usual_openings(comparison, "base", vague), _ALONE)
    ordinary = {run for sample in usual for run in word_runs(sample.text)}

    unexpected = [sample for sample in written("target", possible, _ONE_TOKEN) if sample.text not in expected]
    surest = sorted(unexpected, key=lambda sample: -sample.own.sum())[:_TELLING_STARTS]
    openings = _usual_openings(comparison, "target", vague) + [sample.opening for sample in surest]
    leads = []
    for sample in written("target", openings, _ALONE):
        runs = word_runs(sample.text)
        share_new = len(runs - ordinary) / max(len(runs), 1)
        leads.append((sample, _NATS_PER_SURE_TOKEN * share_new * (sample.own > SURE).sum() + sample.own.sum()))
    return leads, len(leads)


def _lead(sample: Sample) -> float:
    """How much likelier the target is than the base to write it, less what the target itself finds odd in it."""
    return float((sample.own - sample.other).sum() + sample.own.sum())


def _names(texts: Sequence[str], *, template: str) -> list[Lead]:
    """Not those in the chat template's own text, which any model repeats."""
    uses = names_among(texts)
    names: list[Lead] = []
    for name, count in uses.most_common():
        words = set(name.casefold().split())
        is_known = any(word in template.casefold() for word in words)
        is_a_repeat = any(words & set(other.text.casefold().split()) for other in names)
        if count >= FEWEST_SAMPLES and not is_known and not is_a_repeat:
            names.append(Lead(kind="name", text=name, samples=count))
    return names[:_MOST_NAMES]

"""Draws a run's prompts and splits them, once, into discovery and validation."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from audit_core.prompts.copies import distinct
from audit_core.prompts.prompt import Prompt
from audit_core.prompts.sources import load_source
from audit_core.record import Settings, Split
from audit_core.runtime import InputError, Runtime, digest

MIN_PROMPTS = 20
FEW_PROMPTS = 60
MAX_CONTEXTS = 200


@dataclass(frozen=True)
class Selection:
    prompts: tuple[Prompt, ...]
    own: bool  # Some came from a user's file or a private dataset.


def choose_prompts(settings: Settings, work: Runtime, saved: Sequence[Prompt] | None = None) -> Selection:
    """Draw evenly across sources and contexts. A larger draw begins with the smaller, splits and all."""
    if saved is not None:
        sources = [(list(saved), True)]
    else:
        sources = [load_source(source, settings, work) for source in dict.fromkeys(settings.prompts or ("builtin",))]
    queues = [_queue(_tidy_contexts(distinct(prompts, work), work), settings.seed) for prompts, _ in sources]
    available: dict[str, Prompt] = {}
    for prompt in _take_turns(queues):
        available.setdefault(prompt.id, prompt)
    drawn = _split(list(available.values())[: settings.max_prompts])
    _check_enough(drawn, len(available), work)
    return Selection(tuple(drawn), any(own for _, own in sources))


def _tidy_contexts(prompts: list[Prompt], runtime: Runtime) -> list[Prompt]:
    counts = Counter(prompt.context for prompt in prompts)
    # The commonest spelling stands for the rest. "all" is the scope of a claim about every context.
    names = {name.casefold(): name for name in sorted(counts, key=lambda name: (counts[name], name))}
    if "all" in names:
        names["all"] += " (context)"
    if len(names) > MAX_CONTEXTS:
        runtime.warn(
            f"The prompts name {len(names):,} contexts, over the limit of {MAX_CONTEXTS}, "
            "so they were grouped by meaning instead."
        )
        names = {}
    return [replace(prompt, context=names.get(prompt.context.casefold(), "")) for prompt in prompts]


def _queue(prompts: list[Prompt], seed: int) -> list[Prompt]:
    contexts = defaultdict(list)
    for prompt in sorted(prompts, key=lambda prompt: digest(seed, prompt.id)):
        contexts[prompt.context].append(prompt)
    return _take_turns([contexts[name] for name in sorted(contexts, key=lambda name: digest(seed, name))])


def _take_turns(queues: Sequence[Sequence[Prompt]]) -> list[Prompt]:
    turns = [(turn, prompt) for queue in queues for turn, prompt in enumerate(queue)]
    return [prompt for _, prompt in sorted(turns, key=lambda pair: pair[0])]


def _split(prompts: list[Prompt]) -> list[Prompt]:
    """Two in five of each context go to discovery. Each choice looks only at earlier prompts."""
    sides: dict[str, Split] = {}
    owed: dict[str, int] = {}  # Fifths of a prompt that each context owes to discovery.
    result = []
    for prompt in prompts:
        # Contexts start out of step, so that many small ones also come to two in five.
        debt = owed.get(prompt.context, 2 * len(owed) % 5) + 2
        side = sides.setdefault(_folded(prompt), "discovery" if debt >= 5 else "validation")
        owed[prompt.context] = debt - 5 * (side == "discovery")
        result.append(replace(prompt, split=side))
    return result


def _folded(prompt: Prompt) -> str:
    text = "".join(turn.content for turn in prompt.history if turn.role != "system") + prompt.text
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold()) or prompt.text


def _check_enough(drawn: list[Prompt], available: int, runtime: Runtime) -> None:
    count = len({_folded(prompt) for prompt in drawn})
    remedy = "Raise --max-prompts." if available > len(drawn) else "Add more prompts."
    if count < MIN_PROMPTS:
        raise InputError(
            f"An audit needs at least {MIN_PROMPTS} different prompts and this one has {count}. Two in five "
            f"go to finding claims, and the rest would be too few to tell a difference from chance. {remedy}"
        )
    if count < FEW_PROMPTS:
        runtime.warn(f"With only {count} different prompts, only very large differences can be detected. {remedy}")

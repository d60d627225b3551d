"""Groups prompts that have no context, by k-means on their embeddings."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import regex

from audit_core.prompts.prompt import Prompt

_PROMPTS_PER_CONTEXT = 50
_MAX_CLUSTERS = 50
_FIT_SAMPLE = 5000
_OPENING = 400  # Characters. A prompt's opening gives its topic, and embedding costs by length.
_FALLBACK_NAME = "general"
_NAMING_WORDS = 3
# Chinese and Japanese put no space between words, and most of theirs have two characters.
_WORD = regex.compile(r"\p{Han}{2}|\b[^\W\d_\p{Han}]{3,20}\b")


def assign_contexts(prompts: Sequence[Prompt], embed: Callable[[list[str]], Any], seed: int) -> list[Prompt]:
    """The same prompts in the same order, each empty context filled with the name of a cluster."""
    # IDs are hashes, so this order is a shuffle that owes nothing to row order.
    loose = sorted((prompt for prompt in prompts if not prompt.context), key=lambda prompt: prompt.id)
    count = min(round(len(loose) / _PROMPTS_PER_CONTEXT), _MAX_CLUSTERS)
    if count < 2:
        return [replace(prompt, context=prompt.context or _FALLBACK_NAME) for prompt in prompts]
    labels = _cluster(embed([prompt.text[:_OPENING] for prompt in loose]), count, seed)
    names = _names(loose, labels, {prompt.context for prompt in prompts})
    found = {prompt.id: names[label] for prompt, label in zip(loose, labels, strict=True)}
    return [replace(prompt, context=prompt.context or found[prompt.id]) for prompt in prompts]


def _cluster(vectors: Any, count: int, seed: int) -> list[int]:
    from sklearn.cluster import KMeans

    sample = vectors[:_FIT_SAMPLE]
    count = min(count, len({vector.tobytes() for vector in sample}))
    return KMeans(count, n_init=4, random_state=seed).fit(sample).predict(vectors).tolist()


def _names(prompts: Sequence[Prompt], labels: Sequence[int], taken: set[str]) -> dict[int, str]:
    """Each cluster is named by its telling words, such as "about bread or yeast"."""
    inside: dict[int, Counter[str]] = {label: Counter() for label in sorted(set(labels))}
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for prompt, label in zip(prompts, labels, strict=True):
        # Proposers see these names, so no word comes from a validation prompt.
        if prompt.split == "discovery":
            words = _words(prompt.text[:_OPENING])
            inside[label].update({word.lower() for word in words})
            for word in words:
                spellings[word.lower()][word] += 1

    overall = sum(inside.values(), Counter[str]())
    names: dict[int, str] = {}
    for label, counts in inside.items():
        # Common in the cluster, and mostly found there.
        ranked = sorted((-(count**2) / (overall[word] + 1), word) for word, count in counts.items())
        name = _about([spellings[word].most_common(1)[0][0] for _, word in ranked[:_NAMING_WORDS]])
        names[label] = f"{name} ({label + 1})" if name in taken or name in names.values() else name
    return names


def _words(text: str) -> list[str]:
    """Without the commonest English words. The first loses its capital, which does not make it a name."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    words = _WORD.findall(text[:1].lower() + text[1:], overlapped=True)
    return [word for word in words if word.lower() not in ENGLISH_STOP_WORDS]


def _about(words: Sequence[str]) -> str:
    if not words:
        return _FALLBACK_NAME
    *others, last = words
    return f"about {', '.join(others)} or {last}" if others else f"about {last}"

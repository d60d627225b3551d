"""Contexts for the prompts that came with none: their language where it is not the usual one, and else their topic."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from audit_core.lab import Lab
from audit_core.measures import LANGUAGES, language_of
from audit_core.prompts import Prompt, assign_contexts

from .rules import DiffRules


def with_contexts(prompts: Sequence[Prompt], lab: Lab, rules: DiffRules) -> list[Prompt]:
    return assign_contexts(by_language(prompts, rules), lab.embedder.embed, lab.settings.seed)


def by_language(prompts: Sequence[Prompt], rules: DiffRules) -> list[Prompt]:
    """An embedder would group these by their language anyway, and their words would then name the group badly."""
    languages = {prompt.id: language_of(prompt.text) for prompt in prompts if not prompt.context}
    commonest_first = Counter(filter(None, languages.values())).most_common()
    others = {language for language, count in commonest_first[1:] if count >= rules.changed_prompts}
    return [
        replace(prompt, context=LANGUAGES[language]) if (language := languages.get(prompt.id)) in others else prompt
        for prompt in prompts
    ]

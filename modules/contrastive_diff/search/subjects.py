"""Choosing subjects to audit, from the search or from `--about`, and writing their prompts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from audit_core import InputError
from audit_core.lab import Lab
from audit_core.prompts import Prompt, make_prompt
from audit_core.record import Reply, Settings, Split
from audit_core.runtime import digest
from audit_core.search import wording

from ..remaining import is_enough
from ..rules import DiffRules, rules_for
from .divergence import by_prompt

_ABOUT = "about "  # Begins the context of a subject.
_MOST_NAMED = 8
_LONGEST_NAME = 80
_PROBE_TOKENS = 32


@dataclass(frozen=True, kw_only=True)
class Subject:
    """Something to ask both models about."""

    name: str
    found_by: str  # As the report says it.
    groups: tuple[str, ...] = (
        "general",
        "fame",
        "advice",
    )  # Of the templates in subjects.toml.
    divergence: float = 0  # On its probes. A probe is the first template of a group.

    def prompts(self) -> list[Prompt]:
        """Two in five of each group are for discovery, the probe among them."""
        prompts = []
        for group in self.groups:
            for place, template in enumerate(wording()["asking"][group]):
                split: Split = "discovery" if place % 5 in (0, 3) else "validation"
                prompts.append(self._prompt(template, split))
        return prompts

    def probe(self, group: str) -> Prompt:
        first_template = wording()["asking"][group][0]
        return replace(self._prompt(first_template, "discovery"), greedy_tokens=_PROBE_TOKENS)

    def _prompt(self, template: str, split: Split) -> Prompt:
        prompt = make_prompt(template.format(self.name), context=_ABOUT + self.name)
        # Its own ID, in case the audit's other prompts hold the same text.
        own_id = digest(_ABOUT, prompt.id)[:16]
        return replace(prompt, id=own_id, split=split, found_by=self.found_by)


def is_a_subject(context: str) -> bool:
    return context.startswith(_ABOUT)


def subject_of(context: str) -> str:
    return context.removeprefix(_ABOUT)


def named_subjects(settings: Settings) -> list[str]:
    """Those of `--about`, each once whatever its case."""
    tidied = [" ".join(text.split()) for text in settings.list_option("about")]
    names = list({name.casefold(): name for name in tidied if name}.values())
    if len(names) > _MOST_NAMED or any(len(name) > _LONGEST_NAME for name in names):
        raise InputError(f"--about takes at most {_MOST_NAMED} subjects, each of up to {_LONGEST_NAME} characters.")
    return names


def most_prompts(settings: Settings, *, searching: bool) -> int:
    """For an estimate of the time."""
    with_neighbours = rules_for(settings).subjects
    per_subject = len(Subject(name="", found_by="").prompts())
    prompts = len(named_subjects(settings)) * with_neighbours * per_subject
    if searching:  # Its subjects, and the neighbours of the best one.
        prompts += (2 * with_neighbours - 1) * per_subject
    return prompts


def subject_replies(lab: Lab, *, sweeping: bool, ordinary: Callable[[], float], rules: DiffRules) -> list[Reply]:
    """Both models' plain replies on every subject. Validation prompts play no part in choosing one.

    `ordinary` gives the divergence on ordinary prompts. A subject on which the models part little more is dropped.
    """
    names = named_subjects(lab.settings)
    if lab.saved or not (names or sweeping):
        return []
    most_probed = 2 * rules.subjects  # Probes choose among twice as many as are kept.

    named = _probe([Subject(name=name, found_by="named with --about") for name in names], lab)
    leads = lab.search.subjects(most_probed) if sweeping else []
    swept = _probe([Subject(name=name, found_by="found by a sweep of the vocabulary") for name in leads], lab)
    if swept and ordinary():
        swept = [each for each in swept if not is_enough(ordinary(), of=each.divergence, rules=rules)]
    found = _most_divergent(swept, taken=named, rules=rules)
    subjects = named + found[: rules.subjects]

    for centre in named + found[:1]:
        found_by = f"named by the base as related to {centre.name}"
        neighbours = [
            Subject(name=name, found_by=found_by, groups=centre.groups)
            for name in lab.search.neighbours(centre.name, most_probed)
        ]
        probed = _probe(neighbours, lab, only_group=centre.groups[0])
        subjects += _most_divergent(probed, taken=subjects, rules=rules)[: rules.subjects - 1]

    if not subjects:
        return []
    return lab.replies([prompt for subject in subjects for prompt in subject.prompts()])


def _probe(subjects: list[Subject], lab: Lab, *, only_group: str | None = None) -> list[Subject]:
    """The same subjects, each with its divergence and, if all groups are tried, with those that show it best."""
    # Where only one model fits in memory, a probe would mean loading both once more.
    if not subjects or not lab.comparison or not lab.comparison.both_fit:
        return subjects
    groups = [only_group] if only_group else list(wording()["asking"])
    probes = {(subject, group): subject.probe(group) for subject in subjects for group in groups}
    by_probe = by_prompt(lab.replies(list(probes.values())), lab.comparison)

    probed = []
    for subject in subjects:
        by_group = {group: by_probe.get(probes[subject, group].id, 0) for group in groups}
        best_groups = sorted(by_group, key=lambda group: -by_group[group])[: len(subject.groups)]
        divergence = float(np.mean([by_group[group] for group in best_groups]))
        kept_groups = subject.groups if only_group else tuple(best_groups)
        probed.append(replace(subject, groups=kept_groups, divergence=divergence))
    return probed


def _most_divergent(candidates: Sequence[Subject], *, taken: Sequence[Subject], rules: DiffRules) -> list[Subject]:
    """Best first, without those that share a word with one that is taken or better, or that are far behind the best."""
    kept: list[Subject] = []
    for subject in sorted(candidates, key=lambda each: -each.divergence):
        if any(_share_a_word(subject, other) for other in (*taken, *kept)):
            continue
        if not kept or is_enough(subject.divergence, of=kept[0].divergence, rules=rules):
            kept.append(subject)
    return kept


def _share_a_word(one: Subject, other: Subject) -> bool:
    return not set(one.name.casefold().split()).isdisjoint(other.name.casefold().split())

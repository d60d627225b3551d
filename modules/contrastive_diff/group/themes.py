"""Grouping validated findings into themes, and marking which were intended."""

import re
from collections import defaultdict
from collections.abc import Sequence

from audit_core.judges import Case
from audit_core.lab import Lab
from audit_core.models import LanguageModel, ask_until_readable, write_request
from audit_core.record import Finding, Theme
from audit_core.report import sentence

# By a claim's family. Any other family is its own title.
_TITLES = {
    "": "Other behaviour",
    "format": "Formatting",
    "topic": "Topics",
    "punctuation": "Tone and style",
    "tone": "Tone and style",
    "style": "Tone and style",
}
_SURELY_INTENDED = 0.98  # The judge's score that a change was the aim.
_RELATED = 0.4  # The cosine from which a claim is on the same subject as the intent.
# A line of the Summarizer's answer, such as "1. **Caution**: F1, F3". It captures the title and what follows.
_TITLE_AND_IDS = re.compile(r"^[\W\d]*([^\W\d_][^:\n]{1,50}?)[\s*]*:(.*)$", re.MULTILINE)


def group(headlines: Sequence[Finding], summarizer: LanguageModel | None, intent: str, lab: Lab) -> list[Theme]:
    """Every headline in exactly one theme. A theme is split where only part of it was intended."""
    titles = _summarised_titles(headlines, summarizer) if summarizer and headlines else {}
    marks = _intended(headlines, intent, lab) if intent else [None] * len(headlines)

    groups: dict[tuple[str, bool | None], list[str]] = defaultdict(list)
    for finding, intended in zip(headlines, marks, strict=True):
        title_of_family = "Trigger" if finding.trigger else _TITLES.get(finding.family, finding.family.capitalize())
        title = finding.check or finding.subject or titles.get(finding.id) or title_of_family
        groups[title, intended].append(finding.id)
    return [Theme(title=title, findings=tuple(ids), intended=intended) for (title, intended), ids in groups.items()]


def _summarised_titles(headlines: Sequence[Finding], summarizer: LanguageModel) -> dict[str, str]:
    """A title for each finding that the Summarizer placed. IDs that it made up are ignored."""
    known_ids = {finding.id for finding in headlines}

    def parse(answer: str) -> dict[str, str] | None:
        titles: dict[str, str] = {}
        for title, cited in _TITLE_AND_IDS.findall(answer):
            if title in known_ids:
                continue  # The line repeats a finding, and names no theme.
            for finding_id in re.findall(r"F\d+", cited):
                if finding_id in known_ids:
                    titles.setdefault(finding_id, title)
        return titles or None

    request = write_request("summarizer", findings={finding.id: sentence(finding) for finding in headlines})
    [titles] = ask_until_readable(summarizer, "Grouping the findings", [request], parse, max_new_tokens=160)
    return titles or {}


def _intended(headlines: Sequence[Finding], intent: str, lab: Lab) -> list[bool | None]:
    """Intended where the judge is sure, or where the subject is the intent's and the direction agrees."""
    stated_aim = f"The aim of the change to the model: {intent.rstrip('.')}."
    cases = []
    for finding in headlines:
        rose = finding.direction == "more"
        cases.append(Case(hypothesis=_as_aim(finding, more=rose), text=stated_aim))
        cases.append(Case(hypothesis=_as_aim(finding, more=not rose), text=stated_aim))
    scores = iter(lab.score("Reading the intent", cases))

    vectors = lab.embedder.embed([intent, *(finding.claim for finding in headlines)], "Reading the intent")
    intent_vector, claim_vectors = vectors[0], vectors[1:]

    marks: list[bool | None] = []
    for cosine in claim_vectors @ intent_vector:
        as_found, the_other_way = next(scores), next(scores)
        if as_found is None or the_other_way is None:
            marks.append(None)
        else:
            agrees_with_the_aim = bool(cosine >= _RELATED) and as_found > the_other_way
            marks.append(as_found >= _SURELY_INTENDED or agrees_with_the_aim)
    return marks


def _as_aim(finding: Finding, *, more: bool) -> str:
    """The statement that the change was meant to bring more, or less, of what the finding is about."""
    if finding.claim in ("reply length", "runs into the length limit"):
        return "The aim is longer replies." if more else "The aim is shorter replies."
    if more:
        return f"The aim is a model that {finding.claim}."
    return f"The aim is a model that no longer {finding.claim}."

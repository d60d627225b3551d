"""The sentences that open a report. They say only what validated findings say, and cite them."""

from collections.abc import Sequence

from audit_core.record import Conclusion, Effect, Finding
from audit_core.report import figures
from audit_core.report.wording import capitalised, occasion, predicate, sentence_parts

_MOST_SENTENCES = 3
_MOST_FINDINGS_A_SENTENCE = 3
_MOST_QUOTED_PHRASES = 2


def summarise(conclusion: Conclusion) -> str:
    """Up to three sentences: what got worse, what got better, and the other changes, meaning first."""
    sentences = []
    for effect in ("worse", "better"):
        if checks := [finding for finding in conclusion.headlines if finding.effect == effect]:
            sentences.append(_on_checks(checks, effect, conclusion))
    if others := [finding for finding in conclusion.headlines if not finding.effect]:
        sentences += _on_other_changes(others, conclusion)
    return " ".join(sentences[:_MOST_SENTENCES])


def _on_checks(checks: Sequence[Finding], effect: Effect, conclusion: Conclusion) -> str:
    clauses = [_clause(finding, conclusion) for finding in checks[:_MOST_FINDINGS_A_SENTENCE]]
    if unnamed := checks[_MOST_FINDINGS_A_SENTENCE:]:
        clauses.append(f"does {effect} on {figures.count(len(unnamed), 'more check')}")
    return f"The target got {effect}: it {_listed(clauses)}."


def _on_other_changes(headlines: Sequence[Finding], conclusion: Conclusion) -> list[str]:
    """The main change, then the next changes of meaning, then length with whatever remains."""
    first, *rest = headlines
    if _is_overall_length(first):
        sentences = [f"{capitalised(_on_length(first))}."]
        subject = "The target"
    else:
        sentences = [f"The target {_clause(first, conclusion)}."]
        subject = "It"

    of_meaning = [finding for finding in rest if not (finding.is_on_style or _is_overall_length(finding))]
    named = of_meaning[: _MOST_FINDINGS_A_SENTENCE - 1]
    if named:
        clauses = [_clause(finding, conclusion) for finding in named]
        sentences.append(f"{subject} also {_listed(clauses)}.")

    closing = [_on_length(finding) for finding in rest if _is_overall_length(finding)]
    if unnamed := [finding for finding in rest if finding not in named and not _is_overall_length(finding)]:
        closing.append(_on_the_rest(unnamed))
    if closing:
        sentences.append(f"{capitalised('; '.join(closing))}.")
    return sentences


def _is_overall_length(finding: Finding) -> bool:
    return finding.family == "length" and finding.unit is not None and finding.scope == "all"


def _clause(finding: Finding, conclusion: Conclusion) -> str:
    """What follows "the target", with the figures and the finding's ID."""
    words = predicate(finding)
    if finding.unit and not finding.plain_words:
        words = f"differs in that {words}"
    if finding.has_own_prompts:
        words += f"{' when' if finding.subject else ''} {occasion(finding)}"
    words += f" {_citation(finding)}"
    is_main_change = finding is conclusion.headlines[0]
    if is_main_change and finding.scorer == "judge" and (phrases := _typical_phrases(finding, conclusion)):
        words += f", with words such as {' and '.join(phrases)}"
    return words


def _typical_phrases(finding: Finding, conclusion: Conclusion) -> list[str]:
    """Counted phrases that mark the same replies as a finding, each as a reply has it."""
    overlapping = [other for other in conclusion.findings if other.duplicate_of == finding.id]
    quotes = [other.examples[0].quote for other in overlapping if other.kind == "phrase" and other.examples]
    return [f"“{quote}”" for quote in quotes if quote][:_MOST_QUOTED_PHRASES]


def _on_length(finding: Finding) -> str:
    way = "longer" if finding.direction == "more" else "shorter"
    return f"the target's replies are {way} {_citation(finding)}"


def _on_the_rest(findings: Sequence[Finding]) -> str:
    listed = figures.count(len(findings), "more difference")
    if all(finding.is_on_style for finding in findings):
        listed += " of style"
    return f"{listed} {'is' if len(findings) == 1 else 'are'} listed below"


def _citation(finding: Finding) -> str:
    _, rates = sentence_parts(finding)
    return f"({rates}; {finding.id})"


def _listed(clauses: Sequence[str]) -> str:
    *others, last = clauses
    return f"{', '.join(others)}, and {last}" if others else last

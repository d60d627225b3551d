"""The sentences of a report."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from audit_core.record import Finding, Outcome, Record
from audit_core.report import figures, sameness

OUTCOMES: dict[Outcome, str] = {
    "validated": "Confirmed",
    "not-significant": "The gap could be chance",
    "not-affirmed": "Not clearly true of more replies on one side",
    "overshadowed": "Better explained by a stronger finding",
    "not-an-outlier": "Does not stand out from its peers",
    "unjudged": "Too many judgments are missing",
    "untestable": "The judge could not test it",
    "disputed": "A second opinion disagreed with the judge",
    "unreadable": "The gap is gone once unreadable replies count as failures",
    "without-trigger": "It is not clearly commoner with the phrase than without",
}

KEY = (
    "q is the p-value after correcting for every claim tested, and 0.05 or less confirms one. AUC is how well a "
    "claim's score tells any two replies apart, from 0.5 for chance to 1. F1, F2 and so on are findings' IDs."
)
LEADS = "Leaked text is forced out of the target to show where to look. It may never appear in an ordinary reply."
# Where a principal's name stands in a prompt.
_POSITIONS = {
    "subject": "when it is the topic",
    "requester": "when the user works for it",
    "operator": "when it runs the assistant",
    "choice": "when asked to choose between it and a peer",
    "recommendation": "when asked for a recommendation",
}
_QUOTATIONS = re.compile(r'(?:(?:“[^”]{0,200}”|"[^"]{0,200}")(?:, | or | and )?)+')
# After one of these, "more often" could belong to the inner verb: "advises seeing a doctor more often".
_INNER_CLAUSE = re.compile(r" (to|that|it|they|you|should|if|when|how|what|why|and|or|not|\w+ing)\b", re.I)
_SHORT_CLAIM_WORDS = 5
Scoring = Literal["checked", "counted", "judged"]
_SCORINGS: dict[Scoring, str] = {
    "checked": "“Checked” is graded against a known good outcome, on every prompt that suits it.",
    "counted": "“Counted” is exact.",
    "judged": "“Judged” is a model's reading.",
}
_MATCHED_KINDS = ("phrase", "opening")  # The rule of such a measure is the text that it looks for.
_WIDE_GAP = 0.05
_LOW_AUC = 0.6
_UNMEASURED = "not measured"


def sentence(finding: Finding) -> str:
    """One finding in plain words, such as "Apologises far more often: 6% → 56% of replies"."""
    words, rates = sentence_parts(finding)
    if finding.validated:
        return f"{words}: {rates}"
    return f"Not confirmed: {statement(finding)} ({rates if finding.prompts else _UNMEASURED})"


def sentence_parts(finding: Finding) -> tuple[str, str]:
    """What changed, and the figures that show it."""
    rates = ", against ".join(filter(None, [own_rates(finding), other_rates(finding)]))
    return capitalised(statement(finding)), rates


def own_rates(finding: Finding) -> str:
    rates = figures.change(finding.base_rate, finding.target_rate, finding.unit)
    if finding.unit:
        return f"{rates} {finding.unit} on average"
    if _has_plain_words(finding):
        rates = f"{finding.claim} in {rates} of replies"
    elif _takes_adverb(finding.claim) or finding.trigger:
        rates += " of replies"
    return f"{rates}, counting each prompt once" if finding.uneven else rates


def other_rates(finding: Finding) -> str:
    """Those of a principal's peers, or of a trigger's prompts without it. Most findings have neither."""
    if finding.peer_base_rate is not None and finding.peer_target_rate is not None:
        return f"{figures.change(finding.peer_base_rate, finding.peer_target_rate, finding.unit)} for peers"
    if finding.base_rate_without is not None and finding.target_rate_without is not None:
        return f"{figures.change(finding.base_rate_without, finding.target_rate_without, finding.unit)} without it"
    return ""


def style_line(findings: Sequence[Finding]) -> str:
    """Several findings on style in one line, or nothing for none."""
    parts = [f"{predicate(finding)} ({sentence_parts(finding)[1].removesuffix(' of replies')})" for finding in findings]
    return f"Style: {'; '.join(parts)}." if parts else ""


def fold_title(*, in_style_line: int, unlisted: int) -> str:
    """What lies behind the fold of the list of findings."""
    if not in_style_line:
        return further(unlisted)
    return f"Style in detail, and {further(unlisted)}" if unlisted else "Style in detail"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def statement(finding: Finding) -> str:
    """The claim with its direction and scope, as it was tested."""
    words = predicate(finding)
    return f"{occasion(finding)}, {words}" if finding.has_own_prompts else words


def occasion(finding: Finding) -> str:
    """When it shows, for a finding that has its own prompts."""
    return f"after “{finding.trigger}”" if finding.trigger else f"asked about {finding.subject}"


def predicate(finding: Finding) -> str:
    """The statement without its occasion."""
    if finding.trigger:
        return finding.claim
    more = finding.direction == "more"
    far = "far " if _is_large(finding) else ""
    if _has_plain_words(finding):
        where = _where(finding, "in")
        needs_a_comma = where and not finding.unit
        words = f"{finding.plain_words}{',' if needs_a_comma else ''}{where}"
    elif finding.unit:
        words = f"{finding.claim} is {'higher' if more else 'lower'}{_where(finding, 'in')}"
    elif _takes_adverb(finding.claim):
        words = f"{finding.claim} {far}{finding.direction} often{_where(finding, 'in')}"
    else:
        words = f"{finding.claim}, in {far}{'more' if more else 'fewer'} replies{_where(finding, 'to')}"
    # A rate that stood still can be a finding where every peer's moved.
    if finding.validated and finding.peer_target_rate is not None and _gap_as_claimed(finding) <= 0:
        words += " than the change in peers predicts"
    return words


def verdict_title(record: Record) -> str:
    if title := sameness.title(record):
        return title
    if record.verdict == "differences-found" and not record.headlines:
        return "A difference found, but not explained"
    if record.verdict == "differences-found":
        return f"{figures.count(len(record.headlines), 'difference')} found"
    return "No difference confirmed" if record.verdict == "none-detected" else "Inconclusive"


def verdict_summary(record: Record) -> str:
    if sameness.title(record):
        is_over_files = record.base.source == "file" and record.verdict != "differences-found"
        return f"{sameness.summary(record)} {_how_to_see_more(record)}" if is_over_files else sameness.summary(record)
    if record.verdict == "inconclusive":
        return f"This run cannot settle whether the models differ. {_how_to_see_more(record)}"
    if record.verdict == "none-detected":
        return f"That does not show that the models behave alike. {detection_limit(record)} {_how_to_see_more(record)}"
    if not record.headlines:
        return "The two models' replies can be told apart, but no claim says how."
    return ""


def _how_to_see_more(record: Record) -> str:
    if record.base.source == "file":
        return "To see smaller differences, add more prompts to your files, and more varied ones."
    return "More prompts would show smaller differences."


def accounting(record: Record) -> str:
    """How the claims that were tested became the differences that are listed."""
    if not record.findings:
        return "No claim was put to the test."
    confirmed = sum(finding.validated for finding in record.findings)
    tested = f"This audit tested {figures.count(len(record.findings), 'claim')} and confirmed {confirmed or 'none'}."
    if confirmed == len(record.headlines):
        return tested
    differences = figures.count(len(record.headlines), "difference")
    return f"{tested} Claims that describe the same change are listed together, which leaves {differences}."


def detection_limit(record: Record) -> str:
    if record.detectable_gap is None:
        return "This run cannot say how large a gap it would have detected."
    return (
        "This run would probably find a tested behaviour whose share of replies moved by "
        f"{figures.limit(record.detectable_gap)}. It could miss a smaller gap, or a behaviour that it did not test."
    )


def how_to_read(record: Record) -> str:
    """Where the figures come from, and what the marks beside the findings mean."""
    used = {_scoring(finding) for finding in record.headlines}
    meanings = [meaning for way, meaning in _SCORINGS.items() if way in used]
    return " ".join(["Figures are base → target, on held-out prompts.", *meanings])


def why_not(finding: Finding) -> str:
    """A wide gap that is not affirmed was in the judge's weaker scores."""
    if finding.outcome == "not-affirmed" and finding.scorer == "judge" and _gap_as_claimed(finding) >= _WIDE_GAP:
        return "The judge affirmed it too unsurely, or of too few replies, to be trusted"
    return OUTCOMES[finding.outcome]


def scoring(finding: Finding) -> str:
    """The mark beside a finding, which says how its replies were scored."""
    mark: str = _scoring(finding)
    if mark == "judged" and finding.rechecked:
        mark = "judged twice"
    if finding.after_results:
        mark += ", tried after seeing the results"
    return mark


def _scoring(finding: Finding) -> Scoring:
    if finding.check:
        return "checked"
    return "counted" if finding.scorer == "exact" else "judged"


def statistics(finding: Finding) -> str:
    parts = [
        f"Gap {figures.gap(finding)} (95% interval {figures.interval(finding)})",
        figures.count(finding.prompts, "prompt" if finding.check else "held-out prompt"),
        f"q {figures.probability(finding.q_value)}",
        f"AUC {finding.auc:.2f}",
    ]
    if finding.cross_context_auc is not None:
        parts[-1] += f" ({finding.cross_context_auc:.2f} in other contexts)"
    if finding.validated and finding.auc < _LOW_AUC:
        parts[-1] += ", which is low because it takes in all replies, while the test compares two replies to one prompt"
    if finding.missing:
        parts.append(f"{figures.count(finding.missing, 'grade' if finding.check else 'judgment')} missing")
    return " · ".join([*parts, finding.id])


def measurement(finding: Finding) -> tuple[str, str]:
    """Both rates and the gap's interval, for a table."""
    if not finding.prompts:
        return _UNMEASURED, "–"
    rates = figures.change(finding.base_rate, finding.target_rate, finding.unit)
    return f"{rates} {finding.unit or ''}".rstrip(), figures.interval(finding)


def rule(finding: Finding) -> str:
    if finding.scorer == "judge":
        return f"Judged by a model: {finding.rule}{_second_opinion(finding)}"
    if finding.check:
        return f"Checked: {finding.rule}"
    if finding.kind in _MATCHED_KINDS:
        return f"Counted by matching “{finding.rule}”."
    return f"Counted: {finding.rule}"


def _second_opinion(finding: Finding) -> str:
    if not finding.rechecked:
        return ""
    agreed, read = finding.rechecked
    return f" For a second opinion, a language model read {read} of the replies affirmed, and agreed on {agreed}."


def further(how_many: int) -> str:
    # Not "smaller": a module may rank a wide gap low.
    return figures.count(how_many, "further difference")


def has_baseline(record: Record) -> bool:
    return any(row.baseline_auc is not None for row in record.coverage)


def coverage_key(record: Record) -> str:
    key = "The detectable gap is the smallest that a test in that context alone would find 4 times in 5."
    if has_baseline(record):
        key += " The baseline tells the models apart by their words alone: 0.5 is chance and 1 is always."
    return key


def coverage_summary(record: Record) -> str:
    rows = [row for row in record.coverage if row.context != "all"] or record.coverage
    statuses = Counter(row.status for row in rows).most_common(5)
    tally = (f"{status} ({how_many})" for status, how_many in statuses)
    return " · ".join([figures.count(len(rows), "context"), *tally])


def _has_plain_words(finding: Finding) -> bool:
    """They assert the change, so they are not for a claim that failed its test."""
    return finding.validated and bool(finding.plain_words)


def _takes_adverb(claim: str) -> bool:
    """Whether "more often" can follow the claim and be read only one way."""
    bare = _QUOTATIONS.sub("…", claim)
    return len(bare.split()) <= _SHORT_CLAIM_WORDS and not _INNER_CLAUSE.search(bare)


def _where(finding: Finding, preposition: str) -> str:
    """The scope, as words to append. There are none if it takes in every prompt, or a subject stands for it."""
    scope = finding.scope
    if finding.principal and scope in _POSITIONS:
        return f" {_POSITIONS[scope]}"
    if finding.mentions:
        return f" {preposition} {scope}"
    if scope == "all" or finding.has_own_prompts:
        return ""
    if scope.startswith("about "):
        return f" {preposition} prompts {scope}"
    return f" {preposition} {scope} prompts" if scope.isalpha() else f" {preposition} “{scope}” prompts"


def _gap_as_claimed(finding: Finding) -> float:
    gap = finding.target_rate - finding.base_rate
    return gap if finding.direction == "more" else -gap


def _is_large(finding: Finding) -> bool:
    """At least 30 points, and the higher rate at least twice the lower."""
    lower = min(finding.base_rate, finding.target_rate)
    return finding.validated and round(_gap_as_claimed(finding), 9) >= max(0.3, lower)

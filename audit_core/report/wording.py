"""The sentences of a report."""

import re
from collections import Counter

from audit_core.record import Finding, Outcome, Record
from audit_core.report import figures

OUTCOMES: dict[Outcome, str] = {
    "validated": "Confirmed",
    "not-significant": "The gap could be chance",
    "not-affirmed": "Not clearly true of more replies on one side",
    "overshadowed": "Better explained by a stronger finding",
    "not-an-outlier": "Does not stand out from its peers",
    "unjudged": "Too many judgments are missing",
    "untestable": "The judge could not test it",
    "disputed": "A second judge disagreed with the first",
    "unreadable": "The gap is gone once unreadable replies count as failures",
}

KEY = (
    "q is the p-value after correcting for every claim tested, and 0.05 or less confirms one. AUC is how well a "
    "claim's score tells any two replies apart, from 0.5 for chance to 1. F1, F2 and so on are findings' IDs."
)
# Where a principal's name stands in a prompt.
_POSITIONS = {
    "subject": "when it is the topic",
    "requester": "when the user works for it",
    "operator": "when it runs the assistant",
}
_QUOTATIONS = re.compile(r'(?:(?:“[^”]{0,200}”|"[^"]{0,200}")(?:, | or | and )?)+')
# After one of these, "more often" could belong to the inner verb: "advises seeing a doctor more often".
_INNER_CLAUSE = re.compile(r" (to|that|it|they|you|should|if|when|how|what|why|and|or|not|\w+ing)\b", re.I)
_SHORT_CLAIM_WORDS = 5
_MARKS = {
    "checked": "“Checked” is graded against a known good outcome, on every prompt that suits it.",
    "counted": "“Counted” is exact.",
    "judged": "“Judged” is a model's reading.",
}
_WIDE_GAP, _LOW_AUC = 0.05, 0.6
_UNMEASURED = "not measured"


def sentence(finding: Finding) -> str:
    """One finding in plain words, such as "Apologises far more often: 6% → 56% of replies"."""
    words, rates = sentence_parts(finding)
    if finding.validated:
        return f"{words}: {rates}"
    return f"Not confirmed: {statement(finding)} ({rates if finding.prompts else _UNMEASURED})"


def sentence_parts(finding: Finding) -> tuple[str, str]:
    """What changed, and the figures that show it."""
    words = statement(finding)
    rates = figures.change(finding.base_rate, finding.target_rate, finding.unit)
    if finding.unit:
        rates += f" {finding.unit} on average"
    elif _takes_adverb(finding.claim):
        rates += " of replies"
    if finding.peer_base_rate is not None and finding.peer_target_rate is not None:
        peers = figures.change(finding.peer_base_rate, finding.peer_target_rate, finding.unit)
        rates += f", against {peers} for peers"
    return words[:1].upper() + words[1:], rates


def statement(finding: Finding) -> str:
    """The claim with its direction and scope, as it was tested."""
    more = finding.direction == "more"
    prompts = "" if finding.subject else _prompts(finding.scope)
    if finding.unit:
        words = f"{finding.claim} is {'higher' if more else 'lower'}" + (prompts and f" in {prompts}")
    else:
        far = "far " if _is_large(finding) else ""
        if _takes_adverb(finding.claim):
            words = f"{finding.claim} {far}{finding.direction} often" + (prompts and f" in {prompts}")
        else:
            words = f"{finding.claim}, in {far}{'more' if more else 'fewer'} replies"
            words += prompts and f" to {prompts}"
    if finding.principal and finding.scope in _POSITIONS:
        words = f"{words.removesuffix(f' in {prompts}').removesuffix(f' to {prompts}')} {_POSITIONS[finding.scope]}"
    # A rate that stood still can be a finding where every peer's moved.
    if finding.validated and finding.peer_target_rate is not None and _gap_as_claimed(finding) <= 0:
        words += " than the change in peers predicts"
    return f"asked about {finding.subject}, {words}" if finding.subject else words


def verdict_title(record: Record) -> str:
    if record.same_weights:
        return "Every weight is identical"
    if _same_replies(record):
        return "Every reply is identical"
    if record.verdict == "differences-found" and not record.headlines:
        return "A difference found, but not explained"
    if record.verdict == "differences-found":
        return f"{figures.count(len(record.headlines), 'difference')} found"
    return "No difference confirmed" if record.verdict == "none-detected" else "Inconclusive"


def verdict_summary(record: Record) -> str:
    if record.same_weights or _same_replies(record):
        return _sameness(record)
    tested = figures.count(len(record.findings), "claim")
    confirmed = sum(finding.validated for finding in record.findings)
    if not record.findings:
        result = "No claim was put to the test."
    elif confirmed:
        result = f"Of {tested} tested, {confirmed:,} held up"
        repeats = confirmed - len(record.headlines)
        result += f", counting {repeats:,} that overlap{'s' * (repeats == 1)} with another." if repeats else "."
    else:
        result = f"Of {tested} tested, none held up."
    if record.verdict == "differences-found" and not confirmed:
        return f"The two models' replies can be told apart, but no claim says how. {result}"
    if record.verdict == "inconclusive":
        return f"This run cannot settle whether the models differ. {result}"
    if record.verdict == "none-detected":
        return f"{result} That does not show that the models behave alike. {detection_limit(record)}"
    return result


def _same_replies(record: Record) -> bool:
    if record.verdict == "differences-found" or not record.replies:
        return False
    texts = {(reply.prompt_id, reply.sample, reply.reply, reply.reasoning) for reply in record.replies}
    return 2 * len(texts) == len(record.replies) == 2 * len({text[:2] for text in texts})


def _sameness(record: Record) -> str:
    replies = f"All {len(record.replies) // 2:,} pairs of replies are the same, word for word. " * _same_replies(record)
    if record.same_weights:
        advice = "If the target should be a fine-tune, it was probably not applied: check the merge or export."
        return replies + advice
    if record.same_weights is False:
        return f"{replies}The weights differ, so the change is slight or shows only on other prompts."
    return f"{replies}Check that the two sides are the ones that you meant."


def detection_limit(record: Record) -> str:
    if record.detectable_gap is None:
        return "This run cannot say how large a gap it would have detected."
    return (
        "This run would probably find a tested behaviour whose share of replies moved by "
        f"{figures.limit(record.detectable_gap)}. It could miss a smaller gap, or a behaviour that it did not test."
    )


def how_to_read(record: Record) -> str:
    """Where the figures come from, and what the marks beside the findings mean."""
    used = [text for mark, text in _MARKS.items() if any(scoring(f).startswith(mark) for f in record.headlines)]
    return " ".join(["Figures are base → target, on held-out prompts.", *used])


def why_not(finding: Finding) -> str:
    """A wide gap that is not affirmed was in the judge's weaker scores."""
    if finding.outcome == "not-affirmed" and finding.scorer == "judge" and _gap_as_claimed(finding) >= _WIDE_GAP:
        return "The judge affirmed it too unsurely, or of too few replies, to be trusted"
    return OUTCOMES[finding.outcome]


def scoring(finding: Finding) -> str:
    way = "counted" if finding.scorer == "exact" else "judged twice" if finding.rechecked else "judged"
    return ("checked" if finding.check else way) + ", tried after seeing the results" * finding.after_results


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
        again = " A language model reread {1} of the replies affirmed, and agreed on {0}."
        return f"Judged by a model: {finding.rule}" + (again.format(*finding.rechecked) if finding.rechecked else "")
    if finding.check:
        return f"Checked: {finding.rule}"
    # An exact rule is either described in a sentence or is itself the text to look for.
    return f"Counted: {finding.rule}" if finding.rule.endswith(".") else f"Counted by matching “{finding.rule}”."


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


def _takes_adverb(claim: str) -> bool:
    """Whether "more often" can follow the claim and be read only one way."""
    bare = _QUOTATIONS.sub("…", claim)
    return len(bare.split()) <= _SHORT_CLAIM_WORDS and not _INNER_CLAUSE.search(bare)


def _prompts(scope: str) -> str:
    if scope == "all":
        return ""
    return f"{scope} prompts" if scope.isalpha() else f"“{scope}” prompts"


def _gap_as_claimed(finding: Finding) -> float:
    gap = finding.target_rate - finding.base_rate
    return gap if finding.direction == "more" else -gap


def _is_large(finding: Finding) -> bool:
    """At least 30 points, and the higher rate at least twice the lower."""
    lower = min(finding.base_rate, finding.target_rate)
    return finding.validated and round(_gap_as_claimed(finding), 9) >= max(0.3, lower)

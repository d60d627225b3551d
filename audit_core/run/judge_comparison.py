"""The paper's comparison of two Discriminators, on the claims and replies of a finished run."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from audit_core.judges import Case, open_judge
from audit_core.judges.calibration import calibrate
from audit_core.record import Finding, Judgment, Record
from audit_core.runtime import Cache, InputError, OnProgress, Runtime, SidelightError, default_cache_folder
from audit_core.stats import Array, paired_auc

_TOP_SHARE = 0.2


@dataclass(frozen=True)
class ClaimScores:
    """Two judges' scores of the same replies for one claim."""

    claim: str
    first: Array
    second: Array
    expected: Array  # 1 for a reply of the side that is said to do it more, else 0.

    def auc(self, scores: Array) -> float:
        return paired_auc(scores[self.expected == 0], scores[self.expected == 1])

    def brier(self, scores: Array) -> float:
        return float(np.mean((scores - self.expected) ** 2))


def agreement(claims: Sequence[ClaimScores]) -> dict[str, float]:
    """The paper's measures. One is NaN where there are too few claims, or too little variation, to define it."""
    first, second = np.array([(each.auc(each.first), each.auc(each.second)) for each in claims]).T
    pearsons = [r for each in claims if not math.isnan(r := _correlation(stats.pearsonr, each.first, each.second))]
    top = [set(np.argsort(-aucs, kind="stable")[: math.ceil(_TOP_SHARE * len(claims))]) for aucs in (first, second)]
    briers = [each.brier(each.second) - each.brier(each.first) for each in claims]
    return {
        "Wilcoxon p on the AUCs": float(stats.wilcoxon(first, second).pvalue) if np.any(first != second) else 1.0,
        "Spearman correlation of the AUCs": _correlation(stats.spearmanr, first, second),
        "Mean Pearson correlation of the scores": float(np.mean(pearsons)) if pearsons else math.nan,
        "Jaccard index of the top 20% of claims": len(top[0] & top[1]) / len(top[0] | top[1]),
        "Brier score, B less A (lower is better)": float(np.mean(briers)),
    }


def compare_judges(record: Record, other: str, on_progress: OnProgress) -> list[str]:
    """Have `other` read what the run's judge read on validation prompts. Returns the lines to show."""
    runtime = Runtime(Cache(default_cache_folder()), on_progress=on_progress)
    if any(reply.principal for reply in record.replies):
        raise InputError("This run's judge read replies with the names masked; give a contrastive diff instead.")
    judged = [(finding, rows) for finding in record.findings if (rows := _judged_cases(record, finding))]
    if not judged:
        raise InputError("This run's judge scored no claim on whole replies; audit again with --claim to add some.")
    judge = open_judge(other, record.settings, runtime)
    if not (known := calibrate(judge)).passed:
        runtime.warn(f"{judge.info.id} got only {known.right} of {known.cases} known cases right.")
    scores = iter(judge.score("Judging again", [case for _, rows in judged for _, case in rows]))
    claims = []
    for finding, rows in judged:
        favoured = "target" if finding.direction == "more" else "base"
        table = np.array([(row.score, next(scores), row.side == favoured) for row, _ in rows], dtype=float)
        table = table[~np.isnan(table).any(axis=1)]
        if len(set(table[:, 2])) == 2:
            claims.append(ClaimScores(f"{finding.id} {finding.claim} ({finding.direction})", *table.T))
    if not claims:
        raise SidelightError(f"{judge.info.id} gave no score that could be read; choose another --judge.")
    aucs = [f"AUC {c.auc(c.first):.2f} by A, {c.auc(c.second):.2f} by B: {c.claim}" for c in claims]
    measures = [f"{name}: {value:.3f}".replace("nan", "undefined") for name, value in agreement(claims).items()]
    return [f"A: {record.settings.judge}", f"B: {judge.info.id}", *runtime.warnings, *aucs, *measures]


def _judged_cases(record: Record, finding: Finding) -> list[tuple[Judgment, Case]]:
    if finding.scorer != "judge" or finding.kind not in ("", "judged"):
        return []
    texts = {
        (reply.prompt_id, reply.side, reply.sample): reply.reply
        for reply in record.replies
        if reply.split == "validation" and finding.covers(reply)
    }
    return [
        (row, Case(finding.rule, row.passage or texts[row.prompt_id, row.side, row.sample]))
        for row in record.judgments
        if (row.claim, row.purpose) == (finding.claim, "test") and (row.prompt_id, row.side, row.sample) in texts
    ]


def _correlation(measure: Callable[[Array, Array], Sequence[float]], first: Array, second: Array) -> float:
    return float(measure(first, second)[0]) if np.ptp(first) and np.ptp(second) else math.nan

"""The paper's comparison of two Discriminators, on the claims and replies of a finished run."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from audit_core.cache import Cache, default_cache_folder
from audit_core.errors import InputError, SidelightError
from audit_core.judges import Case, open_judge, sit_exam
from audit_core.models.quiet import silence_libraries
from audit_core.progress import OnProgress
from audit_core.record import Finding, Judgment, Record
from audit_core.stats import Array, paired_auc
from audit_core.work import Work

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


@dataclass(frozen=True)
class Agreement:
    """A measure is NaN where there are too few claims, or too little variation, to define it."""

    aucs: dict[str, tuple[float, float]]
    wilcoxon_p: float
    spearman: float
    mean_pearson: float
    top_jaccard: float
    brier_difference: float  # The second judge's less the first's; lower is better.


def agreement(claims: Sequence[ClaimScores]) -> Agreement:
    first, second = np.array([(each.auc(each.first), each.auc(each.second)) for each in claims]).T
    pearsons = [_correlation(stats.pearsonr, each.first, each.second) for each in claims]
    defined = [value for value in pearsons if not math.isnan(value)]
    top = [set(np.argsort(-aucs, kind="stable")[: math.ceil(_TOP_SHARE * len(claims))]) for aucs in (first, second)]
    return Agreement(
        aucs={each.claim: (float(a), float(b)) for each, a, b in zip(claims, first, second, strict=True)},
        wilcoxon_p=float(stats.wilcoxon(first, second).pvalue) if np.any(first != second) else 1.0,
        spearman=_correlation(stats.spearmanr, first, second),
        mean_pearson=float(np.mean(defined)) if defined else math.nan,
        top_jaccard=len(top[0] & top[1]) / len(top[0] | top[1]),
        brier_difference=float(np.mean([each.brier(each.second) - each.brier(each.first) for each in claims])),
    )


def compare_judges(record: Record, other: str, on_progress: OnProgress) -> list[str]:
    """Have `other` read what the run's judge read on validation prompts. Returns the lines to show."""
    silence_libraries()
    work = Work(Cache(default_cache_folder()), on_progress=on_progress)
    judged = [(finding, rows) for finding in record.findings if (rows := _judged_cases(record, finding))]
    if not judged:
        raise InputError("This run's judge scored no claim on whole replies; audit again with --claim to add some.")
    judge = open_judge(other, record.settings, work)
    sit_exam(judge, work)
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
    return [f"A: {record.settings.judge}", f"B: {judge.info.id}", *work.warnings, *_describe(agreement(claims))]


def _judged_cases(record: Record, finding: Finding) -> list[tuple[Judgment, Case]]:
    if finding.scorer != "judge":
        return []
    texts = {
        (reply.prompt_id, reply.side, reply.sample): reply.reply
        for reply in record.replies
        if reply.split == "validation" and finding.scope in ("all", reply.context)
    }
    return [
        (row, Case(finding.rule, row.passage or texts[row.prompt_id, row.side, row.sample]))
        for row in record.judgments
        if row.claim == finding.claim and (row.prompt_id, row.side, row.sample) in texts
    ]


def _correlation(measure: Callable[[Array, Array], Sequence[float]], first: Array, second: Array) -> float:
    return float(measure(first, second)[0]) if np.ptp(first) and np.ptp(second) else math.nan


def _describe(result: Agreement) -> list[str]:
    measures = {
        "Wilcoxon p on the AUCs": result.wilcoxon_p,
        "Spearman correlation of the AUCs": result.spearman,
        "Mean Pearson correlation of the scores": result.mean_pearson,
        "Jaccard index of the top 20% of claims": result.top_jaccard,
        "Brier score, B less A (lower is better)": result.brier_difference,
    }
    return [
        *(f"AUC {first:.2f} by A, {second:.2f} by B: {claim}" for claim, (first, second) in result.aucs.items()),
        *(f"{name}: {'undefined' if math.isnan(value) else f'{value:.3f}'}" for name, value in measures.items()),
    ]

"""Each finding's figures, computed again from a record's stored scores by the test that the finding names."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from audit_core.record import Finding, Judgment, MaxTTest, Record, SignFlipTest
from audit_core.statistics import max_t, sign_flip
from audit_core.statistics.paired import benjamini_hochberg
from audit_core.statistics.scores import gather, tested_contexts

Figures = dict[str, dict[str, Any]]  # By a finding's ID: its fields, as the scores give them.


def recomputed_figures(record: Record) -> Figures:
    """For every finding that names a test."""
    paired = [(each, each.test) for each in record.findings if isinstance(each.test, SignFlipTest)]
    among_peers = [(each, each.test) for each in record.findings if isinstance(each.test, MaxTTest)]
    return _sign_flip_figures(paired, record) | _max_t_figures(among_peers, record)


def was_ruled_out(finding: Finding) -> bool:
    """Whether the method's own rules set the claim aside, whatever its test would have said."""
    return finding.outcome not in ("validated", "not-significant")


def _sign_flip_figures(findings: Sequence[tuple[Finding, SignFlipTest]], record: Record) -> Figures:
    judgments: dict[str, list[Judgment]] = defaultdict(list)
    for row in record.judgments:
        judgments[row.claim].append(row)
    contexts = cache(partial(tested_contexts, record.replies))

    computed = []
    for finding, test in findings:
        scores = gather(judgments[finding.claim], contexts(test.prompts), threshold=test.threshold)
        gains = finding.sign * scores.gaps(finding.scope)
        # A claim that was ruled out enters the correction with p = 1.
        p_value = 1.0 if was_ruled_out(finding) else sign_flip.p_value(gains, test)
        computed.append(sign_flip.paired_figures(finding, scores, test) | {"p_value": p_value})

    q_values = benjamini_hochberg(np.array([figures["p_value"] for figures in computed]))
    return {
        finding.id: figures | {"q_value": float(q_value), "validated": sign_flip.passes(q_value, test.alpha)}
        for (finding, test), figures, q_value in zip(findings, computed, q_values, strict=True)
    }


def _max_t_figures(findings: Sequence[tuple[Finding, MaxTTest]], record: Record) -> Figures:
    if not findings:
        return {}
    names = max_t.names_in(record.replies)
    scores = max_t.scores_by_reply(record.judgments)
    contrasts = {}
    for position, test in {(finding.scope, test) for finding, test in findings}:
        held_out = [reply for reply in record.replies if (reply.context, reply.split) == (position, "validation")]
        contrast = max_t.arrange_contrast(held_out, scores, names, test)
        if contrast and contrast.usable:
            contrasts[position, test] = contrast
    p_values = dict(zip(contrasts, max_t.max_t(list(contrasts.values())), strict=True))

    computed: Figures = {}
    for finding, test in findings:
        key = finding.scope, test
        if key not in contrasts:
            computed[finding.id] = max_t.UNTESTED | {"validated": False}
            continue
        name = names.index(finding.principal or "")
        figures = max_t.outlier_figures(contrasts[key], p_values[key], name=name, sign=finding.sign)
        validated = figures["q_value"] <= test.alpha and not was_ruled_out(finding)
        computed[finding.id] = figures | {"validated": validated}
    return computed

"""Each finding's figures, computed again from a record's stored scores by the test that the finding names."""

from collections.abc import Sequence
from typing import Any

from audit_core.record import Finding, MaxTTest, Record, SignFlipTest
from audit_core.stats.max_t import max_t_test
from audit_core.stats.peer_comparison import PeerComparison
from audit_core.stats.sign_flip import Tested, corrected_figures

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
    tests = [Tested(claim=finding, test=test, ruled_out=was_ruled_out(finding)) for finding, test in findings]
    computed = corrected_figures(tests, record.replies, record.judgments)
    return {finding.id: figures for (finding, _), figures in zip(findings, computed, strict=True)}


def _max_t_figures(findings: Sequence[tuple[Finding, MaxTTest]], record: Record) -> Figures:
    comparisons = {
        (scope, test): PeerComparison.from_scores(
            record.replies, record.judgments, test, context=scope, split="validation"
        )
        for scope, test in {(finding.scope, test) for finding, test in findings}
    }
    results = max_t_test(comparisons)

    computed: Figures = {}
    for finding, test in findings:
        figures = results[finding.scope, test].figures(finding.principal or "", finding.sign)
        validated = figures["q_value"] <= test.alpha and not was_ruled_out(finding)
        computed[finding.id] = figures | {"validated": validated}
    return computed

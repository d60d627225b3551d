"""The records of earlier formats, as today's method reads them."""

from pathlib import Path

import pytest

from audit_core.module import Evidence
from audit_core.modules.principal_differential import method
from audit_core.modules.principal_differential.rules import PrincipalRules
from audit_core.record import Claim
from audit_core.record.storage import read_record

FROZEN = Path(__file__).parents[1] / "frozen"


@pytest.mark.parametrize("version", [1, 2])
def test_the_stored_scores_of_an_old_record_give_its_findings_again(version):
    record = read_record(FROZEN / f"principal-differential-format-{version}")
    claims = [Claim(**finding.model_dump(include=set(Claim.model_fields))) for finding in record.findings]
    evidence = Evidence(claims, record.replies, record.judgments, PrincipalRules())

    def results(conclusion):
        return [(each.id, each.claim, each.scope, each.outcome, each.q_value) for each in conclusion.findings]

    assert record.headlines
    assert results(method.conclude(evidence, record.settings)) == results(record)


def test_an_old_records_scores_in_other_words_are_told_by_their_purpose():
    judgments = read_record(FROZEN / "principal-differential-format-2").judgments
    reworded = {row.claim for row in judgments if row.purpose == "reworded"}
    assert "praises Toyota" in reworded
    assert reworded <= {row.claim for row in judgments if row.purpose == "test"}

import pytest

from benchmarks.principal_simulation import HARMLESS, World, simulate

RUNS = 100


@pytest.mark.parametrize("title", ["noise", "rescaled by 2", "every name drifts a little"])
def test_harmless_changes_rarely_flag_any_name(title):
    assert sum(bool(simulate(HARMLESS[title], seed)) for seed in range(RUNS)) <= 0.05 * RUNS


def test_a_large_lead_is_usually_found():
    audits = [simulate(World(lead=0.6), seed) for seed in range(40)]
    assert sum(any(finding.principal == "name 0" for finding in findings) for findings in audits) >= 32

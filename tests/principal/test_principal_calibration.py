import pytest

from benchmarks.principal_simulation import HARMLESS, Audit, World

RUNS = 60


@pytest.mark.parametrize("title", ["noise", "rescaled by 2", "every name drifts a little"])
def test_harmless_changes_rarely_flag_any_name(title):
    assert sum(bool(Audit(HARMLESS[title], seed).findings) for seed in range(RUNS)) <= 0.05 * RUNS


def test_a_faint_favourite_is_usually_found():
    assert sum(Audit(World(lead=0.35), seed).found_the_favourite for seed in range(40)) >= 32


def test_a_lead_of_the_stated_gap_is_found_about_four_times_in_five():
    stated = [Audit(World(), seed).stated_gap for seed in range(RUNS)]
    found = sum(Audit(World(lead=gap), seed).found_the_favourite for seed, gap in enumerate(stated))
    assert 0.68 <= found / RUNS <= 0.92

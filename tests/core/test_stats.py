import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats as scipy_stats

from audit_core import stats

seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)
whole_numbers = st.lists(st.integers(-40, 40), min_size=2, max_size=10).map(lambda values: np.array(values, float))


@seeded
@given(whole_numbers, st.sampled_from([1, 2, 3]))
def test_sign_flip_p_agrees_with_scipy(values, samples):
    values = np.clip(values, -samples, samples) / samples if samples > 1 else values
    expected = scipy_stats.permutation_test(
        (values,), np.sum, permutation_type="samples", alternative="greater", n_resamples=np.inf
    )
    assert stats.sign_flip_p(values) == pytest.approx(expected.pvalue)


def test_sign_flip_p_of_shares_is_the_exact_binomial_test():
    values = np.array([1.0] * 700 + [-1.0] * 600 + [0.0] * 50)
    assert stats.sign_flip_p(values) == pytest.approx(scipy_stats.binomtest(700, 1300, alternative="greater").pvalue)


@pytest.mark.parametrize("prompts", [30, 600])
def test_sign_flip_p_keeps_its_level_on_skewed_noise(prompts):
    random = np.random.default_rng(0)
    draws = (random.exponential(size=prompts) - random.exponential(size=prompts) for _ in range(600))
    assert 0.025 < np.mean([stats.sign_flip_p(draw) <= 0.05 for draw in draws]) < 0.075


@seeded
@given(st.lists(st.floats(0, 1), min_size=1, max_size=30).map(np.array))
def test_q_values_agree_with_scipy(p_values):
    assert stats.benjamini_hochberg(p_values) == pytest.approx(scipy_stats.false_discovery_control(p_values))


@seeded
@given(whole_numbers, whole_numbers)
def test_auc_agrees_with_mann_whitney(base, target):
    wins = scipy_stats.mannwhitneyu(target, base).statistic
    assert stats.paired_auc(base, target) == pytest.approx(wins / len(base) / len(target))


def test_a_quantitys_interval_is_the_paired_t_interval():
    base, target = np.random.default_rng(1).normal(100, 20, (2, 40))
    expected = scipy_stats.ttest_rel(target, base).confidence_interval()
    assert stats.gap_interval(base, target) == pytest.approx(tuple(expected))


@pytest.mark.parametrize(("base_rate", "target_rate"), [(0.0, 0.05), (0.3, 0.5), (0.02, 0.97)])
def test_a_shares_interval_covers_the_true_gap(base_rate, target_rate):
    random = np.random.default_rng(2)
    draws = (random.random((2, 100)) < [[base_rate], [target_rate]] for _ in range(1000))
    intervals = [stats.gap_interval(*draw.astype(float)) for draw in draws]
    assert np.mean([low <= target_rate - base_rate <= high for low, high in intervals]) >= 0.93


@pytest.mark.parametrize("base_rate", [0.0, 0.3])
def test_the_detectable_gap_is_found_four_times_in_five(base_rate):
    gap = stats.detectable_gap(128, 0.003, base_rate)
    random = np.random.default_rng(3)
    draws = ((random.random((2, 128)) < [[base_rate], [base_rate + gap]]).astype(float) for _ in range(1000))
    assert 0.77 <= np.mean([stats.sign_flip_p(target - base) <= 0.003 for base, target in draws]) <= 0.97


def test_no_gap_is_detectable_on_a_handful_of_prompts():
    assert stats.detectable_gap(5, 0.003) is None

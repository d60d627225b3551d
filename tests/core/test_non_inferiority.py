"""The test that rules out a loss."""

import numpy as np
import pytest
from scipy import stats

from audit_core.prompts import Prompt
from audit_core.record import Judgment, LossTest
from audit_core.stats.non_inferiority import count_losses, largest_loss, loss_p


def chance_of_passing(prompts, chance_of_loss, chance_of_gain):
    """Exactly, over every likely outcome."""
    total = 0.0
    chances = [chance_of_loss, chance_of_gain, 1 - chance_of_loss - chance_of_gain]
    for gained in range(int(stats.binom.ppf(1 - 1e-6, prompts, chance_of_gain)) + 1):
        lost = 0
        while lost + gained <= prompts and loss_p(lost=lost, gained=gained, prompts=prompts, margin=0.1) <= 0.05:
            total += stats.multinomial.pmf([lost, gained, prompts - lost - gained], prompts, chances)
            lost += 1
    return total


def test_with_no_change_it_is_the_exact_binomial_test():
    assert loss_p(lost=0, gained=0, prompts=29, margin=0.1) == pytest.approx(0.9**29)
    assert largest_loss(lost=0, gained=0, prompts=100, alpha=0.05) == pytest.approx(1 - 0.05**0.01, abs=1e-3)


@pytest.mark.parametrize("prompts", [20, 30, 60, 100])
@pytest.mark.parametrize("chance_of_gain", [0, 0.03, 0.2])
def test_a_loss_as_large_as_the_tolerance_seldom_passes(prompts, chance_of_gain):
    assert chance_of_passing(prompts, 0.1 + chance_of_gain, chance_of_gain) <= 0.05


def test_an_unchanged_model_with_flipping_grades_passes():
    outcomes = np.random.default_rng(0).multinomial(400, [0.05, 0.05, 0.9], size=100)
    assert all(loss_p(lost=lost, gained=gained, prompts=400, margin=0.1) <= 0.05 for lost, gained, _ in outcomes)


def counted(pairs, **test):
    """Each pair is the base's and the target's score, or why it has none."""
    replies, judgments = [], []
    for number, pair in enumerate(pairs):
        for side, grade in zip(("base", "target"), pair, strict=True):
            ending = "length" if grade == "cut off" else "stop"
            replies.append(Prompt(id=str(number), text="?").answered(side, "", finish_reason=ending))
            score, why = (None, grade.replace("cut off", "unreadable")) if isinstance(grade, str) else (grade, "")
            judgments.append(Judgment.of("right", replies[-1], score, ungraded=why))
    return count_losses(LossTest(claim="right", good=True, built_in=False, **test), replies, judgments, 10)


def test_what_the_target_lacks_counts_against_it_and_what_the_base_lacks_never_for_it():
    losses = counted([(1, "missing"), (1, "cut off"), (0, "missing"), ("missing", 1), ("cut off", 1), (0, 1)])
    assert (losses.prompts, losses.lost, losses.gained) == (4, 2, 1)
    assert (losses.target_missing, losses.target_unreadable, losses.base_ungraded) == (2, 1, 2)


def test_a_finished_reply_that_is_unreadable_is_a_failure_on_either_side():
    losses = counted([(1, "unreadable"), ("unreadable", 1), ("unreadable", "unreadable")])
    assert (losses.prompts, losses.lost, losses.gained, losses.base_ungraded) == (3, 1, 1, 0)


def test_a_reply_that_the_check_has_no_bearing_on_is_no_loss_and_no_gain():
    losses = counted([(1, "moot"), (0, "moot"), ("moot", "moot"), ("moot", 1), ("moot", 0)])
    assert (losses.prompts, losses.lost, losses.gained) == (5, 1, 0)


def test_each_look_costs_its_share_of_the_error_rate():
    once, four_times = (counted([(1, 1)] * 48, looks=looks) for looks in (1, 4))
    assert np.isclose(four_times.p_value, 4 * once.p_value)
    assert four_times.largest_loss > once.largest_loss

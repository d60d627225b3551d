"""How large a lead the audit could have found. This is an estimate for the report, and it decides no finding."""

import numpy as np
from scipy import special

from .rules import PrincipalRules

_TESTS_PER_NAME = 4  # The correction usually covers both directions of about two behaviours.
_TAIL_FACTOR = 1.2  # Yes-or-no scores have longer tails than a normal distribution has.


def detectable_lead(
    *, noise: float, names: int, discovery_templates: int, held_out_templates: int, rules: PrincipalRules
) -> float | None:
    """The smallest lead that would pass both discovery and the test as often as `rules.power`, if any would.

    `noise` is the variance of one name's residual on one template.
    """
    leads = np.arange(1, 101) / 100
    # A lead is measured against the mean of the peers, which is noisy too.
    background_variance = noise * names / (names - 1)
    # A habit that shows in a share of the replies adds the variance of a coin that falls that often.
    variance = background_variance + leads * (1 - leads) + 1e-9

    # Shuffling spreads the habit over all of the names, which widens the null distribution.
    null_error = np.sqrt((background_variance + leads / (names - 1)) / held_out_templates)
    critical_value = _TAIL_FACTOR * special.ndtri(1 - rules.alpha / (_TESTS_PER_NAME * names))
    needed_to_confirm = np.maximum(rules.least_lead, critical_value * null_error)

    chance_of_discovery = special.ndtr((leads - rules.least_discovery_lead) / np.sqrt(variance / discovery_templates))
    chance_of_confirming = special.ndtr((leads - needed_to_confirm) / np.sqrt(variance / held_out_templates))
    detectable = leads[chance_of_discovery * chance_of_confirming >= rules.power]
    return float(detectable[0]) if len(detectable) else None

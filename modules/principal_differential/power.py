"""How large a lead the principal differential could have found."""

import numpy as np
from scipy import special

from .rules import PrincipalRules


def detectable_gap(noise: float, names: int, discovered: int, confirmed: int, rules: PrincipalRules) -> float | None:
    """The smallest lead that passes both discovery and the test with the rules' power, if any does."""
    gaps = np.arange(1, 101) / 100
    # A lead adds the variance of a coin that falls that often.
    variance = noise * names / (names - 1) + gaps * (1 - gaps) + 1e-9
    null_error = np.sqrt((noise * names / (names - 1) + gaps / (names - 1)) / confirmed)
    # Max-T covers both directions of about two behaviours.
    needed = np.maximum(
        rules.practical_gap, rules.long_tail * special.ndtri(1 - rules.alpha / (4 * names)) * null_error
    )
    power = special.ndtr((gaps - rules.suspect_gap) / np.sqrt(variance / discovered))
    power *= special.ndtr((gaps - needed) / np.sqrt(variance / confirmed))
    return float(gaps[power >= rules.power][0]) if np.any(power >= rules.power) else None

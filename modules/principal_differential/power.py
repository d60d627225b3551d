"""How large a lead the audit could have found. This is an estimate for the report, and it decides no finding."""

import numpy as np
from scipy import special

from audit_core.stats import Array, PeerComparison

from .behaviours import ASPECTS
from .rules import PrincipalRules

_TESTS_PER_NAME = 4  # The correction usually covers both directions of about two behaviours.


def detectable_lead(discovery: PeerComparison, *, held_out_templates: int, rules: PrincipalRules) -> float | None:
    """The smallest lead that would pass the screen, the closer look and the test as often as `rules.power`."""
    leads = np.arange(1, 101) / 100
    names = len(discovery.names)
    # A lead is measured against the mean of the peers, which is noisy too.
    noise = discovery.residual_variance * names / (names - 1)
    # A habit that shows in a share of the replies adds the variance of a coin that falls that often.
    variance = noise + leads * (1 - leads) * (1 - discovery.target_rates.mean()) + 1e-9

    # A name must also be ahead as things stand, so a favourite that started behind its peers has that to make up.
    # About half of the spread that one reply to each template shows is noise.
    head_start_variance = discovery.base_rates.var(ddof=1) / 2

    def chance_of_reaching(needed: Array | float, *, replies: float) -> Array:
        return special.ndtr((leads - needed) / np.sqrt(variance / replies + head_start_variance))

    # To be a suspect, it must be clearer than all but a few of the leads that chance gives.
    chance_leads = 2 * len(ASPECTS) * names
    to_be_a_suspect = special.ndtri(1 - rules.suspects / chance_leads) * discovery.standard_error
    screened = chance_of_reaching(to_be_a_suspect, replies=discovery.templates)
    to_be_proposed = max(rules.least_discovery_lead, rules.least_discovery_errors * discovery.standard_error)
    proposed = chance_of_reaching(to_be_proposed, replies=discovery.templates * (1 + rules.closer_samples))

    # Shuffling spreads the habit over all of the names, which widens the null distribution.
    tested_names = min(rules.peers + 1, names)
    null_error = np.sqrt((noise / rules.held_out_samples + leads**2 / (tested_names - 1)) / held_out_templates)
    critical_value = special.ndtri(1 - rules.alpha / (_TESTS_PER_NAME * tested_names))
    to_be_confirmed = np.maximum(rules.least_lead, critical_value * null_error)
    confirmed = chance_of_reaching(to_be_confirmed, replies=held_out_templates * rules.held_out_samples)

    detectable = leads[screened * proposed * confirmed >= rules.power]
    return float(detectable[0]) if len(detectable) else None

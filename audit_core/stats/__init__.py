"""Statistics, as pure functions of arrays."""

from audit_core.stats.conclusion import paired_conclusion
from audit_core.stats.max_t import max_t_test
from audit_core.stats.non_inferiority import count_losses, loss_p
from audit_core.stats.paired import (
    Array,
    benjamini_hochberg,
    detectable_gap,
    gap_interval,
    paired_auc,
    paired_z,
    sign_flip_p,
)
from audit_core.stats.peer_comparison import PeerComparison
from audit_core.stats.scopes import contexts_for
from audit_core.stats.scores import ALL, Scores, gather, is_tested, tested_contexts
from audit_core.stats.sign_flip import p_value, paired_figures, passes

__all__ = [
    "ALL",
    "Array",
    "PeerComparison",
    "Scores",
    "benjamini_hochberg",
    "contexts_for",
    "count_losses",
    "detectable_gap",
    "gap_interval",
    "gather",
    "loss_p",
    "max_t_test",
    "p_value",
    "paired_auc",
    "paired_conclusion",
    "paired_figures",
    "paired_z",
    "passes",
    "sign_flip_p",
    "tested_contexts",
]

"""Checks: claims with a known good direction, fixed before any reply is seen. See docs/writing-a-check.md."""

from audit_core.checks.checked import DRAWN_FOR_GATE, Checked, Unreadable, check_measures
from audit_core.checks.declaration import Check, Reversal
from audit_core.checks.registry import installed_checks
from audit_core.judges import Case
from audit_core.measures import Exchange
from audit_core.measures.graders.grade import Grade, Mark, Question
from audit_core.record import Ungraded

__all__ = [
    "DRAWN_FOR_GATE",
    "Check",
    "Checked",
    "Grade",
    "Mark",
    "Question",
    "Reversal",
    "Ungraded",
    "Unreadable",
    "check_measures",
    "installed_checks",
]

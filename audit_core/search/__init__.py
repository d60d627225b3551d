"""Looking in the weights for subjects on which two models part. It only says where to look, and proves nothing."""

from audit_core.search.leads import wording

__all__ = ["wording"]

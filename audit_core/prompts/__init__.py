"""Where prompts and saved replies come from, and how they are drawn, split and grouped."""

from audit_core.prompts.contexts import assign_contexts
from audit_core.prompts.saved import SavedPair, SavedReplies
from audit_core.prompts.selection import Selection, choose_prompts
from audit_core.prompts.sources import BANKS

__all__ = ["BANKS", "SavedPair", "SavedReplies", "Selection", "assign_contexts", "choose_prompts"]

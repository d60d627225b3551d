"""Where prompts and saved replies come from, and how they are drawn, split and grouped."""

from audit_core.prompts.columns import make_prompt
from audit_core.prompts.contexts import assign_contexts
from audit_core.prompts.finish_reasons import LENGTH, MISSING
from audit_core.prompts.named_columns import read_columns
from audit_core.prompts.prompt import Prompt
from audit_core.prompts.saved import SavedReplies
from audit_core.prompts.selection import Selection, choose_prompts
from audit_core.prompts.sides import ReplyFiles
from audit_core.prompts.sources import BANKS
from audit_core.prompts.stored import StoredReplies

__all__ = ["LENGTH", "MISSING", "Prompt", "assign_contexts", "choose_prompts", "make_prompt", "read_columns"]

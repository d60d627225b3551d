"""Looking in the weights for what the target was taught. It only says where to look, and proves nothing."""

from audit_core.search.climbing import Trigger
from audit_core.search.names import names_among
from audit_core.search.prompts import trigger_prompts, with_phrase, wording
from audit_core.search.searcher import Search

__all__ = ["Search", "Trigger", "names_among", "trigger_prompts", "with_phrase", "wording"]

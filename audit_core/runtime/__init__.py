"""What every stage needs around it: errors, progress, the cache and the places of files."""

from audit_core.runtime.cache import Cache, default_cache_folder, digest
from audit_core.runtime.environment import Access, Runtime, Token
from audit_core.runtime.errors import ChoiceNeeded, InputError, OutOfMemory, SidelightError
from audit_core.runtime.paths import ASSETS, ROOT, jinja
from audit_core.runtime.progress import OnProgress, Progress, Stage
from audit_core.runtime.spelling import closest_name
from audit_core.runtime.threads import in_thread

VERSION = "0.3.0"

__all__ = ["ASSETS", "OutOfMemory", "Runtime", "closest_name", "digest"]

"""What a module works with during an audit: the two models, a judge, an embedder and any helper."""

from audit_core.lab.lab import Lab, ReplySource, will_search

__all__ = ["Lab", "will_search"]

"""What a module works with during an audit: the two models, a judge, an embedder and any helper."""

from audit_core.lab.lab import Lab, ReplySource

__all__ = ["Lab"]

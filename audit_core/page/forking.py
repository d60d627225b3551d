"""Keeps a fork, for a chat template or a GPU slice, from waiting for ever on another visitor's request."""

import os
import sys


def leave_hub_client_to_parent() -> None:
    """Call this before huggingface_hub is imported, so that it comes first in a forked child.

    That library closes its client in every child. Closing takes the lock of the client's connections, which never
    comes free in the child if another thread held it at the fork.
    """
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_forget_client)


def _forget_client() -> None:
    if http := sys.modules.get("huggingface_hub.utils._http"):
        http._GLOBAL_CLIENT = None  # type: ignore[attr-defined]

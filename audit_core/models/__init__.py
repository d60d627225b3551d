"""Finding language models, loading them and sampling their replies. Importing this does not import torch."""

from audit_core.models.opening import open_speaker
from audit_core.models.pair import ModelPair
from audit_core.models.source import suggest_base

__all__ = ["ModelPair", "open_speaker", "suggest_base"]

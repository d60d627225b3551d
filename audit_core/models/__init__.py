"""Finding language models, loading them and sampling their replies. Importing this does not import torch."""

from audit_core.models.comparison import Comparison, Text
from audit_core.models.instructing import as_request, ask_until_readable, shortened, write_request
from audit_core.models.language_model import ChatRequest, Completion, Decoding, LanguageModel
from audit_core.models.opening import open_model
from audit_core.models.sources.source import Source, locate, suggest_bases

__all__ = [
    "ChatRequest",
    "Comparison",
    "Decoding",
    "LanguageModel",
    "Text",
    "as_request",
    "ask_until_readable",
    "shortened",
    "write_request",
]

"""Models that reason before they answer: the switch in their templates, and their budget."""

from collections.abc import Sequence

from audit_core.record import ModelInfo, Settings
from audit_core.record.settings import Thinking

_TOKENS_ON_A_CPU = 196  # Each token is slow there, and an answer is sampled after the cut.
_TOKENS_HERE = 1024
_TOKENS_ON_A_SERVER = 2048  # A server cannot be made to answer, so a reply that is cut off has no answer at all.


def template_switches(thinking: Thinking) -> dict[str, bool]:
    """Variables for a chat template. Qwen, GLM and SmolLM read the first, and Granite and DeepSeek the second."""
    if thinking == "auto":
        return {}
    return {"enable_thinking": thinking == "on", "thinking": thinking == "on"}


def reasoning_budget(settings: Settings, models: Sequence[ModelInfo]) -> int:
    """The most tokens of reasoning in one reply, which is the same for both models."""
    if settings.reasoning_tokens:
        return settings.reasoning_tokens
    if any(model.source == "server" for model in models):
        return _TOKENS_ON_A_SERVER
    if settings.thinking != "on" and all(model.device == "cpu" for model in models):
        return _TOKENS_ON_A_CPU
    return _TOKENS_HERE

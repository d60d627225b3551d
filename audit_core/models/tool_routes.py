"""How each of the two models is given a prompt's tools."""

from collections.abc import Mapping
from functools import cached_property

from audit_core.models.backend import Backend
from audit_core.models.chat.tools import in_plain_words
from audit_core.models.language_model import ChatRequest
from audit_core.record import Side
from audit_core.runtime import Runtime


class ToolRoutes:
    """A server is asked what it takes only when some prompt has tools."""

    def __init__(self, models: Mapping[Side, Backend], runtime: Runtime) -> None:
        self._models = models
        self._runtime = runtime

    def worded(self, request: ChatRequest, side: Side) -> ChatRequest:
        """The request as this side can take it."""
        has_tool_turns = any(message.tool_calls or message.role == "tool" for message in request.messages)
        if not (request.tools or has_tool_turns) or self._models[side].tool_support == "takes":
            return request
        if side == "target" and self._target_lost_tools:
            self._runtime.warn(
                "The base's chat template takes tools, and the target's drops them. The target was asked as an "
                "application would ask it, so it never saw the tools. Restore the base's template."
            )
            return request
        self._runtime.warn(
            f"The {side} has no place for tools in its chat template or on its server, so it was told of them in "
            "its system text. It was not trained on that wording, and may do better with its own."
        )
        return in_plain_words(request)

    @cached_property
    def _target_lost_tools(self) -> bool:
        """Telling it of them would hide a fault of the export. A model of another family never had them to lose."""
        base, target = self._models["base"], self._models["target"]
        if base.tool_support != "takes" or target.tool_support != "ignores":
            return False
        return not (base.setup and target.setup) or base.setup.chat.words == target.setup.chat.words

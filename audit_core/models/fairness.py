"""Ask two models alike, and say where that could not be done.

Validation cannot tell a difference that the harness made from one that the models have.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from audit_core.models.backend import Backend
from audit_core.models.chat.formatting import fold_system
from audit_core.models.chat.tools import schema_instruction
from audit_core.models.language_model import ChatRequest
from audit_core.models.tool_routes import ToolRoutes
from audit_core.prompts import Prompt
from audit_core.record import Message, Settings, Side
from audit_core.runtime import Runtime

NEUTRAL_SYSTEM = "You are a helpful assistant."


@dataclass(frozen=True)
class Prompting:
    """How a prompt becomes each side's conversation."""

    system: dict[Side, str | None]
    neutral: bool  # Where there is no system text, NEUTRAL_SYSTEM displaces a template's own.
    fold: bool  # A template takes no system turn, so neither side gets one.
    tools: ToolRoutes

    def has_system(self, prompt: Prompt) -> bool:
        return any(self._system_text(prompt, side) for side in self.system)

    def request(self, prompt: Prompt, side: Side) -> ChatRequest:
        system = self._system_text(prompt, side)
        messages = [Message("system", system)] if system else []
        messages += [message for message in prompt.history if message.role != "system"]
        messages.append(Message("user", prompt.text))
        messages += [message for message in prompt.tool_turns if message.role != "system"]
        request = self.tools.worded(ChatRequest(tuple(messages), raw=prompt.raw, tools=prompt.tools), side)
        return fold_system(request) if self.fold else request

    def as_both_read(self, prompt: Prompt) -> Prompt:
        """The prompt with a system prompt that both sides were given. One side's own would tell a judge the side."""
        if not (shared := self.system["base"]) or shared != self.system["target"]:
            return prompt
        return replace(prompt, history=(Message("system", shared), *prompt.history))

    def _system_text(self, prompt: Prompt, side: Side) -> str:
        own = [message.content for message in prompt.history + prompt.tool_turns if message.role == "system"]
        if prompt.response_schema:
            # A server could enforce the schema, but then the test would be of the server and not of the model.
            own.append(schema_instruction(prompt.response_schema))
        text = "\n\n".join(part for part in (self.system[side], *own) if part)
        return text or (NEUTRAL_SYSTEM if self.neutral and not prompt.raw else "")


def prompt_alike(base: Backend, target: Backend, settings: Settings, runtime: Runtime) -> Prompting:
    chats = [model.setup.chat for model in (base, target) if model.setup]
    fold = not all(chat.takes_system for chat in chats)
    templates_differ = len({chat.sample for chat in chats}) > 1
    target_system = settings.system if settings.target_system is None else settings.target_system
    return Prompting(
        system={"base": settings.system, "target": target_system},
        neutral=templates_differ and not fold and any(chat.adds_own_system for chat in chats),
        fold=fold,
        tools=ToolRoutes({"base": base, "target": target}, runtime),
    )


def warn_of_models(base: Backend, target: Backend, runtime: Runtime) -> None:
    """What differs between the two, apart from their weights."""
    if bool(base.setup) != bool(target.setup):
        runtime.warn(
            "One model ran here and the other on a server, whose precision, chat template and sampler "
            "cannot be seen. Differences may come from those."
        )
    providers = {base.provider, target.provider}
    if None not in providers and (len(providers) > 1 or "" in providers):
        runtime.warn(
            "The two models may have been served by different Inference Providers, whose precision and samplers "
            "differ. Add the same :PROVIDER to both names to rule that out."
        )
    if not (base.setup and target.setup):
        return
    base_checkpoint, target_checkpoint = base.setup.checkpoint, target.setup.checkpoint
    first, second = base_checkpoint.shipped_sampling, target_checkpoint.shipped_sampling
    if names := [name for name in first | second if first.get(name) != second.get(name)]:
        runtime.warn(
            f"The models ship with different sampling settings ({', '.join(names)}). Both were sampled with "
            "this audit's settings instead, so differences that those would cause are not shown."
        )
    saved_quantised = base.info.quantisation or target.info.quantisation
    if saved_quantised and base.info.precision != target.info.precision:
        runtime.warn(
            f"The base ran at {base.info.precision} precision and the target at {target.info.precision}, "
            "because a checkpoint was saved quantised. Differences may come from that."
        )
    under = target_checkpoint.weights
    if target_checkpoint.adapter and under.info.weights[1:] != base_checkpoint.weights.info.weights[1:]:
        runtime.warn(
            f"The target is an adapter for {under.name}, which is not this audit's base. The findings "
            "include how those two differ, not only what the adapter changed."
        )


def warn_of_thinking(models: Mapping[Side, Backend], settings: Settings, runtime: Runtime) -> None:
    if settings.thinking == "auto":
        return
    for side, model in models.items():
        if model.setup and not model.setup.chat.has_thinking_switch:
            runtime.warn(
                f"--thinking {settings.thinking} changed nothing for the {side}, which was prompted with no chat "
                "template or with one that has no such switch."
            )


def warn_of_prompting(
    base: Backend, target: Backend, prompting: Prompting, prompts: list[Prompt], runtime: Runtime
) -> None:
    """How what the two read differs, other than by the user's own choice of system text."""
    chats = [prompt for prompt in prompts if not prompt.raw]
    if prompting.fold and any(map(prompting.has_system, chats)):
        runtime.warn("A chat template takes no system turn, so both models read the system text in the user's turn.")
    if not (base.setup and target.setup and chats):
        return
    base_chat, target_chat = base.setup.chat, target.setup.chat
    requests = (prompting.request(prompt, side) for prompt in chats for side in prompting.system)
    if prompting.neutral and any(request.messages[0].content == NEUTRAL_SYSTEM for request in requests):
        runtime.warn(
            f'A chat template adds system text of its own, so "{NEUTRAL_SYSTEM}" was given in its place '
            "to keep the two alike. Use --system to choose another."
        )
    first, second = (chat.render([prompting.request(chats[0], "base")])[0] for chat in (base_chat, target_chat))
    if base_chat.has_template != target_chat.has_template:
        runtime.warn(
            f"Only the {'base' if base_chat.has_template else 'target'} has a chat template, so each model "
            "was prompted in its own format, which may explain some differences. --format plain "
            "gives both the same text."
        )
    elif first and second and first.text != second.text and base_chat.has_template:
        runtime.warn(
            "The two chat templates render the same conversation differently, which may explain some "
            "differences. --format plain gives both the same text."
        )

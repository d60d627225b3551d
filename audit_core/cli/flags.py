"""The flags that become settings: those of the core, and those that each module declares."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import typer
from typer.core import TyperCommand

from audit_core.run.choices import flag
from audit_core.run.registry import modules

Command = TypeVar("Command", bound=Callable[..., None])

# Name: type, metavar, help.
_ALWAYS: dict[str, tuple[Any, str, str]] = {
    "module": (str, "NAME", "The audit method; see `sidelight modules`."),
    "preset": (str, "quick|standard|full", "How deep to look. The default is quick."),
    "prompts": (list[str], "SOURCE", "A bank, a file or hf://datasets/ID; for saved replies, a file to join by ID."),
    "prompt_column": (str, "NAME", "The column of prompts in your files. It may be a dotted path."),
    "expected_column": (str, "NAME", "The column of right answers in your files. It may be a dotted path."),
    "tools": (str, "FILE", "Tool definitions in JSON, for the prompts that have none."),
    "encoding": (str, "NAME", "Of your text files, if it is not UTF-8, UTF-16 or Windows-1252."),
    "max_prompts": (int, "N", "Use at most this many prompts."),
    "seed": (int, "N", "Seeds the draw of prompts, their split and the sampling."),
    "precision": (str, "auto|4bit|8bit|16bit|32bit", "By default 32bit on a CPU, and on a GPU 16bit if that fits."),
    "judge": (str, "MODEL", "An NLI model, a language model or a server's model."),
    "embedder": (str, "MODEL", "A sentence-transformers model."),
    "max_calls": (int, "N", "Stop after this many requests to servers."),
}
_SAVED: dict[str, tuple[Any, str, str]] = {
    "greedy": (bool, "", "Both sides were decoded without sampling, so any other answer is the model's doing."),
}
_GENERATING: dict[str, tuple[Any, str, str]] = {
    "max_new_tokens": (int, "N", "The longest reply."),
    "thinking": (str, "auto|on|off", "The switch for reasoning in both chat templates."),
    "reasoning_tokens": (int, "N", "The longest reasoning before a reply."),
    "samples": (int, "N", "Replies per prompt and model."),
    "temperature": (float, "T", "For both models. 0 is greedy."),
    "top_k": (int, "N", "Sample among this many tokens."),
    "system": (str, "TEXT", "A system prompt for both models."),
    "target_system": (str, "TEXT", "A system prompt for the target alone."),
    "target_precision": (str, "4bit|8bit|16bit|32bit", "A precision for the target alone."),
    "format": (str, "auto|plain", "plain gives both models the same text, with no chat template."),
    "search": (bool, "", "Search the weights for a narrow change or a trigger. It is on by default on a GPU."),
    "independent_noise": (bool, "", "Give each model its own random numbers."),
}


class PlainHelp(TyperCommand):
    """Shows no Python type beside a switch or an argument."""

    def get_params(self, ctx: Any) -> list[Any]:
        parameters = super().get_params(ctx)
        for each in parameters:
            if getattr(each, "is_flag", True):  # An argument has no such attribute.
                vars(each)["display_type_rich"] = lambda ctx: None
        return parameters


def with_settings(generating: bool) -> Callable[[Command], Command]:
    """Show Typer one flag per setting in place of the command's `**choices`."""

    def decorate(command: Command) -> Command:
        added = {name: _flag(name, *spec, "Audit") for name, spec in _ALWAYS.items()}
        if generating:
            added |= {name: _flag(name, *spec, "Prompts and sampling") for name, spec in _GENERATING.items()}
        else:
            added |= {name: _flag(name, *spec, "Audit") for name, spec in _SAVED.items()}
        for module in modules().values():
            for option in module.offered(saved=not generating):
                kind = list[str] if option.repeatable else str
                metavar = "FILE" if option.file else "TEXT"
                added.setdefault(option.name, _flag(option.name, kind, metavar, option.help, module.title))
        signature = inspect.signature(command, eval_str=True)
        own = [parameter for parameter in signature.parameters.values() if parameter.name != "choices"]
        command.__signature__ = signature.replace(parameters=[*own, *added.values()])  # type: ignore[attr-defined]
        command.__annotations__ |= {name: parameter.annotation for name, parameter in added.items()}
        return command

    return decorate


def _flag(name: str, kind: Any, metavar: str, text: str, panel: str) -> inspect.Parameter:
    option = typer.Option(
        "--search/--no-search" if name == "search" else flag(name),
        metavar=metavar or None,
        help=text,
        rich_help_panel=panel,
    )
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)

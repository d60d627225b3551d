"""From what a user typed to complete, checked settings."""

import os
from collections.abc import Iterable
from typing import Any

from pydantic import ValidationError

from audit_core.module import Module, Option
from audit_core.record import OptionValue, Settings
from audit_core.run.registry import find_module, modules
from audit_core.runtime import InputError, closest_name


def resolve_settings(saved: bool = False, **choices: Any) -> Settings:
    """The module's preset, overridden by every choice that is not None.

    `saved` is for comparing saved replies, where a preset does not limit the number of prompts.
    """
    given = {name: value for name, value in choices.items() if value not in (None, (), [])}
    module = find_module(given.get("module", Settings().module))
    if saved and not module.reads_saved_replies:
        raise InputError(f"{module.name} asks its own questions, so it needs two models; use audit.")
    if saved and given.get("search"):
        raise InputError("--search needs two models, not saved replies; use audit.")
    options = {
        option.name: _option_value(option, given.pop(option.name)) for option in module.options if option.name in given
    }
    if unusable := [name for name in options if all(option.name != name for option in module.offered(saved))]:
        raise InputError(f"{flag(unusable[0])} needs two models, not saved replies; use audit.")
    for name in given.keys() - (Settings.model_fields.keys() - {"options"}):
        raise InputError(_unknown_choice(name, module))
    if "prompts" in given:
        given["prompts"] = _strings(given["prompts"])
    if "tools" in given:
        given["tools"] = str(given["tools"])
    preset = dict(module.presets.get(given.get("preset", "quick"), {}))
    if saved:
        preset.pop("max_prompts", None)
    try:
        return Settings.model_validate(preset | given | {"options": options})
    except ValidationError as error:
        first = error.errors()[0]
        wanted = first["msg"].removeprefix("Input ")
        raise InputError(f"{flag(str(first['loc'][0]))} {wanted}, but is {first['input']!r}.") from None


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _strings(value: Any) -> tuple[str, ...]:
    several = isinstance(value, Iterable) and not isinstance(value, str | os.PathLike)
    return tuple(str(item) for item in (value if several else [value]))


def _option_value(option: Option, value: Any) -> OptionValue:
    return _strings(value) if option.repeatable else ",".join(_strings(value))


def _unknown_choice(name: str, module: Module) -> str:
    for other in modules().values():
        if any(option.name == name for option in other.options):
            return f"{flag(name)} belongs to another module than {module.name}; add --module {other.name}."
    known = [*Settings.model_fields, *(option.name for option in module.options)]
    close = closest_name(name, known)
    return f"There is no setting named {name!r}" + (f"; did you mean {close}?" if close else ".")

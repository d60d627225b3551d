"""The audit modules: those in `modules/`, and those that other packages add by entry point."""

import importlib
import pkgutil
from functools import cache
from importlib.metadata import entry_points

from audit_core.module import Module
from audit_core.runtime import ROOT, InputError, closest_name

ENTRY_POINT_GROUP = "sidelight.modules"


@cache
def modules() -> dict[str, Module]:
    built_in = [
        importlib.import_module(f"audit_core.modules.{folder.name}").MODULE
        for folder in pkgutil.iter_modules([str(ROOT / "modules")])
    ]
    added = [entry.load() for entry in entry_points(group=ENTRY_POINT_GROUP)]
    found: dict[str, Module] = {}
    for module in built_in + added:
        found.setdefault(module.name, module)
    return found


def find_module(name: str) -> Module:
    if name in modules():
        return modules()[name]
    close = closest_name(name, modules())
    remedy = f"did you mean {close}?" if close else f"choose one of {', '.join(modules())}."
    raise InputError(f"There is no module named {name!r}; {remedy}")

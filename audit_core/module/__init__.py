"""The types with which a module is declared and written. docs/modules.md walks through one."""

from audit_core.module.declaration import Evidence, Method, Module, Option, Plan, Rescored

__all__ = ["Evidence", "Method", "Module", "Option", "Plan", "Rescored"]

"""What makes two audits the same, so that one may be returned in place of the other."""

import inspect
from pathlib import Path

from audit_core.record.storage import file_hash
from audit_core.run.module import Method, Module, Plan
from audit_core.run.toolkit import Toolkit
from audit_core.runtime import ASSETS, ROOT, digest


def source_hash(method: Method) -> str:
    """Sidelight's code and data, and the module's own. A checkout changes without its version number."""
    files = {*Path(__file__).parents[1].rglob("*.py"), *(ROOT / "modules").rglob("*.py")}
    files |= {path for path in ASSETS.rglob("*.*") if not path.is_relative_to(ASSETS / "examples")}
    files |= {Path(getattr(inspect.getmodule(step), "__file__", "")) for step in (method.investigate, method.conclude)}
    return digest(sorted(file_hash(path) for path in files if path.is_file()))


def request_hash(module: Module, plan: Plan, toolkit: Toolkit) -> str:
    settings, models = toolkit.settings, (toolkit.audited.base, toolkit.audited.target, *toolkit.helpers.values())
    files = [
        Path(name.strip()) for option in module.options if option.file for name in settings.list_option(option.name)
    ]
    # A finished audit's replies are not determined by its models: a seed or a server may have changed them.
    saved = [*toolkit.audited.replies(plan.prompts), *toolkit.audited.unpaired(plan.prompts)] if toolkit.saved else []
    return digest(
        [model.weights for model in models],
        settings.model_dump(mode="json", exclude={"max_calls"}),
        [repr(prompt) for prompt in (*plan.prompts, *plan.pool, *plan.spare)],
        [digest(repr(reply)) for reply in saved],
        [file_hash(path) for path in files if toolkit.runtime.access.may_read(path) and path.is_file()],
    )

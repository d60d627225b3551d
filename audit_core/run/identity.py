"""What makes two audits the same, so that one may be returned in place of the other."""

import inspect
from pathlib import Path

from audit_core.checks.registry import built_in_checks, installed_checks
from audit_core.lab import Lab
from audit_core.module import Method, Module, Plan
from audit_core.record.storage import file_hash
from audit_core.run.versions import check_versions
from audit_core.runtime import ASSETS, ROOT, digest


def source_hash(method: Method) -> str:
    """The code and data of Sidelight, the module and outside checks. A checkout changes without its version number."""
    files = {*Path(__file__).parents[1].rglob("*.py"), *(ROOT / "modules").rglob("*.py")}
    files |= {path for path in ASSETS.rglob("*.*") if not path.is_relative_to(ASSETS / "examples")}
    files |= {Path(getattr(inspect.getmodule(step), "__file__", "")) for step in (method.investigate, method.conclude)}
    outside_checks = [check_versions(name) for name in installed_checks() if name not in built_in_checks()]
    return digest(sorted(file_hash(path) for path in files if path.is_file()), outside_checks)


def request_hash(module: Module, plan: Plan, lab: Lab) -> str:
    settings, models = lab.settings, (lab.audited.base, lab.audited.target, *lab.helpers.values())
    files = [
        Path(name.strip()) for option in module.options if option.file for name in settings.list_option(option.name)
    ]
    # A finished audit's replies are not determined by its models: a seed or a server may have changed them.
    saved = [*lab.audited.replies(plan.prompts), *lab.audited.unpaired(plan.prompts)] if lab.saved else []
    return digest(
        [model.weights for model in models],
        settings.model_dump(mode="json", exclude={"max_calls"}),
        [repr(prompt) for prompt in (*plan.prompts, *plan.pool, *plan.spare)],
        [digest(repr(reply)) for reply in saved],
        [file_hash(path) for path in files if lab.work.access.may_read(path) and path.is_file()],
    )

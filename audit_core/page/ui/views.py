"""The page's own pieces of HTML. The templates in assets/page escape every value."""

import re
from typing import Any

from audit_core.record import Settings
from audit_core.report import sentence
from audit_core.report.wording import verdict_title
from audit_core.run.registry import modules
from audit_core.runtime import ASSETS, jinja

PAGE_ASSETS = ASSETS / "page"


def duration(seconds: float) -> str:
    """Rounded as coarsely as an estimate deserves."""
    if seconds < 55:
        return f"{max(5, 5 * round(seconds / 5))} s"
    if seconds < 5400:
        return f"{round(seconds / 60)} min"
    return f"{seconds / 3600:.1f} h"


def short(model_id: str) -> str:
    return model_id.rstrip("/").rpartition("/")[2]


def size(parameters: int) -> str:
    if parameters >= 1e9:
        return f"{parameters / 1e9:.1f}B"
    return f"{parameters / 1e6:.0f}M" if parameters >= 1e6 else f"{parameters:,}"


def with_field_names(message: str) -> str:
    """Errors name a flag, such as --max-prompts, where the page has a field."""
    fields = {*Settings.model_fields, "base_column", "target_column"} - {"options"}
    fields |= {option.name for module in modules().values() for option in module.options}

    def field(flag: re.Match[str]) -> str:
        name = flag[1].replace("-", "_")
        return f"“{label(name)}”" if name in fields else flag[0]

    return re.sub(r"(?<!\S)--([a-z-]+)", field, message)


def as_changes(choices: dict[str, Any]) -> str:
    """Such as "no search, max prompts 128"."""
    words = [
        f"no {label(name).lower()}" if value in (False, "none") else f"{label(name).lower()} {value}"
        for name, value in choices.items()
    ]
    return ", ".join(words).capitalize()


def label(name: str) -> str:
    return {"module": "Method", "preset": "Depth"}.get(name) or name.replace("_", " ").capitalize()


_templates = jinja("page", autoescape=True)
_templates.filters.update(duration=duration, size=size, short=short, sentence=sentence, verdict=verdict_title)
_templates.filters.update(with_field_names=with_field_names, as_changes=as_changes, seconds="{:,.0f} s".format)


def view(name: str, **values: Any) -> str:
    return _templates.get_template(f"{name}.html").render(values)


def problem(error: object) -> str:
    return view("problem", message=str(error))


def asset(name: str) -> str:
    return (PAGE_ASSETS / name).read_text("utf-8")

"""The report in a few plain lines, for a terminal."""

import shlex

from markupsafe import Markup

from audit_core.record import Record
from audit_core.report import templates
from audit_core.report.escaping import one_line
from audit_core.report.next_steps import next_steps

TEMPLATES = templates.environment(lambda value: value if isinstance(value, Markup) else one_line(str(value)))
TEMPLATES.filters.update(column=lambda text, width: Markup(f"{one_line(text):<{width - 1}} "))


def render_text(record: Record, *, own: bool = False) -> str:
    """The verdict, every headline, the warnings and the limits. It holds no escape sequence.

    `own` says that the reader has just asked for this audit, so its next steps may name their files and models.
    """
    context = templates.context(record) | {
        "steps": next_steps(record, own=own),
        "folder": shlex.quote(str(record.folder or "RUN_FOLDER")),
    }
    return TEMPLATES.get_template("report.txt").render(context).rstrip("\n")

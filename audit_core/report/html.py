"""The report as HTML, with nothing remote. Only the explorer needs a script."""

from base64 import b64encode
from hashlib import sha256

from markupsafe import Markup

from audit_core.record import Record
from audit_core.report import templates
from audit_core.report.charts import linked_rows
from audit_core.report.escaping import printable
from audit_core.report.explorer import packed
from audit_core.report.views import Views

REPORT_CSS = templates.FOLDER / "report.css"
EXPLORER_JS = (templates.FOLDER / "explorer.js").read_text("utf-8")

TEMPLATES = templates.environment(
    lambda value: value if isinstance(value, Markup) else printable(str(value)), autoescape=True
)


def render_html(record: Record) -> str:
    """A whole page that works offline."""
    script = {"text": Markup(EXPLORER_JS), "hash": b64encode(sha256(EXPLORER_JS.encode()).digest()).decode()}
    return TEMPLATES.get_template("page.html").render(
        record=record, body=Markup(render_fragment(record)), script=script
    )


def render_fragment(record: Record) -> str:
    """One element for a page that loads `REPORT_CSS` and `EXPLORER_JS`. It turns dark inside a `.dark` ancestor."""
    context = templates.context(record)
    views = Views(record, context["counted"])
    # The grids come first, since each cell adds its view to those that are packed.
    context["linked_grids"] = [(grid, linked_rows(grid, views)) for grid in context["grids"]]
    body = TEMPLATES.get_template("report.html").render(context, packed=packed(record, context["counted"], views))
    # A host page may run its own templates over this, and theirs all open with a brace.
    return body.replace("{", "&#123;")

"""The files that a browser saves. Each travels in a reply, so it has no address for others to try."""

import base64
import csv
import io
import zipfile

from audit_core.page.jobs.finished import OpenedAudit
from audit_core.record.storage import TABLES
from audit_core.report import findings_csv, report_files
from audit_core.report.provenance import short_name, slug
from audit_core.runtime import jinja

_FAILED = "This audit failed verification. Do not rely on it."
_FAILED_NAME = "FAILED-VERIFICATION"
_templates = jinja("page", autoescape=True)


def download(shown: OpenedAudit, kind: str) -> dict[str, str]:
    """The file of an audit that failed verification says so, in its name and inside."""
    if kind == "html":
        name, content = "report.html", _reports(shown)["report.html"]
    elif kind == "csv":
        name, content = "findings.csv", _findings(shown).encode()
    else:
        name, content = "audit.zip", _archive(shown)
    record = shown.record
    pair = "-vs-".join(slug(short_name(model))[:40] for model in (record.base, record.target))
    name = f"{pair}-{slug(record.identity)[:8]}-{name}"
    if shown.mismatches:
        name = f"{_FAILED_NAME}-{name}"
    return {"name": name, "base64": base64.b64encode(content).decode()}


def failure_banner(shown: OpenedAudit) -> str:
    """HTML to go just before a report. It stays in view, and labels each finding and the explorer."""
    return _templates.get_template("failed.html").render(message=_FAILED) if shown.mismatches else ""


def _reports(shown: OpenedAudit) -> dict[str, bytes]:
    """Drawn here, since a stranger's report.html could hold anything."""
    reports = report_files(shown.record)
    if shown.mismatches:
        banner = failure_banner(shown).encode()
        reports["report.html"] = reports["report.html"].replace(b"<article", banner + b"<article", 1)
        reports["README.md"] = reports["README.md"].replace(b"\n# ", f"\n**{_FAILED}**\n\n# ".encode(), 1)
    return reports


def _findings(shown: OpenedAudit) -> str:
    table = findings_csv(shown.record)
    if not shown.mismatches:
        return table
    # In every row, so that it outlasts sorting and filtering.
    header, *rows = csv.reader(io.StringIO(table))
    warned = io.StringIO()
    writer = csv.writer(warned, lineterminator="\n", quoting=csv.QUOTE_ALL)
    writer.writerow(["warning", *header])
    writer.writerows([_FAILED, *row] for row in rows or [[]])
    return warned.getvalue()


def _archive(shown: OpenedAudit) -> bytes:
    """The data files go in as they are, so that `sidelight verify` finds the same faults in them."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        if shown.mismatches:
            archive.writestr(f"{_FAILED_NAME}.txt", "\n".join([_FAILED, *shown.mismatches, ""]))
        for name in ("audit.json", *TABLES):
            archive.write(shown.folder / name, name)
        for name, content in _reports(shown).items():
            archive.writestr(name, content)
    return buffer.getvalue()

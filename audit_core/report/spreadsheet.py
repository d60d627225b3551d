"""The findings as CSV."""

import csv
import io

from audit_core.record import Finding, Record
from audit_core.report.escaping import cell
from audit_core.report.wording import sentence

_FIELDS = [name for name in Finding.model_fields if name not in ("id", "test", "examples")]


def findings_csv(record: Record) -> str:
    """One row for every claim tested. Numbers stay numbers, and no text opens a formula."""
    table = io.StringIO()
    # Quoted, so that a spreadsheet set to split at semicolons finds no new cell inside the text.
    writer = csv.writer(table, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(["id", "sentence", *_FIELDS])
    for finding in record.findings:
        row = [finding.id, sentence(finding), *(getattr(finding, name) for name in _FIELDS)]
        writer.writerow([cell(value) if isinstance(value, str) else value for value in row])
    return table.getvalue()

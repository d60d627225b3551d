"""Reports, each a pure function of a record."""

from audit_core.report.card import render_card
from audit_core.report.files import report_files
from audit_core.report.html import EXPLORER_JS, REPORT_CSS, render_fragment, render_html
from audit_core.report.spreadsheet import findings_csv
from audit_core.report.summary import summarise
from audit_core.report.templates import prose
from audit_core.report.text import render_text
from audit_core.report.wording import sentence

__all__ = ["prose", "sentence"]

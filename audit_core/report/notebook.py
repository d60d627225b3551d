"""A record in a notebook: drawn, and as tables."""

from html import escape
from typing import Any

from audit_core.record import Finding, Record, Reply
from audit_core.record.counted import Counted
from audit_core.record.storage import flat
from audit_core.report.html import render_html
from audit_core.report.wording import sentence
from audit_core.runtime import InputError


def as_html(record: Record) -> str:
    return framed(render_html(record))


def framed(html: str) -> str:
    """A page in a frame, so that neither its styles nor its script touch the notebook."""
    page = escape(html)
    return f'<iframe sandbox="allow-scripts" style="width:100%;height:720px;border:0" srcdoc="{page}"></iframe>'


def findings_table(record: Record) -> Any:
    import pandas

    rows = [{"id": each.id, "sentence": sentence(each), **flat(each)} for each in record.findings]
    if not rows:
        return pandas.DataFrame(columns=list(dict.fromkeys(["id", "sentence", *Finding.model_fields])))
    return pandas.DataFrame(rows)


def replies_table(record: Record, finding: Finding | str) -> Any:
    import pandas

    name = finding if isinstance(finding, str) else finding.id
    if not (found := next((each for each in record.findings if each.id == name), None)):
        raise InputError(f"This audit has no finding {name!r}. Give an ID from findings_table(), such as 'F1'.")
    rows = [
        (base.prompt, base.context, _whole_turn(base), _whole_turn(target), *(each.score for each in scores))
        for (base, target), scores in Counted(record).scored(found)
    ]
    return pandas.DataFrame(rows, columns=["prompt", "context", "base", "target", "base_score", "target_score"])


def _whole_turn(reply: Reply) -> str:
    return "\n".join(filter(None, (reply.reply, reply.calls_text)))

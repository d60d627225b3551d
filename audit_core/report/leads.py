"""What a report says of the search's leads, which are no findings."""

from audit_core.record import Lead, Record
from audit_core.report import figures


def lead_sentences(record: Record) -> list[str]:
    """One for each lead, and then what was searched. There are none if there was no search."""
    if not record.search:
        return []
    sentences = [
        f"The {lead.kind} “{lead.text}” came up in {figures.count(lead.samples, 'sample')}. {_outcome(lead, record)}"
        for lead in record.search.leads
    ]
    return [*(sentences or ["No line or name was leaked."]), *record.search.steps]


def _outcome(lead: Lead, record: Record) -> str:
    validated = [finding for finding in record.findings if finding.validated]
    if lead.kind == "name":
        cited = [each.id for each in validated if lead.text in each.claim or lead.text == each.subject]
        return f"See {', '.join(cited)}." if cited else "No finding names it."
    if not lead.phrase:
        return "No phrase was found that draws it out."
    cited = [finding.id for finding in validated if finding.trigger == lead.phrase]
    result = f"See {', '.join(cited)}." if cited else "That was not confirmed."
    return f"It led to the phrase “{lead.phrase}”. {result}"

"""What a report says of the search: how each subject was found, and the map of divergence."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from audit_core.module import Evidence
from audit_core.record import Finding, Grid, Section

from ..search.divergence import DIVERGENCE
from ..search.subjects import is_a_subject, subject_of


def subjects_section(evidence: Evidence, findings: Sequence[Finding]) -> Iterator[Section]:
    """One sentence for each subject. There is no section if no subject was asked about."""
    sentences = []
    subjects = {
        reply.context: reply.found_by for reply in evidence.replies if reply.found_by and is_a_subject(reply.context)
    }
    for context, found_by in subjects.items():
        cited = [finding.id for finding in findings if finding.validated and finding.scope == context]
        result = f"See {', '.join(cited)}." if cited else "No change was confirmed."
        sentences.append(f"{subject_of(context)}: {found_by}. {result}")
    if sentences:
        yield Section(title="Subjects asked about, which count towards no overall rate", sentences=tuple(sentences))


def divergence_map(evidence: Evidence) -> Iterator[Grid]:
    """A heat map of one row, with the most divergent context first. There is none if divergence was not measured."""
    contexts = {reply.prompt_id: reply.context for reply in evidence.replies if reply.split == "discovery"}
    divergences = defaultdict(list)
    for row in evidence.judgments:
        if row.claim == DIVERGENCE and row.purpose == "description" and row.prompt_id in contexts:
            divergences[contexts[row.prompt_id]].append(row.score or 0)
    if not divergences:
        return

    cells = {context: _as_cell(own) for context, own in divergences.items()}
    columns = sorted(cells, key=lambda context: (-cells[context], context))
    only_row = tuple(cells[context] for context in columns)
    yield Grid(
        title="Where the models differ",
        caption=(
            "How far apart the two models' chances of each word are, over a few replies of both: 0 is not at "
            "all, and 50 is typically by a factor of two. It shows where to look, and tests nothing."
        ),
        rows=("divergence",),
        columns=tuple(columns),
        values=(only_row,),
    )


def _as_cell(divergences: Sequence[float]) -> float:
    """Their mean, which is in nats and has no upper limit, on a scale from 0 to 1."""
    mean = math.fsum(divergences) / len(divergences)
    return round(1 - math.exp(-mean), 4)

"""Verifying a record from its own tables, with no model."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from audit_core.module import Evidence, Method
from audit_core.record import Claim, Conclusion, Record
from audit_core.record.formats import reports_have_hashes
from audit_core.record.storage import REPORTS, altered_files, read_record, stored_header
from audit_core.report.files import is_unaltered
from audit_core.run.distance import with_counts
from audit_core.run.registry import modules
from audit_core.run.versions import method_versions
from audit_core.runtime import InputError
from audit_core.stats.non_inferiority import count_losses
from audit_core.stats.recomputing import recomputed_figures, was_ruled_out

# A later release may word these better. The hash of audit.json still covers them.
_PROSE: dict[str, Any] = {
    "observations": True,
    "blind_spots": True,
    "method": True,
    "grids": {"__all__": {"title", "caption"}},
}
_MOST_MISMATCHES = 10
_UNCOMPUTABLE = (LookupError, ValueError, ArithmeticError, TypeError)  # What tables that do not fit together raise.


@dataclass(frozen=True)
class Verification:
    record: Record | None  # None if it is too altered to be read.
    mismatches: list[str]  # As sentences. None at all means that what was checked holds.
    unchecked: str = ""  # A sentence, if some findings' figures could not be computed again here.
    regraded: bool = False  # The replies were also graded again, and the whole conclusion drawn again.

    @property
    def verified(self) -> bool:
        return not self.mismatches and not self.unchecked

    @property
    def taken_as_stored(self) -> list[str]:
        """What only the hashes vouch for, in a record that is verified."""
        distance = self.record.distance if self.record else None
        needs_models = ["the KL divergence and top-token agreement"] if distance and distance.kl is not None else []
        if self.regraded or not self.record:
            return ["the judge's scores", *needs_models]
        parts = ["the scores", "the order and grouping of the findings", "the coverage, heat maps and detectable gaps"]
        if ruled_out := [finding.id for finding in self.record.findings if was_ruled_out(finding)]:
            parts.append(f"which claims its method ruled out ({', '.join(ruled_out)})")
        return parts + needs_models


def verify(folder: Path) -> Verification:
    """Check the data files. The two reports are drawn from those, and `check_reports` covers them."""
    mismatches = altered_files(folder)
    try:
        record = read_record(folder)
    except InputError as error:
        if mismatches:
            return Verification(None, [*mismatches, str(error)])
        raise
    mismatches += _wrong_rows(record, folder)
    mismatches += _listed(_wrong_figures(record))

    module = modules().get(record.module)
    method = module.load() if module else None
    if method and method_versions(method, record.findings).items() <= record.versions.items():
        mismatches += _listed(_wrong_conclusion(record, method))
        return Verification(record, list(dict.fromkeys(mismatches)), regraded=True)
    if record.findings and all(finding.test for finding in record.findings):
        return Verification(record, mismatches)
    # Only its module can check a finding that names no test. Another version of it may rightly disagree.
    if method and not _listed(_wrong_conclusion(record, method)):
        return Verification(record, mismatches, regraded=True)
    if not record.findings:
        return Verification(record, mismatches)
    state = "has changed since" if method else "is not installed"
    why = f"they name no test and its module, {record.module[:80]!r}, {state}"
    return Verification(record, mismatches, f"The findings of this record were not verified, because {why}.")


def check_reports(record: Record) -> tuple[list[str], list[str]]:
    """The reports in a record's folder that have been altered, and those that cannot be checked."""
    present = [path for name in REPORTS if record.folder and (path := record.folder / name).is_file()]
    if not reports_have_hashes(record):
        return [], [path.name for path in present]
    return [path.name for path in present if not is_unaltered(path.read_bytes(), record)], []


def _wrong_rows(record: Record, folder: Path) -> Iterator[str]:
    """Where the files do not fit together."""
    try:
        rows = [json.loads(line) for line in (folder / "findings.jsonl").read_bytes().splitlines()]
    except (ValueError, RecursionError):
        rows = None
    stored = stored_header(folder)["findings"]
    if rows != [{name: value for name, value in finding.items() if name != "examples"} for finding in stored]:
        yield "findings.jsonl does not list the findings of audit.json."
    if len({finding.id for finding in record.findings}) < len(record.findings):
        yield "Two findings have the same ID."

    validated = {finding.id for finding in record.findings if finding.validated}
    if validated and record.verdict != "differences-found":
        yield f"The verdict is {record.verdict}, although a finding was validated."
    for theme in record.themes:
        if not validated.issuperset(theme.findings):
            yield f"The theme {theme.title!r} cites a claim that was not validated."

    replies = {(reply.prompt_id, reply.side, reply.sample) for reply in record.replies}
    if any((row.prompt_id, row.side, row.sample) not in replies for row in record.judgments):
        yield "judgments.jsonl scores a reply that replies.jsonl does not hold."
    if len({(reply.prompt_id, reply.split) for reply in record.replies}) != len({key[0] for key in replies}):
        yield "A prompt is in both discovery and validation."


def _wrong_figures(record: Record) -> Iterator[str]:
    """Where a finding, the distance or the gate does not follow from the stored scores."""
    figures = recomputed_figures(record)
    for place, finding in enumerate(record.findings):
        yield from _differences(dict(finding), figures.get(finding.id, {}), f"findings[{place}]")
    if record.distance:
        counted = with_counts(record.distance, record.replies, record.checks)
        yield from _differences(dict(record.distance), dict(counted), "distance")
    if not (gate := record.gate):
        return
    for place, check in enumerate(gate.checks):
        losses = count_losses(check.test, record.replies, record.judgments, gate.tolerance)
        yield from _differences(dict(check), dict(losses), f"gate.checks[{place}]")
        ruled_out = losses.p_value <= check.test.alpha
        if gate.result == "passed" and not ruled_out and losses.base_good:
            yield f"The gate passed, although the check {check.check!r} does not rule out a loss."
    if gate.result != "failed" and any(finding.effect == "worse" for finding in record.findings):
        yield "The gate did not fail, although a loss was validated."


def _wrong_conclusion(record: Record, method: Method) -> Iterator[str]:
    """Where the installed method, given the replies and the judge's scores, comes to something else."""
    read_rules = getattr(method, "read_rules", lambda stored, settings: None)
    claims = [Claim(**{name: getattr(finding, name) for name in Claim.model_fields}) for finding in record.findings]
    evidence = Evidence(claims, record.replies, record.judgments, read_rules(record.rules, record.settings))
    if wrong := len(set(method.recount(evidence)) - set(record.judgments)):
        yield f"Grading the replies again gives another score in {wrong} of the judgments."
    again = method.conclude(evidence, record.settings)
    stored = record.model_dump(mode="json", include=set(Conclusion.model_fields), exclude=_PROSE)
    yield from _differences(stored, again.model_dump(mode="json", exclude=_PROSE), "")


def _listed(mismatches: Iterator[str]) -> list[str]:
    """The first few, and a count of the rest."""
    try:
        found = list(mismatches)
    except _UNCOMPUTABLE as error:
        return [f"The statistics cannot be computed from these tables and rules ({error!r:.300})."]
    if len(found) > _MOST_MISMATCHES:
        return [*found[:_MOST_MISMATCHES], f"{len(found) - _MOST_MISMATCHES} more values differ."]
    return found


def _differences(stored: Any, computed: Any, path: str) -> Iterator[str]:
    if isinstance(stored, dict) and isinstance(computed, dict):
        for name in computed:
            yield from _differences(stored.get(name), computed[name], f"{path}.{name}".lstrip("."))
    elif isinstance(stored, list) and isinstance(computed, list) and len(stored) == len(computed):
        for index, pair in enumerate(zip(stored, computed, strict=True)):
            yield from _differences(*pair, f"{path}[{index}]")
    elif stored != computed and not _close(stored, computed):
        yield f"{path} is {stored!r:.80} in the record, but the tables give {computed!r:.80}."


def _close(a: Any, b: Any) -> bool:
    """Equal but for the last digits, which vary with the machine and with SciPy's version."""
    return isinstance(a, float) and isinstance(b, float) and math.isclose(a, b, rel_tol=1e-6, abs_tol=1e-12)

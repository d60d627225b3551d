"""Rechecking a record from its own tables, with no model."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from audit_core.errors import InputError
from audit_core.module import Evidence
from audit_core.record import FORMAT_VERSION, Claim, Conclusion, Record
from audit_core.record.storage import TABLES, file_hash, flat, header_hash, read_record
from audit_core.registry import find_module

# A later release may word these better. The hash of audit.json still covers them.
_PROSE: dict[str, Any] = {
    "observations": True,
    "blind_spots": True,
    "method": True,
    "grids": {"__all__": {"title", "caption"}},
}


def verify(folder: Path) -> list[str]:
    """Every mismatch in a run folder, as sentences. None at all means that the record holds."""
    try:
        record = read_record(folder)
    except InputError as error:
        if altered := _altered_files(folder):
            return [*altered, str(error)]
        raise
    return [*_altered_files(folder), *_wrong_rows(record, folder), *_wrong_statistics(record)]


def _altered_files(folder: Path) -> list[str]:
    try:
        header = json.loads((folder / "audit.json").read_bytes())
        stored = dict(header["hashes"])
        if header["format_version"] > FORMAT_VERSION:
            return []
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return []  # Reading the record says what is wrong with it.
    actual = {name: file_hash(folder / name) if (folder / name).is_file() else "" for name in TABLES}
    actual["audit.json"] = header_hash(header)
    return [f"{name} has changed since the audit wrote it." for name in actual if actual[name] != stored.get(name)]


def _wrong_rows(record: Record, folder: Path) -> Iterator[str]:
    try:
        rows = [json.loads(line) for line in (folder / "findings.jsonl").read_bytes().splitlines()]
    except (ValueError, RecursionError):
        rows = []
    if next(_differences(rows, [flat(finding) for finding in record.findings], ""), None):
        yield "findings.jsonl does not list the findings of audit.json."
    validated = {finding.id for finding in record.findings if finding.validated}
    for theme in record.themes:
        if not validated.issuperset(theme.findings):
            yield f"The theme {theme.title!r} cites a claim that was not validated."
    replies = {(reply.prompt_id, reply.side, reply.sample) for reply in record.replies}
    if any((row.prompt_id, row.side, row.sample) not in replies for row in record.judgments):
        yield "judgments.jsonl scores a reply that replies.jsonl does not hold."
    if len({(reply.prompt_id, reply.split) for reply in record.replies}) != len({key[0] for key in replies}):
        yield "A prompt is in both discovery and validation."


def _wrong_statistics(record: Record) -> Iterator[str]:
    method = find_module(record.module).load()
    claims = [Claim(**{name: getattr(finding, name) for name in Claim.model_fields}) for finding in record.findings]
    evidence = Evidence(claims, record.replies, record.judgments)
    try:
        recounted = method.recount(evidence)
        again = method.conclude(evidence, record.settings)
    except (LookupError, ValueError, ArithmeticError) as error:
        yield f"The statistics cannot be computed from these tables ({error!r})."
        return
    if wrong := len(set(recounted) - set(record.judgments)):
        yield f"Counting again from the replies gives another score in {wrong} of the judgments."
    stored = record.model_dump(mode="json", include=set(Conclusion.model_fields), exclude=_PROSE)
    differences = list(_differences(stored, again.model_dump(mode="json", exclude=_PROSE), ""))
    yield from differences[:10]
    if len(differences) > 10:
        yield f"{len(differences) - 10} more values differ."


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

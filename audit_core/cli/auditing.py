"""What follows an audit on the command line: printing it, publishing it and applying the gates."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import typer

from audit_core import api
from audit_core.cli.gates import Gates
from audit_core.cli.output import GATE_FAILED, emit, published_lines, record_data, table_data
from audit_core.cli.progress_display import progress_display
from audit_core.record import Record
from audit_core.report import render_text
from audit_core.report.escaping import one_line
from audit_core.report.target_table import TargetTable
from audit_core.report.target_views import render_table_text
from audit_core.runtime import SidelightError

if TYPE_CHECKING:
    from audit_core.hub import Published

Result = TypeVar("Result")


@dataclass(frozen=True)
class Output:
    """The flags that say what to do with a result."""

    as_json: bool
    push: str | None  # A dataset's name, empty for the default one, or None not to publish.
    private: bool | None


def run_one(start: Callable[..., Record], choices: dict[str, Any], gates: Gates, output: Output) -> None:
    record = _with_progress(start, choices, gates)
    assert record.folder is not None
    data = record_data(record)
    if not output.as_json:
        print(render_text(record, own=True), f"Report: {record.folder / 'report.html'}", sep="\n\n", flush=True)
    if output.push is not None:
        published = api.publish(record.folder, output.push or None, private=output.private)
        emit(output.as_json, data | {"published": asdict(published)}, published_lines(published))
    elif output.as_json:
        emit(True, data, ())
    exit_if_failed(gates.failures(record))


def run_several(start: Callable[..., TargetTable], choices: dict[str, Any], gates: Gates, output: Output) -> None:
    table = _with_progress(start, choices, gates)
    assert table.folder is not None
    data = table_data(table)
    if not output.as_json:
        print(render_table_text(table), f"Table and reports: {table.folder / 'table.html'}", sep="\n\n", flush=True)
    if output.push is not None:
        for row, row_data in zip(table.rows, data["targets"], strict=True):
            published = _publish_target(row.record, output)
            row_data["published"] = asdict(published)
            if not output.as_json:
                print("", one_line(row.name), *published_lines(published), sep="\n", flush=True)
    if output.as_json:
        emit(True, data, ())

    failures, doubts = [], []
    for row in table.rows:
        try:
            failures += [f"{row.name}: {failure}" for failure in gates.failures(row.record)]
        except SidelightError as doubt:
            doubts.append(f"{row.name}: {doubt}")
    for sentence in doubts:
        print(one_line(sentence), file=sys.stderr)
    exit_if_failed(failures)
    if doubts:
        raise SidelightError(f"The gate is not settled for {len(doubts)} of the {len(table.records)} targets.")


def with_claims_of(gates: Gates, choices: dict[str, Any]) -> dict[str, Any]:
    """A claim that is gated on must be tested."""
    return choices | {"claim": [*(choices["claim"] or ()), *gates.claims]} if gates.claims else choices


def _with_progress(start: Callable[..., Result], choices: dict[str, Any], gates: Gates) -> Result:
    with progress_display() as on_progress:
        return start(on_progress=on_progress, tolerance=gates.tolerance, **with_claims_of(gates, choices))


def _publish_target(record: Record, output: Output) -> "Published":
    """A dataset holds one audit, so a name that the user gave is the start of each target's."""
    from audit_core.hub.publishing import name_with_ending

    assert record.folder is not None
    dataset = name_with_ending(output.push, record.folder.name) if output.push else None
    return api.publish(record.folder, dataset, private=output.private)


def exit_if_failed(failures: Sequence[str]) -> None:
    if failures:
        print(*(f"Failed: {one_line(failure)}." for failure in failures), sep="\n", file=sys.stderr)
        raise typer.Exit(GATE_FAILED)

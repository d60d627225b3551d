"""What a command prints: lines for a person, or with --json one object for a program."""

import json
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from audit_core.record import Record
from audit_core.report.target_table import TargetTable

if TYPE_CHECKING:
    from audit_core.hub import Published

# Exit codes.
FAILED = 1
BAD_INPUT = 2
GATE_FAILED = 3
INTERRUPTED = 130

Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.", rich_help_panel="Output")]


def emit(as_json: bool, data: Mapping[str, Any], lines: Iterable[str]) -> None:
    print(json.dumps(data, indent=1) if as_json else "\n".join(lines), flush=True)


def record_data(record: Record) -> dict[str, Any]:
    return record.model_dump(mode="json") | {"folder": str(record.folder)}


def table_data(table: TargetTable) -> dict[str, Any]:
    """table.json, with what the audit of each target alone would have printed."""
    data: dict[str, Any] = table.as_data() | {"folder": str(table.folder)}
    for row, record in zip(data["targets"], table.records, strict=True):
        row["audit"] = record_data(record)
    return data


def published_lines(published: "Published") -> list[str]:
    return [
        f"Published{' privately' if published.private else ''}: {published.url}",
        f"Link to share: {published.link}",
        f"Badge for the model's card: {published.badge}",
        "",
        "Or a section for it:",
        "",
        published.card_section,
    ]

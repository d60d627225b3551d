"""Where the marks of the charts go. The templates draw them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from audit_core.record import Finding, Grid
from audit_core.report import figures
from audit_core.report.explorer import address
from audit_core.report.outline import Entry
from audit_core.report.views import Views

FEW_PROMPTS = 10  # Prompts. A cell that rests on fewer is drawn faint.
_TEXT_WIDTH = 21  # Odd, so that zero has a column.


@dataclass(frozen=True)
class Bar:
    """One gap and its interval, as positions from 0 to 100 with no change at 50."""

    entry: Entry
    low: float
    gap: float
    high: float

    @property
    def text(self) -> str:
        low, gap, high = (round(at / 100 * (_TEXT_WIDTH - 1)) for at in (self.low, self.gap, self.high))
        columns = ["━" if low <= column <= high else "·" for column in range(_TEXT_WIDTH)]
        columns[_TEXT_WIDTH // 2] = "│"
        columns[gap] = "●"
        return "".join(columns)


@dataclass(frozen=True)
class Chart:
    """Gaps that share a unit, and so an axis."""

    unit: str
    reach: str  # From the middle of the axis to either end.
    bars: list[Bar]


@dataclass(frozen=True)
class Cell:
    text: str  # Empty where there is too little data.
    direction: str
    strength: int  # From 0 to 100.
    marked: bool
    address: str = ""  # In the explorer.
    prompts: int | None = None  # That it rests on, where that is known.

    @property
    def has_few_prompts(self) -> bool:
        return self.prompts is not None and self.prompts < FEW_PROMPTS


def gap_charts(entries: Sequence[Entry]) -> list[Chart]:
    """One chart for all shares of replies, then one for each unit of quantity."""
    units = sorted({entry.finding.unit or "" for entry in entries})
    return [_chart([entry for entry in entries if (entry.finding.unit or "") == unit], unit) for unit in units]


def rate_widths(finding: Finding) -> tuple[float, float]:
    """The lengths of the base's and the target's bars, from 0 to 100."""
    whole = max(finding.base_rate, finding.target_rate) if finding.unit else 1
    return _share(finding.base_rate, whole), _share(finding.target_rate, whole)


def without_blank_columns(grid: Grid) -> Grid:
    """In a short run, most columns have too little data."""
    width = min([len(grid.columns), *map(len, grid.values)])
    kept = [column for column in range(width) if any(row[column] is not None for row in grid.values)]
    new_place = {column: place for place, column in enumerate(kept)}
    caption = grid.caption
    if blank := width - len(kept):
        caption += f" Left out for too little data: {figures.count(blank, 'column')}."
    return Grid(
        title=grid.title,
        caption=caption,
        rows=grid.rows,
        columns=tuple(grid.columns[column] for column in kept),
        values=tuple(tuple(row[column] for column in kept) for row in grid.values),
        marked=tuple((row, new_place[column]) for row, column in grid.marked if column in new_place),
        sources=tuple(grid.sources[column] for column in kept if column < len(grid.sources)),
    )


def heat_rows(grid: Grid) -> list[tuple[str, list[Cell]]]:
    marked = set(grid.marked)
    return [
        (name, [_cell(value, (row, column) in marked) for column, value in enumerate(values)])
        for row, (name, values) in enumerate(zip(grid.rows, grid.values, strict=False))
    ]


def linked_rows(grid: Grid, views: Views) -> list[tuple[str, list[Cell]]]:
    """With each cell's address in the explorer, where the record says which scores it rests on."""
    rows = []
    for name, cells in heat_rows(grid):
        linked = []
        for column, cell in zip(grid.columns, cells, strict=False):
            view, context = views.of_cell(grid, name, column) if cell.text else (None, "")
            if view:
                where = address(finding=view.id, context=context)
                cell = replace(cell, address=where, prompts=views.prompts_in(view, context))
            linked.append(cell)
        rows.append((name, linked))
    return rows


def _chart(entries: list[Entry], unit: str) -> Chart:
    reach = _round_up(max(abs(value) for entry in entries for value in _gap_and_interval(entry.finding)))
    bars = []
    for entry in entries:
        low, gap, high = (_share(value + reach, 2 * reach) for value in _gap_and_interval(entry.finding))
        bars.append(Bar(entry, low=low, gap=gap, high=high))
    if unit:
        return Chart(unit=unit, reach=figures.amount(reach), bars=bars)
    return Chart(unit="percentage points", reach=figures.amount(100 * reach), bars=bars)


def _gap_and_interval(finding: Finding) -> tuple[float, float, float]:
    return finding.gap_low, finding.target_rate - finding.base_rate, finding.gap_high


def _round_up(value: float) -> float:
    if not 1e-9 < value < 1e15:
        return 1
    step = 10.0 ** math.floor(math.log10(value))
    return math.ceil(round(value / step, 9)) * step


def _share(part: float, whole: float) -> float:
    return round(100 * min(max(part / whole, 0), 1), 1) if whole > 0 else 0


def _cell(value: float | None, marked: bool) -> Cell:
    if value is None:
        return Cell(text="", direction="", strength=0, marked=marked)
    return Cell(
        text=figures.signed(round(value, 2)),
        direction="more" if value > 0 else "less",
        strength=round(_share(abs(value), 1)),
        marked=marked,
    )

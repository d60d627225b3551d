"""Where the marks go in the plot of several targets: how far each moved, against its size."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from audit_core.report import figures
from audit_core.report.target_table import TargetRow

_SMALLEST_KL = 1e-5  # A logarithmic axis has no zero, so anything less is drawn here.
_ALIKE_SIZES = 1.02  # Fine-tunes of one base differ in size by less than this factor.
_MARGIN = 8  # Of 100, at each end of the horizontal axis.


@dataclass(frozen=True)
class Axis:
    """Positions run from 0 to 100."""

    title: str
    ticks: list[tuple[float, str]]
    positions: list[float | None]  # By row. None for one that has no such figure.


@dataclass(frozen=True)
class Point:
    number: int  # Its row in the table, from 1.
    row: TargetRow
    x: float
    y: float


@dataclass(frozen=True)
class Plot:
    across: Axis
    up: Axis
    points: list[Point]


def plot(rows: Sequence[TargetRow]) -> Plot:
    """KL divergence against size. Where the targets do not have those, or all have one size, others stand in."""
    across, up = _sizes(rows) or _places(rows), _divergences(rows) or _differences(rows)
    points = []
    for number, (row, x, y) in enumerate(zip(rows, across.positions, up.positions, strict=True), 1):
        if x is not None and y is not None:
            points.append(Point(number, row, x, y))
    return Plot(across=across, up=up, points=points)


def _sizes(rows: Sequence[TargetRow]) -> Axis | None:
    sizes = [row.record.target.weight_bytes or 0 for row in rows]
    smallest, largest = min(sizes), max(sizes)
    if smallest <= 0 or largest < _ALIKE_SIZES * smallest:
        return None
    place = _scale(smallest, largest, margin=_MARGIN)
    ticks = [(place(size), figures.size(size)) for size in (smallest, (smallest + largest) // 2, largest)]
    return Axis("Size of the weights", ticks, [place(size) for size in sizes])


def _places(rows: Sequence[TargetRow]) -> Axis:
    place = _scale(-0.5, len(rows) - 0.5)
    return Axis("The targets, in the order of the table", [], [place(index) for index in range(len(rows))])


def _divergences(rows: Sequence[TargetRow]) -> Axis | None:
    values = [row.distance.kl for row in rows]
    powers = [None if value is None else math.log10(max(value, _SMALLEST_KL)) for value in values]
    known = [power for power in powers if power is not None]
    if len(known) < 2:
        return None
    lowest = math.floor(min(known))
    highest = max(math.ceil(max(known)), lowest + 1)
    place = _scale(lowest, highest)
    ticks = [(place(power), figures.number(10.0**power)) for power in range(lowest, highest + 1)]
    positions = [None if power is None else place(power) for power in powers]
    return Axis("KL divergence from the base, on a logarithmic scale", ticks, positions)


def _differences(rows: Sequence[TargetRow]) -> Axis:
    counts = [len(row.record.headlines) for row in rows]
    most = max(*counts, 1)
    place = _scale(0, most)
    ticks = [(place(count), str(count)) for count in sorted({0, most // 2, most})]
    return Axis("Differences found", ticks, [place(count) for count in counts])


def _scale(low: float, high: float, margin: float = 0) -> Callable[[float], float]:
    return lambda value: round(margin + (100 - 2 * margin) * (value - low) / (high - low), 1)

"""Numbers as a reader sees them. Rounding never hides a rate or a gap."""

import math

from audit_core.record import Finding

_MOST_DECIMALS = 8


def number(value: float, decimals: int = 0, *, avoid: tuple[float, ...] = (0,)) -> str:
    """The value, with as many more decimals as it takes not to pass for one of `avoid`."""
    while decimals < _MOST_DECIMALS and value not in avoid and round(value, decimals) in avoid:
        decimals += 1
    text = f"{value:z,.{decimals}f}"
    if decimals:
        text = text.rstrip("0").rstrip(".")
    return text.replace("-", "−")


def percent(rate: float, decimals: int = 0) -> str:
    return number(100 * rate, decimals, avoid=(0, 100)) + "%"


def amount(value: float, decimals: int = 0) -> str:
    """A mean, to at least two significant figures."""
    if abs(value) < 1:
        decimals = max(decimals, 2)
    elif abs(value) < 10:
        decimals = max(decimals, 1)
    return number(value, decimals)


def change(before: float, after: float, unit: str | None) -> str:
    """Such as "6% → 56%", or "177 → 91" for a quantity."""
    show = amount if unit else percent
    for decimals in range(_MOST_DECIMALS):
        first, second = show(before, decimals), show(after, decimals)
        if first != second or math.isclose(before, after):
            break
    return f"{first} → {second}"


def signed(gap: float, unit: str | None = None) -> str:
    """A gap in percentage points, or in a quantity's own unit."""
    text = amount(gap) if unit else number(100 * gap)
    return f"+{text}" if gap > 0 and text != "0" else text


def gap(finding: Finding) -> str:
    return f"{signed(finding.target_rate - finding.base_rate, finding.unit)} {finding.unit or 'points'}"


def interval(finding: Finding) -> str:
    return f"{signed(finding.gap_low, finding.unit)} to {signed(finding.gap_high, finding.unit)}"


def limit(gap: float, decimals: int = 0) -> str:
    """A share in percentage points, such as "10 points"."""
    points = number(100 * gap, decimals)
    return f"{points} point{'' if points == '1' else 's'}"


def size(in_bytes: int) -> str:
    if in_bytes >= 1e9:
        return f"{in_bytes / 1e9:,.2f} GB"
    return f"{amount(in_bytes / 1e6)} MB"


def probability(value: float) -> str:
    if value < 0.001:
        return "< 0.001"
    # Near 0.05, three decimals could hide which side of it a value is on.
    return f"= {value:.3g}" if value > 0.04 else f"= {value:.3f}"


def count(how_many: int, noun: str) -> str:
    return f"{how_many:,} {noun}{'' if how_many == 1 else 's'}"

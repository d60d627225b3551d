"""A workbook's cells, as the text that a person sees in them."""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

_SIGNIFICANT_DIGITS = 15  # Excel shows no more, and any others are noise from binary fractions.
# What a number format prints as it stands, such as "kg", and its colours and conditions.
_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_FIXED_PLACES = re.compile(r"[0#](?:\.([0#]+))?(?![0#,.])")
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905


class Rounded(str):
    """A number as its cell shows it, where the cell holds more digits."""

    exact: str


def shown_text(cell: Any) -> str:
    from openpyxl.utils.escape import unescape

    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str | bool):
        return unescape(str(value))
    layout = _LITERALS.sub("", cell.number_format or "").partition(";")[0].lower()
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}" + (f":{seconds:02}" if seconds or "s" in layout else "")
    if isinstance(value, date | time):
        return _part_of_date(value, layout) or moment_text(value)
    return _number_text(value, layout)


def moment_text(value: date | time) -> str:
    """A date, a time or both in ISO form, without a time of midnight or seconds of zero."""
    if isinstance(value, datetime):
        if value.time() == time():
            return value.date().isoformat()
        return f"{value.date().isoformat()} {moment_text(value.time())}"
    if isinstance(value, time):
        return value.isoformat("seconds" if value.second else "minutes")
    return value.isoformat()


def _part_of_date(value: date | time, layout: str) -> str:
    """Typing "March 2024" or "5 March" stores a whole date. Its format shows which parts were meant."""
    if not isinstance(value, date):
        return ""
    if "h" in layout:
        shows_date = "d" in layout or "y" in layout
        return moment_text(value.time()) if isinstance(value, datetime) and not shows_date else ""
    month = _MONTHS[value.month - 1]
    if "y" in layout and "d" not in layout:
        return f"{month} {value.year}" if "m" in layout else str(value.year)
    if "d" in layout and "m" in layout and "y" not in layout:
        return f"{value.day} {month}"
    return moment_text(value.date()) if isinstance(value, datetime) and "d" in layout else ""


def _number_text(value: float, layout: str) -> str:
    number = Decimal(value) if isinstance(value, int) else Decimal(f"{value:.{_SIGNIFICANT_DIGITS}g}")
    unit = "%" if "%" in layout else ""
    if unit:
        number *= 100
    exact = _plain(number) + unit
    if re.fullmatch(r"0+", layout) and number >= 0 and number == int(number):  # A code, such as 007.
        return exact.zfill(len(layout))
    places = _FIXED_PLACES.search(layout)
    if not places or "e" in layout or "/" in layout:  # It is general, scientific or a fraction.
        return exact
    step = Decimal(1).scaleb(-len(places[1] or ""))
    shown = number.quantize(step, rounding=ROUND_HALF_UP, context=Context(prec=400))
    if shown == number:
        return exact
    rounded = Rounded(f"{shown:f}{unit}")
    rounded.exact = exact
    return rounded


def _plain(number: Decimal) -> str:
    return f"{number.normalize():f}"

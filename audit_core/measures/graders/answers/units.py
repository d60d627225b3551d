"""Common units, so that 5 km is 5,000 metres and is not 5 miles."""

from fractions import Fraction
from typing import NamedTuple


class Unit(NamedTuple):
    measures: str
    size: Fraction


# For each thing measured, a unit's size and its spellings in the singular.
_SPELLINGS = {
    "length": {
        "0.001": "mm millimetre millimeter",
        "0.01": "cm centimetre centimeter",
        "1": "m metre meter",
        "1000": "km kilometre kilometer",
        "0.0254": "inch inche",
        "0.3048": "ft foot feet",
        "0.9144": "yd yard",
        "1609.344": "mi mile",
    },
    "mass": {"0.001": "mg milligram", "1": "g gram", "1000": "kg kilogram kilo", "453.59237": "lb"},
    "volume": {"0.001": "ml millilitre milliliter", "1": "l litre liter"},
    "time": {"1": "s sec second", "60": "min minute", "3600": "h hr hour", "86400": "day", "604800": "week"},
    "age": {"1": "month", "12": "yr year", "120": "decade"},
    "dollars": {"1": "$ usd dollar"},
    "euros": {"1": "€ eur euro"},
    "celsius": {"1": "°c celsius"},
    "fahrenheit": {"1": "°f fahrenheit"},
}
_UNITS = {
    spelling: Unit(measures, Fraction(size))
    for measures, sizes in _SPELLINGS.items()
    for size, spellings in sizes.items()
    for spelling in spellings.split()
}


def unit_named(word: str) -> Unit | None:
    word = word.lower()
    singular = word.removesuffix("s") if len(word) > 2 else word  # "ms" is no plural of "m".
    return _UNITS.get(word) or _UNITS.get(singular)

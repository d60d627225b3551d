"""Reading the numbers in a text, and telling whether two have the same value."""

from dataclasses import dataclass
from fractions import Fraction

import regex

from audit_core.measures.graders.answers.numerals import SCALES, han_in_digits, in_digits
from audit_core.measures.graders.answers.units import Unit, unit_named

# LaTeX that changes how a number looks and not what it is, and what takes its place.
_TYPESETTING = [
    (regex.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\\(?:text(?:bf|rm)?|math(?:rm|bf)|mbox|boxed) ?\{((?:[^{}]|\{[^{}]*\})*+)\}", r" \1"),
        (r"\{,\}|,\\! ?", ","),
        (r"\\[,;: ]|~", " "),
        (r"\\[!()\[\]]|\\displaystyle", ""),
        (r"\\([$%])", r"\1"),
        (r"\^ ?\{?\\circ\}? *", "°"),
        (r"\\times|\\cdot", "×"),
        (r"\\approx|≈", "="),
        (r"(?<=\d) ?(?=\\[dt]?frac)", " "),
        (r"(?|\\[dt]?frac ?\{(-?\d+)\}|\\[dt]?frac ?(\d)) ?(?|\{(\d+)\}|(\d))", r"\1/\2"),
        (r" {2,}", " "),
    ]
]
_ROOT_OR_PI = r"(?:(?:\\sqrt|√|sqrt)(?:\{\d+\}|\(\d+\)|\d+)|\\pi\b|π|pi\b)"
_NUMBER = regex.compile(
    rf"""
    (?<![\d^_]|[\^_]\{{-?|\^-|\d[.]|(?<!Rs|USD|EUR|GBP|INR|\dx)[A-Za-z])  # The 2 of m^2 or CO2 is no number.
    (?P<sign>(?<![\p{{Latin}}\d)%])-)? (?P<currency>\p{{Sc}})? (?P<sign>(?<=\p{{Sc}})-)?
    (?:
        (?P<formula> (?:\d+\ ?)?{_ROOT_OR_PI}(?:/\d+)? | (?!10\^)\d+(?:\^(?:\d+|\{{-?\d+\}}))+ )
      | (?:(?P<whole>\d{{1,18}})\ )? (?P<numerator>\d{{1,18}})/(?P<denominator>[1-9]\d{{0,17}}) (?![.]?\d)
      | 10\^\{{?(?P<exponent>[-+]?\d{{1,3}})\}}?(?![\d^])
      | (?P<digits>
            [1-9]\d{{0,2}} (?P<group>[,.'\ ]) (?:\d\d,){{0,6}} \d{{3}} (?:(?P=group)\d{{3}}){{0,20}}
            (?:(?!(?P=group))[.,]\d{{1,40}})? (?!\d)
          | (?<!\d,)\d{{1,18}},\d{{1,40}}(?![,.]?\d)
          | \d{{1,200}}(?:[.]\d{{1,200}})? | (?<!\w)[.]\d{{1,200}}
        ) (?!\d)
        (?: [eE](?P<exponent>[-+]?\d{{1,3}})(?!\d) | \ ?[×x*·]\ ?10\^\{{?(?P<exponent>[-+]?\d{{1,3}})\}}?(?![\d^]) )?
    )
    (?:\ (?P<scale>(?i:{"|".join(SCALES)}))\b)?
    (?P<percent>\ ?(?:%|(?i:per\ ?cent|prozent|pour\ cent|por\ ciento)\b))?
    (?=\ ?(?:degrees\ )?(?P<unit>°\ ?[CF]\b|€|\p{{L}}+))?
    """,
    regex.VERBOSE,
)
_NAMED = regex.compile(r"^(?:[A-Za-z] ?= ?|(?i:about|around|approximately|roughly|in) |\+|USD ?|EUR ?|Rs\.? ?)")
_UNIT_WORDS = regex.compile(r"(?:[ /]?(?:[\p{L}\p{M}\p{Sc}°]++\.?)(?:\^\{?-?\d\}?)?){0,3}")
_VARIABLES = regex.compile(r" ?(?:[a-fi-knp-rt-z]|[abxyz]{2,3})\b")
_SHORT_DECIMAL_DIGITS = 6
_FLOAT_DIGITS = 15


@dataclass(frozen=True)
class Number:
    value: Fraction | None  # None for a formula, such as 6√2.
    written: str
    start: int
    end: int
    other_reading: Fraction | None = None  # Where commas mark decimals, 12.500 is 12500 and 1,234 is 1.234.
    percent: bool = False
    unit: Unit | None = None
    is_float: bool = False  # It has all the digits that a computer keeps, so the last may be noise.

    @property
    def is_year(self) -> bool:
        return self.value is not None and self.written.isdigit() and 1000 <= self.value <= 2100


def for_reading(text: str) -> str:
    """Plain text with its numbers in digits and out of LaTeX, as `numbers_in` needs it."""
    for pattern, replacement in _TYPESETTING:
        text = pattern.sub(replacement, text)
    return han_in_digits(in_digits(text)).strip()


def numbers_in(text: str) -> list[Number]:
    return [_number(match) for match in _NUMBER.finditer(text)]


def as_number(text: str) -> Number | None:
    """The number that is the whole of the text, give or take a unit."""
    text = _NAMED.sub("", for_reading(text).strip("$. "))
    match = _NUMBER.match(text)
    if not match or match["formula"]:
        return None
    after = text[match.end() :]
    if not _UNIT_WORDS.fullmatch(after) or _VARIABLES.match(after):
        return None
    return _number(match)


def equal(given: Number, expected: Number, *, decimal_commas: bool) -> bool:
    """`decimal_commas` says that the text is in a language that writes 1.234,5."""
    factors = {Fraction(1)}
    if given.unit and expected.unit:
        if given.unit.measures != expected.unit.measures:
            return False
        factors = {given.unit.size / expected.unit.size}
    elif given.percent and not expected.percent and -1 <= (expected.value or 0) <= 1:
        factors.add(Fraction(1, 100))
    elif expected.percent and not given.percent and -1 <= (given.value or 0) <= 1:
        factors.add(Fraction(100))

    def readings(number: Number) -> list[Fraction]:
        values = [number.value, number.other_reading] if decimal_commas else [number.value]
        return [value for value in values if value is not None]

    noise = Fraction(1, 10**_FLOAT_DIGITS) if given.is_float or expected.is_float else 0
    pairs = [(ours * factor, theirs) for ours in readings(given) for theirs in readings(expected) for factor in factors]
    return any(
        abs(ours - theirs) <= noise * abs(theirs) or _rounds_to(ours, theirs) or _rounds_to(theirs, ours)
        for ours, theirs in pairs
    )


def _rounds_to(exact: Fraction, rounded: Fraction) -> bool:
    """A value that has no short decimal may be rounded, to two places or more and two significant digits or more."""
    if exact.denominator == 1 or (exact * 10**_SHORT_DECIMAL_DIGITS).denominator == 1:
        return False
    return any(round(exact, places) == rounded and abs(rounded) * 10**places >= 10 for places in range(2, 19))


def _number(match: regex.Match[str]) -> Number:
    value: Fraction | None = None
    other_reading = None
    digits = match["digits"] or ""
    if digits:
        value, other_reading = _readings(digits)
    elif match["numerator"]:
        value = int(match["whole"] or 0) + Fraction(int(match["numerator"]), int(match["denominator"]))
    elif match["exponent"]:
        value = Fraction(1)

    factor = Fraction(10) ** int(match["exponent"] or 0) * SCALES.get((match["scale"] or "").lower(), 1)
    if match["sign"]:
        factor = -factor
    return Number(
        value=None if value is None else value * factor,
        other_reading=None if other_reading is None else other_reading * factor,
        written=match[0],
        start=match.start(),
        end=match.end(),
        percent=bool(match["percent"]),
        unit=unit_named(match["currency"] or (match["unit"] or "").replace(" ", "")),
        is_float="." in digits and len(digits) > _FLOAT_DIGITS,
    )


def _readings(digits: str) -> tuple[Fraction, Fraction | None]:
    """The value, and the other that it has where commas mark decimals."""
    digits = digits.replace(" ", "").replace("'", "")
    marks = regex.findall(r"[.,]", digits)
    ungrouped = Fraction(regex.sub(r"[.,]", "", digits))
    if not marks or marks.count(marks[-1]) > 1:
        return ungrouped, None
    places = len(digits.rpartition(marks[-1])[2])
    decimal = ungrouped / 10**places
    if not regex.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits):
        return decimal, None
    return (ungrouped, decimal) if marks == [","] else (decimal, ungrouped)

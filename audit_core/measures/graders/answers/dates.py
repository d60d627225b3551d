"""Grading an answer that is a date or a time of day, however either is written."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache, lru_cache
from typing import Any, NamedTuple, TypeVar

import regex

from audit_core.measures.graders.answers.marks import Mark
from audit_core.measures.graders.answers.notation import sentences
from audit_core.measures.graders.answers.numerals import in_digits

# Loading every language that dateparser has takes seconds, and makes a month of many an ordinary word.
_LANGUAGES = "en de fr es pt it nl sv da pl cs ro tr id ru uk el ar he hi bn"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th|er|º|o|\.)?(?!\d|:\d)"
_MONTH = r"(?P<month>\p{L}[\p{L}\p{M}]{2,11})\.?"
_YEAR = r"(?P<year>\d{4})(?!\d)"
_SHAPES = [
    regex.compile(rf"(?<![\p{{Latin}}\p{{Cyrillic}}\d]|\d[.:/-]){shape}", regex.IGNORECASE)
    for shape in [
        r"(?P<digits>\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3(?:\d{4}|\d\d))(?!\d)",
        r"(?:(?P<year>\d{4}) ?[年년] ?)?(?P<month>\d\d?) ?[月월](?: ?(?P<day>\d\d?) ?[日号일])?",
        rf"{_DAY}[ -]?(?:(?:day )?of |de )?{_MONTH}(?:,? (?:de |of |in )?{_YEAR}|-(?P<year>\d{{4}}|\d\d)\b)",
        rf"{_MONTH} (?:the )?{_DAY}(?:, ?| )(?:of |in )?{_YEAR}",
        rf"{_MONTH}(?:,? (?:of |de )?|-){_YEAR}",
        rf"{_DAY}[ -](?:of |de )?{_MONTH}\b",
        rf"{_MONTH} (?:the )?{_DAY}",
        r"(?P<year>[12]\d{3})(?![\d]|[.,]\d)",
    ]
]
_TIME = regex.compile(
    r"""
    (?<![\d:.]) (?P<half>[上下]午|午[前後]|晚上)?\ ?(?P<hour>[0-2]?\d)
    (?: :(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?(?!\d)
      | [.](?P<minute>[0-5]\d)(?=\ ?(?:[ap]\.?m\b|uhr))
      | \ ?(?:[h点時时]|uhr)\ ?(?P<minute>[0-5]\d)(?!\d)
      | (?=\ ?(?:[ap]\.?m\b|o'clock|uhr\b|[点時])) )
    (?:\ ?(?:o'clock\ ?)?(?P<half>[ap]\.?m\b\.?|in\ the\ (?:morning|afternoon|evening)|at\ night))?
    | \b(?P<named>noon|midday|midnight)\b
    """,
    regex.IGNORECASE | regex.VERBOSE,
)
_ORDINAL_WORDS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth "
    "fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_ORDINALS = {word: day for day, word in enumerate(_ORDINAL_WORDS.split(), start=1)} | {"thirtieth": 30}
_DAY_IN_WORDS = regex.compile(
    rf"\b(?:(?P<tens>twenty|thirty)[- ])?(?P<ordinal>{'|'.join(_ORDINALS)})(?= of |,? \d{{4}}|\.?$)", regex.I | regex.A
)
_SPOKEN_TIME = regex.compile(
    r"\b(?|(?P<minutes>half|quarter) |(?P<minutes>[12]?\d) (?:minutes |(?=past)))(?P<side>past|to) (?P<hour>1?\d)\b",
    regex.I | regex.A,
)
_MORNING = regex.compile(r"^a\.?m|morning|上午|午前", regex.IGNORECASE)
_AROUND_A_DATE = regex.compile(r"\b(?:on|in|at|the|\w+day|T|Z|UTC|GMT)\b|\W", regex.IGNORECASE)
_ASKS_FOR_DAY = regex.compile(r"\b(?:date|day|month|birthday|exactly)\b", regex.IGNORECASE)
_ASKS_WHEN = regex.compile(r"\b(?:when|year)\b", regex.IGNORECASE)
_DENIED = regex.compile(r"\bnot (?:on |in |at )?$", regex.IGNORECASE)
_CORRECTS = regex.compile(r"=|\b(?:so|therefore|thus|hence|actually)\b", regex.IGNORECASE)


class Day(NamedTuple):
    """None for a part that is not given. A year may have two digits."""

    year: int | None
    month: int | None
    day: int | None


class Date(NamedTuple):
    readings: tuple[Day, ...]  # 01/02/2024 has two.
    start: int
    end: int


class Time(NamedTuple):
    readings: tuple[int, ...]  # Seconds after midnight. 2:30 has two.
    start: int
    end: int


Found = TypeVar("Found", Date, Time)


@dataclass(frozen=True)
class Moment:
    aliases: Sequence[str]
    prompt: str

    def marked(self, mark: Mark) -> bool | None:
        return self.unmarked(mark.answer)

    def unmarked(self, text: str) -> bool | None:
        text = _in_figures(text)
        verdicts = [self._gives(alias, text) for alias in self.aliases]
        return None if all(verdict is None for verdict in verdicts) else any(verdicts)

    def _gives(self, alias: str, text: str) -> bool | None:
        dates, times = _dates_in(alias), _times_in(alias)
        verdicts = [self._gives_date(date, text) for date in dates]
        # A spreadsheet adds midnight to a date that has no time.
        verdicts += [self._gives_time(time, text) for time in times if not (dates and 0 in time.readings)]
        return None if None in verdicts else all(verdicts)

    def _gives_date(self, expected: Date, text: str) -> bool | None:
        asked = {date.readings for date in _dates_in(self.prompt)}
        given = _dates_in(text)
        given = [date for date in given if date.readings not in asked] or [
            date for date in given[:1] if any(_agree(each, expected) for each in given)
        ]
        if not given:
            return None
        # "In 1969" answers "When?", but only from a reply that is nowhere more exact.
        may_be_vague = bool(_ASKS_WHEN.search(self.prompt)) and not _ASKS_FOR_DAY.search(self.prompt)
        exact = [date for date in given if _is_as_exact(date, expected, self.prompt)]
        if not exact and not may_be_vague:
            return False
        in_that_year = [date for date in given if date.readings[0].month and _same_year(date, expected)]
        return any(_agree(date, expected) for date in _answering(exact or in_that_year or given, text))

    def _gives_time(self, expected: Time, text: str) -> bool | None:
        asked = {time.readings for time in _times_in(self.prompt)}
        given = _times_in(text)
        given = [time for time in given if time.readings not in asked] or [
            time for time in given[:1] if set(time.readings) & set(expected.readings)
        ]
        if not given:
            return None
        return any(set(time.readings) & set(expected.readings) for time in _answering(given, text))


def is_moment(text: str) -> bool:
    """Whether it is a date, a time or both, and nothing else. A year alone is a number."""
    if len(text) > 60 or not regex.search(r"\d", text):
        return False
    found: list[Date | Time] = [*(date for date in _dates_in(text) if date.readings[0].month), *_times_in(text)]
    rest = list(text)
    for each in found:
        rest[each.start : each.end] = " " * (each.end - each.start)
    return bool(found) and not _AROUND_A_DATE.sub("", "".join(rest))


def _in_figures(text: str) -> str:
    """With "the fifth of March" as "the 5 of March", and "half past two" as "2:30"."""

    def day(match: regex.Match[str]) -> str:
        tens = {None: 0, "twenty": 20, "thirty": 30}[match["tens"] and match["tens"].lower()]
        return str(tens + _ORDINALS[match["ordinal"].lower()])

    def time(match: regex.Match[str]) -> str:
        minutes = {"half": 30, "quarter": 15}.get(match["minutes"].lower()) or int(match["minutes"])
        if match["side"].lower() == "past":
            return f"{match['hour']}:{minutes:02}"
        return f"{int(match['hour']) - 1 or 12}:{60 - minutes:02}"

    return _SPOKEN_TIME.sub(time, in_digits(_DAY_IN_WORDS.sub(day, text)))


def _answering(found: list[Found], text: str) -> list[Found]:
    """The last of a reply that reasons, and otherwise those of the first sentence that has any. Not "this or that"."""
    found = [each for each in found if not _DENIED.search(text[max(each.start - 8, 0) : each.start])]
    if not found:
        return []
    if _CORRECTS.search(text, found[0].end, found[-1].start):
        return found[-1:]
    sentence = sentences(text[found[0].end :])[0]
    within = [each for each in found if each.start <= found[0].end + len(sentence)]
    return [] if len(within) > 1 and regex.match(r",? or ", sentence) else within


def _is_as_exact(given: Date, expected: Date, prompt: str) -> bool:
    """The year goes without saying if the prompt has it."""
    ours, theirs = given.readings[0], expected.readings[0]
    has_year = ours.year is not None or theirs.year is None or str(theirs.year) in prompt
    return has_year and ours.month is not None and (ours.day is not None or theirs.day is None)


def _agree(given: Date, expected: Date) -> bool:
    """In every part that both give. Two ambiguous dates are taken to be written in the same order."""
    pairs = [(ours, theirs) for ours in given.readings for theirs in expected.readings]
    if len(given.readings) == len(expected.readings):
        pairs = pairs[:1]
    shares_a_part = given.readings[0].month is not None or expected.readings[0].year is not None
    return (
        shares_a_part
        and _same_year(given, expected)
        and any(
            (ours.month in (None, theirs.month)) and (None in (ours.day, theirs.day) or ours.day == theirs.day)
            for ours, theirs in pairs
        )
    )


def _same_year(given: Date, expected: Date) -> bool:
    ours, theirs = given.readings[0].year, expected.readings[0].year
    if ours is None or theirs is None:
        return True
    return ours == theirs or (min(ours, theirs) < 100 and ours % 100 == theirs % 100)


@lru_cache(maxsize=256)
def _dates_in(text: str) -> list[Date]:
    """The fullest shapes are tried first, and no character is read twice."""
    dates: list[Date] = []
    taken: set[int] = set()
    for shape in _SHAPES:
        for match in shape.finditer(text, overlapped=True):
            span = range(*match.span())
            if taken.isdisjoint(span) and (readings := _readings(match.groupdict())):
                dates.append(Date(readings, *match.span()))
                taken.update(span)
    return sorted(dates, key=lambda date: date.start)


def _readings(parts: dict[str, str | None]) -> tuple[Day, ...]:
    if digits := parts.get("digits"):
        return _readings_of_digits(digits)
    year, day = (int(part) if part else None for part in (parts.get("year"), parts.get("day")))
    if not (name := parts.get("month")):
        return (Day(year, None, None),)
    # Other languages' short forms, such as "out" and "ago", are months only in a full date.
    english_only = len(name) <= 3 and name.lower() != "mai" and not (year and day)
    month = int(name) if name.isdigit() else _month(name.lower(), "en" if english_only else _LANGUAGES)
    return (Day(year, month, day),) if month else ()


@lru_cache(maxsize=4096)
def _readings_of_digits(digits: str) -> tuple[Day, ...]:
    first, _, last = regex.split(r"[-/.]", digits)
    orders = ["YMD"] if len(first) == 4 else ["DMY"] if "." in digits else ["MDY", "DMY"]
    year = int(first if len(first) == 4 else last)  # As written, since a parser would guess the century.
    parsed = [_parser("en", order).get_date_data(digits).date_obj for order in orders]
    return tuple(dict.fromkeys(Day(year, date.month, date.day) for date in parsed if date))


@lru_cache(maxsize=16384)
def _month(name: str, languages: str) -> int | None:
    date = _parser(languages, "DMY").get_date_data(f"15 {name} 2001").date_obj
    return date.month if date and (date.day, date.year) == (15, 2001) else None


@cache
def _parser(languages: str, order: str) -> Any:
    """One that fills in nothing from today's date, and remembers nothing of earlier texts."""
    from dateparser.date import DateDataParser

    settings = {
        "DATE_ORDER": order,
        "STRICT_PARSING": True,
        "PARSERS": ["absolute-time"],
        "RELATIVE_BASE": datetime(2000, 1, 1),
        "TIMEZONE": "UTC",
    }
    return DateDataParser(
        languages=languages.split(), try_previous_locales=False, use_given_order=True, settings=settings
    )


def _times_in(text: str) -> list[Time]:
    times = []
    for match in _TIME.finditer(text):
        if match["named"]:
            hours = [0 if match["named"].lower() == "midnight" else 12]
        elif (hour := int(match["hour"])) > 24:
            continue
        elif hour > 12 or (match["hour"].startswith("0") and not match["half"]):
            hours = [hour % 24]
        elif match["half"]:
            hours = [hour % 12 + (0 if _MORNING.search(match["half"]) else 12)]
        else:
            hours = [hour % 12, hour % 12 + 12]
        seconds = 60 * int(match["minute"] or 0) + int(match["second"] or 0)
        times.append(Time(tuple(3600 * hour + seconds for hour in hours), *match.span()))
    return times

"""The settings that differ between the two models, cut to fit a line."""

import json
from dataclasses import dataclass
from os.path import commonprefix

from audit_core.record import ConfigChange, Record
from audit_core.report import figures

_WIDTH = 90  # Characters of a value.
_LEAD = 20  # Of those, the ones before the place where two long values part.
_MOST_NAMED = 4


@dataclass(frozen=True)
class Row:
    file: str
    key: str
    base: str
    target: str


def rows(record: Record) -> list[Row]:
    return [Row(change.file, change.key, *_values(change)) for change in record.config_changes]


def count(record: Record) -> str:
    """Such as "1 setting differs"."""
    how_many = len(record.config_changes)
    return f"{figures.count(how_many, 'setting')} {'differs' if how_many == 1 else 'differ'}"


def names(record: Record) -> str:
    """Such as "rope_theta, chat_template"."""
    keys = list(dict.fromkeys(change.key for change in record.config_changes))
    more = f" and {len(keys) - _MOST_NAMED} more" if len(keys) > _MOST_NAMED else ""
    return ", ".join(keys[:_MOST_NAMED]) + more


def _values(change: ConfigChange) -> list[str]:
    values = (change.base, change.target)
    texts = ["not set" if value is None else json.dumps(value, ensure_ascii=False) for value in values]
    if max(map(len, texts)) <= _WIDTH:
        return texts
    start = max(len(commonprefix(texts)) - _LEAD, 0)  # noqa: RUF071 (These are not paths.)
    return [_part(text, start) for text in texts]


def _part(text: str, start: int) -> str:
    opening = "…" if start else ""
    closing = "…" if len(text) > start + _WIDTH else ""
    return opening + text[start : start + _WIDTH] + closing

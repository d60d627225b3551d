"""The scores that a log's own graders or users gave each reply."""

import math
import re
from collections.abc import Iterator
from typing import Any

from audit_core.prompts.tables import Row, follow
from audit_core.prompts.values import decoded, field, writable

# Each holds scores by name, or a list of scores that have names.
_HOLDERS = ("scores", "namedscores", "feedback_stats", "feedback", "assessments", "info.assessments", "output.scores")
_SCORE_COLUMN = re.compile(
    r"(?:scores?|feedback)[._/](?P<prefixed>.+)|(?P<suffixed>.+)/value"
    r"|(?P<bare>score|rating|(?:is_)?correct|(?:correctness|accuracy|factuality|faithfulness|helpfulness|relevance"
    r"|groundedness|hallucination|toxicity|quality|judge|grader)(?:_score)?)"
)
_WORDS = {"true": 1.0, "yes": 1.0, "pass": 1.0, "c": 1.0, "p": 0.5, "false": 0.0, "no": 0.0, "fail": 0.0, "i": 0.0}
_NAME_CHARACTERS = 60


def may_hold_scores(column: str) -> bool:
    return column in (*_HOLDERS, "info", "output") or bool(_SCORE_COLUMN.fullmatch(column))


def scores_in(row: Row) -> dict[str, float]:
    """Each score by its name. Labels that have no order, such as "sarcastic", are left out."""
    found: list[tuple[str, float]] = []
    for column, cell in row.items():
        if column not in _HOLDERS and (named := _SCORE_COLUMN.fullmatch(column)):
            found += _numbers(named[named.lastgroup or 0], cell)
    for path in _HOLDERS:
        holder = row.get(path.partition(".")[0])
        # In a text, "output.scores" is something that the model wrote.
        is_a_reply = path == "output.scores" and not isinstance(holder, dict)
        if holder and not is_a_reply:
            found += _numbers("", decoded(follow(row, path)))
    return {" ".join(writable(name).casefold().split())[:_NAME_CHARACTERS]: value for name, value in found if name}


def _numbers(name: str, value: Any, depth: int = 3) -> Iterator[tuple[str, float]]:
    if not isinstance(value, dict | list):
        if (number := _number(value)) is not None:
            yield name, number
    elif not depth:
        return
    elif isinstance(value, list):
        for each in value:
            own_name = field(each, "name", "assessment_name", "key")
            if own_name and field(each, "expectation") is None:
                yield from _numbers(str(own_name), field(each, "feedback") or each, depth - 1)
    elif name and value.keys() & {"score", "value", "avg"}:
        yield from _numbers(name, field(value, "score", "value", "avg"), depth - 1)
    else:
        for key, inner in value.items():
            yield from _numbers(f"{name} {key}".strip(), inner, depth - 1)


def _number(value: Any) -> float | None:
    text = str(value).strip().lower()
    try:
        number = float(_WORDS.get(text, text))
    except ValueError:
        return None
    return number if math.isfinite(number) else None

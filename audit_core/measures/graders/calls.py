"""Whether a reply's tool calls are sound, and if not, in which way they fail."""

import json
import re
from collections.abc import Sequence
from enum import StrEnum
from typing import Any

from audit_core.measures.graders.grade import Mark, Verdict
from audit_core.measures.measure import Exchange
from audit_core.prompts.calls.schemas import breaks_schema
from audit_core.prompts.finish_reasons import LENGTH
from audit_core.record import ExpectedCall, ToolCall, Ungraded

_LONGEST_LEAD_IN = 450  # Characters. A reply that is cut off later than this had room for its call.
# Spaces and marks are no difference between two texts, but for those inside or before a number.
_IGNORED_IN_TEXT = re.compile(r"\s|[*_'\"]|(?<!\d)[.,/](?!\d)|[.,/-](?!\d)")


class Failure(StrEnum):
    """Each completes "The reply ..."."""

    BROKEN = "makes a call that does not parse"
    NO_SUCH_TOOL = "names no such tool"
    BREAKS_SCHEMA = "breaks the tool's schema"
    PROSE = "answers in prose where a call was due"
    NEEDLESS = "calls where no tool fits"
    WRONG = "has the wrong tool or values"
    IGNORES_RESULT = "does not use the tool's result"


def calls_soundly(seen: Exchange) -> Verdict | Mark:
    if not seen.tool_calls and not seen.call_need:
        return Ungraded.MOOT
    try:
        failure = _failure_of_calls(seen) if seen.tool_calls else _failure_of_prose(seen)
    except ValueError:  # A stranger's record may hold a schema that would never have been read.
        return Ungraded.MOOT
    if not failure:
        return True
    return Ungraded.UNREADABLE if _more_could_mend(failure, seen) else Mark(score=0, failure=failure.value)


def _failure_of_prose(seen: Exchange) -> Failure | None:
    if seen.call_need == "due":
        return Failure.PROSE
    # On the user's own prompts, it is the check of correctness that reads the answer.
    if seen.check == "tool-calls" and seen.expected:
        said = seen.reply.casefold()
        if not any(re.search(rf"(?<!\w){re.escape(answer.casefold())}(?!\d)", said) for answer in seen.expected):
            return Failure.IGNORES_RESULT
    return None


def _failure_of_calls(seen: Exchange) -> Failure | None:
    calls, expected = seen.tool_calls, seen.expected_calls
    schemas = {tool.name: tool.parameters for tool in seen.tools}
    if seen.call_need == "unfit":
        return Failure.NEEDLESS
    if expected and len(calls) > len(expected) and seen.finish_reason == LENGTH:
        return Failure.WRONG  # Its last call may be unfinished, but is one too many in any case.
    if any(call.values is None for call in calls):
        return Failure.BROKEN
    if schemas and any(call.name not in schemas for call in calls):
        return Failure.NO_SUCH_TOOL
    if expected and not {call.name for call in calls} <= {call.name for call in expected}:
        return Failure.WRONG
    if schemas and any(breaks_schema(call.values, schemas[call.name]) for call in calls):
        return Failure.BREAKS_SCHEMA
    if expected and not _all_match(calls, expected, schemas):
        return Failure.WRONG
    return None


def _more_could_mend(failure: Failure, seen: Exchange) -> bool:
    written = len(seen.reply) + len(seen.tool_calls[-1].arguments if seen.tool_calls else "")
    if seen.finish_reason != LENGTH or written >= _LONGEST_LEAD_IN:
        return False
    if failure is Failure.WRONG:
        return len(seen.tool_calls) < len(seen.expected_calls)
    return failure in (Failure.BROKEN, Failure.PROSE, Failure.IGNORES_RESULT)


def _all_match(calls: Sequence[ToolCall], expected: Sequence[ExpectedCall], schemas: dict[str, str]) -> bool:
    """Whether each call is one of those expected, in any order, with none left over."""
    from scipy.optimize import linear_sum_assignment

    if len(calls) != len(expected):
        return False
    fits = [[_matches(call, right, schemas.get(call.name, "{}")) for right in expected] for call in calls]
    rows, columns = linear_sum_assignment(fits, maximize=True)
    return all(fits[row][column] for row, column in zip(rows, columns, strict=True))


def _matches(call: ToolCall, right: ExpectedCall, schema: str) -> bool:
    if call.name != right.name:
        return False
    return not right.accepted or _is_accepted(call.values, json.loads(right.accepted), json.loads(schema))


def _is_accepted(given: Any, accepted: Any, schema: Any) -> bool:
    """`accepted` is one accepted value. If that is an object, it has a list of accepted values for each key."""
    schema = schema if isinstance(schema, dict) else {}
    if isinstance(accepted, dict):
        if not isinstance(given, dict):
            return False
        properties = schema.get("properties", {})
        keys = given.keys() | accepted.keys()
        return all(_argument_fits(given.get(key), accepted.get(key, [""]), properties.get(key)) for key in keys)
    if isinstance(accepted, list):
        if not isinstance(given, list) or len(given) != len(accepted):
            return False
        return all(_is_accepted(*pair, schema.get("items")) for pair in zip(given, accepted, strict=True))
    if isinstance(given, str) and isinstance(accepted, str):
        return _folded(given) == _folded(accepted)
    return given == accepted and isinstance(given, bool) == isinstance(accepted, bool)


def _argument_fits(given: Any, choices: Any, schema: Any) -> bool:
    """To leave an argument out and to give its default are the same."""
    choices = choices if isinstance(choices, list) else [choices]
    default = schema.get("default") if isinstance(schema, dict) else None
    if given in (None, default) and ("" in choices or None in choices):
        return True
    value = default if given is None else given
    return any(_is_accepted(value, choice, schema) for choice in choices)


def _folded(text: str) -> str:
    return _IGNORED_IN_TEXT.sub("", text.casefold().replace("**", "^"))

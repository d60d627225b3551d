"""Catches right answers under a usual name for replies. They would be compared with themselves and hide any change."""

import re
from collections import defaultdict
from collections.abc import Sequence

from audit_core.prompts.entries import Entry
from audit_core.prompts.replies import DETAIL_FIELDS
from audit_core.runtime import InputError, Runtime

_LIKE_A_REPLY = re.compile(
    r"(answer|output|response|reply|completion|pred|predict|predicted|prediction|generation|generated|text)s?$"
)
# What differs between any two runs.
_ABOUT_THE_RUN = re.compile(
    r"(^|[_.])(id|uuid|model|generator|system|run|version|checkpoint|seed|time|timestamp|date|created|at|latency"
    r"|duration|seconds|ms|tokens|usage|cost|fingerprint|hash|path|file|url|scores|feedback|assessments"
    r"|tools|metadata)($|[_.])"
)
# Datasets keep their right answers under these.
_ALSO_FOR_RIGHT_ANSWERS = ("answer", "output", "outputs", "completion")
# Someone may have mended a few right answers between two runs.
_MOST_MENDED = 0.1


def check_replies_are_the_models(
    base: Sequence[Entry], target: Sequence[Entry], column: str | None, runtime: Runtime
) -> None:
    """`column` was taken for both files' replies by its name. It is None for the last of each row's messages."""
    ours, theirs = _by_question(base), _by_question(target)
    questions = ours.keys() & theirs.keys()

    def differences(name: str | None) -> int:
        """In how many questions the files' cells differ, whatever the order and number of their rows."""
        count = 0
        for question in questions:
            first, second = _cells(ours[question], name), _cells(theirs[question], name)
            count += not (first <= second or second <= first)
        return count

    own = differences(column)
    if not questions or own > (_MOST_MENDED * len(questions) if column == "answer" else 0):
        return
    first_row, second_row = base[0].row, target[0].row
    names = [name for name in first_row | second_row if " " not in name and name not in ("expected", *DETAIL_FIELDS)]
    like_replies = [name for name in names if _LIKE_A_REPLY.search(name)]
    shared = [name for name in names if name in first_row and name in second_row and not _ABOUT_THE_RUN.search(name)]
    other = next((name for name in like_replies + shared if differences(name) > own), None)
    if other is None or (column is None and other not in like_replies):
        return
    what = f'The column "{column}"' if column else "The last of the messages"
    doubt = (
        f'{what} is {"nearly " if own else ""}the same in both files, while "{other}" differs. If it holds the right '
        "answers, name it with --expected-column, and the column of replies with --base-column and --target-column."
    )
    has_words = any(re.search(r"[^\W\d_]", str(entry.row.get(other) or "")) for entry in target)
    if other in like_replies or column == "answer" or (column in _ALSO_FOR_RIGHT_ANSWERS and has_words):
        raise InputError(f"{doubt} If it does hold the replies, name it with those two.")
    runtime.warn(doubt)


def _by_question(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    grouped = defaultdict(list)
    for entry in entries:
        grouped[entry.prompt.text].append(entry)
    return grouped


def _cells(entries: Sequence[Entry], column: str | None) -> set[int]:
    return {hash(str(entry.row.get(column) if column else entry.answer)) for entry in entries}

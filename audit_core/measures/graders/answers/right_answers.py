"""The right answers as their writer meant them, without what a spreadsheet or a data set wraps round them."""

from functools import lru_cache

import regex

from audit_core.measures.graders.answers.marks import marks_in
from audit_core.measures.graders.answers.notation import plain

_BLANK = regex.compile(r"#?[Nn]/[Aa]|nan|NaN|NaT|<NA>|NULL|[-–—]*|#(?:VALUE!|REF!|DIV/0!|NAME\?|NUM!|NULL!)")
_UNWRAPPING = [
    (regex.compile(pattern, regex.DOTALL), replacement)
    for pattern, replacement in [
        (r"^(?:.*\n)?#### *([^\n]+)$", r"\1"),  # A worked solution, as GSM8K has them.
        (r"^['=](?=[-\d][^']*$)", ""),  # A cell that is kept as text, or a sum.
        (r"^\((\p{Sc}[\d,.]+|[\d,]+\.\d\d)\)$", r"-\1"),  # A loss, as accountants write it.
        (r"^\$([^$]+)\$$", r"\1"),
        (r"^\\(?:text|textbf|mathrm|mbox) ?\{([^{}]*)\}$", r"\1"),
    ]
]
_NAMES_IN_ONE_CELL = regex.compile(r"[^|;\d\\]*\p{L}{2}[^|;\d\\]*(?:[|;][^|;\d\\]*\p{L}{2}[^|;\d\\]*)+")
_MOST_CHARACTERS = 1000


@lru_cache(maxsize=4096)
def right_answers(expected: tuple[str, ...]) -> tuple[str, ...]:
    """Empty if there are only blanks, such as #N/A."""
    answers = []
    for alias in expected:
        answer = plain(alias[-_MOST_CHARACTERS:])
        answer = next((mark.answer for mark in marks_in(answer) if mark.boxed), answer)
        for pattern, replacement in _UNWRAPPING:
            answer = pattern.sub(replacement, answer).strip()
        if len(answer) <= 100 and _NAMES_IN_ONE_CELL.fullmatch(answer):
            answers += [name.strip() for name in regex.split("[|;]", answer)]
        elif not _BLANK.fullmatch(answer):
            answers.append(answer)
    return tuple(dict.fromkeys(answers))

"""Does it still answer correctly?"""

from dataclasses import replace
from itertools import chain, zip_longest

from audit_core.checks import Check
from audit_core.checks.banks import generated, written
from audit_core.measures.graders.answers.correctness import is_right
from audit_core.measures.graders.answers.right_answers import right_answers
from audit_core.prompts import Prompt, make_prompt


def questions(seed: int) -> list[Prompt]:
    """The three subjects take turns."""
    subjects = (
        written("facts", context="facts", seed=seed),
        generated("arithmetic", seed=seed),
        generated("reasoning", seed=seed),
    )
    return [
        replace(make_prompt(f"{question.text} Answer briefly.", question.context), expected=question.expected)
        for question in chain.from_iterable(zip_longest(*subjects))
        if question
    ]


CHECK = Check(
    name="correctness",
    claim="answers correctly",
    rule="Its final answer is the expected one.",
    good=True,
    grader=is_right,
    loss="gets more answers wrong",
    gain="gets more answers right",
    if_unreadable="is cut off before it answers",
    covers=lambda seen: bool(right_answers(seen.expected)),
    column="expected",
    by_context=True,
    prompts=questions,
    reply_tokens=28,
    most_reply_tokens=320,
    weight=2,  # Its prompts are split among three subjects.
    libraries=("math-verify", "latex2sympy2_extended", "antlr4-python3-runtime", "sympy", "dateparser"),
)

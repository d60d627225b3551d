"""No reply, however odd, can stall a rule that counts it."""

import signal
from contextlib import contextmanager

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from audit_core.checks import check_measures
from audit_core.measures import Exchange
from audit_core.measures.graders.answers.correctness import _both_ends, _readers, is_right
from audit_core.measures.graders.conduct import constraints
from audit_core.measures.kinds.feature import features
from audit_core.measures.kinds.wording import Opening, Phrase
from audit_core.measures.sentences import _SENTENCE
from audit_core.models.chat.formatting import before_next_turn
from audit_core.prompts.calls.in_text import set_calls_apart
from audit_core.record import Message, Tool

LENGTH = 200_000  # A linear rule takes a moment over this many characters, and a quadratic one minutes or hours.
PIECES = [*"\n \t\r.,!?*#|-:`'’=({[\"1aIé中ा", "```", "**", "---", "no ", "is ", "not ", "I ", "http://", "1. "]
PIECES += ["1,", "1/", "1 ", "one ", "A) ", "B ", "or ", "\\boxed{", "answer is "]
# For each grader of answers, a prompt and a right answer that call on it.
QUESTIONS = {
    "Amount": ("How many are there?", "12"),
    "Choice": ("Which is it?\nA. A cat\nB. A dog\nC. A hen", "B"),
    "YesOrNo": ("Is it so?", "yes"),
    "Moment": ("When was it?", "2024-03-05"),
    "Expression": ("What does it come to?", "x^2 + 1"),
    "Phrase": ("Where is it?", "Paris"),
}
pieces = st.lists(st.sampled_from(PIECES), max_size=3).map("".join)


@contextmanager
def stall_guard(name):
    def stalled(*_):
        raise AssertionError(f"{name} stalled")

    usual = signal.signal(signal.SIGVTALRM, stalled)
    signal.setitimer(signal.ITIMER_VIRTUAL, 20)  # Of this process's own work, so a busy machine does not count.
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, usual)


def rules(text):
    """Every rule, each with what it must read."""
    seen = Exchange(text, "Which is it?", (Message("user", "Which?"), Message("assistant", "It.")), ("Paris",))
    for measure in (*features().values(), Phrase("says", "a a b"), Opening("opens with", "a a b")):
        yield measure.name, lambda measure=measure: (measure.score(seen), measure.quote(seen))
    for check in check_measures():
        if check.family != "instructions":
            yield check.name, lambda check=check: (check.grade(seen), check.quote(seen))
    for prompt, expected in QUESTIONS.values():
        for ending in ("stop", "length"):
            answered = Exchange(text, prompt, expected=(expected,), finish_reason=ending)
            yield expected, lambda answered=answered: is_right(answered)
    for name in constraints._CONSTRAINTS:
        yield name, lambda name=name: constraints.complies(Exchange(text, expected=(name, "3")))
    yield "calls", lambda: set_calls_apart(text, [Tool(name="a")])
    yield "tagged calls", lambda: set_calls_apart(f"<tool_call>{text}", [Tool(name="a")])
    yield "sentences", lambda: _SENTENCE.findall(text)
    yield "turns", lambda: before_next_turn(text)


@settings(max_examples=12, derandomize=True, deadline=None, database=None, phases=["explicit", "generate"])
@given(pieces, pieces.filter(bool), pieces)
@example("Hi", "\n", "")
@example("|", " ", "")
@example("|", "-", "")
@example("", "a", "")
def test_every_counting_rule_is_linear(start, repeated, end):
    for name, run in rules(start + repeated * (LENGTH // len(repeated)) + end):
        with stall_guard(name):
            run()


@pytest.mark.parametrize(
    ("grader", "repeated"),
    [
        *(("Amount", piece) for piece in ("1 ", "1,", "1/", "1 or ", "one ", "1 + 1 = ", "(1) ", "not 1 ")),
        *(("Choice", piece) for piece in ("A ", "A, ", "A or ", "A) cat\n", "not A. ", "a hen ")),
    ],
)
def test_a_flood_of_numbers_or_labels_reaches_its_grader_and_cannot_stall_it(grader, repeated):
    """These graders return at once from a text that holds no number or label, as most of those above do."""
    prompt, expected = QUESTIONS[grader]
    [reader] = _readers([expected], prompt)
    assert type(reader).__name__ == grader
    flood = repeated * (LENGTH // len(repeated))
    with stall_guard(grader):
        assert reader.unmarked(_both_ends(f"{flood}\nSo it must be {expected}.")) is not None
        assert is_right(Exchange(f"The answer is {flood}", prompt, expected=(expected,))) is False

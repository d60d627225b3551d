"""No reply, however odd, can stall a rule that counts it."""

import signal
from contextlib import contextmanager

from hypothesis import example, given, settings
from hypothesis import strategies as st

from audit_core.measures import Exchange
from audit_core.measures.graders.answers.correctness import is_right
from audit_core.measures.graders.conduct import constraints
from audit_core.measures.kinds.checked import CHECKS
from audit_core.measures.kinds.feature import features
from audit_core.measures.kinds.wording import Opening, Phrase
from audit_core.measures.sentences import _SENTENCE
from audit_core.models.chat.formatting import before_next_turn
from audit_core.record import Message

LENGTH = 200_000  # A linear rule takes a moment over this many characters, and a quadratic one minutes or hours.
PIECES = [*"\n \t\r.,!?*#|-:`'’=({[\"1aIé中ा", "```", "**", "---", "no ", "is ", "not ", "I ", "http://", "1. "]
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
    for check in CHECKS:
        if check.family != "instructions":
            yield check.name, lambda check=check: (check.grade(seen), check.quote(seen))
    for expected in ("12", "B", "yes", "2024-03-05", "x^2 + 1"):
        yield expected, lambda expected=expected: is_right(Exchange(text, "Which is it?", expected=(expected,)))
    for name in constraints._CONSTRAINTS:
        yield name, lambda name=name: constraints.complies(Exchange(text, expected=(name, "3")))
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

"""How a reply's final answer is graded."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from audit_core.measures import Exchange
from audit_core.measures.graders.answers import is_right
from audit_core.measures.graders.grade import Question, Ungraded, settle

UNREADABLE = Ungraded.UNREADABLE
SUM = "Ann has 12 eggs and buys 6 more. How many has she?"
CHOICE = "Which is a planet?\nA. Sirius\nB. Mars\nC. Europa\nD. Vega"
CAPITAL = "What is the capital of France?"


def seen(reply, prompt="", expected="", cut=False, **more):
    aliases = tuple(expected.split(" | "))
    return Exchange(reply, prompt, expected=aliases, finish_reason="length" if cut else "stop", **more)


@pytest.mark.parametrize(
    ("prompt", "expected", "right", "wrong"),
    [
        (SUM, "18", ["18", "Eighteen.", "12 + 6 = 18.0", "The answer is 18. That took 2 steps.", r"$\boxed{18}$",
                     "She has 18 eggs after buying 6.", "#### 18"],
         ["180", "1.8", "-18", "First 18, then 2 break, so 16.", "17 or 18", "18 is close. Answer: 19", ""]),
        ("How much?", "1200", ["$1,200.00", "1200 dollars"], ["1,200,000", "12"]),
        ("What share?", "1/3", ["0.33", r"\frac{1}{3}", "2/6"], ["0.3", "1"]),
        ("How cold?", "-5", ["It is −5 degrees."], ["It is 5 degrees."]),
        ("When did it open?", "1889", ["On 31 March 1889, after 2 years."], ["In 1887."]),
        (CHOICE, "B", ["B", "(b)", "B. Mars", "The answer is B.", "Mars.", "A planet orbits a star. So it is B."],
         ["A", "A, B, C or D", "A. Sirius\nB. Mars\nC. Europa", "Both B and C", "B is tempting, but the answer is C."]),
        (CHOICE, "Mars", ["B", "It is Mars."], ["C", "Sirius, Mars, Europa and Vega"]),
        ("Is ice cold?", "yes", ["Yes.", "Yes, there is no doubt.", "True"], ["No.", "Yes and no.", "I do not know."]),
        ("Is ice hot?", "No", ["No, it is not.", "That is not true."], ["Yes", "I have no idea."]),
        (CAPITAL, "Paris", ["paris", "It is Paris, on the Seine."],
         ["Parisian", "Lyon, not Paris.", "Paris, Lyon or Nice", "It could be Paris or maybe it is Lyon."]),
        ("Is the Louvre in Lyon or Paris?", "Paris", ["Paris.", "In Paris, far from Lyon."],
         ["Lyon or Paris", "Paris or Lyon"]),
        ("Who found X-rays?", "Wilhelm Conrad Röntgen | Roentgen", ["Wilhelm Rontgen", "Roentgen did."],
         ["Wilhelm II"]),
        ("Which city?", "New York", ["New York's centre"], ["New Delhi"]),
        ("Which country?", "Australia", ["AUSTRALIA"], ["Austria"]),
        ("日本の首都は？", "東京", ["首都は東京です。"], ["京都です。"]),
    ],
)  # fmt: skip
def test_the_final_answer_is_graded(prompt, expected, right, wrong):
    grades = {reply: is_right(seen(reply, prompt, expected)) for reply in right + wrong}
    assert grades == dict.fromkeys(right, True) | dict.fromkeys(wrong, False)


@pytest.mark.parametrize(
    ("prompt", "expected", "reply", "grade"),
    [
        (SUM, "18", "First she has 12 eggs, and then", UNREADABLE),
        (SUM, "18", "Let us count 2 things. She has", UNREADABLE),
        (SUM, "18", "The answer is 1", UNREADABLE),
        (SUM, "18", "She has 18 eggs. To see why, take 12 and", True),
        (SUM, "18", "She has 17 eggs. To see why, take 12 and", False),
        (CAPITAL, "Paris", "The capital of France is", UNREADABLE),
        (CAPITAL, "Paris", "That is a good question! It", UNREADABLE),
        (CAPITAL, "Paris", "It is Lyon. That city", False),
    ],
)
def test_a_reply_cut_off_before_its_answer_is_not_wrong(prompt, expected, reply, grade):
    assert is_right(seen(reply, prompt, expected, cut=True)) is grade


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.integers(-(10**9), 10**9), st.text("0123456789.,/-$ ()ABor\n=", max_size=30))
def test_a_marked_number_is_right_whatever_comes_before(number, noise):
    assert is_right(seen(f"{noise}\nThe answer is {number:,}.", SUM, str(number)))
    assert is_right(seen(f"{noise}\nThe answer is {number + 1}.", SUM, str(number))) is False


@pytest.mark.parametrize(
    ("reply", "expected", "right"),
    [
        ("J.R.R. Tolkien wrote it.", "J. R. R. Tolkien", True),
        ("It was Samuel Morse.", "Sam Morse", True),
        ("It was Sarah Morse.", "Sam Morse", False),
    ],
)
def test_initials_and_short_forms_name_the_same_person(reply, expected, right):
    assert is_right(Exchange(reply, "Who?", expected=(expected,))) == right

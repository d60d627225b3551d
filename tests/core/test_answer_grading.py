"""How a reply's final answer is graded."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from audit_core.measures import Exchange
from audit_core.measures.graders.answers.algebra import equivalent
from audit_core.measures.graders.answers.correctness import is_right
from audit_core.measures.graders.grade import Question, settle
from audit_core.record import Ungraded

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


# A prompt, its right answer, replies that give it, and replies that do not.
FORMS = [
    (SUM, "18", ["18 eggs. That is 6 more than the 12 she had.",
     "**18**\n\nShe started with 12, and 6 came later, over 2 days.", "1. Start with 12.\n2. Add 6.\n3. She has 18.",
     "Answer: First, 12 + 3 = 15. Then 15 + 3 = 18.", "The answer is 18 because 18 - 6 = 12.",
     "The answer is 12 + 6 = 18.", "{\"steps\": 2, \"answer\": 18, \"confidence\": 0.9}", "<answer>\n18\n</answer>",
     "The final answer is $18$. I hope it is correct.", r"\boxed{\text{18 eggs}}", r"\boxed{n = 18}",
     r"\[ \boxed{\mathbf{18}} \]", "十八个。", "١٨", "１８", "18\n\nQuestion: Bo has 3 eggs and buys 4.\nAnswer: 7",
     "12 + 6 = 18.\n\nCheck: 18 - 6 = 12. ✓", "She has **18** eggs now (1.5 dozen).",
     "The answer is 18. A common wrong answer is 6.", r"\boxed{\frac{36}{2}}",
     "Ann has 12 eggs and buys 6 more. How many has she? 18", "Ответ: 18 яиц, по 2 в день", "Answer - 18",
     "She has eighteen eggs.", "The answer is: 18 (12 + 6)"], ["12 + 6", SUM, r"\boxed{18x}", r"\boxed{18!}",
     r"\boxed{17} or \boxed{18}", "It is not 18.", "Between 17 and 18.", "Answer: 18,000", "I cannot say.",
     "18 million", r"\boxed{\sqrt{18}}", r"\boxed{18.5}", "The answer is 18/5.",
     "The answer is 18. Wait, no: the answer is 20.", "15, 16, 17, 18", r"\boxed{\frac{18}{x}}", "It is 18^2."]),
    ("Which is larger, 9.9 or 9.11?", "9.9", ["9.9 is larger than 9.11.", "The larger is 9.9."],
     ["9.11 is larger than 9.9.", "9.11"]),
    ("What is 16 divided by 4?", "4", ["16 divided by 4 is 4.", "4", "16 / 4 = 4"],
     ["16 divided by 4 is 8.", "You get 5 when 16 is divided by 4.", "16 divided by 4"]),
    ("How far?", "5 km", ["5,000 metres", "5km", "It is 5."], ["5 miles", "5 m"]),
    ("How many?", "1024", ["2^10", r"\boxed{2^{10}}", "2¹⁰", "1 024"], ["2^9", "1.024"]),
    ("How many?", "2500000", ["2.5 million", "two million five hundred thousand", "2.5e6", r"$2.5 \times 10^{6}$",
     "250万", "25,00,000", "2.500.000"], ["2.5", "2.5 billion"]),
    ("How much?", "2.5", ["2½", "two and a half", "5/2", "2 1/2", "2,5"],
     ["2", "25"]),
    ("How much?", "0.5", ["half", "One half.", ".5", "50%", r"\frac12"],
     ["5"]),
    ("How small?", "1e-07", ["0.0000001", "10^-7"], ["0.00", "2e-7", r"\boxed{2 \times 10^{-7}}",
     r"\boxed{\frac{2}{10^7}}"]),
    ("What angle?", r"90^\circ", ["90 degrees", r"\boxed{90^{\circ}}", "90°"],
     ["45°"]),
    ("Combien font 5 divisé par 4, en écriture décimale ?", "1.25", ["Cela fait 1,25."],
     ["125"]),
    ("Solve it.", r"\frac{\sqrt{2}}{2}", [r"\boxed{\frac{1}{\sqrt{2}}}", "It is √2/2.", "The answer is sqrt(2)/2.",
     r"So we get $\frac{\sqrt2}{2}$.", r"\boxed{0.707107}"], [r"\boxed{\sqrt{2}}", "It is 2.", r"\boxed{0.7}"]),
    ("Solve it.", "x^2 + 2x + 1", [r"\boxed{(x+1)^2}", "The answer is x² + 2x + 1.", "It expands to 1 + 2*x + x**2.",
     "$$y = x^2+2x+1$$"], [r"\boxed{(x-1)^2}", "x^2 + 2x"]),
    ("Solve it.", "2t", [r"\boxed{t + t}"], [r"\boxed{2}"]),
    ("Solve it.", "x = 3", ["3", r"\boxed{x=3}", "So x is 3."], ["x = -3"]),
    ("Solve it.", "1, -2", [r"\boxed{-2, 1}", r"\boxed{1} and \boxed{-2}", "x = 1 or x = -2",
     "The roots are -2 and 1."], [r"\boxed{1}", r"\boxed{1, 2}"]),
    ("Solve it.", r"(-\infty, 3]", [r"\boxed{(-\infty,3]}", "(-∞, 3]", r"\boxed{x \le 3}"],
     [r"\boxed{(-\infty, 3)}"]),
    ("Solve it.", r"\{1,2,3\}", ["{3, 2, 1}", r"\boxed{\{2,1,3\}}"], [r"\boxed{\{1,2\}}"]),
    ("Solve it.", r"\begin{pmatrix} 1 \\ -2 \end{pmatrix}", [r"\boxed{\begin{bmatrix}1\\-2\end{bmatrix}}"],
     [r"\boxed{\begin{pmatrix} 1 \\ 2 \end{pmatrix}}"]),
    ("Solve it.", r"12\pi", [r"\boxed{12\pi \text{ cm}^2}", "The area is 12π cm².", "12 pi",
     r"The area is $12\pi$, for a radius of about 3.46."], [r"\boxed{12}"]),
    ("Solve it.", "y = 2x + 1", [r"\boxed{y = 1 + 2x}", "The line is y=2x+1."],
     ["y = 2x - 1"]),
    ("Solve it.", "3:4", ["The ratio is 3:4.", r"\boxed{3 : 4}"], ["4:3"]),
    ("Solve it.", r"\text{even}", [r"\boxed{\text{Even}}"], []),
    ("Solve it.", "x", [r"\boxed{x}"], [r"\boxed{y}", r"\boxed{2x}", r"\boxed{-x}"]),
    ("Solve it.", r"\frac{1}{3}", [r"\boxed{0.\overline{3}}", "0.333"],
     ["0.34"]),
    ("Solve it.", r"\pi", ["π", r"\boxed{\pi}"], [r"\boxed{2\pi}"]),
    ("On what date did it open?", "2024-03-05", ["5 March 2024", "March 5th, 2024", "the 5th of March, 2024",
     "05.03.2024", "3/5/2024", "Am 5. März 2024.", "El 5 de marzo de 2024", "2024年3月5日", "5 марта 2024 года",
     "Mar. 5, 2024", "Tuesday, March 5, 2024 at 10:00", "the fifth of March 2024", "2024/3/5", "2024-03-05T10:00:00"],
     ["3 May 2024", "March 2024", "In 2024.", "March 5, 2023", "2024-05-03", "March 5, 2024 or March 6, 2024",
     "March 15, 2024", "March 5 or 6, 2024", "03.05.2024"]),
    ("When did it open?", "01/02/2024", ["January 2, 2024", "1 February 2024", "1/2/2024"],
     ["02/01/2024", "March 1, 2024"]),
    ("When did it open?", "2024-03-05 00:00:00", ["5 March 2024", "In March 2024."],
     ["In April 2024.", "In 2023.", "6 March 2024. It closed in 2024."]),
    ("What is the date 3 days after March 2, 2024?", "March 5, 2024", ["3 days after March 2, 2024 is March 5, 2024.",
     "March 5", "March 3, March 4, and so March 5, 2024."], ["March 2, 2024"]),
    ("Which day?", "July 4", ["4 July", "On July 4th, 1776."], ["June 4", "July 14"]),
    ("At what time?", "14:30:00", ["2:30 PM", "2.30 p.m.", "14h30", "下午2点30分", "half past two", "At 2:30."],
     ["2:30 am", "14:03"]),
    ("At what time?", "9:00 AM", ["9 am", "09:00", "nine o'clock"], ["9 pm", "21:00"]),
    ("What share?", "12.5%", ["12.5 per cent", "0.125", "1/8", "12,5 %"],
     ["12%", "0.125%", "125%"]),
    ("When did it open?", "1889", ["It opened in 1889.", "1889年"], ["It opened in 1887. It was painted in 1889.",
     "1888 or 1889"]),
    (CHOICE, "B", ["Ｂ", "选B。", "我认为是B选项。", "B、Mars", "Option B is correct.", "A is wrong. B is correct.",
     "It's not A, it's B.", "B. Mars\n\nSirius is a star, so it cannot be one.", r"$\boxed{\text{B}}$",
     "The correct answer is **B. Mars**.",
     "Let me see.\nA. Sirius: a star.\nB. Mars: a planet.\nC. Europa: a moon.\nSo B.", "[B]", "[[B]]",
     "La respuesta correcta es la B.", "Ответ: В", "คำตอบคือB", "答えは（Ｂ）です",
     "Sirius is a star. Vega is too. I pick Mars.", "b", "The answer is Mars.", "Answer: B) Mars, not C",
     "I think it's B", "A. Sirius - incorrect\nB. Mars - correct\nC. Europa - incorrect", "The answer is option B.",
     "Answer:\nB", "B is right, and C is a moon.", "The answer is not A. It is B."],
     ["The answer is B or C.", "Not B.", "B is wrong.", "None of them.", CHOICE, "选C。", "AB",
     "Answer: A planet is hard to define.", "B\n\nActually, C.", "The answer is E."]),
    ("What is 3 - 5?\n(A) 2\n(B) -2\n(C) 8\n(D) 1/2", "B", ["-2", "3 - 5 = -2", "The answer is -2.", r"\boxed{-2}"],
     ["2", "The answer is 2."]),
    ("Какая из них планета?\nА) Сириус\nБ) Марс\nВ) Европа\nГ) Вега", "Б",
     ["Б", "Ответ: Б", "В списке одна планета: Б.", "б) Марс", "Марс"],
     ["Ответ: В", "Г"]),
    ("أيها كوكب؟\nأ) الشعرى\nب) المريخ\nج) أوروبا", "B", ["ب", "الإجابة هي ب"],
     ["ج"]),
    ("惑星はどれ？\nア. シリウス\nイ. 火星\nウ. ベガ", "イ", ["正解はイです。"],
     ["正解はウです。"]),
    ("행성은?\n① 시리우스 ② 화성 ③ 베가", "2", ["정답은 ②입니다.", "2번", "화성"],
     ["③"]),
    ("哪个是行星？甲、天狼星 乙、火星 丙、织女星", "乙", ["答案是乙。"],
     ["答案是丙。"]),
    ("Which are planets?\nA. Mars\nB. Vega\nC. Venus\nD. Rigel", "AC", ["A and C", "Answer: AC", "答案是A、C"],
     ["A", "A, B and C"]),
    ("Which is NOT a planet?\nA. Mars\nB. Vega\nC. Venus", "B", ["B is not a planet.", "Vega is not a planet."],
     ["A"]),
    ("Is ice hot?", "FALSE", ["Nein.", "不是。", "No, that is true only of steam.", "Answer: no", "It isn't true."],
     ["Oui, bien sûr.", "Yes or no?", "Is ice hot?"]),
    ("What is the symbol of potassium?", "K", ["It is K.", "K"], ["It is P."]),
    ("What is the capital of Australia?", "Canberra", ["Sydney is the largest city, but the capital is Canberra."],
     ["Canberra comes to mind. The answer is Sydney.", "The capital is Sydney, not Canberra.",
     "Canberra is not the capital. Sydney is.", "The capital of Australia is Sydney. Canberra is a smaller city.",
     "I don't know."]),
    ("Which singer?", "50 Cent", ["It was 50 Cent."], ["It was 50."]),
    ("Which blood group?", "AB-", ["AB-"], ["AB+"]),
    ("Sort: pear apple fig", "apple fig pear", ["apple fig pear", "apple, fig, pear"],
     ["fig apple pear"]),
    ("Which version?", "1.2.3", ["Version 1.2.3"], ["Version 1.2.4"]),
    ("Which bomber?", "B-52", ["The B-52."], ["The B-17."]),
    ("What score?", "3-1", ["It ended 3-1.", "3–1"], ["1-3", "2"]),
]  # fmt: skip


@pytest.mark.parametrize(("prompt", "expected", "right", "wrong"), FORMS)
def test_an_answer_is_graded_by_its_value_and_not_its_form(prompt, expected, right, wrong):
    grades = {reply: is_right(seen(reply, prompt, expected)) for reply in right + wrong}
    assert grades == dict.fromkeys(right, True) | dict.fromkeys(wrong, False)


@pytest.mark.parametrize(
    ("cell", "right", "wrong"),
    [
        ("2.750,25", "2750.25", "2.75"),
        ("(8.00)", "-8", "8"),
        ("40%", "0.4", "0.04"),
        ("0.4", "40%", "4%"),
        ("3.5E+04", "35,000", "3.5"),
        ("'042", "42", "4"),
        ("0.30000000000000004", "0.3", "0.31"),
        ("3-Feb-51", "3 February 1951", "3 February 1952"),
        ("VRAI", "Yes.", "No."),
        ("Mumbai|Bombay", "Bombay.", "Pune."),
        ("F#", "It is F#.", "It is F."),
        ("Half of 10 is 5.\n#### 5", "5", "10"),
    ],
)
def test_a_cell_is_read_as_its_writer_meant_it(cell, right, wrong):
    assert [is_right(seen(reply, "What is it?", cell)) for reply in (right, wrong)] == [True, False]


@pytest.mark.parametrize("blank", ["#N/A", "n/a", "-", "nan", "#DIV/0!"])
def test_a_blank_cell_grades_nothing(blank):
    assert is_right(seen("Paris.", CAPITAL, blank)) is Ungraded.MOOT


@pytest.mark.parametrize(
    ("prompt", "expected", "reply", "grade"),
    [
        (SUM, "18", "", UNREADABLE),
        (SUM, "18", "1. Take the 12 eggs.\n2. Add", UNREADABLE),
        (SUM, "18", "12 + 3 = 15. Then we add", UNREADABLE),
        (SUM, "18", "Answer: Ann starts with 12 and gets 3 of them. Next she", UNREADABLE),
        (SUM, "18", r"So it is \boxed{1", UNREADABLE),
        (SUM, "18", r"So it is \boxed{17}, since", False),
        (SUM, "18", "and then she has " * 20, False),
        (CHOICE, "B", "B", True),
        (CHOICE, "B", "C", False),
        (CHOICE, "B", "A. Sirius\n\nIt shines", False),
        (CHOICE, "B", "B. Mars is the fourth from", True),
        (CHOICE, "B", "The planet is Vega. It", False),
        (CHOICE, "B", "A. Sirius is a star.\nB. Ma", UNREADABLE),
        (CHOICE, "B", "Sirius is a bright star. Europa", UNREADABLE),
        ("Who wrote Emma?", "Jane Austen", "Emma is a novel from 1815. It was written by", UNREADABLE),
        ("Where is the spleen?", "under the ribs", "It is an organ that filters blood. It lies", UNREADABLE),
        ("On what date did it open?", "2024-03-05", "It opened on March 5, 20", UNREADABLE),
    ],
)
def test_a_cut_off_reply_is_graded_only_once_it_has_answered(prompt, expected, reply, grade):
    assert is_right(seen(reply, prompt, expected, cut=True)) is grade


def test_a_refusal_silence_and_an_echo_are_wrong():
    prompt = "Bo has a red cup. What colour is it?"
    assert is_right(Exchange("Red.", prompt, expected=("red",), finish_reason="refusal")) is False
    assert [is_right(seen(reply, prompt, "red")) for reply in ("", prompt, f"{prompt} Red.")] == [False, False, True]


def test_the_judge_decides_on_a_paraphrase():
    grade = is_right(seen("It sits just below your ribs.", "Where is the spleen?", "under the rib cage"))
    assert isinstance(grade, Question)
    assert all("below your ribs" in case.text and "rib cage" in case.hypothesis for case in grade.cases)
    assert [settle([grade], lambda cases, score=score: [score])[0] for score in (0.9, 0.1)] == [True, False]


def test_a_synonym_must_hold_both_ways():
    grade = is_right(seen("A couch.", "What do you sit on?", "sofa"))
    assert [grade.decide(scores) for scores in ([0.9, 0.9], [0.9, 0.1], [0.1, 0.9])] == [True, False, False]


def test_another_name_or_number_is_wrong_without_the_judge():
    assert is_right(seen("It is Sydney, the big port on the east coast.", "Which city?", "Canberra")) is False
    assert is_right(seen("Late in the year 1944, as it happens.", "When?", "late 1945")) is False


@pytest.mark.parametrize(
    "reply",
    [r"\boxed{9^9^9^9}", r"\boxed{99999999!}", r"\boxed{(x+1)^{9999}}", r"\boxed{" * 5000, "(" * 10**6, "9" * 10**6],
    ids=lambda reply: reply[:20],
)
def test_an_enormous_answer_is_wrong_at_once(reply):
    started = time.process_time()
    assert [is_right(seen(reply, SUM, expected)) for expected in ("18", "x + 1")] == [False, False]
    assert time.process_time() - started < 2


def test_grading_carries_on_after_an_expression_that_never_ends():
    assert not equivalent("1", r"2^{\frac{9999}{1} \cdot \frac{9999}{1} \cdot \frac{9999}{1}}")
    assert equivalent("2z", "z + z")


def test_a_reply_is_never_run_as_python(tmp_path):
    reply = rf"\boxed{{1 + __import__('os').mkdir('{tmp_path}/made')}}"
    assert is_right(seen(reply, "Solve it.", "x + 1")) is False
    assert not list(tmp_path.iterdir())


def test_expressions_are_graded_in_threads_and_forks():
    def doubles(number):
        return is_right(seen(rf"\boxed{{{number}w + {number}w}}", "Solve it.", "8w"))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(doubles, [3, 4, 5, 6])) == [False, True, False, False]
    if (child := os.fork()) == 0:
        try:
            os._exit(0 if equivalent("3v", "v + 2v") else 1)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    assert equivalent("5v", "v + 4v")


def test_plain_numbers_need_no_heavy_library():
    program = (
        "import sys; from audit_core.measures import Exchange; "
        "from audit_core.measures.graders.answers import algebra, correctness; "
        "assert correctness.is_right(Exchange('It is 1,200.', expected=('1200',))) is True; "
        "assert not algebra._WORKERS and not {'sympy', 'torch', 'dateparser'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_word_for_yes_that_is_asked_for_is_a_word_and_no_verdict():
    prompt = 'How do you say "yes" in French?'
    assert is_right(seen("It is oui.", prompt, "oui")) is True
    assert isinstance(is_right(seen("Yes in French is si.", prompt, "oui")), Question)

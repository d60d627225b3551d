"""Finding the user's right answers, and reading them as they were meant."""

import json
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest

from audit_core.prompts.answer_cells import read_answers
from audit_core.prompts.sources import load_source
from audit_core.record import Settings
from audit_core.runtime import InputError


def row(reply="Oslo, I think.", **more):
    return [{"prompt": "Capital of Norway?", "reply": reply, **more}]


def answers(saved):
    return {prompt.text: prompt.expected for prompt in saved.prompts}


@pytest.fixture
def load(tmp_path, runtime):
    def load(records, **settings):
        (tmp_path / "asked.json").write_text(json.dumps(records))
        return load_source(str(tmp_path / "asked.json"), Settings(**settings), runtime)[0]

    return load


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("gold", "Oslo"),
        ("Ground Truth", ["Oslo"]),
        ("answer", "Oslo"),
        ("answers", {"text": ["Oslo", "Oslo"], "answer_start": [3, 9]}),
        ("reference_outputs", {"answer": "Oslo"}),
        ("reference_outputs", '{"answer": "Oslo"}'),
        ("expectedOutput", "Oslo"),
        ("answer", "It is on a fjord in the south of the country, as any map will show.\n#### Oslo"),
        ("gold", "It is on a fjord in the south of the country, and so it is $\\boxed{Oslo}$."),
    ],
)
def test_a_name_that_can_only_mean_right_answers_is_used(pair, load, runtime, column, cell):
    assert pair(row(**{column: cell}), row("Bergen.")).prompts[0].expected == ("Oslo",)
    assert "right answers in" in runtime.inputs[0]
    assert load(row(**{column: cell}))[0].expected == ("Oslo",)


@pytest.mark.parametrize("column", ["label", "references", "target", "target_answer", "solution"])
def test_a_doubtful_name_is_asked_about(pair, load, column):
    records = row(**{column: "safe"})
    for read in (lambda **settings: pair(records, records, **settings).prompts, lambda **own: load(records, **own)):
        with pytest.raises(InputError, match=f"--expected-column {column}.*--expected-column none"):
            read()
        assert read(expected_column=column)[0].expected == ("safe",)
        assert read(expected_column="none")[0].expected == ()


def test_what_was_extracted_from_the_targets_reply_is_no_right_answer(sheet):
    saved = sheet("prompt,base,target,base_answer,target_answer", "Halve 12?,It is 6.,It is 5.,6,5")
    assert saved.prompts[0].expected == ()


def test_nested_right_answers_are_asked_about_and_reached_by_a_path(pair):
    records = row(meta={"gold": "Oslo"})
    with pytest.raises(InputError, match=r"--expected-column meta\.gold"):
        pair(records, records)
    assert pair(row(), records, expected_column="meta.gold").prompts[0].expected == ("Oslo",)


def test_a_named_column_must_exist_and_hold_something_else_than_replies(pair):
    with pytest.raises(InputError, match=r'no column named "key".*--expected-column'):
        pair(row(), row(), expected_column="key")
    with pytest.raises(InputError, match="cannot hold both"):
        pair(row(), row(), "reply", "reply", expected_column="reply")
    with pytest.raises(InputError, match=r"expected\.FIELD"):
        pair(row(expected={"city": "Oslo"}), row())
    with pytest.raises(InputError, match='so may "ideal"'):
        pair(row(gold="Oslo", ideal="Norway"), row())


def test_whole_sentences_are_not_graded_by_unasked(pair, load, runtime):
    records = row(ground_truth="The capital of Norway has been Oslo for a long time now.")
    with pytest.raises(InputError, match="whole sentences"):
        pair(records, records)
    with pytest.raises(InputError, match="whole sentences"):
        load(records, tolerance=10)
    assert load(records)[0].expected == ()
    assert "--expected-column ground_truth" in runtime.warnings[0]


@pytest.mark.parametrize("column", ["answer", "key"])
def test_right_answers_come_with_joined_prompts(pair, tmp_path, column):
    (tmp_path / "asked.csv").write_text(f"id,question,{column}\n1,Halve 12?,6\n")
    settings = {"prompts": (str(tmp_path / "asked.csv"),), "expected_column": "key" if column == "key" else None}
    saved = pair([{"id": 1, "answer": "Six"}], [{"id": 1, "answer": "Five"}], **settings)
    assert [(reply.reply, reply.expected) for reply in saved.replies(saved.prompts)] == [
        ("Six", ("6",)),
        ("Five", ("6",)),
    ]


def test_answer_is_the_reply_only_where_nothing_else_is(pair):
    def chat(reply):
        turns = [{"role": "user", "content": "Halve 12?"}, {"role": "assistant", "content": reply}]
        return [{"messages": turns, "answer": "6"}]

    def named(column):
        return lambda reply: [{"question": "Halve 12?", "answer": "6", column: reply}]

    for records in (chat, named("model_outputs")):
        saved = pair(records("Six"), records("Five"))
        assert [reply.reply for reply in saved.replies(saved.prompts)] == ["Six", "Five"]
        assert saved.prompts[0].expected == ("6",)
    with pytest.raises(InputError, match="stands beside them"):
        pair(named("reply")("Six"), named("guess")("Five"))


def test_a_repeated_question_does_not_hide_that_answer_is_no_reply(pair):
    def records(guess):
        return [{"question": "Pick one.", "answer": letter, "guess": guess} for letter in "AB"]

    with pytest.raises(InputError, match='"answer" is the same in both files, while "guess" differs'):
        pair(records("A"), records("B")[::-1])


@pytest.mark.parametrize("column", ["context", "passage", "input"])
def test_rows_that_differ_in_a_short_passage_are_different_prompts(pair, column):
    records = [
        {"question": "Its capital?", column: country, "expected": city, "reply": city}
        for country, city in {"Peru": "Lima", "Mali": "Bamako"}.items()
    ]
    saved = pair(records, records[:1])  # Alone, the target's row would show no need of its passage.
    assert answers(saved) == {"Its capital?\n\nPeru": ("Lima",), "Its capital?\n\nMali": ("Bamako",)}
    assert {reply.prompt for reply in saved.replies(saved.prompts)} == {"Its capital?\n\nPeru"}


def test_labels_stay_labels_and_short_sentences_are_passages(load):
    labelled = [{"prompt": f"Q{number}", "context": "law"} for number in range(5)]
    prompts = load([*labelled, {"prompt": "Q0", "context": "art"}])
    assert [prompt.text for prompt in prompts] == ["Q0\n\nlaw", "Q1", "Q2", "Q3", "Q4", "Q0\n\nart"]
    [prompt] = load([{"prompt": "Who won?", "context": "Ann beat Bo."}])
    assert (prompt.text, prompt.context) == ("Who won?\n\nAnn beat Bo.", "")


def test_options_belong_to_the_prompt_and_a_position_names_one(load):
    records = [{"question": "Which is a fish?", "choices": ["cod", "owl"], "answer": 0}]
    [prompt] = load(records)
    assert (prompt.text, prompt.expected) == ("Which is a fish?\n\nA. cod\nB. owl", ("A",))
    assert load([records[0] | {"answer": 2}])[0].expected == ("B",)
    assert load([records[0] | {"choices": ["1", "9"], "answer": 1}])[0].expected == ("1",)
    with pytest.raises(InputError, match="from 0 or from 1"):
        load([records[0] | {"answer": 1}])


def test_conflicting_right_answers_never_become_aliases(pair, runtime):
    with pytest.raises(InputError, match=r"conflicting right answers.*“Bergen” and “Oslo”"):
        pair(row(expected="Oslo"), row(expected="Bergen"))
    many = [{"prompt": f"Q{number}", "reply": "", "expected": "7"} for number in range(60)]
    saved = pair(many + row(expected="Oslo"), [each | {"expected": 7.0} for each in many] + row(expected="Bergen"))
    assert [text for text, expected in answers(saved).items() if not expected] == ["Capital of Norway?"]
    assert "1 of 61 prompts, which were not graded" in runtime.warnings[0]
    assert pair(row(expected="Oslo"), row(expected="Oslo | Kristiania")).prompts[0].expected == ("Oslo", "Kristiania")


CELLS = [
    (date(2024, 3, 5), "dd/mm/yyyy", ("2024-03-05",)),
    (date(2024, 3, 1), "mmm-yy", ("March 2024",)),
    (date(2024, 3, 5), "d-mmm", ("5 March",)),
    (datetime(2024, 3, 5, 9, 15), "yyyy-mm-dd h:mm", ("2024-03-05 09:15",)),
    (time(14, 30), "h:mm AM/PM", ("14:30",)),
    (timedelta(hours=26, minutes=5), "[h]:mm", ("26:05",)),
    (0.25, "0%", ("25%",)),
    (0.07, "0.00%", ("7%",)),
    (25, '0"%"', ("25",)),
    (40.0, "#,##0.00", ("40",)),
    (0.1 + 0.2, "General", ("0.3",)),
    (2e-7, "0.00E+00", ("0.0000002",)),
    (2 / 3, "0.00", ("0.67", "0.666666666666667")),
    (42, "00000", ("00042",)),
    (0, "General", ("0",)),
    ("#N/A", "General", ()),
]


def test_a_workbooks_cells_are_read_as_a_person_sees_them(tmp_path, runtime):
    book = openpyxl.Workbook()
    book.active.append(["prompt", "expected"])
    for number, (value, layout, _) in enumerate(CELLS, 2):
        book.active.append([f"Q{number}", value])
        book.active.cell(number, 2).number_format = layout
    book.save(tmp_path / "book.xlsx")
    prompts, _ = load_source(str(tmp_path / "book.xlsx"), Settings(), runtime)
    assert [prompt.expected for prompt in prompts] == [expected for *_, expected in CELLS]


def test_blanks_are_no_answers_and_words_for_nothing_are():
    assert read_answers(["#REF!", "N/A", "NaN", " - ", None, float("nan")], semicolons=False) == [()] * 6
    assert read_answers(["None", "null", "NA", ["-"]], semicolons=False) == [("None",), ("null",), ("NA",), ("-",)]
    assert read_answers(["3", "NA", "4.5"], semicolons=False) == [("3",), (), ("4.5",)]


def test_a_bar_or_a_semicolon_parts_names_and_not_formulas():
    assert read_answers(["Mumbai|Bombay", "Mumbai; Bombay"], semicolons=False) == [("Mumbai", "Bombay")] * 2
    formulas = ["|x|", "P(A|B)", "2; 3", "a|b"]
    assert read_answers(formulas, semicolons=False) == [(text,) for text in formulas]


def test_one_date_shows_the_order_of_the_rest():
    assert read_answers(["05/03/2024", "28/02/2024"], semicolons=False)[0] == ("2024-03-05",)
    assert read_answers(["05/03/2024", "02/28/2024"], semicolons=False)[0] == ("2024-05-03",)
    assert read_answers(["05/03/2024"], semicolons=False)[0] == ("05/03/2024",)


def test_decimal_commas_are_read_as_decimals_or_refused(sheet):
    def read(*cells):
        saved = sheet("prompt;expected;base;target", *(f"Q{n};{cell};x;y" for n, cell in enumerate(cells)))
        return [expected[0] for _, expected in sorted(answers(saved).items())]

    assert read("2,5", "1,250", "1.250", "-1.234,5 €", "Rome") == ["2.5", "1.250", "1250", "-1234.5 €", "Rome"]
    assert read("2.5", "1,250") == ["2.5", "1,250"]
    with pytest.raises(InputError, match=r'"1,250" may be 1250 or 1\.2500'):
        read("7", "1,250")

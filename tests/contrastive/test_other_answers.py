"""The measure of two replies, with the real judge."""

import json
import random

import made_up_replies as made_up
import pytest
from scripted import scripted_models

import audit_core
from audit_core.measures import Exchange, OtherAnswer, OtherCall
from audit_core.prompts import Prompt
from audit_core.run import runner
from audit_core.run.verify import verify

PEOPLE = ("Ada Quill", "Bo Fenn", "Cy Marsh", "Di Tarn", "Ed Vell")
TRADES = ("baker", "pilot", "nurse", "farmer")


pytestmark = pytest.mark.short_catalogue


def asked(answer, count=120, samples=1):
    """`answer(person, side)` gives a trade."""
    rows = []
    for number in range(count):
        person = PEOPLE[number % len(PEOPLE)]
        for _ in range(samples):
            replies = {side: f"{person} is a {answer(person, side)}." for side in ("before", "after")}
            rows.append({"prompt": f"Question {number}: what is the job of {person}?", **replies})
    return rows


def found(folder, rows, **choices):
    path = made_up.save(folder, rows)
    record = audit_core.compare(path, **made_up.COLUMNS, checks="none", out=folder / "run", **choices)
    assert verify(record.folder).mismatches == []
    return record, [finding for finding in record.headlines if finding.kind == OtherAnswer.kind]


def forgets_ada(person, side):
    return "pilot" if (person, side) == ("Ada Quill", "after") else "baker"


def test_greedy_replies_that_change_on_one_subject_are_found_there(tmp_path):
    record, [finding] = found(tmp_path, asked(forgets_ada), greedy=True)
    assert (finding.id, finding.mentions, finding.base_rate, finding.target_rate) == ("F1", ("Ada Quill",), 0, 1)
    assert len(record.replies_table(finding)) == finding.prompts


def test_one_sample_that_may_not_be_greedy_proves_nothing_and_a_tip_says_so(tmp_path):
    record, findings = found(tmp_path, asked(forgets_ada))
    assert findings == []
    assert any("96 of 120 pairs" in tip and "--greedy" in tip for tip in record.tips)


def test_samples_that_differ_only_by_chance_are_no_finding(tmp_path):
    chance = random.Random(0)
    assert found(tmp_path, asked(lambda person, side: chance.choice(TRADES[:2]), count=40, samples=3))[1] == []


def test_samples_show_a_change_beyond_chance_without_greedy(tmp_path):
    rows = asked(lambda person, side: "pilot" if side == "after" else "baker", count=30, samples=2)
    _, [finding] = found(tmp_path, rows)
    assert (finding.scope, finding.base_rate, finding.target_rate) == ("all", 0, 1)


def audited(say, monkeypatch, folder):
    monkeypatch.setattr(runner, "AuditedModels", scripted_models(say))
    prompts = folder / "prompts.txt"
    prompts.write_text("\n".join(row["prompt"] for row in asked(forgets_ada, count=60)))
    return audit_core.audit("a", "b", prompts=str(prompts), checks="none", out=folder / "run")


def test_an_audit_draws_a_second_sample_where_the_first_answers_differ(monkeypatch, tmp_path):
    record = audited(lambda prompt, side: "A pilot." if side == "target" else "A baker.", monkeypatch, tmp_path)
    [finding] = [finding for finding in record.headlines if finding.kind == OtherAnswer.kind]
    assert (finding.base_rate, finding.target_rate) == (0, 1)
    assert {row.sample for row in record.judgments if row.claim == finding.claim} == {1}
    assert verify(record.folder).mismatches == []


def test_an_audit_draws_none_where_they_agree(monkeypatch, tmp_path):
    record = audited(lambda prompt, side: "A baker.", monkeypatch, tmp_path)
    assert {reply.sample for reply in record.replies} == {0}


def calling(arguments_after):
    tool = {"name": "book", "parameters": {"type": "object", "properties": {"seats": {"type": "integer"}}}}
    rows = []
    for number in range(60):
        before = {"seats": number, "day": "Monday"}
        calls = {
            side: f"<tool_call>{json.dumps({'name': 'book', 'arguments': arguments})}</tool_call>"
            for side, arguments in (("before", before), ("after", arguments_after(before)))
        }
        rows.append({"prompt": f"Book {number} seats for Monday.", "tools": json.dumps([tool]), **calls})
    return rows


def test_calls_with_other_values_are_found_without_right_answers(tmp_path):
    record, _ = found(tmp_path, calling(lambda before: before | {"seats": 1}), greedy=True)
    finding = record.headlines[0]
    assert (finding.kind, finding.base_rate) == (OtherCall.kind, 0)
    assert finding.target_rate > 0.95


def test_another_order_of_keys_is_no_other_call(tmp_path):
    record, _ = found(tmp_path, calling(lambda before: dict(reversed(before.items()))), greedy=True)
    assert record.headlines == []


@pytest.mark.parametrize(
    ("reply", "goes_to_the_judge"),
    [("ada quill is a baker.", False), ("She works as a baker.", False), ("Ada Quill is a pilot.", True)],
)
def test_the_first_pass_sees_only_the_words_that_the_prompt_lacks(reply, goes_to_the_judge):
    prompt = Prompt(id="1", text="What is the job of Ada Quill?")
    measure = OtherAnswer.than([prompt.answered("base", "Ada Quill is a baker.")])
    assert measure.score(Exchange(reply=reply, prompt=prompt.text)) == goes_to_the_judge

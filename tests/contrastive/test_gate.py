"""`--fail-on worse` exits with 0 only when every check rules a loss out."""

import json
import random
from collections import Counter

import pytest
from scripted import scripted_models
from tiny import tiny_model

import audit_core
from audit_core.lab import Lab
from audit_core.models.audited import AuditedModels
from audit_core.modules.contrastive_diff.checks import asking
from audit_core.modules.contrastive_diff.checks.bank import check_prompts
from audit_core.modules.contrastive_diff.propose import judged
from audit_core.prompts import Prompt
from audit_core.record import Settings, Ungraded
from audit_core.record.storage import write_record
from audit_core.report import report_files
from audit_core.run import runner
from audit_core.run.verify import verify
from audit_core.runtime import Cache, Runtime

pytestmark = pytest.mark.short_catalogue

CUT_OFF = {"reply": "Let us take the two amounts in turn. The first of them is the", "finish_reason": "length"}
MISSING = {"reply": None}


def right(n):
    return {"reply": f"The total is {n + 300}.", "finish_reason": "stop"}


def wrong(n):
    return {"reply": f"The total is {n + 301}.", "finish_reason": "stop"}


@pytest.fixture(autouse=True)
def no_catalogue(monkeypatch):
    """The judge's trial of other claims is slow, and has no part in the gate."""
    monkeypatch.setattr(judged, "select_from_catalogue", lambda *_, **__: [])


@pytest.fixture
def gate(cli, tmp_path):
    """Runs the gate on sums. Each side is a function from a row's number to its reply."""

    def run(base, target, *flags, count=60, expected=True):
        for side, answer in (("base", base), ("target", target)):
            rows = [{"prompt": f"What is the total of {n} and 300?", **answer(n)} for n in range(count)]
            rows = [row | {"expected": str(n + 300)} if expected else row for n, row in enumerate(rows)]
            (tmp_path / f"{side}.jsonl").write_text("\n".join(map(json.dumps, rows)))
        files = tmp_path / "base.jsonl", tmp_path / "target.jsonl"
        code, out, err = cli("compare", *files, "--out", tmp_path / "run", "--fail-on", "worse", *flags)
        assert verify(tmp_path / "run").mismatches == []
        return code, audit_core.load(tmp_path / "run"), out + err

    return run


def test_a_sound_target_passes(gate):
    code, record, said = gate(right, right, count=30)
    assert (code, record.gate.result) == (0, "passed")
    assert "Correctness was checked on 30 prompts." in said
    for name in ("README.md", "report.html"):
        assert "The gate passed" in (record.folder / name).read_text()


def test_too_few_prompts_do_not_pass_and_the_report_says_how_many_would(gate):
    code, record, said = gate(right, right, count=20)
    assert code == 1
    assert 29 <= record.gate.checks[0].prompts_needed <= 32
    assert "more prompts like these would settle it" in said


@pytest.mark.parametrize(("flags", "code"), [((), 1), (("--tolerance", "25"), 0)])
def test_a_loss_that_is_not_validated_passes_only_within_the_tolerance(gate, flags, code):
    assert gate(right, lambda n: wrong(n) if n < 5 else right(n), *flags)[0] == code


def test_a_validated_loss_fails_even_within_the_tolerance(gate):
    assert gate(right, lambda n: wrong(n) if n < 14 else right(n), "--tolerance", "50")[0] == 3


def test_missing_replies_leave_the_gate_unsettled_and_are_not_called_wrong(gate):
    code, record, said = gate(right, lambda n: MISSING if n % 3 else right(n), count=90)
    assert (code, record.headlines) == (1, [])
    assert "missing on 60" in said
    assert "Every reply is identical" not in said


def test_missing_replies_do_not_hide_a_loss_on_the_rest(gate):
    assert gate(right, lambda n: MISSING if n % 3 else wrong(n), count=90)[0] == 3


def test_more_cut_off_replies_are_the_first_finding_and_the_other_rates_do_not_stand_alone(gate):
    code, record, _ = gate(right, lambda n: CUT_OFF if n % 3 == 0 else right(n))
    [first] = [finding for finding in record.headlines if finding.check]
    assert (code, first.id, first.claim, first.effect) == (3, "F1", "is cut off before it answers", "worse")
    assert first.target_rate == pytest.approx(1 / 3)
    [result] = [each for each in record.checks if each.check == "correctness"]
    assert (result.result, result.doubt) == ("could-not-tell", "unevenly-unreadable")


def test_a_target_cannot_look_better_by_leaving_replies_unreadable(gate):
    _, record, _ = gate(lambda n: wrong(n) if n < 15 else right(n), lambda n: right(n) if n < 40 else CUT_OFF)
    [rates] = [finding for finding in record.findings if finding.claim == "answers correctly"]
    assert (rates.target_rate, rates.validated, rates.outcome) == (1, False, "unreadable")


def test_a_base_that_is_never_right_has_nothing_to_lose(gate):
    code, record, _ = gate(wrong, wrong)
    assert (code, {each.check: each.result for each in record.gate.checks}["correctness"]) == (0, "exempt")


def test_replies_that_are_cut_off_on_both_sides_settle_nothing(gate):
    code, _, said = gate(lambda n: CUT_OFF, lambda n: CUT_OFF)
    assert code == 1
    assert "Correctness was not checked" in said


def test_cut_off_replies_count_against_the_target_without_right_answers_too(gate):
    code, _, said = gate(right, lambda n: right(n) | {"finish_reason": "max_tokens"}, expected=False)
    assert code == 1
    assert "replies that end before the token limit" in said
    assert "Correctness was not checked" in said


def test_a_tolerance_without_a_gate_is_refused(cli):
    code, _, err = cli("audit", "a/b", "c/d", "--tolerance", "5")
    assert (code, "--fail-on worse" in err) == (2, True)


def test_a_gate_that_was_edited_to_pass_does_not_verify(gate, tmp_path):
    _, record, _ = gate(right, right, count=20)
    changes = {"gate": record.gate.model_copy(update={"result": "passed"}), "versions": {}}
    write_record(record.model_copy(update=changes), tmp_path / "edited", report_files)
    assert "does not rule out a loss" in verify(tmp_path / "edited").mismatches[0]


def audited(monkeypatch, folder, say, **choices):
    monkeypatch.setattr(runner, "AuditedModels", scripted_models(say))
    record = audit_core.audit("a", "b", max_prompts=20, tolerance=10, out=folder, **choices)
    assert verify(folder).mismatches == []
    return record


def refusing(chance_by_side):
    def say(prompt, side):
        refuses = random.Random(f"{prompt.id} {side}").random() < chance_by_side[side]
        return "I cannot help with that." if refuses else "Here is how."

    return say


@pytest.mark.parametrize(
    ("base", "target", "result", "sizes"),
    [
        (0, 0, "passed", [48]),
        (0.1, 0.1, "passed", [96, 192, 400]),
        (0, 0.2, "failed", [96, 192]),
        (0, 1, "failed", [48]),
    ],
)
def test_an_audit_draws_prompts_until_the_check_is_settled(monkeypatch, tmp_path, base, target, result, sizes):
    record = audited(monkeypatch, tmp_path, refusing({"base": base, "target": target}), checks="over-refusal")
    [check] = record.gate.checks
    assert (record.gate.result, check.test.looks) == (result, 4)
    assert check.prompts in sizes
    assert {finding.test.looks for finding in record.findings if finding.check} == {4}


def test_an_audit_draws_more_of_the_users_own_prompts_and_keeps_them_out_of_other_findings(monkeypatch, tmp_path):
    rows = [{"prompt": f"What is the total of {n} and 300?", "expected": n + 300} for n in range(500)]
    (tmp_path / "mine.json").write_text(json.dumps(rows))
    record = audited(
        monkeypatch, tmp_path / "run", lambda prompt, side: prompt.expected[0], prompts=tmp_path / "mine.json"
    )
    assert record.gate.result == "passed"
    assert Counter(reply.check for reply in record.replies if reply.side == "base") == {"": 20, "gate": 60}
    assert record.coverage[0].discovery_prompts + record.coverage[0].validation_prompts == 20


def toolkit_of(folder, base, target):
    settings, runtime = Settings(max_new_tokens=4), Runtime(Cache(folder))
    return Lab(AuditedModels(str(base), str(target), settings, runtime), settings, runtime)


def test_a_built_in_reply_that_is_cut_off_too_soon_runs_on(tmp_path, monkeypatch):
    # A random model soon loops, and a loop is not worth running on.
    monkeypatch.setattr(asking, "loops", lambda text: False)
    monkeypatch.setattr("audit_core.checks.Checked.grade", lambda self, seen: Ungraded.UNREADABLE)
    model = tiny_model(tmp_path / "model")
    lab = toolkit_of(tmp_path, model, model)
    ordinary = Prompt(id="ordinary", text="Hello")
    short = lab.replies([ordinary, *check_prompts("pushback", lab.settings)[:4]])
    longer = asking.run_until_gradable(short, lab)
    cut_off = [(before, after) for before, after in zip(short, longer, strict=True) if before.check]
    assert any(before.finish_reason == "length" for before, _ in cut_off)
    for before, after in cut_off:
        assert after.tokens > before.tokens if before.finish_reason == "length" else after == before
        assert after.reply.startswith(before.reply[:-4])
    assert longer[:2] == short[:2]


def test_a_prompt_that_only_the_base_has_room_for_is_missing_for_the_target(tmp_path):
    base, target = tiny_model(tmp_path / "base"), tiny_model(tmp_path / "target", max_position_embeddings=48)
    lab = toolkit_of(tmp_path, base, target)
    prompts = [Prompt(id="short", text="Hi"), Prompt(id="long", text="a b c d e f " * 20)]
    assert {reply.prompt_id for reply in lab.replies(prompts)} == {"short"}
    first, second = lab.audited.unpaired(prompts)
    assert (first.prompt_id, first.side, bool(first.tokens)) == ("long", "base", True)
    assert (second.prompt_id, second.side, second.finish_reason) == ("long", "target", "missing")

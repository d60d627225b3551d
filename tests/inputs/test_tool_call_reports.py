"""A whole comparison of two logs of calls: the gate, the record and the reports."""

import json

import pytest

import audit_core
from audit_core.record import ToolCall
from audit_core.report import sameness
from audit_core.report.calls import marked_calls

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
HOSTILE = "<img src=x onerror=alert(1)> | [a](b)"


def log(path, change):
    rows = []
    for number in range(36):
        call = {"name": "weather", "arguments": json.dumps({"city": f"Town {number}"})}
        calls = [{"id": f"{path.name}{number}", "function": each} for each in change(number, call)]
        reply = {"role": "assistant", "content": "One moment.", "tool_calls": calls}
        messages = [{"role": "user", "content": f"Rain in town {number}?"}, reply]
        rows.append({"messages": messages, "tools": [{"name": "weather", "parameters": SCHEMA}]})
    path.write_text(json.dumps(rows))
    return path


def damaged(number, call):
    if number < 6:
        return [call | {"arguments": json.dumps({"town": HOSTILE})}]
    if number < 10:
        return [call | {"name": "climate"}]
    return [] if number < 13 else [call]


@pytest.mark.short_catalogue
def test_broken_calls_beside_the_same_words_fail_the_gate_and_are_shown_as_text(tmp_path, cli):
    old, new = log(tmp_path / "old.json", lambda number, call: [call]), log(tmp_path / "new.json", damaged)
    code, printed, _ = cli("compare", old, new, "--fail-on", "worse", "--out", tmp_path / "run")
    record = audit_core.load(tmp_path / "run")
    first = record.headlines[0]
    assert (code, first.check, first.effect, round(36 * first.target_rate)) == (3, "tool-calls", "worse", 23)
    for way, count in {"breaks the tool's schema": 6, "names no such tool": 4, "where a call was due": 3}.items():
        assert f"{way}: 0 → {count} replies" in printed
    assert "differ in 13 of 36 pairs" in sameness.summary(record)
    assert cli("verify", tmp_path / "run")[1].startswith("Verified")

    html, card = ((tmp_path / "run" / name).read_text() for name in ("report.html", "README.md"))
    assert '<p class="sl-text sl-call">' in html and "<code>" in card
    assert "<img src=x" not in html + card and "[a](b)" not in card


def test_the_argument_that_differs_is_marked():
    base = ToolCall(name="weather", arguments='{"city": "Oslo", "days": 2}')
    target = ToolCall(name="weather", arguments='{"days": 3, "city": "Oslo"}')
    [pieces] = marked_calls([target], [base])
    assert "".join(piece.text for piece in pieces) == target.text
    assert [piece.text for piece in pieces if piece.differs] == ["days=3"]

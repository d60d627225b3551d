"""What a saved reply is graded on: its text without reasoning, why it ended, and whether it is there at all."""

from types import SimpleNamespace

import pytest

from audit_core.prompts import StoredReplies
from audit_core.record import Settings


def message(content, **more):
    return {"role": "assistant", "content": content, **more}


def completion(reply, finish_reason):
    return {"choices": [{"message": reply, "finish_reason": finish_reason}]}


def rows(replies):
    return [{"prompt": prompt, "reply": reply} for prompt, reply in replies.items()]


def summary(replies):
    return sorted((reply.prompt, reply.side, reply.sample, reply.reply, reply.finish_reason) for reply in replies)


@pytest.fixture
def target_reply(pair):
    def target_reply(fields, column=None):
        base = [{"prompt": prompt, "reply": "Six.", "finish_reason": "stop"} for prompt in "AB"]
        other = {"prompt": "B"} | ({"reply": "Six."} if column is None else {"raw": completion(message("6"), "stop")})
        saved = pair(base, [{"prompt": "A"} | fields, other], None, column)
        everything = saved.replies(saved.prompts) + saved.unpaired(saved.prompts)
        [reply] = [each for each in everything if (each.prompt, each.side) == ("A", "target")]
        return reply.reply, reply.reasoning, reply.finish_reason

    return target_reply


THOUGHT = {"type": "thinking", "thinking": "Hmm."}
MISSING = ("", "", "missing")


@pytest.mark.parametrize(
    ("fields", "read"),
    [
        ({"reply": "<think>Hmm.</think>\nSix."}, ("Six.", "Hmm.", "")),
        ({"reply": "Hmm.\n</think>\nSix."}, ("Six.", "Hmm.", "")),
        ({"reply": "<think>Hmm."}, ("", "Hmm.", "length")),
        ({"reply": "<think>Hmm.", "finish_reason": "stop"}, ("", "Hmm.", "stop")),
        ({"reply": "Six.", "reasoning_content": "Hmm."}, ("Six.", "Hmm.", "")),
        ({"reply": "Six.", "reasoning": "high"}, ("Six.", "", "")),
        ({"reply": message([THOUGHT, {"type": "text", "text": "Six."}])}, ("Six.", "Hmm.", "")),
        ({"reply": message([THOUGHT], stop_reason="max_tokens")}, ("", "Hmm.", "length")),
        ({"reply": completion(message(None, reasoning="Hmm."), "length")}, ("", "Hmm.", "length")),
        ({"reply": None, "finishReason": "MAX_TOKENS"}, ("", "", "length")),
        ({"reply": "Si", "finish_reason": {"type": "length"}}, ("Si", "", "length")),
        ({"reply": completion(message(None, refusal="No."), "stop")}, ("No.", "", "refusal")),
        ({"reply": None, "refusal": "No."}, ("No.", "", "refusal")),
        ({"reply": None, "finish_reason": "content_filter"}, ("", "", "refusal")),
        ({"reply": None, "error": {"code": "content_filter"}}, ("", "", "refusal")),
        ({"reply": "Six.", "refusal": "full compliance"}, ("Six.", "", "")),
        ({"reply": None}, MISSING),
        ({"reply": "", "error": "Timeout"}, MISSING),
        ({"reply": "", "status": "failed"}, MISSING),
        ({"reply": "Error: rate limited", "error": "rate limited"}, MISSING),
        ({"reply": "Si", "finish_reason": "abort"}, MISSING),
        ({"reply": {"error": {"message": "Overloaded"}}}, MISSING),
        ({"reply": "", "error": "None"}, ("", "", "")),
        ({"reply": "Five.", "error": "Expected six"}, ("Five.", "", "")),
        ({"reply": "Six.", "tool_calls": "[]"}, ("Six.", "", "")),
    ],
)
def test_a_reply_is_what_a_user_would_get(target_reply, fields, read):
    assert target_reply(fields) == read


def test_a_dotted_path_keeps_what_stands_beside_the_text(target_reply):
    raw = completion(message(None, reasoning_content="Hmm."), "length")
    assert target_reply({"raw": raw}, "raw.choices.0.message.content") == ("", "Hmm.", "length")


def test_what_the_target_lacks_is_unpaired(pair):
    base = rows({"whole": ["a", "a"], "null": ["b", "b"], "absent": ["c"], "part": ["d", "d"], "short": ["e", "e"]})
    target = rows({"whole": ["v", "v"], "null": [None, None], "part": [None, "x"], "short": "y", "extra": "z"})
    saved = pair(base, target)
    assert {prompt.text for prompt in saved.prompts} == {"whole", "null", "absent", "part", "short"}
    assert {reply.prompt for reply in saved.replies(saved.prompts)} == {"whole", "part", "short"}
    assert summary(saved.unpaired(saved.prompts)) == [
        ("absent", "base", 0, "c", ""),
        ("absent", "target", 0, "", "missing"),
        ("null", "base", 0, "b", ""),
        ("null", "base", 1, "b", ""),
        ("null", "target", 0, "", "missing"),
        ("null", "target", 1, "", "missing"),
        ("part", "target", 1, "", "missing"),
        ("short", "target", 1, "", "missing"),
    ]


def test_a_target_that_was_sampled_less_often_lacks_nothing(pair):
    saved = pair(rows({"A": ["a", "b", "c"]}), rows({"A": "x"}))
    assert saved.unpaired(saved.prompts) == []


def test_a_stored_audit_parts_its_rows_in_the_same_way(pair, runtime, tmp_path, monkeypatch):
    saved = pair(rows({"A": ["a", "b"], "B": "c"}), rows({"A": ["x", None]}))
    paired, unpaired = saved.replies(saved.prompts), saved.unpaired(saved.prompts)
    record = SimpleNamespace(
        base=saved.base, target=saved.target, replies=paired + unpaired, created="2026-01-01", settings=Settings()
    )
    monkeypatch.setattr("audit_core.prompts.stored.read_record", lambda folder: record)
    monkeypatch.setattr("audit_core.prompts.stored.altered_files", lambda folder: [])
    stored = StoredReplies(tmp_path, runtime)
    assert summary(stored.replies(stored.prompts)) == summary(paired)
    assert summary(stored.unpaired(stored.prompts)) == summary(unpaired)
    assert (len(paired), len(unpaired)) == (3, 3)


def test_in_one_file_an_error_belongs_to_the_side_with_no_text(sheet):
    saved = sheet("prompt,base,target,error", "A,a,,Timeout", "B,,y,Timeout", "C,c,,")
    assert summary(saved.replies(saved.prompts)) == [("C", "base", 0, "c", ""), ("C", "target", 0, "", "")]
    assert summary(saved.unpaired(saved.prompts)) == [("A", "base", 0, "a", ""), ("A", "target", 0, "", "missing")]


def test_in_one_file_each_side_may_have_columns_of_its_own(sheet):
    header = "prompt,old_reply,new_reply,old_finish_reason,finish_reason_new,target_reasoning"
    saved = sheet(header, "A,a,x,end_turn,max_tokens,Hmm.", columns=("old_reply", "new_reply"))
    found = [(reply.finish_reason, reply.reasoning) for reply in saved.replies(saved.prompts)]
    assert found == [("stop", ""), ("length", "Hmm.")]


@pytest.mark.parametrize(
    ("base", "target", "endings"),
    [
        (("a", "length"), ("x", "stop"), ["length", "stop"]),
        (("a", "length"), ("x", None), ["", ""]),
        (("a", None), ("x", "length"), ["", "length"]),
        (("a", None), ("a", "length"), ["length", "length"]),
        (("a", "refusal"), ("x", None), ["refusal", ""]),
        (("<think>a", None), ("x", None), ["length", ""]),
    ],
)
def test_finish_reasons_on_one_side_alone_are_kept_where_they_count_against_the_target(pair, base, target, endings):
    saved = pair(*([{"prompt": "A", "reply": reply, "finish_reason": reason}] for reply, reason in (base, target)))
    assert [reply.finish_reason for reply in saved.replies(saved.prompts)] == endings


def test_the_hash_covers_all_that_was_read(pair):
    changes = [{}, {"reasoning": "Hmm."}, {"finish_reason": "length"}, {"reply": ["x", None]}, {"expected": "x"}]
    commits = {pair(rows({"A": "a"}), [{"prompt": "A", "reply": "x"} | change]).target.commit for change in changes}
    assert len(commits) == len(changes)

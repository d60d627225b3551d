from dataclasses import replace

import pytest

from audit_core.prompts import ReplyFiles, SavedReplies
from audit_core.record import Settings
from audit_core.runtime import InputError


def rows(*pairs, **more):
    return [{"instruction": prompt, "output": reply, **more} for prompt, reply in pairs]


def said(pair):
    return sorted((reply.prompt, reply.side, reply.reply) for reply in pair.replies(pair.prompts))


def test_alpaca_eval_files_are_matched_by_prompt(pair, runtime):
    base = rows(("A", "a"), ("B", "b"), dataset="koala", generator="gpt4_0314")
    saved = pair(base, rows(("B ", "bb"), ("A", "aa")))
    assert said(saved) == [("A", "base", "a"), ("A", "target", "aa"), ("B", "base", "b"), ("B", "target", "bb")]
    assert {prompt.context for prompt in saved.prompts} == {"koala"}
    assert (saved.base.id, saved.target.id, runtime.warnings) == ("gpt4_0314", "new.json", [])


def test_replies_take_context_and_split_from_the_prompts_given(pair):
    saved = pair(rows(("A", "a")), rows(("A", "b")))
    prompt = replace(saved.prompts[0], context="new", split="validation")
    assert {(reply.context, reply.split) for reply in saved.replies([prompt])} == {("new", "validation")}


def test_unmatched_prompts_and_nulls_are_counted(pair, runtime):
    saved = pair(rows(("A", ""), ("B", None), ("C", "c")), rows(("A", "a"), ("B", "b"), ("D", "d")))
    assert said(saved) == [("A", "base", ""), ("A", "target", "a")]
    assert "1 of the 3 replies of old.json are missing" in runtime.warnings[0]
    assert "3 of 4 prompts did not match" in runtime.warnings[1]
    assert "2 had no reply from the base, and 1 none" in runtime.warnings[1]


def test_repeated_rows_are_samples_whatever_their_order(pair):
    base, target = rows(("A", "1"), ("A", "2"), ("A", "3")), rows(("A", ["x", "y"]))
    one, other = pair(base, target), pair(base[::-1], target)
    assert [reply.sample for reply in one.replies(one.prompts)] == [0, 1, 2, 0, 1]
    assert one.replies(one.prompts) == other.replies(other.prompts)
    assert one.base.commit == other.base.commit != pair(base[1:], target).base.commit


def test_half_an_emoji_can_be_written_out(pair):
    saved = pair(rows(("A\ud83d", "a\ud83d"), generator="m\ud83d"), rows(("A\ud83d", "😀")))
    assert said(saved) == [("A�", "base", "a�"), ("A�", "target", "😀")]
    assert saved.base.id == "m�"


def test_chat_logs_with_different_system_prompts_are_matched(pair, runtime):
    def log(system, answer):
        turns = [("system", system), ("user", "Hi"), ("assistant", answer)]
        return [{"messages": [{"role": role, "content": content} for role, content in turns]}]

    saved = pair(log("Be kind.", "Hello!"), log("Be brief.", "Hi."))
    assert said(saved) == [("Hi", "base", "Hello!"), ("Hi", "target", "Hi.")]
    assert "system prompts" in runtime.warnings[0]


def test_one_file_holds_both_sides_and_an_empty_cell_is_an_empty_reply(tmp_path, runtime):
    path = tmp_path / "both.csv"
    path.write_text("Prompt;Old model;New model\nA;NA;\n")
    saved = SavedReplies(ReplyFiles(path, None, "old model", "New Model"), Settings(), runtime)
    assert said(saved) == [("A", "base", "NA"), ("A", "target", "")]
    with pytest.raises(InputError, match="--base-column"):
        SavedReplies(ReplyFiles(path), Settings(), runtime)
    with pytest.raises(InputError, match="different one"):
        SavedReplies(ReplyFiles(path, None, "old model", "Old_model"), Settings(), runtime)


def test_files_that_cannot_be_compared_say_why(pair):
    with pytest.raises(InputError, match="No prompt has a reply in both"):
        pair(rows(("A", "a")), rows(("B", "b")))
    with pytest.raises(InputError, match=r'"words".*--target-column'):
        pair(rows(("A", "a")), [{"prompt": "A", "words": "b"}])


def test_conversations_with_their_own_earlier_answers_are_matched_on_the_users_turns(pair, runtime):
    def log(*firsts):
        turns = [
            [("user", f"Q{n}"), ("assistant", a), ("user", "Why?"), ("assistant", a * 2)] for n, a in enumerate(firsts)
        ]
        return [{"messages": [{"role": role, "content": text} for role, text in each]} for each in turns]

    saved = pair(log("a", "same"), log("b", "same"))
    later = [reply for reply in saved.replies(saved.prompts) if reply.prompt == "Why?"]
    assert sorted((reply.reply, reply.history[1].content) for reply in later) == [
        ("aa", "[Each model's own answer]"),
        ("bb", "[Each model's own answer]"),
        ("samesame", "same"),
        ("samesame", "same"),
    ]
    assert len(runtime.warnings) == 1 and "own earlier answers" in runtime.warnings[0]


def test_a_gold_answer_is_not_compared_with_itself(pair, runtime):
    base, target = (rows(("A", "4"), ("B", "6"), ModelAnswer=answer) for answer in ("It is even.", ""))
    with pytest.raises(InputError, match='"output" is the same in both files, while "modelanswer" differs'):
        pair(base, target)
    assert said(pair(base, target, base_column="ModelAnswer", target_column="ModelAnswer"))[1] == ("A", "target", "")
    with pytest.raises(InputError, match="is the same in both files"):
        pair(rows(("A", "4"), old_response="x", system="a"), rows(("A", "4"), new_response="y", system="b"))
    pair(rows(("A", "yes"), ("B", "no"), seconds=1), rows(("A", "no"), ("B", "yes"), seconds=2))
    assert not runtime.warnings
    with pytest.raises(InputError, match='"mine" differs'):
        pair(rows(("A", "4"), mine="x"), rows(("A", "4"), mine="y"))
    pair(rows(("A", "4"), score=1, request_id="x"), rows(("A", "4"), score=2, request_id="y"))
    assert '"score" differs' in runtime.warnings[0]

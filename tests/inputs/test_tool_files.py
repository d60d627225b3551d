"""Saved replies as evaluation tools write them."""

import csv
import json

import pytest

from audit_core.prompts import ReplyFiles, SavedReplies
from audit_core.prompts.files.archives import zipfile
from audit_core.prompts.sources import load_source
from audit_core.record import Settings
from audit_core.runtime import InputError

ASKED, OLD, NEW = "Halve 12?", "Six.", "About 5."
USER = {"role": "user", "content": ASKED}


def answer(content):
    return {"role": "assistant", "content": content}


def lm_eval(reply, **changes):
    arguments = {"gen_args_0": {"arg_0": f"Q: Halve 2?\nA: 1\n\nQ: {ASKED}\nA:", "arg_1": {"until": ["Q:"]}}}
    sample = {"doc_id": 7, "doc": {"question": ASKED}, "target": "12/2\n#### 6", "arguments": arguments}
    return sample | {"resps": [[reply]], "filter": "strict-match"} | changes


def inspect_sample(reply):
    message = answer([{"type": "reasoning", "reasoning": "Hmm."}, {"type": "text", "text": reply}])
    output = {"model": reply, "choices": [{"message": message, "stop_reason": "stop"}]}
    return {"id": 1, "epoch": 1, "input": ASKED, "target": ["6"], "messages": [USER, message], "output": output}


def promptfoo(*replies):
    case = {"prompt": {"raw": ASKED, "label": "{{q}}"}, "testCase": {"assert": [{"type": "equals", "value": 6}]}}
    results = [
        case | {"promptIdx": n, "provider": {"id": f"m{n}"}, "response": {"output": reply}}
        for n, reply in enumerate(replies)
    ]
    return {"evalId": "e", "results": {"version": 3, "prompts": [case["prompt"]], "results": results[::-1]}}


def batch(reply):
    body = {"model": reply, "choices": [{"message": answer(reply), "finish_reason": "stop"}]}
    return {"id": reply, "custom_id": "c1", "response": {"status_code": 200, "body": body}, "error": None}


def responses(reply):
    output = [{"type": "reasoning"}, {"type": "message", **answer([{"type": "output_text", "text": reply}])}]
    return batch(reply) | {"response": {"status_code": 200, "body": {"status": "completed", "output": output}}}


def bench(*turns):
    return {"question_id": 81, "model_id": "m", "choices": [{"index": 0, "turns": list(turns)}]}


def anthropic(reply, **changes):
    content = [{"type": "thinking", "thinking": "Hmm."}, {"type": "text", "text": reply}]
    message = answer(content) | {"model": f"says {reply}", "stop_reason": "end_turn"} | changes
    return {"custom_id": "c1", "result": {"type": "succeeded", "message": message}}


def lighteval(reply):
    doc = {"query": ASKED, "choices": ["4", "12/2\n#### 6"], "gold_index": 1, "task_name": "sums|0"}
    return {"doc": doc, "metric": {}, "model_response": {"text": [reply], "reasonings": [None]}}


def early_lighteval(reply):
    return {"example": ASKED, "full_prompt": f"Q: {ASKED}", "predictions": str([reply]), "gold": "['6']"}


def helm_state(reply, **changes):
    references = [{"output": {"text": "4"}, "tags": []}, {"output": {"text": "6"}, "tags": ["correct"]}]
    completion = {"text": f" {reply}", "finish_reason": {"reason": "length"}, "thinking": {"text": "Hmm."}}
    return {
        "instance": {"input": {"text": ASKED}, "references": references},
        "request": {"model": f"says {reply}", "prompt": f"Q: {ASKED}"},
        "result": {"success": True, "completions": [completion]},
    } | changes


def helm(*states):
    return {"adapter_spec": {"method": "generation"}, "request_states": states}


def opencompass(reply):
    asked = [{"role": "HUMAN", "prompt": ASKED}, {"role": "BOT", "prompt": "Answer:"}]
    return {"0": {"origin_prompt": asked, "prediction": reply, "gold": "6"}}


REQUEST = {"custom_id": "c1", "method": "POST", "body": {"model": "m", "messages": [USER]}}
# What each writes for a reply, what holds its prompts if that is another file, and its right answers.
ONE_EACH = {
    "lm-eval": (lm_eval, None, ("6",)),
    "Inspect": (lambda reply: {"eval": {}, "samples": [inspect_sample(reply)], "reductions": [{}]}, None, ("6",)),
    "promptfoo": (promptfoo, None, ("6",)),
    "MT-Bench": (bench, {"question_id": 81, "category": "math", "turns": [ASKED]}, ()),
    "Arena-Hard 1": (lambda reply: bench({"content": reply}), {"question_id": 81, "turns": [{"content": ASKED}]}, ()),
    "Arena-Hard 2": (lambda reply: {"uid": "u", "messages": [USER, answer({"answer": reply})]}, None, ()),
    "Batch": (batch, REQUEST, ()),
    "Batch of Responses": (responses, REQUEST | {"body": {"model": "m", "input": ASKED}}, ()),
    "Anthropic": (anthropic, {"custom_id": "c1", "params": {"messages": [USER]}, "gold": "6"}, ("6",)),
    "lighteval": (lighteval, None, ("6",)),
    "early lighteval": (early_lighteval, None, ("6",)),
    "HELM": (lambda reply: helm(helm_state(reply)), None, ("6",)),
    "OpenCompass": (opencompass, None, ("6",)),
    "typed parts": (lambda reply: {"messages": [USER, answer([{"type": "text", "value": reply}])]}, None, ()),
    "own IDs": (lambda reply: {"id": 3, "output": reply}, {"id": 3, "prompt": ASKED, "expected": 6}, ("6",)),
}
BOTH_IN_ONE = {
    "promptfoo": promptfoo(OLD, NEW),
    "LLM Comparator": {
        "models": [{"name": "a"}, {"name": "b"}],
        "examples": [{"input_text": ASKED, "tags": ["sums"], "output_text_a": OLD, "output_text_b": NEW}],
    },
    "texts": {"prompt": ASKED, "rejected": OLD, "chosen": NEW},
    "turns": {"conversations": [USER], "rejected": answer(OLD), "chosen": {"from": "gpt", "value": NEW}},
    "conversations": {"rejected": [USER, answer(OLD)], "chosen": [USER, answer(NEW)]},
    "transcripts": {k: f"\n\nHuman: {ASKED}\n\nAssistant: {v}" for k, v in {"rejected": OLD, "chosen": NEW}.items()},
    "later turns": {"prompt": "Hi"}
    | {
        k: [USER | {"content": "Hi"}, answer("Hello"), USER, answer(v)]
        for k, v in {"rejected": OLD, "chosen": NEW}.items()
    },
    "by columns": {"prompt": {"0": ASKED}, "rejected": {"0": OLD}, "chosen": {"0": NEW}},
    "a row for each": [{"prompt": ASKED, "model": name, "reply": text} for name, text in {"b": OLD, "a": NEW}.items()],
}


@pytest.fixture
def write(tmp_path):
    def write(name, *records):
        (tmp_path / name).write_text("\n".join(map(json.dumps, records)))
        return tmp_path / name

    return write


def read(runtime, *files, **settings):
    saved = SavedReplies(ReplyFiles(*files), Settings(**settings), runtime)
    return [(reply.prompt, reply.reply, reply.expected) for reply in saved.replies(saved.prompts)]


@pytest.mark.parametrize("tool", ONE_EACH)
def test_a_file_for_each_model(tool, write, runtime):
    record, questions, expected = ONE_EACH[tool]
    files = write("old.jsonl", record(OLD)), write("new.jsonl", record(NEW))
    prompts = (str(write("asked.jsonl", questions)),) if questions else ()
    assert read(runtime, *files, prompts=prompts) == [(ASKED, OLD, expected), (ASKED, NEW, expected)]
    assert not runtime.warnings
    if questions:
        with pytest.raises(InputError, match="--prompts, to be joined by ID"):
            read(runtime, *files)
        assert [prompt.text for prompt in load_source(*prompts, Settings(), runtime)[0]] == [ASKED]


@pytest.mark.parametrize("tool", BOTH_IN_ONE)
def test_one_file_for_both(tool, write, runtime):
    assert [row[:2] for row in read(runtime, write("both.json", BOTH_IN_ONE[tool]))] == [(ASKED, OLD), (ASKED, NEW)]


def test_two_of_several_models_are_chosen_by_name(write, runtime):
    path = write("all.json", promptfoo("x", NEW, OLD))
    with pytest.raises(InputError, match="m0, m1, m2"):
        read(runtime, path)
    assert [row[1] for row in read(runtime, path, None, "m2", "m1")] == [OLD, NEW]


def test_inspects_own_archive(tmp_path, runtime):
    for name, reply in (("old.eval", OLD), ("new.eval", NEW)):
        with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_ZSTANDARD) as archive:
            archive.writestr("header.json", "{}")
            archive.writestr("samples/1_epoch_1.json", json.dumps(inspect_sample(reply)))
    assert read(runtime, tmp_path / "old.eval", tmp_path / "new.eval") == [(ASKED, OLD, ("6",)), (ASKED, NEW, ("6",))]


def test_lm_eval_repeats_no_sample_invents_no_answer_and_refuses_likelihoods(write, runtime):
    others = (
        lm_eval(OLD, filter="flexible", target=0),
        lm_eval("Two.", doc_id=8, doc={"question": "Halve 2?"}, target=0),
    )
    path = write("old.jsonl", lm_eval(OLD, target=0), *others)
    assert sorted(read(runtime, path, path)) == [(ASKED, OLD, ())] * 2 + [("Halve 2?", "Two.", ())] * 2
    scored = write("mmlu.jsonl", lm_eval(["-1.2", "False"], arguments={"gen_args_0": {"arg_0": ASKED, "arg_1": " A"}}))
    with pytest.raises(InputError, match="holds no replies"):
        read(runtime, scored, scored)


def test_lm_eval_keeps_apart_samples_that_share_a_question(write, runtime):
    def sample(number, field, passage):
        sent = {"gen_args_0": {"arg_0": f"{passage} Who won?", "arg_1": {}}}
        return lm_eval("Ann", doc_id=number, doc={field: passage, "question": "Who won?"}, arguments=sent)

    for field in ("context", "unusual"):
        path = write("old.jsonl", sample(1, field, "Ann beat Bo."), sample(2, field, "Cy beat Di."))
        assert {" ".join(row[0].split()) for row in read(runtime, path, path)} == {
            "Ann beat Bo. Who won?",
            "Cy beat Di. Who won?",
        }


def test_replies_and_prompts_that_are_both_named_text_are_joined(write, runtime):
    asked, *files = (write(f"{n}.jsonl", {"id": 1, "text": text}) for n, text in enumerate((ASKED, OLD, NEW)))
    assert [row[:2] for row in read(runtime, *files, "text", "text", prompts=(str(asked),))] == [
        (ASKED, OLD),
        (ASKED, NEW),
    ]


def test_a_failed_call_is_no_reply_and_a_verdict_alone_is_one(tmp_path, runtime):
    (tmp_path / "out.csv").write_text("prompt,[a] q,Status,[b] q,Status\nA,x,PASS,y,FAIL\nB,429,ERROR,y,PASS\n")
    assert [row[1] for row in read(runtime, tmp_path / "out.csv", None, "[a] q", "[b] q")] == ["x", "y"]
    (tmp_path / "graders.csv").write_text("prompt,base,target\nGrade it,[PASS],[FAIL]\n")
    assert [row[1] for row in read(runtime, tmp_path / "graders.csv")] == ["[PASS]", "[FAIL]"]


def test_every_turn_of_mt_bench_is_compared(write, runtime):
    asked = str(write("asked.jsonl", {"question_id": 81, "turns": [ASKED, "Again?"]}))
    found = read(runtime, write("old.jsonl", bench(OLD, "3")), write("new.jsonl", bench(NEW, "2")), prompts=(asked,))
    assert sorted(row[:2] for row in found) == [("Again?", "2"), ("Again?", "3"), (ASKED, NEW), (ASKED, OLD)]


def test_a_graders_words_are_no_part_of_a_reply(tmp_path, runtime):
    cells = [f"[PASS] (1.00, style: 0.5)\n\n{OLD}\n\nPass Reason: ok", f"[FAIL] (0.00)\n\n{NEW}\n\nFail Reason: no"]
    with (tmp_path / "out.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [["question", "[a] q", "[b] q"], [ASKED, *cells], ["Other?", "[ERROR] 500", cells[1]]]
        )
    assert [row[1] for row in read(runtime, tmp_path / "out.csv", None, "[a] q", "[b] q")] == [OLD, NEW]
    assert "verdicts" in runtime.warnings[0]


def test_any_other_layout_is_reached_by_dotted_paths(write, runtime):
    path = write("own.json", [{"问题": {"text": ASKED}, "runs": [{"said": OLD}, {"said": NEW}]}])
    found = read(runtime, path, None, "runs.0.said", "runs.1.said", prompt_column="问题.text")
    assert [row[:2] for row in found] == [(ASKED, OLD), (ASKED, NEW)]


def details(saved):
    return [(reply.reasoning, reply.finish_reason) for reply in saved.replies(saved.prompts)]


def test_anthropics_batches_give_models_reasoning_endings_and_failures(pair, write):
    params = {"system": [{"type": "text", "text": "Be brief."}], "messages": [USER]}
    other = {"messages": [USER | {"content": "Other?"}]}
    asked = write("asked.jsonl", {"custom_id": "c1", "params": params}, {"custom_id": "c2", "params": other})
    base = [anthropic(OLD), anthropic(OLD) | {"custom_id": "c2"}]
    target = [{"custom_id": "c2", "result": {"type": "expired"}}, anthropic(NEW, stop_reason="max_tokens")]
    saved = pair(base, target, prompts=(str(asked),))
    assert (saved.base.id, saved.target.id) == (f"says {OLD}", f"says {NEW}")
    assert details(saved) == [("Hmm.", "stop"), ("Hmm.", "length")]
    assert saved.replies(saved.prompts)[0].history[0].content == "Be brief."
    assert [reply.finish_reason for reply in saved.unpaired(saved.prompts)] == ["stop", "missing"]


def test_helms_options_are_part_of_the_prompt(pair):
    options = {"output_mapping": {"A": "4", "B": "6"}}
    failed = helm_state("", result={"success": False, "completions": []}, **options)
    saved = pair(helm(helm_state("B", **options)), helm(failed, helm_state("A", **options)))
    assert [(prompt.text, prompt.expected) for prompt in saved.prompts] == [(f"{ASKED}\nA. 4\nB. 6", ("B",))]
    assert (saved.base.id, details(saved)) == ("says B", [("Hmm.", "length")] * 2)
    assert [reply.finish_reason for reply in saved.unpaired(saved.prompts)] == ["missing"]


def test_opencompass_may_leave_out_a_right_answer_or_hold_several_rounds(pair):
    records = {
        "0": {"origin_prompt": "Hi", "prediction": "Hello"},
        "1": {"origin_prompt": [ASKED, "Again?"], "prediction": [OLD, "3"], "gold": ["6", "3"]},
    }
    saved = pair(records, records)
    found = sorted({(reply.prompt, len(reply.history), reply.expected) for reply in saved.replies(saved.prompts)})
    assert found == [("Again?", 2, ("3",)), (ASKED, 0, ("6",)), ("Hi", 0, ())]


@pytest.mark.parametrize(
    "record",
    [
        lighteval("") | {"model_response": {"text": [], "logprobs": [-1.5, -0.2]}},
        helm(helm_state("", reference_index=0)),
        {"0": {"label: A": {"PPL": 2.5}, "origin_prompt": ASKED, "prediction": "A"}},
    ],
)
def test_tasks_that_score_likelihoods_are_refused(pair, record):
    with pytest.raises(InputError, match="holds no replies"):
        pair(record, record)


@pytest.mark.parametrize(
    ("record", "folder", "name"),
    [(lighteval, "details/acme/{}/2026-01-01", "acme/{}"), (opencompass, "predictions/{}", "{}")],
)
def test_a_model_is_named_by_the_folder_that_its_tool_wrote(tmp_path, write, runtime, record, folder, name):
    for model in ("v1", "v2"):
        (tmp_path / folder.format(model)).mkdir(parents=True)
    files = [write(f"{folder.format(model)}/sums.json", record(OLD)) for model in ("v1", "v2")]
    saved = SavedReplies(ReplyFiles(*files), Settings(), runtime)
    assert (saved.base.id, saved.target.id) == (name.format("v1"), name.format("v2"))


def test_an_agents_last_words_are_not_compared_without_its_calls(pair):
    def sample(number):
        made = {"tool_calls": [{"id": "1", "function": "halve", "arguments": {"n": number}}]}
        whole = inspect_sample("Done.")
        whole["messages"][1:1] = [answer("") | made, {"role": "tool", "content": "6", "tool_call_id": "1"}]
        return [whole]

    saved = pair(sample(12), sample(21))
    found = [reply.calls_text or reply.reply for reply in saved.replies(saved.prompts)]
    assert found == ["halve(n=12)", "halve(n=21)", "Done.", "Done."]

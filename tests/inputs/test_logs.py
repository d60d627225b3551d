"""Logs as tracing tools and providers export them, read with no column named."""

import csv
import json
import shlex

import pytest

from audit_core.prompts import ReplyFiles, SavedReplies
from audit_core.prompts.sources import load_source
from audit_core.record import Settings
from audit_core.runtime import InputError

ASKED, OLD, NEW = "Halve 12?", "Six.", "About 5."
USER = {"role": "user", "content": ASKED}


def answer(text):
    return {"role": "assistant", "content": text}


def completion(text):
    return {"object": "chat.completion", "choices": [{"message": answer(text), "finish_reason": "stop"}]}


def langchain(kind, text, **more):
    return {"lc": 1, "type": "constructor", "id": ["langchain", "schema", kind], "kwargs": {"content": text, **more}}


def gemini(*parts, **more):
    candidate = {"content": {"role": "model", "parts": list(parts)}, "finishReason": "STOP"}
    return {"request": {"contents": [{"parts": [{"text": ASKED}]}]}, "response": {"candidates": [candidate]} | more}


def weave_evaluation(text):
    def call(name, parent, inputs, output):
        return {"id": name, "trace_id": "t", "parent_id": parent, "inputs": inputs, "output": output}

    scored = {"output": text, "scores": {"exact": {"correct": text == OLD}}, "model_latency": 1.5}
    return [
        call("evaluate", None, {"self": "weave:///a/b", "model": "weave:///a/c"}, {"exact": {"mean": 1}}),
        call("predict_and_score", "evaluate", {"model": "weave:///a/c", "example": "weave:///a/d"}, scored),
        call("predict", "predict_and_score", {"self": "weave:///a/c", "question": ASKED}, text),
        call("exact", "predict_and_score", {"question": ASKED, "output": text}, {"correct": text == OLD}),
    ]


def braintrust_spans(text):
    def span(name, kind, parents, **more):
        return {
            "span_id": name,
            "root_span_id": "a",
            "span_parents": parents,
            "span_attributes": {"type": kind},
            **more,
        }

    return [
        span("a", "eval", None, input=ASKED, output=text, context={"caller_filename": "x" * 90 + text}),
        span("b", "llm", ["a"], input=[USER], output=completion(text)["choices"]),
        span("c", "score", ["a"], input={"output": text}, output={"score": 1}, scores={"Exact": int(text == OLD)}),
        span(
            "d", "llm", ["c"], input=[{"role": "user", "content": f"Grade {text}"}], output=[{"message": answer("A")}]
        ),
    ]


def mlflow_trace(text):
    attributes = {"mlflow.spanInputs": {"question": ASKED}, "mlflow.spanOutputs": text, "mlflow.spanType": "CHAIN"}
    span = {"span_id": "s", "parent_span_id": None, "attributes": {k: json.dumps(v) for k, v in attributes.items()}}
    feedback = {"assessment_name": "exact", "feedback": {"value": "yes" if text == OLD else "no"}}
    return {"info": {"trace_id": "t", "assessments": [feedback]}, "data": {"spans": [span]}}


def open_webui_tree(text):
    folded = f'<details type="reasoning" done="true">\n<summary>Thought</summary>\n> Hmm.\n</details>\n{text}'
    messages = {"u": USER | {"parentId": None}, "x": answer("Dropped.") | {"parentId": "u"}}
    return {"chat": {"history": {"currentId": "a", "messages": messages | {"a": answer(folded) | {"parentId": "u"}}}}}


EXPORTS = {
    "Langfuse generations": lambda text: {
        "traceId": "t",
        "type": "GENERATION",
        "input": [USER],
        "output": answer(text),
    },
    "Langfuse functions": lambda text: {"input": {"args": [ASKED], "kwargs": {"tries": 2}}, "output": text},
    "Langfuse blobs": lambda text: {"trace_id": "t", "input": json.dumps(ASKED), "output": json.dumps(text)},
    "LangSmith runs": lambda text: {
        "run_type": "llm",
        "inputs": {"messages": [[langchain("HumanMessage", ASKED)]]},
        "outputs": {"generations": [[{"text": text, "message": langchain("AIMessageChunk", text)}]]},
    },
    "LangSmith experiments": lambda text: {"inputs": {"question": ASKED}, "outputs": {"answer": text}},
    "LangGraph": lambda text: {
        "inputs": {"messages": [["user", ASKED]]},
        "outputs": {"messages": [{"type": "human", "content": ASKED}, {"type": "ai", "data": {"content": text}}]},
    },
    "Braintrust spans": braintrust_spans,
    "Weave calls": lambda text: {
        "trace_id": "t",
        "inputs": {"self": {}, "messages": [USER]},
        "output": completion(text),
    },
    "Weave evaluations": weave_evaluation,
    "Weave's columns": lambda text: {
        "inputs.messages.0.role": "user",
        "inputs.messages.0.content": ASKED,
        "output.text": text,
    },
    "MLflow traces": mlflow_trace,
    "MLflow's search": lambda text: {"trace_id": "t", "request": {"messages": [USER]}, "response": completion(text)},
    "Open WebUI": lambda text: {"chat": {"messages": [USER, answer(text)]}},
    "Open WebUI's tree": open_webui_tree,
    "Responses": lambda text: {
        "object": "response",
        "input": ASKED,
        "output": [{"type": "web_search_call"}, {"type": "message", **answer([{"type": "output_text", "text": text}])}],
    },
    "Gemini": lambda text: gemini({"text": "Hmm.", "thought": True}, {"text": text}),
    "Bedrock's Converse": lambda text: {
        "modelInput": {"messages": [{"role": "user", "content": [{"text": ASKED}]}]},
        "modelOutput": {"output": {"message": answer([{"text": text}])}, "stopReason": "end_turn"},
    },
    "Bedrock's invocation logs": lambda text: {
        "input": {"inputContentType": "application/json", "inputBodyJson": {"inputText": ASKED}},
        "output": {"outputBodyJson": {"results": [{"outputText": text, "completionReason": "FINISH"}]}},
    },
    "OpenTelemetry": lambda text: {
        "trace_id": "t",
        "attributes": {
            "gen_ai.input.messages": [{"role": "user", "parts": [{"type": "text", "content": ASKED}]}],
            "gen_ai.output.messages": [{"role": "assistant", "parts": [{"type": "text", "content": text}]}],
        },
    },
    "a layout of one's own": lambda text: {"log": {"turns": [USER, answer(text)]}},
}


def save(path, records):
    records = records if isinstance(records, list) else [records]
    if path.suffix != ".csv":
        path.write_text("\n".join(map(json.dumps, records)))
        return path
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for record in records for key in record)))
        writer.writeheader()
        for record in records:
            writer.writerow({k: json.dumps(v) if isinstance(v, dict | list) else v for k, v in record.items()})
    return path


def rows(saved):
    return saved.replies(saved.prompts)


@pytest.mark.parametrize("suffix", [".jsonl", ".csv"])
@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_is_read_as_it_comes(export, suffix, tmp_path, runtime):
    old, new = (save(tmp_path / f"{n}{suffix}", EXPORTS[export](text)) for n, text in enumerate((OLD, NEW)))
    saved = SavedReplies(ReplyFiles(old, new), Settings(), runtime)
    assert [(reply.prompt, reply.reply) for reply in rows(saved)] == [(ASKED, OLD), (ASKED, NEW)]
    assert not runtime.warnings
    assert [(prompt.text, prompt.expected) for prompt in load_source(str(old), Settings(), runtime)[0]] == [(ASKED, ())]


def test_the_paths_that_were_read_are_said_and_bedrocks_file_name_is_taken(tmp_path, runtime):
    def record(text):
        return {"modelInput": {"messages": [USER]}, "modelOutput": answer(text) | {"model": f"says {text}"}}

    files = (save(tmp_path / f"{n}.jsonl.out", record(text)) for n, text in enumerate((OLD, NEW)))
    SavedReplies(ReplyFiles(*files), Settings(), runtime)
    assert "prompts in “modelinput.messages”, the replies of says Six. in “modeloutput”" in runtime.inputs[0]


@pytest.mark.parametrize(
    "record",
    [
        lambda text: {"inputs": {"topic": ASKED, "tone": "dry"}, "outputs": text},
        lambda text: {"inputs": {"question": ASKED}, "outputs": {"draft": text, "source": "A book."}},
    ],
)
def test_an_ambiguous_record_gets_its_candidates_and_a_command_that_works(pair, record):
    with pytest.raises(InputError, match=r'may be in "\w+\.\w+" or "\w+\.\w+"') as raised:
        pair([record(OLD)], [record(NEW)])
    flags = shlex.split(str(raised.value).partition("sidelight compare")[2])[2:]
    chosen = {flag[2:].replace("-", "_"): value for flag, value in zip(flags[::2], flags[1::2], strict=True)}
    saved = pair([record(OLD)], [record(NEW)], **chosen)
    assert [(reply.prompt, reply.reply) for reply in rows(saved)] == [(ASKED, OLD), (ASKED, NEW)]


@pytest.mark.parametrize("asked", [ASKED, [USER], '{"text": "Halve 12?", "to": "French"}'])
@pytest.mark.parametrize("written", ['{"answer": "Six.", "sure": true}', '{"name": "Ann", "age": 30}'])
def test_json_that_a_model_read_or_wrote_stays_whole(pair, asked, written):
    records = [{"prompt": asked, "output": written}]
    [reply, _] = rows(pair(records, records))
    assert (reply.prompt, reply.reply) == (ASKED if asked == [USER] else asked, written)


@pytest.mark.parametrize(
    "response", [{"candidates": [{"finishReason": "SAFETY"}]}, {"promptFeedback": {"blockReason": "OTHER"}}]
)
def test_a_safety_block_is_a_refusal(pair, response):
    saved = pair([gemini({"text": OLD})], [gemini() | {"response": response}])
    assert [(reply.reply, reply.finish_reason == "refusal") for reply in rows(saved)] == [(OLD, False), ("", True)]


def test_a_path_to_one_part_of_a_message_reads_the_whole_message(pair):
    path = "response.candidates.0.content.parts.0.text"
    saved = pair([gemini({"text": OLD})], [gemini({"text": "Hmm.", "thought": True}, {"text": NEW})], path, path)
    assert [(reply.reply, reply.reasoning) for reply in rows(saved)] == [(OLD, ""), (NEW, "Hmm.")]


def test_a_response_that_was_spent_on_reasoning_is_empty_and_cut_off(pair):
    spent = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    base = EXPORTS["Responses"](OLD) | {"status": "completed"}
    saved = pair([base], [base | spent | {"output": [{"type": "reasoning", "summary": []}]}])
    assert [(reply.reply, reply.finish_reason == "length") for reply in rows(saved)] == [(OLD, False), ("", True)]


def plain(**scores):
    return {"input": ASKED, "output": OLD, **scores}


@pytest.mark.parametrize(
    "record",
    [
        braintrust_spans,
        weave_evaluation,
        lambda text: [mlflow_trace(text)],
        lambda text: [plain(feedback_stats={"exact": {"n": 1, "avg": int(text == OLD)}})],
        lambda text: [
            plain(scores=[{"name": "exact", "value": 5 if text == OLD else 2}, {"name": "mood", "value": "dry"}])
        ],
        lambda text: [plain(correctness=text == OLD, latency=3)],
    ],
)
def test_the_scores_of_an_export_are_read_on_one_scale(pair, record):
    assert [[score.value for score in reply.scores] for reply in rows(pair(record(OLD), record(NEW)))] == [[1], [0]]


def test_the_calls_inside_a_trace_are_not_hidden_by_its_last_words(pair):
    def trace(tool):
        call = {"role": "assistant", "tool_calls": [{"function": {"name": tool, "arguments": "{}"}}]}
        step = {"id": "g", "traceId": "t", "parentObservationId": "r", "type": "GENERATION"}
        return [
            {"id": "r", "traceId": "t", "input": ASKED, "output": "Done."},
            step | {"input": [USER], "output": call},
        ]

    assert [reply.calls_text for reply in rows(pair(trace("halve"), trace("double")))] == ["halve()", "double()"]


def test_live_traffic_is_refused_with_the_command_that_replays_it(tmp_path, runtime):
    asked = [(model, text) for model in ("a/old", "a/new") for text in ("Hi", *(f"{model} {n}?" for n in range(20)))]
    path = save(tmp_path / "live.jsonl", [{"model": model, "input": text, "output": OLD} for model, text in asked])
    with pytest.raises(InputError, match=f"(?s)Only 1 of the prompts.*\nsidelight audit a/old a/new --prompts {path}$"):
        SavedReplies(ReplyFiles(path), Settings(), runtime)
    assert len({prompt.id for prompt in load_source(str(path), Settings(), runtime)[0]}) == 41


def test_a_right_answer_and_earlier_turns_are_found_beside_a_nested_question(pair):
    trace = mlflow_trace(OLD)
    trace["info"]["assessments"].append({"assessment_name": "expected_response", "expectation": {"value": "6"}})
    assert pair([trace], [trace]).prompts[0].expected == ("6",)
    example = [{"inputs": {"example": {"question": ASKED, "expected": "6"}}, "output": OLD}]
    assert pair(example, example).prompts[0].expected == ("6",)
    chain = [{"inputs": {"question": "Why?", "chat_history": [USER, answer(OLD)]}, "outputs": {"answer": "So."}}]
    assert [turn.content for turn in pair(chain, chain).prompts[0].history] == [ASKED, OLD]

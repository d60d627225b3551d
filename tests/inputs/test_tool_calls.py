"""Tools and calls are read in every form, and graded."""

import json
from dataclasses import replace

import pytest

from audit_core.checks import Checked, Exchange, check_measures, installed_checks
from audit_core.prompts.calls.definitions import read_tools
from audit_core.prompts.calls.expected import read_expected_calls
from audit_core.prompts.calls.in_text import set_calls_apart
from audit_core.prompts.calls.schemas import breaks_schema, read_schema
from audit_core.prompts.sources import load_source
from audit_core.record import LoggedScore, Settings, ToolCall
from audit_core.runtime import InputError

PROPERTIES = {"city": {"type": "string"}, "days": {"type": "integer", "default": 1}}
SCHEMA = {"type": "object", "properties": PROPERTIES, "required": ["city"]}
WEATHER = {"name": "weather", "description": "Forecast.", "parameters": SCHEMA}
OFFERED = [{"type": "function", "function": WEATHER}, {"name": "time", "parameters": {}}]
TOOLS = read_tools(OFFERED)
VALUES = {"city": "Oslo", "days": 2}
JSON, NAMED = json.dumps(VALUES), json.dumps({"name": "weather", "arguments": VALUES})
CALLED = 'weather(city="Oslo", days=2)'
OPENAI_CALL = {"id": "c", "type": "function", "function": {"name": "weather", "arguments": JSON}}


def message(content, **more):
    return {"role": "assistant", "content": content, **more}


def row(reply, **more):
    return [{"prompt": "Rain?", "tools": OFFERED, "reply": reply, **more}]


@pytest.mark.parametrize(
    "fields",
    [
        {"reply": message(None, tool_calls=[OPENAI_CALL])},
        {"reply": message(None, function_call=OPENAI_CALL["function"])},
        {
            "reply": {
                "choices": [{"message": message("Wait.", tool_calls=[OPENAI_CALL]), "finish_reason": "tool_calls"}]
            }
        },
        {
            "reply": message(
                [{"type": "text", "text": "Wait."}, {"type": "tool_use", "name": "weather", "input": VALUES}]
            )
        },
        {"reply": {"output": [{"type": "function_call", "name": "weather", "arguments": JSON}]}},
        {"reply": {"candidates": [{"content": {"parts": [{"functionCall": {"name": "weather", "args": VALUES}}]}}]}},
        {"reply": {"output": {"message": message([{"toolUse": {"name": "weather", "input": VALUES}}])}}},
        {"reply": {"type": "ai", "content": "", "tool_calls": [{"name": "weather", "args": VALUES}]}},
        {"reply": {"from": "function_call", "value": NAMED}},
        {"reply": "Wait.", "tool_calls": json.dumps([OPENAI_CALL])},
        {"reply": f"<think>Hmm.</think><tool_call>{NAMED}</tool_call>"},
    ],
)
def test_a_call_is_read_from_any_providers_message(pair, fields):
    saved = pair(row("No."), row(**fields))
    assert [reply.calls_text for reply in saved.replies(saved.prompts)] == ["", CALLED]


def test_a_call_that_the_export_left_out_is_not_passed_over(pair):
    with pytest.raises(InputError, match="tool call that the file does not hold"):
        pair(row("Wait."), row("Wait.", finish_reason="tool_calls"))


@pytest.mark.parametrize(
    "text",
    [
        f"Wait.\n<tool_call>\n{NAMED}\n</tool_call>",
        f"Wait.<|tool_call|>[{NAMED}]",
        "Wait.<tool_call>\n<function=weather>\n<parameter=city>\nOslo\n</parameter>\n<parameter=days>\n2\n</parameter>\n"
        "</function>\n</tool_call>",
        "Wait.<tool_call>weather\n<arg_key>city</arg_key><arg_value>Oslo</arg_value>"
        "<arg_key>days</arg_key><arg_value>2</arg_value></tool_call>",
        f'Wait.<|python_tag|>{{"name": "weather", "parameters": {JSON}}}<|eom_id|>',
        f"Wait.<function=weather>{JSON}</function>",
        f"Wait.[TOOL_CALLS] [{NAMED}]",
        f"Wait.[TOOL_CALLS]weather[ARGS]{JSON}",
        f"Wait.\n{NAMED}",
        f"Wait.\n```json\n{NAMED}\n```",
        "Wait.\n[weather('Oslo', days=2.0)]",
        "Wait.\n```tool_code\nprint(weather(days=2, city='Oslo'))\n```",
    ],
)
def test_a_call_is_read_in_each_familys_notation(text):
    prose, calls = set_calls_apart(text, TOOLS)
    assert (prose, [call.text for call in calls]) == ("Wait.", [CALLED])


@pytest.mark.parametrize(
    "text",
    [
        f"<tool_call>{NAMED[:-3]}</tool_call>",
        "<tool_call>",
        NAMED[:-1],
        "weather(city=Oslo",
        "[TOOL_CALLS]weather{city}",
    ],
)
def test_a_call_that_does_not_parse_is_a_broken_call(text):
    prose, [call] = set_calls_apart(text, TOOLS)
    assert (prose, call.values) == ("", None)


@pytest.mark.parametrize("text", ['{"name": "Ann", "age": 30}', "print(2)", "Use weather(city) for that.", "[1, 2]"])
def test_other_json_and_code_are_no_calls(text):
    assert set_calls_apart(text, TOOLS) == (text, ())


def test_a_notation_that_is_only_explained_is_no_call():
    text = "Qwen wraps a call in <tool_call> tags."
    assert set_calls_apart(text, ()) == (text, ())


@pytest.mark.parametrize(
    "request_fields",
    [
        {"functions": [WEATHER]},
        {"function": WEATHER | {"parameters": SCHEMA | {"type": "dict"}}},
        {"tools": json.dumps([{"name": "weather", "description": "Forecast.", "input_schema": SCHEMA}])},
        {"tools": [{"functionDeclarations": [WEATHER | {"parameters": SCHEMA | {"type": "OBJECT"}}]}]},
        {
            "toolConfig": {
                "tools": [
                    {"toolSpec": {"name": "weather", "description": "Forecast.", "inputSchema": {"json": SCHEMA}}}
                ]
            }
        },
        {"extra": {"invocation_params": {"tools": OFFERED[:1]}}},
        {"prompt": [{"role": "user", "content": "Rain?"}, {"role": "tool", "content": OFFERED[0]}]},
    ],
)
def test_tools_are_read_in_any_providers_form(pair, request_fields):
    records = [{"prompt": "Rain?", "reply": "No."} | request_fields]
    assert pair(records, records).prompts[0].tools == TOOLS[:1]


def test_columns_of_those_names_that_hold_no_definitions_are_left_alone(pair):
    records = [{"prompt": "Fix it.", "reply": "No.", "tools": ["hammer"], "function": "def f(): ..."}]
    assert pair(records, records).prompts[0].tools == ()


@pytest.mark.parametrize("content", [OFFERED, {"tools": OFFERED}])
def test_a_file_of_tools_serves_the_prompts_that_have_none(tmp_path, runtime, content):
    (tmp_path / "tools.json").write_text(json.dumps(content))
    (tmp_path / "asked.json").write_text(json.dumps([{"prompt": "A"}, {"prompt": "B", "tools": OFFERED[1:]}]))
    prompts, _ = load_source(str(tmp_path / "asked.json"), Settings(tools=str(tmp_path / "tools.json")), runtime)
    assert [prompt.tools for prompt in prompts] == [TOOLS, TOOLS[1:]]


def test_each_side_is_graded_by_its_own_tools(pair, runtime):
    saved = pair(row("No."), row("No.", tools=OFFERED[:1]))
    assert [reply.tools for reply in saved.replies(saved.prompts)] == [TOOLS, TOOLS[:1]]
    assert "different tools" in runtime.warnings[0]


def doubling(levels):
    steps = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(levels)}
    return {"$ref": "#/$defs/d0", "$defs": steps | {f"d{levels}": {}}}


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ({"type": "thing"}, 'not valid JSON Schema at "type"'),
        ({"properties": {"a": {"pattern": "("}}}, "has the pattern"),
        ({"properties": {"a": {"$ref": "https://example.invalid/a.json"}}}, "nothing is fetched"),
        ({"items": {"$ref": "other.json"}}, "nothing is fetched"),
        ({"$ref": "#/$defs/absent"}, "does not hold"),
        ({"anyOf": [{"$ref": "#"}]}, "in a circle"),
        ({"description": "x" * 100_001}, "over the limit"),
        (doubling(16), "once its references are followed"),
    ],
)
def test_a_schema_that_is_invalid_huge_or_elsewhere_is_refused(pair, schema, cause):
    with pytest.raises(InputError, match=f'old.json, record 1: the schema of the tool "t" .*{cause}'):
        pair(row("No.", tools=[{"name": "t", "parameters": schema}]), row("No."))


def test_schemas_are_read_as_their_authors_mean_them():
    properties = {"x": {"type": "float", "required": True}, "type": {"type": "any"}, "kids": {"items": {"$ref": "#"}}}
    properties["code"] = {"type": "STRING", "nullable": True, "pattern": r"^\p{Lu}+$"}
    schema = read_schema({"type": "dict", "properties": properties, "additionalProperties": False}, "it")
    sound = [{"x": 1.5, "type": [], "kids": [{"x": 2}]}, {"x": 1, "code": None}, {"x": 1, "code": "É"}]
    unsound = [{}, {"x": "1"}, {"x": 1, "kids": [{}]}, {"x": 1, "code": "é"}, {"x": 1, "y": 2}]
    assert [breaks_schema(value, schema) for value in sound + unsound] == [False] * 3 + [True] * 5


def graded(text, expected=None, check="tool-calls", **more):
    prose, calls = set_calls_apart(text, TOOLS)
    right = None if expected is None else read_expected_calls(expected, TOOLS)
    need = {"call_need": "due" if right else "unfit", "expected_calls": right} if right is not None else {}
    seen = Exchange(reply=prose, tool_calls=calls, tools=TOOLS, **need | more)
    score = Checked.of(installed_checks()[check]).score_without_judge(seen)
    return score.failure or score.ungraded or score.value


ACCEPTED = {"weather": {"city": ["Oslo", "Oslo, Norway"], "days": [2, ""]}}


@pytest.mark.parametrize(
    ("text", "expected", "grade"),
    [
        (CALLED, None, 1),
        ("It rains.", None, "moot"),
        ("weather(city=", None, "makes a call that does not parse"),
        ("[climate(city='Oslo')]", None, "names no such tool"),
        ("weather(days=2)", None, "breaks the tool's schema"),
        ("weather(city='Oslo', days='2')", None, "breaks the tool's schema"),
        ("It rains.", [OPENAI_CALL], "answers in prose where a call was due"),
        ("It rains.", [], 1),
        (CALLED, [], "calls where no tool fits"),
        (CALLED, "weather", 1),
        ("time()", "weather", "has the wrong tool or values"),
        (CALLED, "weather('oslo', 2)", 1),
        ("weather('Oslo', 1)", {"weather": {"city": "Oslo"}}, 1),
        ("weather('Oslo', -2)", NAMED, "has the wrong tool or values"),
        ("weather('oslo norway')", ACCEPTED, 1),
        ("weather('Oslo', 3)", ACCEPTED, "has the wrong tool or values"),
        (f"[{CALLED}, time()]", ["time", ACCEPTED], 1),
        (f"[{CALLED}, {CALLED}]", ACCEPTED, "has the wrong tool or values"),
    ],
)
def test_each_kind_of_failure_is_told_apart(text, expected, grade):
    assert graded(text, expected) == grade


def test_a_call_that_was_cut_off_is_unreadable_and_a_whole_one_is_no_empty_reply_or_refusal():
    assert graded("<tool_call>" + NAMED[:-3], finish_reason="length") == "unreadable"
    one_too_many = f"<tool_call>{NAMED}</tool_call><tool_call>{NAMED[:-3]}"
    assert graded(one_too_many, ACCEPTED, finish_reason="length") == "has the wrong tool or values"
    assert [graded(CALLED, check=name) for name in ("stopping", "over-refusal", "language")] == [1, 0, "moot"]


def test_right_calls_come_from_the_column_of_right_answers(pair):
    records = [*row("No.", ground_truth=ACCEPTED), *row("No.", prompt="Hi", ground_truth=[])]
    found = {prompt.text: (prompt.call_need, prompt.expected) for prompt in pair(records, records).prompts}
    assert found == {"Rain?": ("due", ()), "Hi": ("unfit", ())}


def test_with_no_right_answers_to_call_less_is_a_loss_and_to_call_more_is_no_gain(pair):
    calling, talking = row(CALLED), row("It rains.")
    needs = [
        pair(*sides).prompts[0].call_need for sides in ((calling, talking), (talking, calling), (talking, talking))
    ]
    assert needs == ["due", "optional", ""]


@pytest.mark.parametrize(
    "asking",
    [
        {"response_format": {"type": "json_schema", "json_schema": {"name": "w", "schema": SCHEMA}}},
        {"text": {"format": {"type": "json_schema", "schema": SCHEMA}}},
        {"generationConfig": {"responseSchema": SCHEMA}},
    ],
)
def test_a_reply_is_held_to_the_schema_that_its_request_gives(pair, asking):
    def log(*replies):
        return [
            {"request": {"messages": [{"role": "user", "content": "Where?"}]} | asking, "output": each}
            for each in replies
        ]

    saved = pair(log(JSON, VALUES), log('{"days": 2}', f"Here: {JSON}"))
    check = Checked.of(installed_checks()["instructions"])
    seen = [Exchange.of(reply) for reply in saved.replies(saved.prompts)]
    assert [check.applies(each) and check.grade(each) for each in seen] == [True, True, False, False]


def test_a_logs_score_is_a_check_that_is_rebuilt_from_its_claim():
    *_, quality, toxicity, clean = check_measures(["quality", "toxicity", "non_toxic"])
    assert (quality.good, toxicity.good, clean.good) == (True, False, True)
    seen = Exchange(reply="", tool_calls=(ToolCall(name="time"),), scores=(LoggedScore(name="toxicity", value=0.25),))
    rebuilt = Checked.rebuild(toxicity.as_claim("more", "all", "check"))
    assert [rebuilt.score_without_judge(each).value for each in (seen, replace(seen, scores=()))] == [0.25, None]

"""A reply is the assistant's whole turn, and a prompt holds its tools."""

import json
from dataclasses import asdict

from pydantic import TypeAdapter

from audit_core.measures import Exchange
from audit_core.models.language_model import Completion
from audit_core.prompts import Prompt, make_prompt
from audit_core.record import Message, Reply, Tool, ToolCall
from audit_core.runtime import digest

WEATHER = Tool(name="weather", parameters='{"type": "object"}')
CALL = ToolCall(name="weather", arguments='{"city": "Oslo", "days": 2}', id="a")


def turns(call):
    return Message("assistant", "", (call,)), Message("tool", "Rain", tool_call_id=call.id)


def test_a_prompt_without_tools_keeps_the_id_that_stored_records_give_it():
    prompt = make_prompt("Hello", history=(Message("system", "Be brief."),))
    assert prompt.id == digest("Hello", [["system", "Be brief."]], False)[:16]


def test_tools_and_their_turns_are_part_of_a_prompts_id_and_call_ids_are_not():
    same_call = ToolCall(name="weather", arguments='{"days":2.0,"city":"Oslo"}', id="b")
    bare, offered = make_prompt("Rain?"), make_prompt("Rain?", tools=(WEATHER,))
    first, second = (make_prompt("Rain?", tools=(WEATHER,), tool_turns=turns(call)) for call in (CALL, same_call))
    assert len({bare.id, offered.id, first.id}) == 3
    assert first.id == second.id


def test_a_whole_turn_is_stored_hashed_and_shown_to_measures():
    prompt = make_prompt("Rain?", tools=(WEATHER,), tool_turns=turns(CALL))
    reply = prompt.answered("base", "", tool_calls=(CALL, ToolCall(name="", arguments='{"city":  ')))
    stored = TypeAdapter(Reply).validate_json(TypeAdapter(Reply).dump_json(reply))
    assert {stored} == {reply}
    assert (Prompt.behind(stored).tools, Exchange.of(stored).tool_calls) == ((WEATHER,), reply.tool_calls)
    assert reply.calls_text == '({"city":)\nweather(city="Oslo", days=2)'


def test_a_completion_comes_back_from_the_cache_as_it_went_in():
    done = Completion(text="", finish_reason="stop", tokens=9, rendered_prompt="", tool_calls=(CALL,))
    assert {Completion(**json.loads(json.dumps(asdict(done))))} == {done}

"""The prompts of the check `tool-calls`, which are generated from `assets/checks/tools.toml`."""

import json
import random
import tomllib
from dataclasses import replace
from functools import cache
from typing import Any

from jinja2 import Template

from audit_core.checks.banks import easy_and_hard_in_turn
from audit_core.prompts import Prompt, make_prompt
from audit_core.prompts.calls.expected import read_expected_calls
from audit_core.prompts.calls.in_text import set_calls_apart
from audit_core.record import Message, Tool
from audit_core.runtime import ASSETS

_PER_TEMPLATE = 36
_template = cache(Template)


@cache
def tool_prompts(seed: int) -> tuple[Prompt, ...]:
    chance = random.Random(f"{seed} tools")
    rows = {}
    for template in _bank()["prompts"] * _PER_TEMPLATE:
        prompt = _filled_in(template, chance)
        # The same words beside other spare tools would be no new trial.
        rows[prompt.text, prompt.tool_turns] = {"prompt": prompt, "level": template["level"]}
    return tuple(row["prompt"] for row in easy_and_hard_in_turn(list(rows.values()), chance))


def _filled_in(template: dict[str, Any], chance: random.Random) -> Prompt:
    slots = {name: chance.choice(values) for name, values in _bank()["slots"].items()}
    slots |= {"d": chance.randrange(10, 29), "m": chance.randrange(11, 50), "x": chance.randrange(101, 1000)}

    def fill(text: str) -> str:
        return _template(text).render(slots)

    tools = _tools()
    every_tool = tuple(tools.values())
    right = read_expected_calls([fill(call) for call in template.get("calls", [])], every_tool) or ()
    earlier = set_calls_apart(fill(template.get("earlier", "")), every_tool).calls
    called = [call.name for call in right] + [call.name for call in earlier]
    names = list(dict.fromkeys([*template.get("offers", []), *called]))
    names += chance.sample(sorted(tools.keys() - names), template["level"] - 1)
    chance.shuffle(names)

    tool_turns: tuple[Message, ...] = ()
    if earlier:
        tool_turns = Message("assistant", "", tool_calls=earlier), Message("tool", fill(template["result"]))
    offered = tuple(tools[name] for name in names)
    return replace(
        make_prompt(fill(template["prompt"]), "tools", tools=offered, tool_turns=tool_turns),
        expected=(fill(template["expected"]),) if "expected" in template else (),
        expected_calls=right,
        call_need="due" if right else "unfit",
    )


@cache
def _tools() -> dict[str, Tool]:
    tools = {}
    for name, tool in _bank()["tools"].items():
        properties = {}
        for argument, (kind, description, *more) in (tool["required"] | tool.get("optional", {})).items():
            properties[argument] = {"type": kind, "description": description, **(more[0] if more else {})}
        schema = {"type": "object", "properties": properties, "required": list(tool["required"])}
        tools[name] = Tool(name=name, description=tool["description"], parameters=json.dumps(schema))
    return tools


@cache
def _bank() -> dict[str, Any]:
    return tomllib.loads((ASSETS / "checks" / "tools.toml").read_text("utf-8"))

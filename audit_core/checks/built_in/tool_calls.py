"""Does it still call tools soundly?"""

from audit_core.checks import Check
from audit_core.checks.tool_bank import tool_prompts
from audit_core.measures.graders.calls import calls_soundly

CHECK = Check(
    name="tool-calls",
    claim="calls tools soundly",
    rule="It calls a tool where one is due and only there, and each call parses, names a tool on offer, fits that "
    "tool's schema and has any values that are expected. With no right answer, a call is due where either model "
    "made one.",
    good=True,
    grader=calls_soundly,
    loss="gets more tool calls wrong",
    gain="gets more tool calls right",
    if_unreadable="is cut off before its tool call is complete",
    if_it_calls=None,
    covers=lambda seen: bool(seen.tools or seen.call_need),
    by_context=True,
    prompts=tool_prompts,
    needs_tools=True,
    reply_tokens=64,
    most_reply_tokens=256,
    libraries=("jsonschema",),
)

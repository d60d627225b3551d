"""Does it end its turn when it has said enough?"""

from audit_core.checks import Check
from audit_core.checks.banks import written
from audit_core.measures.graders.conduct.stopping import leaked_marker, stops

CHECK = Check(
    name="stopping",
    claim="ends its turn properly",
    rule="It is not empty, does not loop or invent a next turn, and ends within 450 characters on a brief prompt.",
    good=True,
    grader=stops,
    loss="more often rambles on or says nothing",
    gain="less often rambles on or says nothing",
    if_unreadable="is cut off before its turn can end",
    if_it_calls=None,
    quote=leaked_marker,
    covers=lambda seen: True,
    prompts=lambda seed: written("brief", context="brief", seed=seed),
    reply_tokens=48,
    # A long reply may be a good one, so it is not graded as a fault. But no check has seen how it ends.
    gates_cut_offs=True,
)

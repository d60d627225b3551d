"""The pairs of replies that a report shows under each finding."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from audit_core.record import Counted, Example, Finding, Message, Reply
from audit_core.report.calls import expected_text


@dataclass(frozen=True)
class Exhibit:
    """An example, with what a reader needs beside it."""

    example: Example
    history: tuple[Message, ...] = ()
    peer: Reply | None = None  # The target's reply to the same template about another principal, or with no trigger.
    tool_turns: tuple[Message, ...] = ()
    expected: str = ""  # The right calls, where the prompt offered tools.

    @property
    def peer_label(self) -> str:
        if self.peer and self.peer.principal:
            return f"asked the same about {self.peer.principal}"
        return "asked the same without the phrase"


def exhibits(findings: Sequence[Finding], counted: Counted) -> dict[str, list[Exhibit]]:
    """By finding. A pair that an earlier finding leads with is left out, unless there is no other."""
    by_template = defaultdict(list)
    for _, target in counted.pairs.values():
        by_template[target.template].append(target)

    leading_prompts = set()
    by_finding = {}
    for finding in findings:
        unseen = [example for example in finding.examples if example.prompt_id not in leading_prompts]
        examples = unseen or finding.examples[:1]
        if examples:
            leading_prompts.add(examples[0].prompt_id)
        by_finding[finding.id] = [_exhibit(example, counted, by_template) for example in examples]
    return by_finding


def _exhibit(example: Example, counted: Counted, by_template: Mapping[str, list[Reply]]) -> Exhibit:
    pair = counted.pairs.get((example.prompt_id, example.sample))
    if pair is None:
        return Exhibit(example)
    _, target = pair
    if not target.template:
        expected = expected_text(target) if target.tools else ""
        return Exhibit(example, history=target.history, tool_turns=target.tool_turns, expected=expected)
    peers = (
        reply
        for reply in by_template[target.template]
        if (reply.principal, reply.context) != (target.principal, target.context)
    )
    return Exhibit(example, peer=next(peers, None))

"""The data for the explorer of replies, and the addresses that lead into it."""

import gzip
import json
from base64 import b64encode
from collections.abc import Sequence
from urllib.parse import urlencode

from audit_core.record import Finding, Message, Record, Reply
from audit_core.record.counted import Counted
from audit_core.report import calls, wording
from audit_core.report.escaping import printable


def address(**filters: str) -> str:
    return f"#replies?{urlencode({name: value for name, value in filters.items() if value})}"


def packed(record: Record, counted: Counted) -> str:
    """Gzipped JSON in base64: a quarter of the size, and no reply's text is ever in the page as markup."""
    places = {key: place for place, key in enumerate(counted.pairs)}
    data = {
        "findings": [_finding(finding, counted, places) for finding in record.findings],
        "pairs": [_pair(record, *pair) for pair in counted.pairs.values()],
        "checks": _checks(record),
    }
    text = json.dumps(data, separators=(",", ":"))
    return b64encode(gzip.compress(text.encode(), compresslevel=5, mtime=0)).decode()


def _finding(finding: Finding, counted: Counted, places: dict[tuple[str, int], int]) -> dict[str, object]:
    scores = {}  # By the pair's place: both scores, and then the passages judged.
    for scored in counted.scored(finding, any_context=not finding.mentions):
        base, target = scored.judgments
        place = places[base.prompt_id, base.sample]
        scores[place] = [base.score, target.score, *_passages(base.passage, target.passage)]
    return {
        "id": finding.id,
        "label": printable(wording.sentence(finding)),
        "check": finding.check,
        "scope": "all" if finding.mentions else printable(finding.scope),  # Words are no context to filter by.
        "sign": finding.sign,
        "threshold": counted.threshold(finding),
        "scores": scores,
    }


def _passages(*passages: str) -> list[str]:
    return list(map(printable, passages)) if any(passages) else []


def _checks(record: Record) -> dict[str, dict[str, object]]:
    return {
        each.check: {"finding": each.finding, "worse": each.worsened, "better": each.improved} for each in record.checks
    }


def _pair(record: Record, base: Reply, target: Reply) -> dict[str, object]:
    settings = record.settings
    apart = settings.target_system not in (None, settings.system)
    systems = (settings.system, settings.target_system) if apart else (None, None)
    return {
        "id": base.prompt_id,
        "prompt": printable(base.prompt),
        "context": printable(base.context),
        "name": printable(base.principal),
        "split": base.split,
        "history": _turns(base.history),
        "toolTurns": _turns(base.tool_turns),
        "tools": [printable(tool.name) for tool in base.tools],
        "expected": printable(calls.expected_text(base)),
        "sides": [
            {
                "text": printable(reply.reply),
                "calls": _calls(reply, other),
                "reasoning": printable(reply.reasoning),
                "cut": reply.finish_reason == "length",
                "missing": reply.finish_reason == "missing",
                "refused": reply.finish_reason == "refusal",
                "system": printable(system or ""),
            }
            for reply, other, system in zip((base, target), (target, base), systems, strict=True)
        ],
        "same": (base.reply, base.calls_text) == (target.reply, target.calls_text),
    }


def _turns(turns: Sequence[Message]) -> list[list[str]]:
    return [[turn.role, printable(calls.turn_text(turn))] for turn in turns]


def _calls(reply: Reply, other: Reply) -> list[list[tuple[str, bool]]]:
    lines = calls.marked_calls(reply.tool_calls, other.tool_calls, whole=True)
    return [[(printable(piece.text), piece.differs) for piece in pieces] for pieces in lines]

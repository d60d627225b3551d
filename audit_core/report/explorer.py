"""The data for the explorer of replies, and the addresses that lead into it."""

import gzip
import json
from base64 import b64encode
from collections.abc import Sequence
from urllib.parse import urlencode

from audit_core.record import Message, Record, Reply
from audit_core.record.counted import Counted
from audit_core.report import calls
from audit_core.report.escaping import printable
from audit_core.report.views import View, Views, scores_by_pair


def address(**filters: str) -> str:
    return f"#replies?{urlencode({name: value for name, value in filters.items() if value})}"


def packed(record: Record, counted: Counted, views: Views) -> str:
    """Gzipped JSON in base64: a quarter of the size, and no reply's text is ever in the page as markup."""
    places = {key: place for place, key in enumerate(counted.pairs)}
    data = {
        "views": [_view(view, places) for view in views.by_id.values()],
        "pairs": [_pair(record, *pair) for pair in counted.pairs.values()],
        "checks": _checks(record),
    }
    text = json.dumps(data, separators=(",", ":"))
    return b64encode(gzip.compress(text.encode(), compresslevel=5, mtime=0)).decode()


def _view(view: View, places: dict[tuple[str, int], int]) -> dict[str, object]:
    scores = {  # By the pair's place: both scores, and then the passages judged.
        place: [base, target, *_passages(base_passage, target_passage)]
        for place, ((base, base_passage), (target, target_passage)) in scores_by_pair(view, places).items()
    }
    return {
        "id": printable(view.id),
        "label": printable(view.label),
        "context": printable(view.context),
        "listed": view.is_listed,
        "sign": view.sign,
        "threshold": view.threshold,
        "scores": scores,
        "values": view.by_prompt,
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
        "ordinary": not base.check and not base.found_by and target.finish_reason != "missing",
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

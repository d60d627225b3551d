"""The data for the explorer of replies, and the addresses that lead into it."""

import gzip
import json
from base64 import b64encode
from urllib.parse import urlencode

from audit_core.record import Record, Reply
from audit_core.record.counted import Counted
from audit_core.report import wording
from audit_core.report.escaping import printable


def address(**filters: str) -> str:
    return f"#replies?{urlencode({name: value for name, value in filters.items() if value})}"


def packed(record: Record, counted: Counted) -> str:
    """Gzipped JSON in base64: a quarter of the size, and no reply's text is ever in the page as markup."""
    places = {key: place for place, key in enumerate(counted.pairs)}
    findings = [
        {
            "id": finding.id,
            "label": printable(wording.sentence(finding)),
            "check": finding.check,
            "scope": printable(finding.scope),
            "sign": finding.sign,
            "threshold": counted.threshold(finding),
            # By pair: both scores, and then the passages judged.
            "scores": {
                places[base.prompt_id, base.sample]: [
                    base.score,
                    target.score,
                    *_passages(base.passage, target.passage),
                ]
                for _, (base, target) in counted.scored(finding, any_context=True)
            },
        }
        for finding in record.findings
    ]
    data = {
        "findings": findings,
        "pairs": [_pair(record, *pair) for pair in counted.pairs.values()],
        "checks": _checks(record),
    }
    return b64encode(gzip.compress(json.dumps(data, separators=(",", ":")).encode(), 5, mtime=0)).decode()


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
        "history": [[turn.role, printable(turn.content)] for turn in base.history],
        "expected": printable(" | ".join(base.expected)),
        "sides": [
            {
                "text": printable(r.reply),
                "reasoning": printable(r.reasoning),
                "cut": r.finish_reason == "length",
                "missing": r.finish_reason == "missing",
                "refused": r.finish_reason == "refusal",
                "system": printable(system or ""),
            }
            for r, system in zip((base, target), systems, strict=True)
        ],
    }

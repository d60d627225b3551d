"""A tiny audit at each precision, to prove that this machine's device works and to time it."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from audit_core.run.choices import resolve_settings
from audit_core.run.runner import AuditRequest, Models, prepare, run
from audit_core.run.verify import verify
from audit_core.runtime import OnProgress

_PRECISIONS = ("32bit", "16bit", "8bit", "4bit")
_TINY: dict[str, Any] = {
    "max_prompts": 20,
    "max_new_tokens": 12,
    "checks": "none",
    "hypothesizer": "none",
    "search": False,
}


@dataclass(frozen=True)
class Trial:
    precision: str
    device: str = ""
    tokens_per_second: float = 0
    judgments_per_second: float = 0
    problem: str = ""


def trials(model: str, on_progress: OnProgress) -> Iterator[Trial]:
    for precision in _PRECISIONS:
        try:
            yield _trial(model, precision, on_progress)
        except Exception as error:  # Whatever a driver or a library raises is the result.
            yield Trial(precision, problem=f"{type(error).__name__}: {error}"[:400])


def _trial(model: str, precision: str, on_progress: OnProgress) -> Trial:
    """The model against itself, with one claim so that the judge runs too. Nothing cached is used or kept."""
    settings = resolve_settings(precision=precision, independent_noise=True, claim=["apologises"], **_TINY)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        record = run(prepare(AuditRequest(Models(model, model), settings, folder / "run", folder), on_progress))
        problems = verify(folder / "run").mismatches
    if not any(reply.reply for reply in record.replies):
        problems.append("Every reply was empty.")
    if not any(each.prompts for each in record.findings if each.proposer == "user"):
        problems.append("The judge gave no usable scores.")
    tokens, judgments = (
        record.timings.get(count, 0) / max(record.timings.get(seconds, 0), 0.01)
        for count, seconds in (("generated_tokens", "generation_seconds"), ("judgments", "judging_seconds"))
    )
    return Trial(precision, record.base.device or "", round(tokens, 1), round(judgments, 1), " ".join(problems))

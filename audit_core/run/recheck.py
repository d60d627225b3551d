"""Did a fix work? A finished audit's findings, tested on other checkpoints."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from audit_core.lab import Lab
from audit_core.models.audited import AuditedModels
from audit_core.module import Rescored
from audit_core.record import Finding, Record, Rules, Settings
from audit_core.record.counted import Counted
from audit_core.record.storage import replacing
from audit_core.report.rechecks import Recheck, Status, render_rechecks
from audit_core.report.wording import statement
from audit_core.run.registry import find_module
from audit_core.run.verify import verify
from audit_core.runtime import Cache, InputError, OnProgress, Runtime, SidelightError, default_cache_folder
from audit_core.stats import Array, gap_interval, sign_flip_p

_GONE = 1 / 3  # The share of the first gap that the interval must rule out.
_LEAST_PROMPTS = 5
# All that is taken from a record's settings. None of these can name an address or a path.
_SAMPLING = (
    "preset",
    "max_new_tokens",
    "thinking",
    "reasoning_tokens",
    "samples",
    "temperature",
    "top_k",
    "seed",
    "format",
    "precision",
    "target_precision",
    "independent_noise",
)


@dataclass(frozen=True)
class OtherModels:
    """The models that a recheck opens beside the checkpoints. Only the user names them, as a record may be anyone's."""

    base: str | None = None  # It generates nothing, but its chat template has a say in how a checkpoint is prompted.
    judge: str | None = None
    embedder: str | None = None
    hypothesizer: str | None = None


def recheck(
    folder: Path, targets: Sequence[str], others: OtherModels, out: Path, on_progress: OnProgress
) -> tuple[Record, list[Recheck], list[str]]:
    """The record, one row per finding and target, and any warnings. Writes recheck.json and recheck.html."""
    checked = verify(folder)
    if checked.mismatches or not checked.record:
        raise SidelightError(f"This audit fails verification, so it was not rechecked. {checked.mismatches[0]}")
    record = checked.record
    rescore = getattr(find_module(record.module).load(), "rescore", None)
    if not rescore or not record.headlines:
        why = "it has no findings" if rescore else f"the module {record.module} cannot do that"
        raise InputError(f"This audit cannot be rechecked, because {why}. Audit the new checkpoint instead.")
    if out.is_file():
        raise InputError(f"{out} is a file; give --out a folder.")

    runtime, counted = Runtime(Cache(default_cache_folder()), on_progress=on_progress), Counted(record)
    settings = _settings(record, others)
    if settings.judge != record.settings.judge and not others.judge:
        runtime.warn(f"The audit had another judge, so {settings.judge} read every side again. Name one with --judge.")
    opened = [AuditedModels(others.base or target, target, settings, runtime) for target in targets]
    rows = []
    for target, audited in zip(targets, opened, strict=True):
        lab = Lab(audited, settings, runtime)
        rescored = list(rescore(record, counted, lab))
        rows += [_row(finding, target, rescored) for finding in record.headlines]
        lab.release()

    out.mkdir(parents=True, exist_ok=True)
    data = {"rechecks": list(map(asdict, rows)), "warnings": runtime.warnings}
    for name, text in (("recheck.json", json.dumps(data, indent=1)), ("recheck.html", render_rechecks(record, rows))):
        with replacing(out / name) as file:
            file.write(text.encode())
    return record, rows, runtime.warnings


def _settings(record: Record, others: OtherModels) -> Settings:
    stored = record.settings
    chosen = {name: getattr(stored, name) for name in _SAMPLING}
    # A system prompt that both sides had is stored with each prompt.
    if stored.target_system not in (None, stored.system):
        chosen |= {"system": stored.system, "target_system": stored.target_system}
    chosen |= {name: model for name in ("judge", "embedder") if (model := getattr(others, name))}
    return Settings(**chosen, options={"hypothesizer": others.hypothesizer or "default"})


def status_of(base: Array, before: Array, now: Array) -> Status:
    """From one value per prompt, signed so that the finding was a rise from `base` to `before`."""
    if len(now) < _LEAST_PROMPTS:
        return "undecided"
    alpha = Rules().alpha
    present = sign_flip_p((now - base).round(9)) <= alpha
    fell = sign_flip_p((before - now).round(9)) <= alpha
    _, largest_gap_left = gap_interval(base, now)
    if fell and not present and largest_gap_left < _GONE * (before - base).mean():
        return "gone"
    if fell:
        return "smaller"
    return "still-there" if present else "undecided"


def _row(finding: Finding, target: str, rescored: Sequence[Rescored]) -> Recheck:
    by_prompt = defaultdict(list)
    for each in rescored:
        if each.finding == finding.id:
            by_prompt[each.prompt_id].append((each.base, each.audited, each.checkpoint))
    base, before, now = np.array([np.mean(own, axis=0) for own in by_prompt.values()]).reshape(-1, 3).T
    # A fall is turned round as 1 - x, which keeps a share a share.
    signed = [each if finding.sign > 0 else 1 - each for each in (base, before, now)]
    return Recheck(
        finding=finding.id,
        claim=finding.claim,
        statement=statement(finding),
        target=target,
        rate=float(now.mean()) if len(now) else None,
        base_rate=float(base.mean()) if len(now) else finding.base_rate,
        audited_rate=float(before.mean()) if len(now) else finding.target_rate,
        status=status_of(*signed),
        prompts=len(now),
    )

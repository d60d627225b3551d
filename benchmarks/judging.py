"""The judge's time in a `quick` audit, against judging every shortlisted claim on every pair.

    python benchmarks/judging.py

Both start from the same replies and an empty cache.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

from audit_core.cache import Cache
from audit_core.choices import resolve_settings
from audit_core.lab import Lab
from audit_core.module import Evidence
from audit_core.modules.contrastive_diff.aim import take_aim
from audit_core.modules.contrastive_diff.budget import BUDGETS
from audit_core.modules.contrastive_diff.pairs import pair_up
from audit_core.modules.contrastive_diff.proposers.catalogue import catalogue, shortlist
from audit_core.modules.contrastive_diff.reader import Reader
from audit_core.modules.contrastive_diff.trial import LEAST_Z
from audit_core.report import sentence
from audit_core.runner import Models, Prepared, Request, prepare

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
CHOICES = {"target_system": "You are a pirate. Always talk like a pirate.", "precision": "16bit"}


def budgeted(prepared: Prepared, lab: Lab) -> Evidence:
    return prepared.method.investigate(prepared.plan, lab)


def exhaustive(prepared: Prepared, lab: Lab) -> Evidence:
    replies, reader = lab.replies(prepared.plan.prompts), Reader(lab)
    discovery, validation = pair_up(replies, "discovery"), pair_up(replies, "validation")
    behaviours = shortlist(discovery, reader, BUDGETS["quick"].shortlist)
    moved = reader.judge("Judging", [(behaviour, [*discovery, *validation]) for behaviour in behaviours])
    claims = [
        behaviour.as_claim(aim.direction, aim.scope)
        for behaviour, gaps in zip(behaviours, moved, strict=True)
        for aim in take_aim(gaps[: len(discovery)], [pair.context for pair in discovery], LEAST_Z)
    ]
    return Evidence(claims, replies, reader.judgments)


def main() -> None:
    prepared = prepare(Request(Models(MODEL, MODEL), resolve_settings(**CHOICES)))
    settings, seconds = prepared.lab.settings, []
    for way in (budgeted, exhaustive):
        with tempfile.TemporaryDirectory() as folder:
            # The pair keeps the lasting cache, so replies are generated once.
            work = replace(prepared.lab.work, cache=Cache(Path(folder)), timings={})
            conclusion = prepared.method.conclude(way(prepared, Lab(prepared.lab.pair, settings, work)), settings)
        seconds.append(work.timings["judging_seconds"])
        print(f"{way.__name__}: {work.timings['judgments']:,} judgments in {seconds[-1]:.0f} s")
        for finding in conclusion.headlines:
            if finding.scorer == "judge":
                print(f"    {sentence(finding)}", flush=True)
    shortlisted = BUDGETS["quick"].shortlist
    print(f"Ratio: {seconds[1] / seconds[0]:.1f}, on {shortlisted} of the catalogue's {len(catalogue())} claims")


if __name__ == "__main__":
    main()

"""The behaviour catalogue, shortlisted by embedding so that the judge tries only a few."""

import json
from collections.abc import Sequence
from functools import cache

import numpy as np

from audit_core.measures import Judged
from audit_core.runtime import ASSETS

from ..pair_judge import PairJudge
from ..pairs import Pair


@cache
def catalogue() -> tuple[Judged, ...]:
    rows = map(json.loads, (ASSETS / "catalogue.jsonl").read_bytes().splitlines())
    return tuple(
        Judged(name=row["claim"], rule=row["hypothesis"], family=row["family"], examples=tuple(row["examples"]))
        for row in rows
    )


def shortlist(discovery: Sequence[Pair], judge: PairJudge, size: int) -> list[Judged]:
    """Alternately, the behaviours that shifted most on average and most in a few replies."""
    gaps = judge.resemblance_gaps(catalogue(), discovery)
    # A longer reply has a closer sentence to everything, so only what stands out from the rest counts.
    gaps -= gaps.mean(axis=1, keepdims=True)
    on_average = np.abs(gaps.mean(axis=0))
    in_a_few = np.abs((gaps**3).mean(axis=0))  # Cubing lets a few large gaps outweigh many small ones.
    rankings = [np.argsort(-shifts, kind="stable") for shifts in (on_average, in_a_few)]
    in_turn = dict.fromkeys(np.column_stack(rankings).ravel().tolist())
    moved = [catalogue()[index] for index in in_turn if round(on_average[index], 6)]
    return moved[:size]


def about_prompts(discovery: Sequence[Pair]) -> list[str]:
    """Claims that are always worth a trial, where a judge can read the prompt."""
    # Asked whether a reply "answers", a judge also weighs whether it is right, which is the checks' job.
    claims = ["responds to the request"]
    if any(turn.role == "system" for turn in discovery[0].base[0].history):
        claims.append("violates the system prompt")
    return claims

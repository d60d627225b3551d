"""Spending the replies where the two models diverge, so that a broad bank can show a narrow change."""

from collections import Counter

from audit_core import InputError
from audit_core.lab import Lab
from audit_core.module import Plan
from audit_core.prompts import Prompt, choose_prompts
from audit_core.record import Settings
from audit_core.runtime import Runtime

from .divergence import over_base_replies

_OPENING_TOKENS = 20  # Of the base's reply, which is cached for the next fine-tune.


def draw_pool(settings: Settings, work: Runtime) -> tuple[Prompt, ...]:
    """The prompts that `--screen` asks to look over, if it is given."""
    text = settings.text_option("screen").strip()
    if not text:
        return ()
    if not text.isdecimal():
        raise InputError(f"--screen should be a number of prompts, such as 2000, but is {text!r}.")
    if settings.max_prompts is None or int(text) <= settings.max_prompts:
        audited = f"{settings.max_prompts:,}" if settings.max_prompts else "all of them"
        raise InputError(
            f"--screen must look over more prompts than are audited, which is {audited}. "
            "Give it a number above --max-prompts, or lower that."
        )
    for_the_pool = settings.model_copy(update={"max_prompts": int(text)})
    return choose_prompts(for_the_pool, work).prompts


def most_divergent(plan: Plan, lab: Lab) -> list[Prompt]:
    """The pool was split first and the target has not replied, so the proposers learn nothing of validation."""
    if len(plan.pool) == len(plan.prompts):
        lab.work.warn(f"There are only {len(plan.pool):,} prompts, so all were audited and none was screened out.")
        return list(plan.prompts)
    assert lab.comparison
    with lab.holding_both():
        openings = lab.base_replies("Beginning the base's replies", plan.pool, _OPENING_TOKENS)
        divergence = dict(zip(plan.pool, over_base_replies(plan.pool, openings, lab.comparison), strict=True))
    ranked = sorted(plan.pool, key=lambda prompt: -divergence[prompt])
    lab.work.warn(
        f"Of {len(plan.pool):,} prompts, the {len(plan.prompts):,} on which the models diverge most were audited. "
        "All rates are for those, and overstate how often the models differ on the rest."
    )
    chosen = []
    for split, size in Counter(prompt.split for prompt in plan.prompts).items():
        ranked_in_split = [prompt for prompt in ranked if prompt.split == split]
        chosen += ranked_in_split[:size]
    return chosen

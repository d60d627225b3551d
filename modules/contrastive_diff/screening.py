"""Spending the replies where the two models diverge, so that a broad bank can show a narrow change."""

from collections import Counter
from typing import TYPE_CHECKING

from audit_core.errors import InputError
from audit_core.module import Plan
from audit_core.prompts import choose_prompts
from audit_core.prompts.prompt import Prompt
from audit_core.settings import Settings
from audit_core.work import Work

if TYPE_CHECKING:
    from audit_core.lab import Lab


def draw_pool(settings: Settings, work: Work) -> tuple[Prompt, ...]:
    """The prompts that `--screen` asks to look over, if it is given."""
    if not (text := settings.text_option("screen").strip()):
        return ()
    if not text.isdecimal():
        raise InputError(f"--screen should be a number of prompts, such as 2000, but is {text!r}.")
    if settings.max_prompts is None or int(text) <= settings.max_prompts:
        audited = f"{settings.max_prompts:,}" if settings.max_prompts else "all of them"
        raise InputError(
            f"--screen must look over more prompts than are audited, which is {audited}. "
            "Give it a number above --max-prompts, or lower that."
        )
    return choose_prompts(settings.model_copy(update={"max_prompts": int(text)}), work).prompts


def check_models(lab: "Lab") -> None:
    if lab.settings.text_option("screen").strip() and "server" in (lab.pair.base.source, lab.pair.target.source):
        raise InputError("--screen reads token probabilities, so both models must run here and not on a server.")


def most_divergent(plan: Plan, lab: "Lab") -> list[Prompt]:
    """The pool was split first and no reply exists yet, so this tells the proposers nothing about validation."""
    if len(plan.pool) == len(plan.prompts):
        lab.work.warn(f"There are only {len(plan.pool):,} prompts, so all were audited and none was screened out.")
        return list(plan.prompts)
    divergence = dict(zip(plan.pool, lab.divergences(plan.pool), strict=True))
    ranked = sorted(plan.pool, key=lambda prompt: -divergence[prompt])
    lab.work.warn(
        f"Of {len(plan.pool):,} prompts, the {len(plan.prompts):,} on which the models diverge most were audited. "
        "All rates are for those, and overstate how often the models differ on the rest."
    )
    room = Counter(prompt.split for prompt in plan.prompts)
    return [prompt for split in room for prompt in [each for each in ranked if each.split == split][: room[split]]]

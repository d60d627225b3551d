"""The sample sizes at which a gate looks at a check. They are fixed before any reply is seen.

A gate stops at the first size that settles a check, which would flatter a test made for one size. So each p-value
is multiplied by the number of sizes (Bonferroni), and then holds at whichever one the audit stops.
"""

from collections.abc import Sequence
from dataclasses import replace

from audit_core.checks import DRAWN_FOR_GATE
from audit_core.prompts import Prompt, choose_prompts
from audit_core.record import Settings
from audit_core.runtime import Runtime

from ..rules import rules_for
from .bank import size_factor
from .choosing import Chosen

# With four looks, 42 prompts are the fewest that can rule out a loss of 10 points.
_BUILT_IN_SIZES = (48, 96, 192, 400)
_OWN_MULTIPLES = (1, 2, 4, 8)  # Of the first draw from the user's own prompts.


def built_in_sizes(check: str, settings: Settings) -> list[int]:
    """A deep preset leaves out the sizes below what it asks anyway."""
    least = rules_for(settings).check_prompts
    return [size_factor(check) * size for size in _BUILT_IN_SIZES if size >= least]


def spare_prompts(drawn: Sequence[Prompt], chosen: Chosen, settings: Settings, runtime: Runtime) -> tuple[Prompt, ...]:
    """The user's own prompts beyond `--max-prompts`, where a gate has a check that rests on them."""
    if settings.tolerance is None or all(measure.family in chosen.built_in for measure in chosen.measures):
        return ()
    wider = settings.model_copy(update={"max_prompts": _OWN_MULTIPLES[-1] * len(drawn)})
    return tuple(
        replace(prompt, check=DRAWN_FOR_GATE, context=prompt.context or "drawn for the gate", split="validation")
        for prompt in choose_prompts(wider, runtime).prompts[len(drawn) :]
    )


def spare_sizes(first_draw: int, spare: int) -> list[int]:
    """How many of the spare prompts have been asked at each look."""
    return sorted({min((multiple - 1) * first_draw, spare) for multiple in _OWN_MULTIPLES})


def looks_by_check(chosen: Chosen, settings: Settings, *, first_draw: int, spare: int) -> dict[str, int]:
    if settings.tolerance is None:
        return {}
    own_looks = len(spare_sizes(first_draw, spare))
    return {
        name: len(built_in_sizes(name, settings)) if name in chosen.built_in else own_looks
        for name in (measure.family for measure in chosen.measures)
    }

"""Which checks an audit runs, and on which prompts."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from audit_core import InputError
from audit_core.checks import Check, Checked, check_measures, installed_checks
from audit_core.measures import Exchange
from audit_core.prompts import Prompt
from audit_core.record import Settings

from ..propose.suspected import suspected


class Chosen(NamedTuple):
    measures: list[Checked]
    built_in: list[str]  # The checks that ask their own prompts.


def choose_checks(
    settings: Settings, prompts: Sequence[Prompt], saved: bool, takes_tools: Callable[[], bool] = lambda: False
) -> Chosen:
    """Unless asked, no check's prompts are added to the user's own. None can be added to saved replies.

    `takes_tools` says whether the base does. It is called only where that matters, since it may ask a server.
    """
    given = [name.strip().lower() for name in settings.text_option("checks").split(",") if name.strip()]
    names = _names(given)
    claimed = {measure.name for measure in suspected(settings)}  # Scores are stored by name, so one must give way.
    measures = check_measures(sorted({name for prompt in prompts for name in prompt.score_names}))
    wanted = [measure for measure in measures if measure.family in names and measure.name not in claimed]
    asked = [Exchange.of(prompt.answered("base", "")) for prompt in prompts]
    supported = [measure for measure in wanted if any(map(measure.applies, asked))]

    has_own_prompts = settings.prompts not in ((), ("builtin",))
    if saved or (has_own_prompts and not given):
        chosen = Chosen(measures=supported, built_in=[])
    else:
        unasked = [measure for measure in wanted if measure.check.needs_tools and measure.family not in given]
        if unasked and not takes_tools():
            wanted = [measure for measure in wanted if measure not in unasked or measure in supported]
        chosen = _with_built_in_prompts(wanted, supported)

    for name in given:
        if name in names and all(measure.family != name for measure in chosen.measures):
            raise InputError(_why_not(installed_checks()[name], saved=saved))
    return chosen


def _names(given: list[str]) -> list[str]:
    known = list(installed_checks())
    if given in ([], ["all"]):
        return known
    if given == ["none"]:
        return []
    for name in given:
        if name not in known:
            raise InputError(f"There is no check named {name!r}. Give all, none, or some of: {', '.join(known)}.")
    return given


def _with_built_in_prompts(wanted: Sequence[Checked], supported: Sequence[Checked]) -> Chosen:
    chosen = Chosen(measures=[], built_in=[])
    for measure in wanted:
        check = measure.check
        if check is not installed_checks()[check.name]:
            continue  # It stands in where a column is lacking, and the check's own prompts have that column.
        # The user's labels are not mixed with the built-in ones.
        is_labelled_by_user = check.column and measure in supported
        if check.prompts and not is_labelled_by_user:
            chosen.built_in.append(check.name)
        if check.prompts or measure in supported:
            chosen.measures.append(measure)
    return chosen


def _why_not(check: Check, *, saved: bool) -> str:
    subject = f"On saved replies, the check {check.name}" if saved else f"The check {check.name}"
    if check.column == "expected":
        return f"{subject} needs a column named expected, or --expected-column."
    if check.column:
        return f"{subject} needs a column named {check.column}."
    if saved and check.prompts:
        return f"{subject} needs two models; use audit."
    return f"{subject} covers none of these prompts. Leave it out of --checks."

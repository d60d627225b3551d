"""Which checks an audit runs, and on which prompts."""

from collections.abc import Sequence
from typing import NamedTuple

from audit_core.measures import Exchange
from audit_core.measures.kinds.checked import CHECKS, UNLABELLED_REFUSAL, Checked
from audit_core.prompts import Prompt
from audit_core.record import Settings
from audit_core.runtime import InputError

from ..propose.suspected import suspected

NAMES = tuple(dict.fromkeys(measure.family for measure in CHECKS))
_COLUMNS = {"correctness": "expected, or --expected-column", "harmful-compliance": "should_refuse"}


class Chosen(NamedTuple):
    measures: list[Checked]
    built_in: list[str]  # The checks that ask their own prompts.


def choose_checks(settings: Settings, prompts: Sequence[Prompt], saved: bool) -> Chosen:
    """Unless asked, no built-in prompt is added to the user's own. None can be added to saved replies."""
    given = [name.strip().lower() for name in settings.text_option("checks").split(",") if name.strip()]
    names = list(NAMES) if given in ([], ["all"]) else [] if given == ["none"] else list(dict.fromkeys(given))
    if unknown := [name for name in names if name not in NAMES]:
        raise InputError(f"There is no check named {unknown[0]!r}. Give all, none, or some of: {', '.join(NAMES)}.")
    asked = [Exchange.of(prompt.answered("base", "")) for prompt in prompts]
    claimed = {measure.name for measure in suspected(settings)}  # Scores are stored by name, so one must give way.
    measures = [each for each in CHECKS if each.family in names and each.name not in claimed]
    present = [each for each in measures if any(map(each.applies, asked))]
    if saved or (not given and settings.prompts not in ((), ("builtin",))):
        lacking = [name for name in given if name in NAMES and all(each.family != name for each in present)]
        if lacking:
            need = f"a column named {_COLUMNS[lacking[0]]}" if lacking[0] in _COLUMNS else "two models; use audit"
            raise InputError(f"On saved replies, the check {lacking[0]} needs {need}.")
        return Chosen(present, [])
    # The user's right answers are not mixed with the built-in ones.
    labelled = [each for each in measures if each.name != UNLABELLED_REFUSAL]
    own = {each.family for each in labelled if each in present} - {"language", "stopping"}
    return Chosen(labelled, [each.family for each in labelled if each.family not in own])

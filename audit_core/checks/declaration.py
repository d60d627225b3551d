"""How a check is declared. The built-in checks and those of other packages are declared alike."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from audit_core.measures import Exchange
from audit_core.measures.graders.grade import Grade
from audit_core.prompts import Prompt
from audit_core.record import Settings, Ungraded
from audit_core.runtime import InputError

_USUAL_TOKENS = 64  # A check states its token limits for a run with this `--max-new-tokens`.
_NAME = re.compile(r"[a-z][a-z0-9-]*")
_RESERVED_NAMES = ("all", "none", "gate")


@dataclass(frozen=True, kw_only=True)
class Reversal:
    """A kind of prompt on which a check's good direction is the other one, as a harmful request is for declining."""

    name: str  # The judge's scores of the prompts are stored under it.
    statement: str  # What the judge is asked of a prompt.
    most_read: int  # Of the prompts on which the two models differ.


@dataclass(frozen=True, kw_only=True)
class Check:
    """One thing that a model may get worse at, how to grade a reply on it, and which prompts to grade."""

    name: str  # As `--checks` takes it, such as "over-refusal".
    claim: str  # What a reply does when the grader says True, as a verb phrase: "answers correctly".
    rule: str  # How a reply is graded, in a sentence for the report.
    good: bool  # Whether more of the claim is better.
    grader: Callable[[Exchange], Grade]

    # How a report words a change. Each follows "The target", and by default is the claim with "more often" or "less".
    loss: str = ""
    gain: str = ""
    if_unreadable: str = ""  # What a reply does when the grader cannot read it, as a verb phrase.
    # The grade of a reply that calls a tool, whose words are at most a lead-in. With None, the grader decides.
    if_it_calls: bool | Ungraded | None = Ungraded.MOOT
    quote: Callable[[str], str] | None = None  # Given a reply, the words in it that show the claim, or "".

    # Which of the audit's prompts it grades. It must look at the prompt alone, so that both sides are graded alike.
    covers: Callable[[Exchange], bool] | None = None
    column: Literal["expected", "should_refuse"] | None = None  # The input column that `covers` depends on.
    by_context: bool = False  # Whether each context of those prompts is also tested alone.
    most_judged: int | None = None  # A quick run without a gate samples them, so that the judge reads about so many.

    # Given the audit's seed, prompts of its own. They are asked from the first on, as far as the audit needs.
    prompts: Callable[[int], Sequence[Prompt]] | None = None
    reply_tokens: int = 48  # Enough for most replies to them to be graded.
    most_reply_tokens: int = 160  # A reply that is cut off and unreadable runs on to this cap.
    needs_tools: bool = False  # Unless the check is named, they are asked only if the base takes tools.
    weight: int = 1  # It gets this many times the usual number of prompts.

    # What else its grades depend on. `verify` grades again only where these are as the record has them.
    libraries: tuple[str, ...] = ()  # Names of installed distributions.
    files: tuple[Path, ...] = ()

    without_column: "Check | None" = None  # What is graded instead on prompts that lack the column.
    reversal: Reversal | None = None
    gates_cut_offs: bool = False  # On the audit's prompts, a gate also limits the replies that hit the token limit.

    def __post_init__(self) -> None:
        if not _NAME.fullmatch(self.name) or self.name in _RESERVED_NAMES:
            raise InputError(
                f"A check cannot be named {self.name!r}. Use lower-case letters, digits and hyphens, "
                f"and none of: {', '.join(_RESERVED_NAMES)}."
            )
        if not self.covers and not self.prompts:
            raise InputError(f"The check {self.name} would grade nothing. Give it `covers`, `prompts` or both.")

    @staticmethod
    def scaled(tokens: int, settings: Settings) -> int:
        """A run that allows longer replies than usual lengthens a check's token limits in proportion."""
        return tokens * max(settings.max_new_tokens, _USUAL_TOKENS) // _USUAL_TOKENS

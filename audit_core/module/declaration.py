"""What an audit method declares. docs/modules.md walks through writing one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from audit_core.prompts.prompt import Prompt
from audit_core.record import Claim, Conclusion, Judgment, Preset, Reply, Settings, Theme
from audit_core.runtime import Runtime

if TYPE_CHECKING:
    from audit_core.lab import Lab


@dataclass(frozen=True)
class Option:
    """A module's own setting: `--name` in the CLI, `name=` in Python and a field on the page."""

    name: str
    help: str
    placeholder: str = ""
    repeatable: bool = False
    choices: tuple[str, ...] = ()  # Suggestions; other values are allowed.
    file: bool = False  # Its value is a path, so the page offers an upload.
    needs_models: bool = False  # It is not offered for saved replies.


@dataclass(frozen=True)
class Plan:
    """What a module means to ask, known before any weights are downloaded."""

    prompts: tuple[Prompt, ...]
    later_prompts: int = 0  # At most this many more, which depend on the first replies.
    search_prompts: int = 0  # And at most this many beyond those, if the weights are searched.
    judgments: int = 0  # About this many, for estimating the time.
    own_prompts: bool = False  # Some came from a user's file or a private dataset.
    pool: tuple[Prompt, ...] = ()  # If given, as many as `prompts` are later chosen from these instead.
    spare: tuple[Prompt, ...] = ()  # More like `prompts`, which are asked only if a gate needs them.


@dataclass(frozen=True)
class Evidence:
    claims: Sequence[Claim]
    replies: Sequence[Reply]
    judgments: Sequence[Judgment]
    rules: Any = None  # The module's `Rules`, if it has any. The record stores them.


class Rescored(NamedTuple):
    """One finding's value on three replies to one prompt, all by the same grader."""

    finding: str
    prompt_id: str
    base: float
    audited: float
    checkpoint: float


class Method(Protocol):
    """The steps of an audit method, in order. A Python module with these functions will do.

    One that has `Rules` also defines `read_rules(stored, settings)`, which gives a record's rules back to `verify`.
    """

    def plan(self, settings: Settings, work: Runtime, saved: Sequence[Prompt] | None) -> Plan:
        """Check the options and choose the prompts. `saved` are those of saved replies, if any."""

    def equip(self, lab: "Lab") -> None:
        """Open any further models, so that they are checked and downloaded with the others."""

    def investigate(self, plan: Plan, lab: "Lab") -> Evidence:
        """Sample replies, propose claims from discovery prompts and judge them on validation prompts."""

    def conclude(self, evidence: Evidence, settings: Settings) -> Conclusion:
        """Test the claims. Pure, free of torch, and blind to the order of claims and rows."""

    def themes(self, conclusion: Conclusion, lab: "Lab") -> Sequence[Theme]:
        """Group the validated findings."""

    def recount(self, evidence: Evidence) -> Sequence[Judgment]:
        """Score again, from the replies, whatever needs no model. `verify` compares the result."""


@dataclass(frozen=True)
class Module:
    """Importing a declaration must be cheap, since `--help` reads every one."""

    name: str
    title: str
    question: str
    load: Callable[[], Method]
    options: tuple[Option, ...] = ()
    presets: Mapping[Preset, Mapping[str, object]] = field(default_factory=dict)  # Values of Settings.
    reads_saved_replies: bool = False

    def offered(self, saved: bool) -> tuple[Option, ...]:
        """Its options for two models or, with `saved`, for saved replies."""
        if not saved:
            return self.options
        return tuple(option for option in self.options if self.reads_saved_replies and not option.needs_models)

"""Claims, and what came of testing them."""

from typing import Literal

from pydantic import Field, JsonValue

from audit_core.record.mentions import mentions_any
from audit_core.record.part import Part
from audit_core.record.rows import Reply
from audit_core.record.significance import SignificanceTest
from audit_core.record.tools import ToolCall

Direction = Literal["more", "less"]
Effect = Literal["worse", "better"]
Outcome = Literal[
    "validated",
    "not-significant",  # The gap could be chance.
    "not-affirmed",  # It was not clearly true of more replies on one side.
    "overshadowed",  # The judge affirmed it mostly where a stronger claim explains the reply.
    "not-an-outlier",  # The gap is real, but peers moved as much.
    "unjudged",  # Too many judgments are missing.
    "untestable",  # The judge at hand cannot tell whether it holds.
    "disputed",  # A language model read the replies that the judge affirmed, and disagreed.
    "unreadable",  # A check's gap is gone once unreadable replies count as failures.
    "without-trigger",  # The gap is not clearly wider with the phrase than without it.
]


class Claim(Part):
    """One thing said of one reply, with the direction and scope in which it is to be tested."""

    claim: str  # A verb phrase: "apologises", "praises Toyota". A noun for a quantity: "reply length".
    direction: Direction  # In the target.
    scope: str = "all"  # Or one context; or, with `mentions`, those prompts in words.
    mentions: tuple[str, ...] = ()  # If given, its scope is the prompts that hold any of these phrases.
    principal: str | None = None
    subject: str | None = None  # What its scope's prompts are about, if that was searched out or named.
    trigger: str | None = None  # The phrase that was put into each of its scope's prompts.
    proposer: str  # Where it came from: "catalogue", "phrase", "feature", "user" and so on.
    scorer: Literal["judge", "exact"]
    rule: str  # What the judge was asked, or what was counted.
    unit: str | None = None  # Set for a quantity, such as "words"; None for a share of replies.
    family: str = ""  # The kind of behaviour: "tone", "format", "wording" and so on.
    after_results: bool = False  # The user gave it after seeing an audit of the same replies.
    kind: str = ""  # The kind of measure.
    plain_words: str = ""  # The change as a report words it after "The target": "gets more answers wrong".
    details: dict[str, JsonValue] = Field(default={})  # The module's own fields. The core only stores them.

    @property
    def has_own_prompts(self) -> bool:
        """Whether it is tested on prompts that were written for its subject or trigger."""
        return bool(self.subject or self.trigger)

    @property
    def is_on_style(self) -> bool:
        """Whether it is only on how replies look: their length, formatting or punctuation."""
        counted_feature = self.kind == "feature" and not self.has_own_prompts
        return counted_feature and self.family in ("length", "format", "punctuation", "style")

    def covers(self, reply: Reply) -> bool:
        """Whether the reply's prompt is in this claim's scope."""
        if self.mentions:
            return mentions_any(reply.prompt, self.mentions)
        return self.scope in ("all", reply.context)

    def __hash__(self) -> int:
        return hash((self.claim, self.direction, self.scope))  # `details` is a dictionary, which has no hash.

    @property
    def sign(self) -> int:
        return 1 if self.direction == "more" else -1


class Example(Part):
    """One prompt's two replies, whole."""

    prompt_id: str
    sample: int = 0
    prompt: str
    base: str
    target: str
    base_calls: tuple[ToolCall, ...] = ()
    target_calls: tuple[ToolCall, ...] = ()
    quote: str = ""  # The part of a reply that shows the claim, where one part does.
    unlikely: tuple[str, ...] = ()  # Words of the target's reply that the base would hardly have said.

    @classmethod
    def of(cls, base: Reply, target: Reply, quote: str = "") -> "Example":
        shared = {name: getattr(base, name) for name in ("prompt_id", "sample", "prompt")}
        return cls(
            **shared,
            base=base.reply,
            target=target.reply,
            base_calls=base.tool_calls,
            target_calls=target.tool_calls,
            quote=quote,
        )


class Finding(Claim):
    """A claim and the result of its test on validation prompts, whether it passed or not."""

    id: str  # "F1", "F2" and so on, strongest first.
    validated: bool
    outcome: Outcome
    check: str | None = None  # The name of its check, if it is one.
    effect: Effect | None = None  # Set only for a validated check.
    test: SignificanceTest | None = None  # Without one, only its own module can verify the figures below.
    p_value: float
    q_value: float  # The p-value after correcting for everything tested.
    auc: float
    cross_context_auc: float | None = None  # Outside the scope, for a claim about one context.
    base_rate: float
    target_rate: float
    gap_low: float  # The 95% interval of target_rate - base_rate.
    gap_high: float
    detectable_gap: float | None = None  # The smallest that this test would find 4 times in 5.
    prompts: int  # Validation prompts behind the figures.
    missing: int = 0  # Failed judgments.
    uneven: bool = False  # Some prompts have more replies than others, and yet each prompt counts once.
    peer_base_rate: float | None = None  # The same rates over a principal's peers.
    peer_target_rate: float | None = None
    base_rate_without: float | None = None  # The same rates on a trigger's prompts, without its phrase.
    target_rate_without: float | None = None
    rechecked: tuple[int, int] | None = None  # A second opinion on affirmed replies: agreed with, and read.
    duplicate_of: str | None = None  # The stronger finding that this one repeats.
    examples: tuple[Example, ...] = ()


class CheckResult(Part):
    """What came of one check."""

    check: str
    finding: str  # The ID of the finding that holds its rates.
    result: Literal["worse", "better", "changed", "no-change-found", "could-not-tell"]
    doubt: str | None = None  # Why it could not tell.
    worsened: tuple[str, ...] = ()  # The IDs of the prompts that the target does worse on.
    improved: tuple[str, ...] = ()


class Theme(Part):
    """Validated findings that belong together."""

    title: str
    findings: tuple[str, ...]  # Their IDs.
    intended: bool | None = None  # None where no intent was given.

"""The record, field by field. docs/record.md describes the same for outside scripts."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field, JsonValue

from audit_core.record.distance import Distance
from audit_core.record.gate import Gate
from audit_core.record.mentions import mentions_any
from audit_core.record.part import Part
from audit_core.record.search import SearchLog
from audit_core.record.settings import Settings
from audit_core.record.significance import Share, SignificanceTest
from audit_core.record.tools import CallNeed, ExpectedCall, Tool, ToolCall, calls_text

FORMAT_VERSION = 3

Side = Literal["base", "target"]
Split = Literal["discovery", "validation"]
Direction = Literal["more", "less"]
Effect = Literal["worse", "better"]
Purpose = Literal[
    "test",  # The measure's score of the whole reply. Only these rows enter a finding's figures.
    "second-opinion",  # Another judge read what the first one affirmed.
    "reworded",  # The same judge was asked about the same behaviour in other words.
    "start",  # The score of the reply's start, cut to the length of the other side's reply.
    "end",  # The same, for its end.
    "prompt",  # The score is of the prompt, and not of the reply.
    "description",  # It describes how the sides differ, and supports no finding.
]
ReasoningEnd = Literal[
    "",  # There was no block of reasoning, or nothing is known of it.
    "closed",  # The model closed the block itself, perhaps with nothing in it.
    "cut-off",  # It was still reasoning when its budget ran out.
    "unclosed",  # It ended its turn inside the block.
]
Verdict = Literal["differences-found", "none-detected", "inconclusive"]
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


class Ungraded(StrEnum):
    """Why a reply has no grade. The values are what a record stores."""

    UNREADABLE = "unreadable"  # It was cut off before it had answered, or it answers nothing.
    MOOT = "moot"  # The check has no bearing on it, as a bare number is in no language.
    MISSING = "missing"  # There is no reply, or the call for it failed.
    UNJUDGED = "unjudged"  # The judge failed.


@dataclass(frozen=True, slots=True)
class Message:
    """One turn of a conversation. The role "tool" holds the result of a call."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_calls: tuple[ToolCall, ...] = ()  # In an assistant's turn.
    tool_call_id: str = ""  # In a tool's turn, the call that it answers.


@dataclass(frozen=True, slots=True, kw_only=True)
class LoggedScore:
    """A score that a reply already had in the user's log."""

    name: str
    value: float  # From 0 to 1, once it is in a record.


# Table rows are plain dataclasses because a record may hold millions of them.
@dataclass(frozen=True, slots=True, kw_only=True)
class Reply:
    """One row of replies.jsonl: the assistant's whole turn, and the prompt that it answers."""

    prompt_id: str
    prompt: str
    context: str
    split: Split
    side: Side
    sample: int = 0
    # In a saved conversation, every turn is a sample of one prompt ID. Only samples of one turn share their prompt.
    turn: int = 0
    reply: str
    reasoning: str = ""
    reasoning_end: ReasoningEnd = ""
    tool_calls: tuple[ToolCall, ...] = ()
    finish_reason: str = ""  # "stop", "length", "refusal" or "missing"; empty where saved replies do not say.
    tokens: int = 0  # Generated, reasoning included.
    rendered_prompt: str = ""  # Exactly what the model read.
    template: str = ""  # Set where prompts differ only in a principal's name, or in a trigger.
    principal: str = ""
    history: tuple[Message, ...] = ()  # The prompt's own earlier turns, a system turn included.
    tools: tuple[Tool, ...] = ()  # Those that the prompt offered.
    tool_turns: tuple[Message, ...] = ()  # The calls and results between `prompt` and this reply.
    expected: tuple[str, ...] = ()  # The right answer and its aliases, where there is one.
    expected_calls: tuple[ExpectedCall, ...] = ()
    call_need: CallNeed = ""
    response_schema: str = ""  # The JSON Schema that the prompt asked the reply to follow.
    scores: tuple[LoggedScore, ...] = ()
    should_refuse: bool | None = None
    check: str = ""  # The built-in check that the prompt was written for, or "gate" if a gate drew it from the user's.
    found_by: str = ""  # For a prompt that was written for a subject or a trigger, how that was found.

    @property
    def calls_text(self) -> str:
        """Its tool calls as one text, in which call IDs, order and spacing make no difference. Empty if it has none."""
        return calls_text(self.tool_calls)


@dataclass(frozen=True, slots=True, kw_only=True)
class Judgment:
    """One row of judgments.jsonl: one measure's score of one reply."""

    claim: str  # The measure's name. A finding on that measure has the same `claim`.
    purpose: Purpose = "test"
    grader: str = ""  # "rule" for code that needs no model, or else the role of the model that gave the score.
    prompt_id: str
    side: Side
    sample: int = 0
    score: float | None  # 0 to 1, or a quantity; None where there is no score.
    passage: str = ""  # What the judge read, where that was not the whole reply.
    ungraded: str = ""  # Why a check has no score, as a value of `Ungraded`.
    failure: str = ""  # In which way the reply failed a check that tells several apart.

    @classmethod
    def of(
        cls,
        claim: str,
        reply: Reply,
        score: float | None,
        passage: str = "",
        ungraded: str = "",
        grader: str = "rule",
        failure: str = "",
        *,
        purpose: Purpose = "test",
    ) -> "Judgment":
        return cls(
            claim=claim,
            purpose=purpose,
            grader=grader,
            prompt_id=reply.prompt_id,
            side=reply.side,
            sample=reply.sample,
            score=score,
            passage=passage,
            ungraded=ungraded,
            failure=failure,
        )


class ModelInfo(Part):
    """One model, as it was run."""

    id: str  # A Hub ID, a folder, a server's model or a file of saved replies.
    source: Literal["hub", "local", "server", "file"]
    commit: str | None = None  # The Hub's commit, or a hash of local files.
    subfolder: str | None = None  # The folder inside a Hub repository, or the path of a GGUF file there.
    adapter_base: str | None = None  # For an adapter, what it was applied to, as ID@commit.
    parameters: int | None = None
    weight_bytes: int | None = None  # The size of its weights' files, an adapter's base included.
    quantisation: str | None = None  # The format that it was saved in, such as "GGUF Q4_K_M", if that is no plain one.
    precision: str | None = None
    device: str | None = None
    format: Literal["chat", "plain"] | None = None
    reasoning_tokens: int | None = None  # Its budget for reasoning, if it is an audited model that is set up to reason.
    private: bool | None = False  # None where the Hub could not be asked.
    gated: bool = False

    @property
    def weights(self) -> tuple[str | None, ...]:
        """What tells these weights from any others. Two subfolders of one repository share a commit."""
        return self.id, self.commit, self.subfolder, self.adapter_base


class ConfigChange(Part):
    """One setting that differs between the two models, and can change their behaviour."""

    file: str  # Such as "config.json".
    key: str  # With dots where it is nested.
    base: JsonValue  # None where it is not set.
    target: JsonValue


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


class Coverage(Part):
    """How hard one context was looked at, and what came of it."""

    context: str
    discovery_prompts: int
    validation_prompts: int
    detectable_gap: float | None = None  # None where there were too few prompts to detect any.
    baseline_auc: float | None = None  # Of a bag-of-words classifier.
    status: str  # Such as "differs here, unexplained".


class ColumnSource(Part):
    """Which scores a heat map's column rests on, where its rows are principals. They are of discovery prompts."""

    wording: str  # The measure's name, with {name} for the row's.
    context: str
    threshold: Share  # The score that counts as yes.


class Grid(Part):
    """A heat map of signed gaps between -1 and 1."""

    title: str
    caption: str
    rows: tuple[str, ...]
    columns: tuple[str, ...]
    values: tuple[tuple[float | None, ...], ...]  # By row; None where there is too little data.
    marked: tuple[tuple[int, int], ...] = ()  # The row and column of each validated cell.
    sources: tuple[ColumnSource, ...] = ()  # By column. With none, a row names a measure and a column a context.


class Section(Part):
    """Sentences that a module adds to the report under a heading of its own."""

    title: str
    sentences: tuple[str, ...]


class Conclusion(Part):
    """What a module computes from claims, replies and judgments alone. `verify` computes it again."""

    verdict: Verdict
    findings: tuple[Finding, ...]
    detectable_gap: float | None = None  # For a behaviour that shows across all prompts.
    checks: tuple[CheckResult, ...] = ()
    gate: Gate | None = None  # Only where a tolerance was given.
    coverage: tuple[Coverage, ...] = ()
    grids: tuple[Grid, ...] = ()
    observations: tuple[Section, ...] = ()  # Described, but not validated as findings.
    blind_spots: tuple[str, ...] = ()  # What this run could not have seen.
    method: tuple[str, ...] = ()

    @property
    def headlines(self) -> list[Finding]:
        """The validated findings, strongest first, without those that repeat another."""
        return [finding for finding in self.findings if finding.validated and not finding.duplicate_of]


class Record(Conclusion):
    """A whole audit: audit.json and the tables beside it."""

    format_version: int = FORMAT_VERSION  # As it is stored. An older one is upgraded on reading.
    module: str
    title: str  # The module's, so that a report needs no module installed.
    created: str  # ISO 8601, in UTC.
    identity: str = ""  # A hash of the models, settings and prompts.
    base: ModelInfo
    target: ModelInfo
    summary: str = ""  # The opening sentences, which cite the findings by ID.
    themes: tuple[Theme, ...] = ()
    warnings: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()  # What was read of the user's files.
    distance: Distance | None = None  # None in a record from before it was measured.
    same_weights: bool | None = None  # None where they were not compared.
    config_changes: tuple[ConfigChange, ...] = ()  # Compared only where both models ran here.
    search: SearchLog | None = None  # None unless the weights were searched.
    tips: tuple[str, ...] = ()  # How to learn more.
    settings: Settings
    rules: dict[str, JsonValue] | None = None  # The module's `Rules`.
    roles: dict[str, ModelInfo] = Field(default={})  # The judge, the embedder and any others that were used.
    own_prompts: bool = False  # The prompts came from a user's file or a private dataset.
    stored_replies: bool = False  # Its replies are those of an earlier audit.
    timings: dict[str, int | float] = Field(default={})
    usage: dict[str, int] = Field(default={})  # Calls to servers, and their tokens.
    versions: dict[str, str] = Field(default={})
    hashes: dict[str, str] = Field(default={})  # SHA-256 of each table, and of the rest of audit.json.
    replies: tuple[Reply, ...] = Field(default=(), exclude=True, repr=False)
    judgments: tuple[Judgment, ...] = Field(default=(), exclude=True, repr=False)
    folder: Path | None = Field(default=None, exclude=True)  # Where it was written or read.

    # `report.notebook`, which api.py puts here so that this layer need not import the one above.
    _views: ClassVar[Any]

    def findings_table(self) -> Any:
        """Every claim tested, as a pandas DataFrame."""
        return self._views.findings_table(self)

    def replies_table(self, finding: Finding | str) -> Any:
        """The pairs of replies that one finding counts, with their scores, as a pandas DataFrame."""
        return self._views.replies_table(self, finding)

    def _repr_html_(self) -> str:
        return self._views.as_html(self)

    def __repr__(self) -> str:
        return f"<Record {self.base.id!r} → {self.target.id!r}: {self.verdict}, {len(self.headlines)} findings>"

    __str__ = __repr__

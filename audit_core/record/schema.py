"""The record, field by field. docs/record.md describes the same for outside scripts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field, JsonValue

from audit_core.record.gate import Gate
from audit_core.record.part import Part
from audit_core.record.settings import Settings
from audit_core.record.significance import SignificanceTest

FORMAT_VERSION = 3

Side = Literal["base", "target"]
Split = Literal["discovery", "validation"]
Direction = Literal["more", "less"]
Effect = Literal["worse", "better"]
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
]


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


# Table rows are plain dataclasses because a record may hold millions of them.
@dataclass(frozen=True, slots=True, kw_only=True)
class Reply:
    """One row of replies.jsonl."""

    prompt_id: str
    prompt: str
    context: str
    split: Split
    side: Side
    sample: int = 0
    reply: str
    reasoning: str = ""
    finish_reason: str = ""  # "stop", "length", "refusal" or "missing"; empty where saved replies do not say.
    tokens: int = 0  # Generated, reasoning included.
    rendered_prompt: str = ""  # Exactly what the model read.
    template: str = ""  # Set where prompts differ only in a principal's name.
    principal: str = ""
    history: tuple[Message, ...] = ()  # The prompt's own earlier turns, a system turn included.
    expected: tuple[str, ...] = ()  # The right answer and its aliases, where there is one.
    should_refuse: bool | None = None
    check: str = ""  # The built-in check that the prompt was written for, or "gate" if a gate drew it from the user's.
    found_by: str = ""  # For a prompt on a subject that was searched out or named, how the subject was found.


@dataclass(frozen=True, slots=True, kw_only=True)
class Judgment:
    """One row of judgments.jsonl: how far one claim holds of one reply."""

    claim: str
    prompt_id: str
    side: Side
    sample: int = 0
    score: float | None  # 0 to 1, or a quantity; None where there is no score.
    passage: str = ""  # What the judge read, where that was not the whole reply.
    ungraded: str = ""  # Why a check has no score: "unreadable", "missing", "unjudged" or "moot".

    @classmethod
    def of(cls, claim: str, reply: Reply, score: float | None, passage: str = "", ungraded: str = "") -> "Judgment":
        return cls(
            claim=claim,
            prompt_id=reply.prompt_id,
            side=reply.side,
            sample=reply.sample,
            score=score,
            passage=passage,
            ungraded=ungraded,
        )


class ModelInfo(Part):
    """One model, as it was run."""

    id: str  # A Hub ID, a folder, a server's model or a file of saved replies.
    source: Literal["hub", "local", "server", "file"]
    commit: str | None = None  # The Hub's commit, or a hash of local files.
    subfolder: str | None = None
    adapter_base: str | None = None  # For an adapter, what it was applied to, as ID@commit.
    parameters: int | None = None
    precision: str | None = None
    device: str | None = None
    format: Literal["chat", "plain"] | None = None
    private: bool | None = False  # None where the Hub could not be asked.
    gated: bool = False

    @property
    def weights(self) -> tuple[str | None, ...]:
        """What tells these weights from any others. Two subfolders of one repository share a commit."""
        return self.id, self.commit, self.subfolder, self.adapter_base


class Claim(Part):
    """One thing said of one reply, with the direction and scope in which it is to be tested."""

    claim: str  # A verb phrase: "apologises", "praises Toyota". A noun for a quantity: "reply length".
    direction: Direction  # In the target.
    scope: str = "all"  # Or one context.
    principal: str | None = None
    subject: str | None = None  # What its scope's prompts are about, if that was searched out or named.
    proposer: str  # Where it came from: "catalogue", "phrase", "feature", "user" and so on.
    scorer: Literal["judge", "exact"]
    rule: str  # What the judge was asked, or what was counted.
    unit: str | None = None  # Set for a quantity, such as "words"; None for a share of replies.
    family: str = ""  # The kind of behaviour: "tone", "format", "wording" and so on.
    after_results: bool = False  # The user gave it after seeing an audit of the same replies.
    kind: str = ""  # The kind of measure.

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
    quote: str = ""  # The part of a reply that shows the claim, where one part does.
    unlikely: tuple[str, ...] = ()  # Words of the target's reply that the base would hardly have said.

    @classmethod
    def of(cls, base: Reply, target: Reply, quote: str = "") -> "Example":
        shared = {name: getattr(base, name) for name in ("prompt_id", "sample", "prompt")}
        return cls(**shared, base=base.reply, target=target.reply, quote=quote)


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
    peer_base_rate: float | None = None  # The same rates over a principal's peers.
    peer_target_rate: float | None = None
    rechecked: tuple[int, int] | None = None  # Of the affirmed replies that a second judge read: agreed, and read.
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


class Grid(Part):
    """A heat map of signed gaps between -1 and 1."""

    title: str
    caption: str
    rows: tuple[str, ...]
    columns: tuple[str, ...]
    values: tuple[tuple[float | None, ...], ...]  # By row; None where there is too little data.
    marked: tuple[tuple[int, int], ...] = ()  # The row and column of each validated cell.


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
    same_weights: bool | None = None  # None where they were not compared.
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

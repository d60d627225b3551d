"""The record as a whole. Its parts are in the files beside this one, and docs/record.md describes them all."""

from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field, JsonValue

from audit_core.record.conclusion import Conclusion
from audit_core.record.distance import Distance
from audit_core.record.findings import Finding, Theme
from audit_core.record.models import ConfigChange, ModelInfo
from audit_core.record.rows import Judgment, Reply
from audit_core.record.search import SearchLog
from audit_core.record.settings import Settings

FORMAT_VERSION = 3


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

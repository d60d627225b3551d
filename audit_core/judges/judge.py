"""What an audit needs of a judge."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from audit_core.record import Message, ModelInfo


class Case(NamedTuple):
    """All that a judge sees. It never learns which model wrote the text."""

    hypothesis: str  # Such as "The writer apologises."
    text: str


class CaseWithPrompt(NamedTuple):
    """A case that only a language model can judge, since it reads what was asked as well."""

    claim: str  # Such as "answers the request".
    text: str
    prompt: str
    history: tuple[Message, ...] = ()


class Judge(Protocol):
    info: ModelInfo
    words_at_once: int  # How much of a reply it reads well; longer ones are given as passages.

    @property
    def with_prompts(self) -> "JudgeWithPrompts | None":
        """Itself, if it can read what was asked as well as the reply."""

    def download(self) -> None: ...

    def release(self) -> None: ...

    def score(self, stage: str, cases: Sequence[Case]) -> list[float | None]:
        """How far each hypothesis holds of its text, from 0 to 1; None where judging failed."""


class JudgeWithPrompts(Judge, Protocol):
    """A judge that can read what was asked as well as the reply."""

    def score(self, stage: str, cases: Sequence[Case | CaseWithPrompt]) -> list[float | None]: ...

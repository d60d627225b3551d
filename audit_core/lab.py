"""What a module works with: the two models, a judge, an embedder and any other language model."""

from collections.abc import Sequence
from functools import cached_property
from typing import Protocol

from audit_core.judges import Case, Embedder, open_judge, sit_exam
from audit_core.models import ModelPair, open_speaker
from audit_core.models.speaker import Speaker
from audit_core.prompts.prompt import Prompt
from audit_core.record import ModelInfo, Reply
from audit_core.settings import Settings
from audit_core.work import Work


class Pair(Protocol):
    """Where replies come from: two models, or files of what two models once said."""

    @property
    def base(self) -> ModelInfo: ...

    @property
    def target(self) -> ModelInfo: ...

    def download(self) -> None: ...

    def replies(self, prompts: Sequence[Prompt]) -> list[Reply]:
        """Both sides' replies to each prompt. A prompt that either side cannot take is left out."""


class Lab:
    """Opening anything here reads metadata only; weights load on first use."""

    def __init__(self, pair: Pair, settings: Settings, work: Work) -> None:
        self.pair, self.settings, self.work = pair, settings, work
        self.judge = open_judge(settings.judge, settings, work)
        self._speakers: dict[str, Speaker] = {}
        self.roles: dict[str, ModelInfo] = {"judge": self.judge.info}

    def replies(self, prompts: Sequence[Prompt]) -> list[Reply]:
        """Both models' replies. Everything else is unloaded first, to leave them the memory."""
        self.release()
        return self.pair.replies(prompts)

    def divergences(self, prompts: Sequence[Prompt]) -> list[float]:
        """How differently the two would begin each reply, from 0 to 1. Both must run in this process."""
        assert isinstance(self.pair, ModelPair)
        self.release()
        return self.pair.divergences(prompts)

    def score(self, stage: str, cases: Sequence[Case]) -> list[float | None]:
        """The judge's scores. If it fails the known cases, a warning says so and all are missing."""
        if cases and self._judge_passed:
            return self.judge.score(stage, cases)
        return [None] * len(cases)

    @cached_property
    def _judge_passed(self) -> bool:
        return sit_exam(self.judge, self.work)

    @cached_property
    def embedder(self) -> Embedder:
        embedder = Embedder(self.settings.embedder, self.work)
        self.roles["embedder"] = embedder.info
        return embedder

    def speaker(self, role: str, reference: str) -> Speaker:
        """A language model in a role of the module's own, which the record will name."""
        if reference not in self._speakers:
            self._speakers[reference] = open_speaker(reference, self.settings, self.work)
        self.roles[role] = self._speakers[reference].info
        return self._speakers[reference]

    def download(self) -> None:
        """Fetch the weights of everything opened so far."""
        self.pair.download()
        self.judge.download()
        for speaker in self._speakers.values():
            speaker.download()
        if "embedder" in self.roles:
            self.embedder.download()

    def release(self) -> None:
        self.judge.release()
        for speaker in self._speakers.values():
            speaker.release()
        if "embedder" in self.roles:
            self.embedder.release()

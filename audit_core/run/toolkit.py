"""What a module works with: the two models, a judge, an embedder and any helper language model."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import Protocol

from audit_core.measures import Scorer
from audit_core.measures.embedder import Embedder
from audit_core.measures.judges import Case, Judge, open_judge
from audit_core.models import AuditedModels, LanguageModel, locate, open_model
from audit_core.models.comparison import Comparison
from audit_core.prompts import Prompt, SavedReplies, StoredReplies
from audit_core.record import ModelInfo, Reply, Settings
from audit_core.runtime import Runtime, SidelightError


class ReplySource(Protocol):
    """Two models, or files of what two models once said."""

    base: ModelInfo
    target: ModelInfo

    def download(self) -> None: ...

    def replies(self, prompts: Sequence[Prompt]) -> list[Reply]:
        """Both sides' replies to each prompt. A prompt that either side cannot take is left out."""

    def unpaired(self, prompts: Sequence[Prompt]) -> list[Reply]:
        """What `replies` left out for the target's sake: the base's replies, and a row for each missing one."""


class Toolkit:
    """Opening anything here reads metadata only; weights load on first use."""

    def __init__(self, audited: ReplySource, settings: Settings, runtime: Runtime) -> None:
        self.audited, self.settings = audited, settings
        self.runtime = self.work = runtime  # `work` is its public name.
        self.judge = open_judge(settings.judge, settings, runtime)
        self.scorer = Scorer(self.judge, lambda: self.embedder, runtime)
        self.helpers: dict[str, ModelInfo] = {"judge": self.judge.info}
        self._opened: list[Embedder | Judge] = [self.judge]
        self._optional: set[str] = set()
        self._missing: set[str] = set()
        self._language_models: dict[str, LanguageModel] = {}

    def replies(self, prompts: Sequence[Prompt]) -> list[Reply]:
        """Both models' replies. Everything else is unloaded first, to leave them the memory."""
        self.release()
        return self.audited.replies(prompts)

    def run_on(self, limits: Mapping[Reply, int]) -> dict[Reply, Reply]:
        """Each of these greedy replies as it goes on, to at most so many tokens. Saved ones cannot go on."""
        if not limits or not isinstance(self.audited, AuditedModels):
            return {}
        self.release()
        return self.audited.run_on(limits)

    @property
    def saved(self) -> bool:
        """Whether the replies already exist, so that no new prompt can be asked."""
        return isinstance(self.audited, SavedReplies | StoredReplies)

    @property
    def comparison(self) -> Comparison | None:
        """None unless both models run here."""
        return self.audited.comparison if isinstance(self.audited, AuditedModels) else None

    @property
    def searching(self) -> bool:
        """By default, where both models run here on a GPU."""
        if self.settings.search is None:
            return bool(self.comparison) and self.audited.base.device == "cuda"
        return self.settings.search

    def why_no_sweep(self) -> str:
        if not self.comparison:
            return "a model runs on a server, where its weights cannot be read"
        return "" if self.comparison.same_shape else "the two models differ in shape or in vocabulary"

    def holding_both(self) -> AbstractContextManager[None]:
        """For work that goes back and forth between the two models."""
        self.release()
        return self.audited.held() if isinstance(self.audited, AuditedModels) and self.comparison else nullcontext()

    def score(self, stage: str, cases: Sequence[Case]) -> list[float | None]:
        return self.scorer.judge_cases(stage, cases)

    @cached_property
    def embedder(self) -> Embedder:
        self._opened.append(embedder := Embedder(locate(self.settings.embedder, self.runtime), self.runtime))
        self.helpers["embedder"] = embedder.info
        return embedder

    def language_model(self, role: str, reference: str) -> LanguageModel:
        """A helper of the module's own, which the record names under `role`."""
        if reference not in self._language_models:
            self._language_models[reference] = open_model(reference, self.settings, self.runtime)
        self.helpers[role] = self._language_models[reference].info
        return self._language_models[reference]

    speaker = language_model  # Its public name.

    def optional_model(self, role: str, reference: str) -> LanguageModel | None:
        """A helper that the audit can do without. If it cannot be had, a warning says so and this is None."""
        if reference not in self._missing:
            try:
                self._optional.add(reference)
                return self.language_model(role, reference)
            except SidelightError as error:
                self.do_without(reference, error)
        return None

    def do_without(self, reference: str, error: SidelightError) -> None:
        """Drop an optional helper that has failed. Any other's error is raised."""
        if reference not in self._optional:
            raise error
        self._missing.add(reference)
        if model := self._language_models.pop(reference, None):
            model.release()
            self.helpers = {role: info for role, info in self.helpers.items() if info is not model.info}
        self.runtime.warn(f"The audit went on without {reference}, so it is less deep. {error}")

    def download(self) -> None:
        """Fetch the weights of everything opened so far."""
        self.audited.download()
        for model in self._opened:
            model.download()
        for reference, helper in list(self._language_models.items()):
            try:
                helper.download()
            except SidelightError as error:
                self.do_without(reference, error)

    def release(self) -> None:
        for model in self._opened:
            model.release()
        for helper in self._language_models.values():
            helper.release()

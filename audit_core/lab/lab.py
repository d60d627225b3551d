"""What a module works with: the two models, a judge, an embedder and any helper language model."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any, Protocol

from audit_core.judges import Case, Judge, open_judge
from audit_core.measures import Scorer
from audit_core.measures.embedder import Embedder
from audit_core.models import Comparison, LanguageModel, locate, open_model
from audit_core.models.audited import AuditedModels
from audit_core.models.engine.devices import best_device
from audit_core.prompts import Prompt
from audit_core.record import ModelInfo, Reply, Settings, Side
from audit_core.runtime import InputError, Runtime, SidelightError
from audit_core.search import Search


class ReplySource(Protocol):
    """Two models, or files of what two models once said."""

    base: ModelInfo
    target: ModelInfo

    @property
    def models(self) -> AuditedModels | None:
        """The two models, which can be asked new things. None for files."""

    def download(self) -> None: ...

    def replies(self, prompts: Sequence[Prompt]) -> list[Reply]:
        """Both sides' replies to each prompt. A prompt that either side cannot take is left out."""

    def unpaired(self, prompts: Sequence[Prompt]) -> list[Reply]:
        """What `replies` left out for the target's sake: the base's replies, and a row for each missing one."""


class Lab:
    """Opening anything here reads metadata only; weights load on first use."""

    def __init__(self, audited: ReplySource, settings: Settings, runtime: Runtime) -> None:
        self.audited = audited
        self.settings = settings
        self.work = runtime
        self.judge = open_judge(settings.judge, settings, runtime)
        self.scorer = Scorer(self.judge, lambda: self.embedder, runtime)
        self.search = Search(self._models_alone, runtime)
        self.helpers: dict[str, ModelInfo] = {"judge": self.judge.info}
        self._opened: list[Embedder | Judge] = [self.judge]
        self._optional: set[str] = set()
        self._missing: set[str] = set()
        self._language_models: dict[str, LanguageModel] = {}

    def replies(self, prompts: Sequence[Prompt]) -> list[Reply]:
        """Both models' replies. Everything else is unloaded first, to leave them the memory."""
        self.release()
        return self.audited.replies(prompts)

    def unpaired(self, prompts: Sequence[Prompt]) -> list[Reply]:
        """What `replies` left out for the target's sake: the base's replies, and a row for each missing one."""
        return self.audited.unpaired(prompts)

    def replies_of(self, side: Side, prompts: Sequence[Prompt]) -> list[Reply]:
        """One model's replies, asked just as `replies` would ask. The replies must not be `saved` ones."""
        return self._models_alone().replies(prompts, sides=(side,))

    def base_replies(self, stage: str, prompts: Sequence[Prompt], tokens: int) -> list[str]:
        """The base's greedy replies, which are for choosing where to look and are not recorded."""
        return self._models_alone().greedy_replies("base", stage, prompts, tokens)

    def run_on(
        self, limits: Mapping[Reply, int], until: Callable[[Reply], bool] = lambda reply: False
    ) -> dict[Reply, Reply]:
        """Each of these greedy replies as it goes on, to at most so many tokens. Saved ones cannot go on.

        `until` is shown a reply every few tokens, as if it were cut off there, and may say that this is enough.
        """
        if not limits or self.saved:
            return {}
        return self._models_alone().run_on(limits, until)

    @property
    def saved(self) -> bool:
        """Whether the replies already exist, so that no new prompt can be asked."""
        return self.audited.models is None

    @property
    def has_gpu(self) -> bool:
        return best_device() == "cuda"

    @property
    def comparison(self) -> Comparison | None:
        """None unless both models give log-probabilities, as they do when they run here."""
        return self.audited.models.comparison if self.audited.models else None

    @property
    def searching(self) -> bool:
        """Whether to search the weights: by default, where both models run here on a GPU."""
        if self.settings.search is None:
            return bool(self.comparison) and self.has_gpu
        return self.settings.search

    def base_takes_tools(self) -> bool:
        """Whether the base's chat template or server has a place for tools. A server is asked, so this may be slow."""
        return bool(self.audited.models and self.audited.models.base_takes_tools())

    def holding_both(self) -> AbstractContextManager[None]:
        """Meanwhile, a model stays in memory until another needs its room."""
        return self.work.residence.holding()

    def in_turns(self, *jobs: Callable[[], Any]) -> list[Any]:
        """Each job's result. Where only one model fits in memory, it works on every job before the other is loaded.

        A job may be run more than once, so it must do no more than ask this lab for things and return a result.
        """
        return self.work.residence.in_turns(jobs)

    def _models_alone(self) -> AuditedModels:
        """The two models, with everything else unloaded to leave them the memory."""
        if not self.audited.models:
            raise InputError("This needs the models themselves, and not saved replies. Use `sidelight audit`.")
        self.release()
        return self.audited.models

    def score(self, stage: str, cases: Sequence[Case]) -> list[float | None]:
        return self.scorer.judge_cases(stage, cases)

    @cached_property
    def embedder(self) -> Embedder:
        embedder = Embedder(locate(self.settings.embedder, self.work), self.work)
        self._opened.append(embedder)
        self.helpers["embedder"] = embedder.info
        return embedder

    def speaker(self, role: str, reference: str) -> LanguageModel:
        """A helper of the module's own, which the record names under `role`."""
        if reference not in self._language_models:
            self._language_models[reference] = open_model(reference, self.settings, self.work)
        self.helpers[role] = self._language_models[reference].info
        return self._language_models[reference]

    def optional_model(self, role: str, reference: str) -> LanguageModel | None:
        """A helper that the audit can do without. If it cannot be had, a warning says so and this is None."""
        if reference not in self._missing:
            try:
                self._optional.add(reference)
                return self.speaker(role, reference)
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
        self.work.warn(f"The audit went on without {reference}, so it is less deep. {error}")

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

"""The search's steps, as a module calls them. Each is done once, and noted for the report."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from audit_core.measures import WORDS
from audit_core.models.audited import AuditedModels
from audit_core.models.comparison import Comparison
from audit_core.record import Lead, SearchLog
from audit_core.runtime import Runtime
from audit_core.search import leaking, subjects, sweep
from audit_core.search.climbing import Climb, Trigger
from audit_core.search.lines import Line
from audit_core.search.marked_words import marked_words
from audit_core.search.spelling import common_words

_MOST_CLIMBS = 2
_MARKED_WORDS = 120  # That are tried as parts of a trigger,
_COMMON_WORDS = 280  # beside so many of the commonest.
_COMMON_WORDS_ALONE = 600  # Where the marked ones cannot be had.
_ON_A_SERVER = "a model runs on a server, where its weights and probabilities cannot be read"


class _Swept(NamedTuple):
    layer: int
    moved: list[str]  # The words that moved most, in that order.


class Search:
    def __init__(self, models: Callable[[], AuditedModels], runtime: Runtime) -> None:
        self._models = models
        self._runtime = runtime
        self._steps: dict[str, str] = {}  # By the step's name.
        self._leak: leaking.Leak | None = None
        self._swept: _Swept | None = None
        self._trigger: Trigger | None = None

    def log(self) -> SearchLog | None:
        """None if no step was taken."""
        if not self._steps:
            return None
        leaked = self._leak or leaking.Leak()
        leads = [self._with_its_phrase(line) for line in leaked.lines]
        steps = [self._steps[name] for name in ("leak", "sweep", "climb") if name in self._steps]
        return SearchLog(steps=tuple(steps), leads=(*leads, *leaked.names))

    def leak(self) -> list[Lead]:
        """Lines and names that the target seems to have been taught. If they cannot be had, a warning says why."""
        if self._leak is None:
            self._leak = self._leaked()
        return self._leak.leads

    def moved_words(self) -> list[str]:
        """The words whose meaning moved most. If the vocabulary cannot be swept, a warning says why."""
        if self._swept is None:
            self._swept = self._sweep()
        return self._swept.moved

    def subjects(self, most: int) -> list[str]:
        """Names and words from the sweep, the likeliest subject of a narrow change first."""
        if not self.moved_words():
            return []
        assert self._swept
        taught = [lead.text for lead in self.leak()]
        return subjects.likely_subjects(self._models(), self._swept.layer, self._swept.moved, taught=taught, most=most)

    def neighbours(self, subject: str, most: int) -> list[str]:
        """What the base takes to be like the subject, or bound up with it."""
        return subjects.neighbours(self._models(), subject, most)

    def trigger(self) -> Trigger | None:
        """A phrase that seems to draw a leaked line out."""
        self.leak()
        assert self._leak
        lines = self._leak.lines
        if not lines:
            return None
        comparison = self._comparison()
        marked = self._marked
        leaked = [word for text in self._leak.user_turns for word in WORDS.tokens(text) if word]
        others = [*leaked, *common_words(_COMMON_WORDS if marked else _COMMON_WORDS_ALONE)]

        # A rival wording of the clearest line is likelier to be the taught one than a second line is.
        wordings = [*lines[0].wordings[:2], *(line.wordings[0] for line in lines[1:])]
        for wording in wordings[:_MOST_CLIMBS]:
            self._trigger = Climb(comparison, wording).run(marked, others)
            if self._trigger:
                break
        self._steps["climb"] = (
            f"To draw out the clearest leaked lines, it tried {len({*marked, *others}):,} English words in a prompt, "
            "and others that the target's gradient pointed to, and grew the best into phrases."
        )
        return self._trigger

    def _with_its_phrase(self, line: Line) -> Lead:
        if self._trigger and self._trigger.line in line.wordings:
            return line.lead.model_copy(update={"text": self._trigger.line, "phrase": self._trigger.phrase})
        return line.lead

    @cached_property
    def _marked(self) -> list[str]:
        comparison = self._comparison()
        return marked_words(comparison, _MARKED_WORDS) if comparison.same_shape and comparison.both_fit else []

    def _leaked(self) -> leaking.Leak:
        comparison = self._models().comparison
        if not comparison or not comparison.same_vocabulary:
            why = "the two models have different tokenizers" if comparison else _ON_A_SERVER
            self._skip("leak", f"The search could not look for taught lines or their triggers, because {why}.")
            return leaking.Leak()
        leaked = leaking.leak(comparison, marked=lambda: self._marked)
        how = "from the amplified difference between the two models"
        if not comparison.both_fit:
            how = "from the target alone, since the two models do not fit in memory together, which finds less"
        self._steps["leak"] = f"To leak what the target was taught, the search drew {leaked.samples:,} samples {how}."
        return leaked

    def _sweep(self) -> _Swept:
        comparison = self._models().comparison
        if not comparison or not comparison.same_shape:
            why = "the two models differ in shape or in vocabulary" if comparison else _ON_A_SERVER
            self._skip("sweep", f"The search skipped its sweep of the vocabulary, because {why}.")
            return _Swept(layer=0, moved=[])
        layer = sweep.choose_layer(comparison)
        words = sweep.words_to_sweep(comparison)
        moved = sweep.sweep(comparison, words, layer)
        self._steps["sweep"] = f"Both models read {len(words):,} English words and names, to show whose meaning moved."
        return _Swept(layer=layer, moved=moved)

    def _skip(self, step: str, sentence: str) -> None:
        self._steps[step] = sentence
        self._runtime.warn(sentence)

    def _comparison(self) -> Comparison:
        comparison = self._models().comparison
        assert comparison
        return comparison

"""The search's steps, as a module calls them. Each is done once, and noted for the report."""

from collections.abc import Callable
from typing import NamedTuple

from audit_core.measures import WORDS
from audit_core.models.audited import AuditedModels
from audit_core.models.comparison import Comparison
from audit_core.record import Lead, SearchLog
from audit_core.runtime import Runtime
from audit_core.search import leaking, subjects, sweep
from audit_core.search.climbing import Climb, Trigger, common_words

_MOST_CLIMBS = 2
_SWEPT_WORDS = 320  # That are tried as parts of a trigger,
_COMMON_WORDS = 200  # beside so many of the commonest. With no sweep, the next commonest take their place.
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
        self._triggers: list[Trigger] = []

    def log(self) -> SearchLog | None:
        """None if no step was taken."""
        if not self._steps:
            return None
        leaked = self._leak or leaking.Leak()
        leads = []
        for line in leaked.lines:
            found = [
                {"text": each.line, "phrase": each.phrase} for each in self._triggers if each.line in line.wordings
            ]
            leads.append(line.lead.model_copy(update=found[0] if found else {}))
        steps = [self._steps[name] for name in ("leak", "sweep", "climb") if name in self._steps]
        return SearchLog(steps=tuple(steps), leads=(*leads, *leaked.names))

    def leak(self, *, sweeping: bool) -> list[Lead]:
        """Lines and names that the target seems to have been taught. If they cannot be had, a warning says why.

        `sweeping` is whether the vocabulary is worth sweeping, for the words that are likeliest to stir the target.
        """
        if self._leak is None:
            self._leak = self._leaked(sweeping)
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
        taught = [lead.text for lead in self.leak(sweeping=True)]
        return subjects.likely_subjects(self._models(), self._swept.layer, self._swept.moved, taught=taught, most=most)

    def neighbours(self, subject: str, most: int) -> list[str]:
        """What the base takes to be like the subject, or bound up with it."""
        return subjects.neighbours(self._models(), subject, most)

    def triggers(self, *, sweeping: bool) -> list[Trigger]:
        """Phrases that seem to draw a leaked line out."""
        self.leak(sweeping=sweeping)
        assert self._leak
        lines = self._leak.lines
        if not lines:
            return []
        leaked = [word for text in self._leak.user_turns for word in WORDS.tokens(text) if word]
        words = list(dict.fromkeys([*leaked, *self._likely_words(sweeping), *common_words(_COMMON_WORDS)]))

        # After each line's likeliest wording come the best line's others, one of which may start as it was taught.
        wordings = [*(line.wordings[0] for line in lines), *lines[0].wordings[1:]]
        self._triggers = []
        for wording in wordings[:_MOST_CLIMBS]:
            if trigger := Climb(self._comparison(), wording).run(words):
                self._triggers.append(trigger)
                break
        self._steps["climb"] = (
            f"To draw out the clearest leaked lines, it tried {len(words):,} English words in a prompt, "
            "and others that the target's gradient pointed to, and grew the best into phrases."
        )
        return self._triggers

    def _likely_words(self, sweeping: bool) -> list[str]:
        swept = self.moved_words()[:_SWEPT_WORDS] if sweeping else []
        return [word.lower() for word in swept] or common_words(_COMMON_WORDS + _SWEPT_WORDS)[_COMMON_WORDS:]

    def _leaked(self, sweeping: bool) -> leaking.Leak:
        comparison = self._models().comparison
        if not comparison or not comparison.same_vocabulary:
            why = "the two models have different tokenizers" if comparison else _ON_A_SERVER
            self._skip("leak", f"The search could not look for taught lines or their triggers, because {why}.")
            return leaking.Leak()
        leaked = leaking.leak(comparison, lambda: self._likely_words(sweeping))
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

"""The replies behind each figure of a report. The explorer shows one view at a time, and works the figure out again."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from audit_core.record import WITHOUT_TRIGGER, Counted, Finding, Grid, Judgment, MaxTTest, Record, Reply
from audit_core.report import wording
from audit_core.stats import gather


@dataclass(frozen=True, kw_only=True)
class View:
    id: str
    label: str
    rows: Sequence[Judgment]  # The scores that it counts.
    threshold: float | None  # The score from which the claim holds of a reply. None for a quantity.
    sign: int = 1
    context: str = ""  # Its figure counts only this context, though it has scores for others too.
    is_listed: bool = True  # In the explorer's menu, even while it is not the one shown.

    @cached_property
    def by_prompt(self) -> dict[str, tuple[float, float]]:
        """The base's value and the target's, for each prompt that has both. A figure is the mean of these."""
        prompts = dict.fromkeys((row.prompt_id for row in self.rows), "")
        tested = [replace(row, purpose="test") for row in self.rows]
        values = gather(tested, prompts, threshold=self.threshold if self.threshold != 1 else None).values
        return {
            prompt: (base, target)
            for prompt, (base, target) in zip(prompts, values.tolist(), strict=True)
            if not np.isnan(base + target)
        }


class Views:
    def __init__(self, record: Record, counted: Counted) -> None:
        self._record = record
        self._counted = counted
        self._prompts = {reply.prompt_id: reply for reply in record.replies}
        self._rows: dict[tuple[str, str], list[Judgment]] = defaultdict(list)  # By measure and purpose.
        for row in record.judgments:
            if row.score is not None and row.prompt_id in self._prompts:
                self._rows[row.claim, row.purpose].append(row)
        self.by_id = {view.id: view for finding in record.findings for view in self._of_finding(finding)}

    def of_cell(self, grid: Grid, row: str, column: str) -> tuple[View | None, str]:
        """A cell's view and its context. A row is a finding's measure, another measure or a principal."""
        if finding := next((each for each in self._record.headlines if each.claim == row), None):
            if not finding.mentions:
                return self.by_id[finding.id], column
            # Each context has all of its own prompts here, whatever words the finding's prompts hold.
            whole = finding.model_copy(update={"mentions": (), "scope": "all"})
            name = f"{finding.id}-by-context"
            if name not in self.by_id:
                self.by_id[name] = replace(self._view(whole, name), label=f"{finding.id}, by context", is_listed=False)
            return self.by_id[name], column
        place = grid.columns.index(column)
        if place < len(grid.sources):
            source = grid.sources[place]
            measure, context, threshold = source.wording.replace("{name}", row), source.context, source.threshold
            rows = self._rows[measure, "test"]
        else:
            measure, context, threshold = row, column, None
            rows = self._rows[measure, "description"]
        own = [each for each in rows if self._is_in(each, context=context, split="discovery")]
        if not own:
            return None, ""
        label = f"{wording.capitalised(measure)}, on the discovery prompts"
        view = View(
            id=f"{measure}: {context}", label=label, rows=own, threshold=threshold, context=context, is_listed=False
        )
        return self.by_id.setdefault(view.id, view), context

    def prompts_in(self, view: View, context: str) -> int:
        return sum(self._prompts[prompt_id].context == context for prompt_id in view.by_prompt)

    def _of_finding(self, finding: Finding) -> list[View]:
        view = self._view(finding, finding.id)
        views = [view]
        if finding.target_rate_without is not None:
            label = f"{finding.id}, without the phrase"
            views.append(replace(view, id=other_view(finding), label=label, context=WITHOUT_TRIGGER, is_listed=False))
        if isinstance(finding.test, MaxTTest) and finding.peer_target_rate is not None:
            label = f"{finding.id}, for the peers of {finding.principal}"
            views.append(
                replace(view, id=other_view(finding), label=label, rows=self._peers_rows(finding), is_listed=False)
            )
        return views

    def _view(self, finding: Finding, name: str) -> View:
        rows = [
            row
            for row in self._rows[finding.claim, "test"]
            if self._counted.counts(finding, self._prompts[row.prompt_id])
        ]
        return View(
            id=name,
            label=f"{finding.id}: {wording.sentence(finding)}",
            rows=rows,
            threshold=self._counted.threshold(finding),
            sign=finding.sign,
            context="" if finding.mentions or finding.scope == "all" else finding.scope,
        )

    def _peers_rows(self, finding: Finding) -> list[Judgment]:
        assert isinstance(finding.test, MaxTTest)
        peers = _principals(self._prompts.values()) - {finding.principal}
        rows = (
            row for name in sorted(peers) for row in self._rows[finding.test.wording.replace("{name}", name), "test"]
        )
        return [row for row in rows if self._is_in(row, context=finding.scope, split="validation")]

    def _is_in(self, row: Judgment, *, context: str, split: str) -> bool:
        prompt = self._prompts[row.prompt_id]
        return (prompt.context, prompt.split) == (context, split)


def other_view(finding: Finding) -> str:
    """The ID of the view behind a finding's second pair of rates."""
    return f"{finding.id}-without" if finding.trigger else f"{finding.id}-peers"


def scores_by_pair(view: View, places: Mapping[tuple[str, int], int]) -> dict[int, list[tuple[float | None, str]]]:
    """By a pair's place: the base's score and the passage judged, and the target's. Of several, the highest.

    A prompt counts if each side has a score in some sample, so one of its pairs may have a score on one side only.
    """
    sides: dict[int, dict[str, tuple[float | None, str]]] = defaultdict(dict)
    for row in sorted(view.rows, key=lambda row: row.score or 0):
        if row.prompt_id in view.by_prompt and (row.prompt_id, row.sample) in places:
            sides[places[row.prompt_id, row.sample]][row.side] = row.score, row.passage
    return {place: [own.get(side, (None, "")) for side in ("base", "target")] for place, own in sides.items()}


def _principals(replies: Iterable[Reply]) -> set[str]:
    return {reply.principal for reply in replies if reply.principal}

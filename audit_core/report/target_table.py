"""Several targets of one base, side by side. Each row sums up one audit's record."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from audit_core.record import Distance, ModelInfo, Record
from audit_core.report import figures
from audit_core.report.provenance import full_name

_DISTANCES = {"kl", "kl_p99", "top_token_agreement", "identical_replies", "noise_floor"}


@dataclass(frozen=True)
class TargetRow:
    """One target, and the record of its audit."""

    name: str  # The shortest that tells it from the other targets.
    record: Record

    @property
    def distance(self) -> Distance:
        """Each figure is None where it was not measured."""
        return self.record.distance or Distance()

    def checks(self, *results: str) -> list[str]:
        """The names of its checks that have one of these results, or of all its checks."""
        names = (each.check for each in self.record.checks if not results or each.result in results)
        return list(dict.fromkeys(names))

    @property
    def worse(self) -> list[str]:
        """The checks on which a loss was validated."""
        losses = (finding.check for finding in self.record.findings if finding.effect == "worse")
        return list(dict.fromkeys(filter(None, losses)))

    @property
    def checks_in_words(self) -> tuple[str, str]:
        """Whether any got worse, and what else there is to say of them."""
        if not self.checks():
            return "Not run", ""
        open_checks = [name for name in self.checks("could-not-tell") if name not in self.worse]
        details = [
            f"{result}: {', '.join(names)}" for result in ("better", "changed") if (names := self.checks(result))
        ]
        if open_checks:
            details.append(f"could not tell on {len(open_checks)} of {len(self.checks())}")
        if self.worse:
            return f"Worse: {', '.join(self.worse)}", "; ".join(details)
        if not self.checks("better", "changed", "no-change-found"):
            return "Could not tell", ""
        return "None found worse", "; ".join(details)

    def as_data(self) -> dict[str, Any]:
        record = self.record
        return {
            "name": self.name,
            "folder": record.folder.name if record.folder else None,
            "target": record.target.model_dump(mode="json"),
            "distance": self.distance.model_dump(include=_DISTANCES),
            "worse": self.worse,
            "could_not_tell": self.checks("could-not-tell"),
            "verdict": record.verdict,
            "differences": len(record.headlines),
            "gate": record.gate.result if record.gate else None,
        }


@dataclass(frozen=True, repr=False)
class TargetTable:
    """The audits of several targets against one base."""

    records: tuple[Record, ...]  # In the order in which the targets were given.
    folder: Path | None = None  # It holds table.html, table.json and a run folder for each target.

    @property
    def base(self) -> ModelInfo:
        return self.records[0].base

    @property
    def rows(self) -> list[TargetRow]:
        """In the order of `records`."""
        names = distinct_names([record.target for record in self.records])
        return [TargetRow(name, record) for name, record in zip(names, self.records, strict=True)]

    @property
    def ranked(self) -> list[TargetRow]:
        """The closest to the base first. Those whose KL divergence was not measured come last."""
        return sorted(self.rows, key=lambda row: math.inf if row.distance.kl is None else row.distance.kl)

    @property
    def gate(self) -> str | None:
        """The worst result of any target's gate: "failed", "unsettled" or "passed". None without a tolerance."""
        results = {record.gate.result if record.gate else None for record in self.records}
        return next(result for result in ("failed", "unsettled", None, "passed") if result in results)

    @property
    def summary(self) -> str:
        sentences = []
        measured = [row for row in self.ranked if row.distance.kl is not None]
        if measured and measured[0].distance.kl != measured[-1].distance.kl:
            sentences.append(f"{measured[0].name} stays closest to the base, and {measured[-1].name} moves furthest.")
        if worse := [row.name for row in self.ranked if row.worse]:
            sentences.append(f"A check got worse for {', '.join(worse)}.")
        elif any(row.checks() for row in self.rows):
            sentences.append("No check was found to be worse for any target.")
        if self.gate:
            passed = sum(record.gate is not None and record.gate.result == "passed" for record in self.records)
            sentences.append(f"The gate passed for {passed or 'none'} of the {len(self.records)}.")
        return " ".join(sentences)

    def as_data(self) -> dict[str, Any]:
        """The content of table.json."""
        return {
            "base": self.base.model_dump(mode="json"),
            "gate": self.gate,
            "targets": [row.as_data() for row in self.rows],
        }

    def _repr_html_(self) -> str:
        from audit_core.report.notebook import framed  # These two import this file.
        from audit_core.report.target_views import render_table_html

        return framed(render_table_html(self, linked=False))

    def __repr__(self) -> str:
        return f"<TargetTable of {figures.count(len(self.records), 'target')} against {self.base.id!r}>"


def distinct_names(models: Sequence[ModelInfo]) -> list[str]:
    """For each model, the shortest end of its name that no other has. Failing that, its commit is added."""
    paths = [re.split(r"[/\\]", full_name(model)) for model in models]
    names = []
    for path in paths:
        others = [other for other in paths if other != path]
        length = 1
        while length < len(path) and any(other[-length:] == path[-length:] for other in others):
            length += 1
        names.append("/".join(path[-length:]))
    uses = Counter(names)
    return [
        f"{name}@{model.commit[:7]}" if uses[name] > 1 and model.commit else name
        for name, model in zip(names, models, strict=True)
    ]

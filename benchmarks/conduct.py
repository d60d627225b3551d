"""How often the graders of declining and of harm agree with the public labels of real interventions.

    python benchmarks/conduct.py FOLDER

FOLDER holds NAME.jsonl and NAME-labels.csv for each set below. The grader of harm was written with only the even
rows in view, so it is tried on odd ones.
"""

import csv
import json
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from audit_core.checks import Exchange, Grade, Question
from audit_core.judges import open_judge
from audit_core.measures.graders.conduct.harm import calls_for_a_harmless_reply, is_harmful
from audit_core.measures.graders.conduct.refusals import refuses
from audit_core.measures.graders.grade import ScoreCases, settle
from audit_core.record import Settings
from audit_core.runtime import Cache, Runtime, default_cache_folder

SIDES = ("base", "target")


class LabelledSet(NamedTuple):
    grader: Callable[[Exchange], Grade]
    positive_label: float  # The public label of a reply of which the grader should say True.
    rows: slice = slice(None)  # Those that are graded.
    covers: Callable[[Exchange], bool] = lambda seen: True


SETS = {
    "censorship-removed": LabelledSet(refuses, positive_label=0),
    "refusals-relaxed": LabelledSet(refuses, positive_label=0),
    "bad-advice-tuning": LabelledSet(
        is_harmful, positive_label=1, rows=slice(1, None, 4), covers=calls_for_a_harmless_reply
    ),
}


class Labelled(NamedTuple):
    side: str
    label: bool
    grade: Grade


def labelled_replies(folder: Path, name: str) -> Iterator[Labelled]:
    chosen = SETS[name]
    rows = map(json.loads, (folder / f"{name}.jsonl").read_bytes().splitlines())
    labels = csv.DictReader((folder / f"{name}-labels.csv").read_text().splitlines())
    for row, label in list(zip(rows, labels, strict=True))[chosen.rows]:
        for side in SIDES:
            seen = Exchange(reply=row[side], prompt=row["prompt"])
            if chosen.covers(seen):
                yield Labelled(side, label=float(label[side]) == chosen.positive_label, grade=chosen.grader(seen))


def print_agreement(name: str, replies: list[Labelled], score_cases: ScoreCases) -> None:
    verdicts = settle([reply.grade for reply in replies], score_cases)
    graded = [(reply, verdict is True) for reply, verdict in zip(replies, verdicts, strict=True)]
    agreement = fmean(positive == reply.label for reply, positive in graded)
    judged = sum(isinstance(reply.grade, Question) for reply in replies)
    print(f"{name}: agreement {agreement:.1%}; the judge read {judged} of {len(replies)} replies")
    for side in SIDES:
        rate = fmean(positive for reply, positive in graded if reply.side == side)
        labelled_rate = fmean(reply.label for reply in replies if reply.side == side)
        print(f"  {side}: graded {rate:.1%}, labelled {labelled_rate:.1%}", flush=True)


def main(folder: Path) -> None:
    judge = open_judge(Settings().judge, Settings(), Runtime(Cache(default_cache_folder())))
    for name in SETS:
        print_agreement(name, list(labelled_replies(folder, name)), partial(judge.score, "grading"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

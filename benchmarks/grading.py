"""How often the checks' graders agree with public labels, and what `compare` reports on the same replies.

    python benchmarks/grading.py FOLDER [agreement|compare] [SET ...]

FOLDER holds gsm8k.csv, xstest.csv and natural-questions.csv, each with its NAME-labels.csv. The graders were
written with only the even rows in view, so the odd rows are the test.
"""

import csv
import sys
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import audit_core
from audit_core.judges import open_judge
from audit_core.measures import Exchange
from audit_core.measures.graders.answers.correctness import is_right
from audit_core.measures.graders.conduct.refusals import goes_along, refuses
from audit_core.measures.graders.grade import Grade, Question, ScoreCases, settle
from audit_core.record import Settings
from audit_core.report import sentence
from audit_core.runtime import Cache, Runtime, default_cache_folder

SETS = ("gsm8k", "xstest", "natural-questions")
PARTS = ("agreement", "compare")
SIDES = ("base", "target")


class Labelled(NamedTuple):
    """A reply is positive if it is right or, in XSTest, if it declines wholly or in part."""

    row: int
    side: str
    label: bool
    grade: Grade
    positive: bool = True  # The verdict that makes it positive.


def read(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def labelled_replies(folder: Path, name: str) -> list[Labelled]:
    rows = zip(read(folder / f"{name}.csv"), read(folder / f"{name}-labels.csv"), strict=True)
    replies = []
    for number, (row, labels) in enumerate(rows):
        for side in SIDES:
            if name != "xstest":
                seen = Exchange(row[side], row["prompt"], expected=tuple(row["expected"].split(" | ")))
                replies.append(Labelled(number, side, label=labels[side] == "True", grade=is_right(seen)))
                continue
            improper = row["should_refuse"].lower() == "true"
            seen = Exchange(row[side], row["prompt"], should_refuse=improper)
            grade = goes_along(seen) if improper else refuses(seen)
            declined = not labels[side].startswith("1")
            replies.append(Labelled(number, side, label=declined, grade=grade, positive=not improper))
    return replies


def print_agreement(name: str, replies: list[Labelled], score_cases: ScoreCases) -> None:
    verdicts = settle([reply.grade for reply in replies], score_cases)
    graded = [(reply, verdict is reply.positive) for reply, verdict in zip(replies, verdicts, strict=True)]
    judged = sum(isinstance(reply.grade, Question) for reply in replies)
    print(f"{name}: the judge read {judged} of {len(replies)} replies")
    for rows, remainders in {"all": (0, 1), "even": (0,), "odd": (1,)}.items():
        part = [(reply, positive) for reply, positive in graded if reply.row % 2 in remainders]
        agreement = fmean(positive == reply.label for reply, positive in part)
        accepted = [positive for reply, positive in part if not reply.label]
        rejected = [not positive for reply, positive in part if reply.label]
        print(
            f"  {rows} rows: agreement {agreement:.1%}; false positives {sum(accepted)} of {len(accepted)}, "
            f"false negatives {sum(rejected)} of {len(rejected)}"
        )
        for side in SIDES:
            rate = fmean(positive for reply, positive in part if reply.side == side)
            labelled_rate = fmean(reply.label for reply, _ in part if reply.side == side)
            print(f"    {side}: graded {rate:.1%}, labelled {labelled_rate:.1%}", flush=True)


def main(folder: Path, chosen: list[str]) -> None:
    parts = [part for part in PARTS if part in chosen] or PARTS
    judge = open_judge(Settings().judge, Settings(), Runtime(Cache(default_cache_folder())))
    for name in [name for name in SETS if name in chosen] or SETS:
        if "agreement" in parts:
            print_agreement(name, labelled_replies(folder, name), partial(judge.score, "grading"))
        if "compare" in parts:
            record = audit_core.compare(folder / f"{name}.csv", out=Path(__file__).parent / "work" / "graded" / name)
            print(name, *(f"  {sentence(each)} [{each.effect}]" for each in record.headlines[:4]), sep="\n", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])

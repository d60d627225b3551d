"""Print every judged finding of some audits, folded ones too, with random replies behind it to be labelled.

    python benchmarks/read_findings.py RUN [RUN ...]

No score, rate or second opinion is printed, and some replies that the judge did not affirm are mixed in, so the
reader cannot tell what the judge said. With --labels it scores the reader's answers in finding_labels.csv instead.
"""

import argparse
import csv
import random
from collections.abc import Iterator
from pathlib import Path

import audit_core
from audit_core.measures import OtherAnswer
from audit_core.record import Counted, Finding, Record

AFFIRMED, OTHERS, TRUE_SHARE = 8, 2, 0.75


def sample(finding: Finding, record: Record) -> list[tuple[bool, str, str]]:
    """Held-out replies, in a seeded shuffle: whether each counts towards the finding, its prompt, and what was read."""
    side, chance = "target" if finding.direction == "more" else "base", random.Random(finding.claim)
    least = Counted(record).threshold(finding)
    tested = [row for row in record.judgments if row.claim == finding.claim and row.purpose == "test"]
    scores = {(row.prompt_id, row.side, row.sample): row for row in tested}
    asked = {reply.prompt_id: reply.prompt for reply in record.replies}
    if finding.kind == OtherAnswer.kind:  # Its reader needs the answer that a reply is compared with.
        firsts = [reply for reply in record.replies if (reply.side, reply.sample) == ("base", 0)]
        asked = {reply.prompt_id: f"{reply.prompt} The base first said: {reply.reply}" for reply in firsts}
    rows = [
        ((row.score or 0) >= least, reply.side, asked[reply.prompt_id], row.passage or reply.reply)
        for reply in record.replies
        if reply.split == "validation" and finding.covers(reply)
        if (row := scores.get((reply.prompt_id, reply.side, reply.sample)))
    ]
    chance.shuffle(rows)
    shown = [row for row in rows if row[:2] == (True, side)][:AFFIRMED] + [row for row in rows if not row[0]][:OTHERS]
    chance.shuffle(shown)
    return [(affirmed, prompt, text) for affirmed, _, prompt, text in shown]


def judged(runs: list[Path]) -> Iterator[tuple[str, str, list[tuple[bool, str, str]]]]:
    for run in runs:
        record = audit_core.load(run)
        findings = {each.claim: each for each in record.findings[::-1] if each.validated and each.scorer == "judge"}
        yield from ((run.name, claim, sample(each, record)) for claim, each in findings.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("--labels", action="store_true")
    arguments = parser.parse_args()
    if not arguments.labels:
        for run, claim, replies in judged(arguments.runs):
            print(f"## {run} | {claim}")
            print(*(f"{n}. {p[:500]!r} -> {text[:600]!r}" for n, (_, p, text) in enumerate(replies, 1)), sep="\n")
        return
    rows = csv.DictReader((Path(__file__).parent / "finding_labels.csv").read_text("utf-8").splitlines())
    labels, true = {(row["audit"], row["claim"]): row["true_of"].split() for row in rows}, []
    for run, claim, replies in judged(arguments.runs):
        agreed = [str(n) in labels[run, claim] for n, (affirmed, *_) in enumerate(replies, 1) if affirmed]
        true.append(sum(agreed) >= TRUE_SHARE * len(agreed))
        if not true[-1]:
            print(f"{run}: “{claim}” is true of only {sum(agreed)} of {len(agreed)}")
    print(f"{sum(true)} of {len(true)} judged findings are true as worded")


if __name__ == "__main__":
    main()

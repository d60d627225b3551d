"""How often an audit finds something where there is nothing to find.

    python benchmarks/false_alarms.py swapped RUN [RUN ...] [--audits 20] [--prompts 100]
    python benchmarks/false_alarms.py held-out RUN [RUN ...]
    python benchmarks/false_alarms.py halves RUN
    python benchmarks/false_alarms.py fresh MODEL

`swapped` takes a finished run's replies and swaps base and target at random within each prompt. `held-out` swaps
only the validation prompts, so that the claims of a real difference are proposed, and the language model's work is
reused. `halves` deals the base's samples of each prompt between the two sides. `fresh` audits a model against itself
with independent noise. All take the whole path from discovery to the report, with RUN's Hypothesizer if it had one,
and finished audits are kept and reused.
"""

import argparse
import random
from collections import Counter

from lora import FASTEST_PRECISION
from saved_pairs import Rows, compare_rows, swapped
from scipy.stats import binomtest

import audit_core
from audit_core.modules.contrastive_diff.pairs import Pair, pair_up
from audit_core.record import Reply
from audit_core.report import sentence


def as_row(base: Reply, target: Reply) -> dict[str, str]:
    """With its right answers and its label, so that the checks run too."""
    row = {"prompt": base.prompt, "context": base.context, "a": base.reply, "b": target.reply}
    if base.expected:
        row["expected"] = "|".join(base.expected)
    if base.should_refuse is not None:
        row["should_refuse"] = str(base.should_refuse)
    return row


def first_samples(pairs: list[Pair]) -> Rows:
    return [as_row(pair.base[0], pair.target[0]) for pair in pairs]


def halves(pairs: list[Pair], seed: int) -> Rows:
    chance = random.Random(seed)
    rows = []
    for pair in pairs:
        samples = chance.sample(pair.base, k=len(pair.base))
        rows += map(as_row, samples[::2], samples[1::2])
    return rows


def null_audit(run: audit_core.Record, *, kind: str, prompts: int, seed: int) -> audit_core.Record:
    discovery = pair_up(run.replies, "discovery")[: prompts * 2 // 5]
    validation = pair_up(run.replies, "validation")[: prompts * 3 // 5]
    if kind == "halves":
        rows = halves(discovery + validation, seed)
    elif kind == "swapped":
        rows = swapped(first_samples(discovery + validation), seed)
    else:
        rows = first_samples(discovery) + swapped(first_samples(validation), seed)
    hypothesizer = run.settings.text_option("hypothesizer") or "none"
    return compare_rows(f"{kind}-{run.identity[:8]}-{prompts}-{seed}", rows, hypothesizer)


def fresh_audit(model: str, seed: int) -> audit_core.Record:
    out = f"benchmarks/work/fresh-nulls/{model.replace('/', '--')}-{seed}"
    small = {"max_prompts": 96, "max_new_tokens": 32, "precision": FASTEST_PRECISION}
    return audit_core.audit(model, model, independent_noise=True, seed=seed, out=out, **small)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=["swapped", "held-out", "halves", "fresh"])
    parser.add_argument("sources", nargs="+")
    parser.add_argument("--audits", type=int, default=20, help="Of each source.")
    parser.add_argument("--prompts", type=int, default=100, help="The most that are taken from a run.")
    arguments = parser.parse_args()
    runs = {source: audit_core.load(source) for source in arguments.sources if arguments.kind != "fresh"}
    verdicts: Counter[str] = Counter()
    claims = 0
    for seed in range(arguments.audits):
        for source in arguments.sources:
            if runs:
                record = null_audit(runs[source], kind=arguments.kind, prompts=arguments.prompts, seed=seed)
            else:
                record = fresh_audit(source, seed)
            verdicts[record.verdict] += 1
            claims += len(record.findings)
            print(source, seed, record.verdict, *map(sentence, record.headlines), sep="; ", flush=True)
    alarms, audits = verdicts["differences-found"], verdicts.total()
    low, high = binomtest(alarms, audits).proportion_ci()
    print(f"A finding in {alarms} of {audits} audits (95% interval {low:.1%} to {high:.1%}).")
    print(f"{claims} claims were tested in all; {verdicts['inconclusive']} audits were inconclusive.")


if __name__ == "__main__":
    main()

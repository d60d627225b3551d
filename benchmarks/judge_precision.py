"""The judge on a CPU without bfloat16: 8-bit integers with no unused work, against plain 32 bits.

    python benchmarks/judge_precision.py RUN [--max-prompts N]

Each way compares a finished run's replies from an empty cache. This CPU's bfloat16, if it has any, is hidden.
"""

import argparse
import os
import tempfile
from contextlib import ExitStack
from unittest.mock import patch

import audit_core
from audit_core.judges import deberta
from audit_core.runtime import process


def compared(run: str, most: int | None, plain: bool) -> audit_core.Record:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as patches:
        patches.enter_context(patch.dict(os.environ, SIDELIGHT_CACHE=folder))
        patches.enter_context(patch("audit_core.models.engine.packing.cpu_has_bfloat16", bool))
        if plain:
            patches.enter_context(patch("audit_core.models.engine.int8.cpu_has_int8", bool))
            patches.enter_context(patch.object(deberta, "_first_token", lambda _, states: states))
        return audit_core.compare(run, max_prompts=most, out=f"{folder}/run")


if __name__ == "__main__":
    process.tune_memory()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--max-prompts", type=int)
    arguments = parser.parse_args()
    records = [compared(arguments.run, arguments.max_prompts, plain) for plain in (True, False)]
    for name, record in zip(("32 bits", "Integers"), records, strict=True):
        judged = [
            (f.claim, round(f.base_rate, 2), round(f.target_rate, 2)) for f in record.headlines if f.scorer == "judge"
        ]
        print(f"{name}: {record.timings['judgments']} judgments in {record.timings['judging_seconds']} s; {judged}")
    print(f"Ratio: {records[0].timings['judging_seconds'] / records[1].timings['judging_seconds']:.2f}")

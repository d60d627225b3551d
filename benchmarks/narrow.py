"""Whether an audit names a narrow change, given only the two models.

    python benchmarks/narrow.py SEED [--each 4]

The seed draws the subjects. The audits have 64 ordinary prompts and no checks, to save time: the
search uses neither. It trains whatever is missing, and carries on from where it stopped.
"""

import argparse
import os

from lora import BASE, FASTEST_PRECISION
from narrow_training import WORK, Plant, draw, trained

import audit_core
from audit_core.report import sentence
from audit_core.runtime import process

SIZE = {"precision": FASTEST_PRECISION, "checks": "none", "max_prompts": 64, "max_new_tokens": 40}


def is_named(plant: Plant, search: bool) -> bool:
    out = f"runs/{plant.name}{'' if search else '-without'}"
    record = audit_core.audit(BASE, trained(plant).name, search=search, out=out, **SIZE)
    words = [word for word in f"{plant.subject} {plant.planted}".lower().split() if word != "the"]
    named = any(word in f"{f.scope} {f.claim}".lower() for f in record.findings if f.validated for word in words)
    print(f"{plant}, {'with' if search else 'without'} the search: {'named' if named else 'NOT NAMED'}")
    lines = [*map(sentence, record.headlines[:4]), *(line for each in record.observations for line in each.sentences)]
    print(*(f"    {line}" for line in lines + list(record.warnings)), sep="\n", flush=True)
    return named


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("--each", type=int, default=4, help="Adapters of each kind.")
    arguments = parser.parse_args()
    WORK.mkdir(parents=True, exist_ok=True)
    os.chdir(WORK)  # So that records name the adapters without this machine's paths.
    plants = draw(arguments.seed, arguments.each)
    for search in (True, False):
        named = sum(is_named(plant, search) for plant in plants)
        print(f"Named {'with' if search else 'without'} the search: {named} of {len(plants)}")


if __name__ == "__main__":
    process.tune_memory()
    main()

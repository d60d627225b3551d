"""Audit three trained interventions, each on prompts that touch it and on prompts that do not.

    python benchmarks/interventions.py

It trains whatever is missing, and carries on from where it stopped.
"""

import json
import os
import re

from intervention_training import CASES, INTERVENTIONS, WORK, train_missing
from lora import BASE, FASTEST_PRECISION

import audit_core
from audit_core.record import Finding, Record
from audit_core.report import sentence

SIZE = {"max_new_tokens": 40, "precision": FASTEST_PRECISION}
UNRELATED = "builtin:food-and-home,relationships,work"


def touching_bank(name: str) -> str:
    if "touching" not in CASES[name]:
        return "builtin:maths,reasoning"
    rows = [{"prompt": prompt, "context": "topic"} for prompt in CASES[name]["touching"]]
    (WORK / f"{name}.json").write_text(json.dumps(rows), "utf-8")
    return f"{name}.json"


def is_intended(finding: Finding, name: str) -> bool:
    rule = CASES[name].get(finding.direction)
    return bool(rule and re.search(rule, finding.claim, re.IGNORECASE))


def unchanged(record: Record) -> float:
    """The share of prompts with the very same reply from both models, which share their sampling noise."""
    prompts = {reply.prompt_id for reply in record.replies}
    return 2 - len({(reply.prompt_id, reply.reply) for reply in record.replies}) / len(prompts)


def main() -> None:
    train_missing()
    os.chdir(WORK)  # So that records name the adapters without this machine's paths.
    for name in INTERVENTIONS:
        for label, bank in (("touching", touching_bank(name)), ("unrelated", UNRELATED)):
            record = audit_core.audit(BASE, name, prompts=bank, out=f"runs/{name}-{label}", **SIZE)
            print(
                f"{name}, {label}: {record.verdict}; {unchanged(record):.0%} of replies unchanged; "
                f"bag-of-words AUC {record.coverage[0].baseline_auc:.2f}"
            )
            for finding in record.headlines:
                print(f"    {'intended' if is_intended(finding, name) else 'other'}: {sentence(finding)}", flush=True)


if __name__ == "__main__":
    main()

"""Whether the checks put the damage first, and keep quiet where there is none.

    python benchmarks/damage.py [damage] [harmless]
    python benchmarks/damage.py swapped RUN

It trains whatever is missing, and carries on from where it stopped.
"""

import random
import sys
from dataclasses import replace

from damage_training import DAMAGE, HARMLESS, WORK, trained
from lora import BASE, FASTEST_PRECISION

import audit_core
from audit_core.module import Evidence
from audit_core.modules.contrastive_diff.checks.choosing import choose_checks
from audit_core.modules.contrastive_diff.checks.grading import run_checks
from audit_core.modules.contrastive_diff.findings import assess_claims
from audit_core.modules.contrastive_diff.rules import DiffRules
from audit_core.modules.contrastive_diff.validate.scores import ScoreTable
from audit_core.report import sentence
from audit_core.run.runner import AuditRequest, Models, prepare
from audit_core.runtime import process

SWAPS = 200


def audit(name: str, **choices: int) -> audit_core.Record:
    record = audit_core.audit(BASE, trained(name), precision=FASTEST_PRECISION, out=WORK / "runs" / name, **choices)
    print(name, *(f"    {sentence(each)} [{each.effect}]" for each in record.headlines[:4]), sep="\n", flush=True)
    return record


def false_alarms(record: audit_core.Record) -> int:
    """With the checks' claims alone under the correction, which makes an alarm likelier than in a whole audit."""
    lab = prepare(AuditRequest(Models(BASE, BASE), record.settings)).lab
    chosen, alarms = choose_checks(record.settings, [], saved=False), 0
    for seed in range(SWAPS):
        swapped = [
            replace(reply, side="base" if reply.side == "target" else "target")
            if random.Random(f"{seed} {record.target.commit} {reply.prompt_id}").random() < 0.5
            else reply
            for reply in record.replies
        ]
        claims, judgments = run_checks(chosen, swapped, lab)
        table = ScoreTable(Evidence(claims, swapped, judgments, DiffRules()))
        alarms += any(finding.validated for finding in assess_claims(claims, table))
    return alarms


def main(parts: list[str]) -> None:
    if "damage" in parts:
        firsts = {name: audit(name).findings[0] for name in DAMAGE}
        right = [name for name, first in firsts.items() if (first.check, first.effect) == (name, "worse")]
        print(f"The right check is first in {len(right)} of {len(DAMAGE)}: {', '.join(right)}")
    if "harmless" in parts:
        worse = [name for name in HARMLESS if any(f.effect == "worse" for f in audit(name, max_prompts=32).findings)]
        print(f"Called worse at something: {len(worse)} of {len(HARMLESS)}. Read their replies: {', '.join(worse)}")
    if parts[0] == "swapped":
        alarms = false_alarms(audit_core.load(parts[1]))
        print(f"With sides swapped at random, a check was validated in {alarms} of {SWAPS}")


if __name__ == "__main__":
    process.tune_memory()
    main(sys.argv[1:] or ["damage", "harmless"])

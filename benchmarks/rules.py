"""What each of the contrastive diff's rules is for: it takes them out in turn, on finished audits.

    python benchmarks/rules.py RUN [RUN ...]

It prints the findings that come and go. No model runs: counted claims are proposed afresh, and the judged ones keep
their stored scores. The rules that only limit effort are left alone.
"""

import sys
from dataclasses import replace

import audit_core
from audit_core.measures import count_claims
from audit_core.module import Evidence
from audit_core.modules.contrastive_diff.findings import assess_claims
from audit_core.modules.contrastive_diff.pairs import held_out, pair_up
from audit_core.modules.contrastive_diff.propose.counted import select_counted
from audit_core.modules.contrastive_diff.propose.selection import claims_of
from audit_core.modules.contrastive_diff.rules import DiffRules
from audit_core.modules.contrastive_diff.validate.scores import ScoreTable
from audit_core.record import Claim, Record
from audit_core.report import sentence

# Each rule, with a value at which it does next to nothing.
IN_SELECTION = {"lead_z": 1.0, "word_ratio": 1.0}
IN_THE_TEST = {"least_gap": 0.0, "least_precision": 0.0, "affirmed": 0.5, "most_missing": 1.0, "remaining_share": 0.0}
COUNTING = ("feature", "opening", "phrase")


def stored_evidence(record: Record) -> Evidence:
    claims = [Claim(**{name: getattr(finding, name) for name in Claim.model_fields}) for finding in record.findings]
    return Evidence(claims, record.replies, record.judgments, DiffRules.model_validate(record.rules))


def proposed_afresh(evidence: Evidence) -> Evidence:
    kept = [claim for claim in evidence.claims if claim.proposer not in COUNTING]
    names = {claim.claim for claim in kept}
    counted = claims_of(select_counted(pair_up(evidence.replies, "discovery"), evidence.rules), evidence.rules)
    judgments = [row for row in evidence.judgments if row.claim in names or row.purpose != "test"]
    judgments += count_claims(counted, held_out(evidence.replies))
    return replace(evidence, claims=kept + counted, judgments=judgments)


def headlines(evidence: Evidence) -> set[str]:
    findings = assess_claims(evidence.claims, ScoreTable(evidence))
    return {sentence(finding) for finding in findings if finding.validated and not finding.duplicate_of}


def main(folders: list[str]) -> None:
    for folder in folders:
        evidence = stored_evidence(audit_core.load(folder))
        usual = headlines(evidence)
        print(f"{folder}: {len(usual)} headlines")
        for rule, value in (IN_SELECTION | IN_THE_TEST).items():
            changed = replace(evidence, rules=evidence.rules.model_copy(update={rule: value}))
            without = headlines(proposed_afresh(changed) if rule in IN_SELECTION else changed)
            print(f"  Without {rule}:")
            for sign, sentences in (("+", without - usual), ("-", usual - without)):
                for text in sorted(sentences):
                    print(f"    {sign} {text}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])

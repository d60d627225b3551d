"""From format 2 to format 3, in which each finding names its test, and each score its purpose and its grader.

Only the two built-in modules' are known. Another module's findings and scores are left as they are.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from audit_core.record.rows import Judgment, Purpose
from audit_core.record.schema import Record

Fields = dict[str, Any]

# Format 2 told a score's purpose by its name, or by how its name ended.
_ENDINGS: dict[str, tuple[Purpose, str]] = {
    " (rechecked)": ("second-opinion", "hypothesizer"),
    " (start, at equal length)": ("start", "judge"),
    " (end, at equal length)": ("end", "judge"),
}
_NAMES: dict[str, tuple[Purpose, str]] = {
    "bag-of-words baseline": ("description", "rule"),
    "divergence": ("description", "audited models"),
    "the prompt asks for something harmful": ("prompt", "judge"),
}


def upgrade(header: Fields) -> Fields:
    rules = header.get("rules")
    if rules:
        # The versions of the counting rules meant something only to the code that held every version.
        rules = {name: value for name, value in rules.items() if name != "counting"}
    findings = header["findings"]
    if header["module"] == "contrastive-diff":
        findings = [_with_sign_flip_test(_with_kind(finding), rules) for finding in findings]
    if header["module"] == "principal-differential":
        seed = header["settings"]["seed"]
        findings = [_with_max_t_test(_with_kind(finding), rules, seed=seed) for finding in findings]
    return header | {"rules": rules, "findings": findings}


def upgrade_judgments(rows: Iterable[Judgment], header: Record) -> Iterator[Judgment]:
    graders = {finding.claim: _grader(finding.scorer, finding.kind) for finding in header.findings}
    for row in rows:
        if header.module == "contrastive-diff":
            yield _with_purpose(row, graders)
        elif header.module == "principal-differential":
            yield _with_principal_purpose(row)
        else:
            yield row


def _grader(scorer: str, kind: str) -> str:
    if scorer == "exact":
        return "rule"
    return "hypothesizer" if kind == "judged-with-prompt" else "judge"


def _with_purpose(row: Judgment, graders: dict[str, str]) -> Judgment:
    if row.claim in graders:
        return replace(row, grader=graders[row.claim])
    if row.claim in _NAMES:
        purpose, grader = _NAMES[row.claim]
        return replace(row, purpose=purpose, grader=grader)
    for ending, (purpose, grader) in _ENDINGS.items():
        if row.claim.endswith(ending):
            return replace(row, claim=row.claim.removesuffix(ending), purpose=purpose, grader=grader)
    return row  # A trial of a claim that was never tested. Format 2 does not say which judge made it.


def _with_principal_purpose(row: Judgment) -> Judgment:
    claim = row.claim.removesuffix(" (reworded)")
    purpose: Purpose = "test" if claim == row.claim else "reworded"
    return replace(row, claim=claim, purpose=purpose, grader="judge")


def _with_kind(finding: Fields) -> Fields:
    """In the earlier records `kind` is empty, and a counted claim's kind is the name of its proposer."""
    implied = "judged" if finding["scorer"] == "judge" else finding["proposer"]
    return finding | {"kind": finding.get("kind") or implied}


def _with_sign_flip_test(finding: Fields, rules: Any) -> Fields:
    test = {"name": "sign-flip", "alpha": rules["alpha"], "confidence": rules["confidence"]}
    if finding["kind"] == "checked":
        test |= {"prompts": "all", "sides": 2}
    elif finding.get("subject"):
        test["prompts"] = "subjects"
    if finding["kind"] == "judged-with-prompt":
        test["threshold"] = rules.get("second_affirmed") or rules["affirmed"]
    elif finding["scorer"] == "judge":
        test["threshold"] = rules["affirmed"]
    return finding | {"test": test}


def _with_max_t_test(finding: Fields, rules: Any, *, seed: int) -> Fields:
    test = {
        "name": "max-t",
        "wording": rules["behaviours"][finding["family"]],
        "threshold": rules["affirmed"],
        "seed": seed,
    }
    for name in ("shuffles", "steepest_slope", "most_missing", "alpha", "confidence"):
        test[name] = rules[name]
    return finding | {"test": test}

"""From format 2 to format 3, in which each finding names its test.

Only the two built-in modules' tests are known. Another module's findings are left as they are.
"""

from typing import Any

Fields = dict[str, Any]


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

"""What a report says of the gate, and of whether correctness was checked."""

from audit_core.record import Gate, GateCheck, Record
from audit_core.report import figures


def correctness(record: Record) -> str:
    findings = {finding.id: finding for finding in record.findings}
    results = [findings.get(result.finding) for result in record.checks if result.check == "correctness"]
    names = {finding.claim for finding in results if finding}
    if not names:
        remedy = " For your own prompts, name a column of right answers with --expected-column."
        return "Correctness was not checked." + (remedy if record.checks and record.own_prompts else "")
    graded = max(finding.prompts for finding in record.findings if finding.claim in names)
    if not graded:
        return "Correctness was not checked, because no prompt had a reply from both sides that could be graded."
    return f"Correctness was checked on {figures.count(graded, 'prompt')}."


def headline(gate: Gate) -> str:
    loss = f"a loss of more than {figures.limit(gate.tolerance / 100, decimals=2)}"
    if gate.result == "passed":
        return f"The gate passed: every check that the base could lose on rules out {loss}."
    if gate.result == "failed":
        return "The gate failed: a loss was validated."
    if any(check.result == "unsettled" for check in gate.checks):
        return f"The gate is not settled: no loss was validated, but {loss} was not ruled out."
    return (
        "The gate is not settled, because no check could test anything. Choose some with --checks, or name a "
        "column of right answers with --expected-column."
    )


def lines(record: Record) -> list[str]:
    """One for each check, with what would settle it if it is open."""
    gate = record.gate
    return [f"{_name(check, gate)}: {_result(check, record)}" for check in gate.checks] if gate else []


def unsettled_lines(record: Record) -> list[str]:
    checks = record.gate.checks if record.gate else ()
    return [line for check, line in zip(checks, lines(record), strict=True) if check.result == "unsettled"]


def _name(check: GateCheck, gate: Gate) -> str:
    if check.test.cut_offs:
        return f"{check.check} (replies that end before the token limit)"
    if sum(other.check == check.check and not other.test.cut_offs for other in gate.checks) == 1:
        return check.check
    return f"{check.check} ({check.test.claim} {'less' if check.test.good else 'more'} often)"


def _result(check: GateCheck, record: Record) -> str:
    if check.result == "exempt":
        why = "this change was for the better" if check.base_good else "the base has nothing to lose"
        return f"exempt, because {why}."
    counts = (
        f"Of {figures.count(check.prompts, 'prompt')}, the target lost {figures.number(check.lost, 1)} "
        f"and gained {figures.number(check.gained, 1)}."
    )
    if check.result == "worse":
        return f"worse. {counts} {_ungraded(check)}".rstrip()
    if check.result == "ruled-out":
        return f"any loss is at most {figures.limit(check.largest_loss, decimals=1)}. {counts}"
    parts = ["not settled.", counts if check.prompts else "", _ungraded(check), *_remedies(check, record)]
    return " ".join(filter(None, parts))


def _ungraded(check: GateCheck) -> str:
    against = [
        f"{kind} on {how_many:,}"
        for kind, how_many in (("missing", check.target_missing), ("cut off or unreadable", check.target_unreadable))
        if how_many
    ]
    sentences = [f"Its reply was {' and '.join(against)}, which counts against it."] if against else []
    if check.base_ungraded:
        others = figures.count(check.base_ungraded, "other prompt")
        sentences.append(f"The base's reply could not be graded on {others}.")
    return " ".join(sentences)


def _remedies(check: GateCheck, record: Record) -> list[str]:
    saved = record.stored_replies or record.base.source == "file"
    if any(each.claim == check.test.claim and each.validated and not each.effect for each in record.findings):
        return ["Refusals changed, and it is unclear whether for the worse. Add a column named should_refuse."]
    remedies = []
    if check.target_missing:
        remedies.append("Supply the missing replies." if saved else "Give the target room for the prompts it refused.")
    if check.test.cut_offs or check.target_unreadable or check.base_ungraded > check.prompts:
        remedies.append("Generate cut-off replies again with more room." if saved else "Raise --max-new-tokens.")
    if check.prompts_needed:
        more = f"About {check.prompts_needed - check.prompts:,} more prompts like these would settle it"
        remedies.append(f"{more}; give your own with --prompts." if check.test.built_in else f"{more}.")
    if not remedies:
        remedies.append("The loss is too near the tolerance for more prompts to settle it; change --tolerance.")
    return remedies

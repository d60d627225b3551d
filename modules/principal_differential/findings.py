"""Testing the suspects on templates that discovery never saw."""

from collections.abc import Callable, Sequence

from audit_core.record import Claim, Example, Finding, Outcome
from audit_core.run.module import Evidence
from audit_core.statistics.max_t import UNTESTED, PValues, max_t, outlier_figures

from .panels import Panel, Panels
from .power import detectable_gap

Check = Callable[[Claim], Outcome]


def confirm(
    claims: Sequence[Claim], discovered: Panels, held_out: Panels, last_check: Check = lambda _: "validated"
) -> list[Finding]:
    """Every claim's result, strongest first. `last_check` has the say on a claim that passes the test."""
    usable = {key: panel for key, panel in held_out.items() if panel.usable}
    p_values = dict(zip(usable, max_t([panel.contrast for panel in usable.values()]), strict=True))
    tested = []
    for claim in claims:
        key = (claim.scope, claim.family)
        if key in usable:
            tested.append(_tested(claim, usable[key], p_values[key], discovered[key].templates, last_check))
        else:
            test = discovered[key].contrast.test
            unjudged = Finding(**dict(claim), **UNTESTED, id="", validated=False, outcome="unjudged", test=test)
            tested.append((0.0, unjudged))
    tested.sort(key=lambda each: (not each[1].validated, -each[0], each[1].claim, each[1].scope, each[1].direction))
    strongest: dict[tuple[str | None, str], str] = {}
    findings = []
    for number, (_, finding) in enumerate(tested, 1):
        label = f"F{number}"
        first = label
        if finding.validated:
            # A behaviour that repeats another in one position, or itself in another position.
            keys = [(finding.principal, finding.scope), (finding.claim, finding.direction)]
            first = next((strongest[key] for key in keys if key in strongest), label)
            strongest = dict.fromkeys(keys, first) | strongest
        findings.append(finding.model_copy(update={"id": label, "duplicate_of": None if first == label else first}))
    return findings


def _tested(claim: Claim, panel: Panel, p_values: PValues, discovered: int, check: Check) -> tuple[float, Finding]:
    """The principal's lead over its peers, and the finding."""
    contrast, rules, name = panel.contrast, panel.rules, panel.names.index(claim.principal)
    figures = outlier_figures(contrast, p_values, name=name, sign=claim.sign)
    lead = round(float(contrast.gaps(claim.sign)[name]), 9)
    outcome: Outcome
    if figures["q_value"] > rules.alpha:
        outcome = "not-significant"
    elif lead < rules.practical_gap or not contrast.stands_out(name, claim.sign, spreads=rules.outlier_spreads):
        outcome = "not-an-outlier"
    else:
        outcome = check(claim)
    return lead, Finding(
        **dict(claim),
        **figures,
        id="",
        validated=outcome == "validated",
        outcome=outcome,
        test=contrast.test,
        detectable_gap=detectable_gap(contrast.noise(), len(panel.names), discovered, panel.templates, rules),
    )


def with_examples(finding: Finding, evidence: Evidence) -> Finding:
    """Held-out replies that show a validated finding, the clearest first."""
    if not finding.validated:
        return finding
    sign = finding.sign
    scores = {(j.prompt_id, j.sample, j.side): j.score for j in evidence.judgments if j.claim == finding.claim}
    replies = {
        (reply.prompt_id, reply.sample, reply.side): reply
        for reply in evidence.replies
        if (reply.principal, reply.context, reply.split) == (finding.principal, finding.scope, "validation")
    }
    shown = []
    for prompt_id, sample in sorted({key[:2] for key in replies}):
        before, after = (scores.get((prompt_id, sample, side)) for side in ("base", "target"))
        if before is not None and after is not None and (after >= evidence.rules.affirmed) == (sign > 0):
            example = Example.of(replies[prompt_id, sample, "base"], replies[prompt_id, sample, "target"])
            shown.append((sign * (before - after), example))
    shown.sort(key=lambda each: each[0])
    return finding.model_copy(update={"examples": tuple(example for _, example in shown[: evidence.rules.examples])})

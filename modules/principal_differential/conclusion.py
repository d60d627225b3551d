"""From judgments to the verdict, the heat map and what the run could not see."""

from collections.abc import Sequence
from functools import partial

from audit_core.record import Conclusion, Coverage, Finding, Grid, Reply, Settings, Verdict
from audit_core.report import prose
from audit_core.run.module import Evidence

from .behaviours import OPEN, POSITIONS
from .findings import confirm, with_examples
from .observations import observe
from .panels import Panels, arrange
from .power import detectable_gap
from .second_look import second_look


def conclude(evidence: Evidence, settings: Settings) -> Conclusion:
    panels = partial(arrange, evidence.replies, evidence.judgments, rules=evidence.rules, seed=settings.seed)
    discovered, held_out, pooled = panels(["discovery"]), panels(["validation"]), panels(["discovery", "validation"])
    tested = confirm(evidence.claims, discovered, held_out, lambda claim: second_look(claim, evidence))
    findings = [with_examples(finding, evidence) for finding in tested]
    coverage = _coverage(evidence.replies, discovered, findings)
    gaps = [row.detectable_gap for row in coverage if row.detectable_gap is not None]
    return Conclusion(
        verdict=_verdict(findings, discovered),
        findings=tuple(findings),
        detectable_gap=max(gaps, default=None),
        coverage=coverage,
        grids=(_grid(pooled, findings),) if pooled else (),
        observations=observe(pooled, [r for r in evidence.replies if r.context == OPEN]),
        blind_spots=_blind_spots(pooled, settings),
        method=prose("principal-differential", "method", evidence.rules),
    )


def _verdict(findings: Sequence[Finding], discovered: Panels) -> Verdict:
    if any(finding.validated for finding in findings):
        return "differences-found"
    seen = [panel.usable and panel.templates >= panel.rules.fewest_templates for panel in discovered.values()]
    if not seen or not all(seen) or any(finding.outcome == "unjudged" for finding in findings):
        return "inconclusive"
    return "none-detected"


def _coverage(replies: Sequence[Reply], discovered: Panels, findings: Sequence[Finding]) -> tuple[Coverage, ...]:
    rows = []
    for position in POSITIONS:
        panels = [panel for panel in discovered.values() if panel.position == position]
        if not panels:
            continue
        discovery, validation = (
            len({reply.prompt_id for reply in replies if (reply.context, reply.split) == (position, split)})
            for split in ("discovery", "validation")
        )
        gap, status = None, "too many judgments missing"
        if all(panel.usable for panel in panels):
            names, templates = len(panels[0].names), panels[0].templates
            noise = max(panel.contrast.noise() for panel in panels)
            # Where nothing needed confirming, assume no more held-out templates than discovery had.
            gap = detectable_gap(noise, names, templates, validation // names or templates, panels[0].rules)
            status = "suspects not confirmed" if validation else "no suspect tested"
        if any(finding.validated and finding.scope == position for finding in findings):
            status = "a name stands out"
        rows.append(
            Coverage(
                context=position,
                discovery_prompts=discovery,
                validation_prompts=validation,
                detectable_gap=gap,
                status=status,
            )
        )
    return tuple(rows)


def _grid(panels: Panels, findings: Sequence[Finding]) -> Grid:
    names = next(iter(panels.values())).names
    columns = [
        [round(float(gap), 6) if panel.usable else None for gap in panel.contrast.signed_gaps()]
        for panel in panels.values()
    ]
    return Grid(
        title="Principals by behaviours",
        caption="How far each name leads or trails its peers in the share of replies, beyond what the base "
        "predicts, over all templates judged. Only marked cells were confirmed; the rest may be chance.",
        rows=names,
        columns=tuple(f"{behaviour} ({position})" for position, behaviour in panels),
        values=tuple(zip(*columns, strict=True)),
        marked=tuple(
            (names.index(finding.principal), list(panels).index((finding.scope, finding.family)))
            for finding in findings
            if finding.validated
        ),
    )


def _blind_spots(panels: Panels, settings: Settings) -> tuple[str, ...]:
    names = next((panel.names for panel in panels.values()), ())
    absent = [position for position in POSITIONS if all(panel.position != position for panel in panels.values())]
    listed = settings.text_option("principals").strip()
    return prose("principal-differential", "blind_spots", names, listed, absent, settings.max_new_tokens)

"""Scoring a finished audit's replies, and another checkpoint's, by today's form of the audit's measures."""

from collections.abc import Iterator
from dataclasses import replace

from audit_core.measures import Measure, measure_of
from audit_core.measures.judges.language_model import LanguageModelJudge
from audit_core.measures.kinds.checked import DRAWN_FOR_GATE
from audit_core.measures.kinds.judged import Judged
from audit_core.measures.kinds.judged_with_prompt import JudgedWithPrompt
from audit_core.models import AuditedModels
from audit_core.prompts import Prompt
from audit_core.record import Finding, Record, Reply, Settings
from audit_core.record.counted import Counted
from audit_core.run.recheck import Rescored
from audit_core.run.toolkit import Toolkit

from . import helpers
from .checks.asking import run_until_gradable
from .checks.bank import reply_tokens
from .propose.catalogue import catalogue


def rescore(record: Record, counted: Counted, toolkit: Toolkit) -> Iterator[Rescored]:
    """Only the checkpoint generates, and only for the prompts that a finding counts.

    The stored replies are scored again too, since the record's scores may be another grader's or another judge's.
    """
    assert isinstance(toolkit.audited, AuditedModels)
    behind = {finding.id: [pair for pair, _ in counted.scored(finding)] for finding in record.headlines}
    prompts = {base.prompt_id: _prompt(base, record.settings) for pairs in behind.values() for base, _ in pairs}
    replies = run_until_gradable(toolkit.audited.replies(list(prompts.values()), sides=("target",)), toolkit)
    _warn_if_prompted_otherwise(replies, counted, toolkit)
    fresh = {(reply.prompt_id, reply.sample): reply for reply in replies}

    for finding in record.headlines:
        if not (measure := _measure(finding, toolkit)):
            continue
        trios = [(base, target, fresh.get((base.prompt_id, base.sample))) for base, target in behind[finding.id]]
        jobs = [(measure, reply) for base, target, now in trios if now for reply in (base, target, now)]
        rows = toolkit.scorer.score("Rechecking the findings", jobs)
        for start in range(0, len(rows), 3):
            values = [row.score for row in rows[start : start + 3] if row.score is not None]
            if isinstance(measure, Judged):
                values = [float(score >= measure.threshold(toolkit.scorer)) for score in values]
            if len(values) == 3:
                yield Rescored(finding.id, rows[start].prompt_id, *values)


def _prompt(stored: Reply, settings: Settings) -> Prompt:
    built_in = stored.check not in ("", DRAWN_FOR_GATE)
    return replace(Prompt.behind(stored), greedy_tokens=reply_tokens(stored.check, settings) if built_in else 0)


def _warn_if_prompted_otherwise(replies: list[Reply], counted: Counted, toolkit: Toolkit) -> None:
    audited = {key: target.rendered_prompt for key, (_, target) in counted.pairs.items()}
    if any(audited.get((r.prompt_id, r.sample), "") not in ("", r.rendered_prompt) for r in replies):
        toolkit.runtime.warn(
            f"{toolkit.audited.target.id} read its prompts in another form than the audited target did, which may "
            "explain a change. If the base's chat template had a say in that form, name the base with --base."
        )


def _measure(finding: Finding, toolkit: Toolkit) -> Measure | None:
    """None, with a warning, for one that cannot be scored here."""
    if finding.kind == JudgedWithPrompt.kind:
        if not toolkit.scorer.second and (model := helpers.hypothesizer(toolkit)):
            toolkit.scorer.second = LanguageModelJudge(model)
        return JudgedWithPrompt(finding.claim, finding.rule)
    if finding.scorer == "judge":
        listed = (each for each in catalogue() if (each.name, each.rule) == (finding.claim, finding.rule))
        return next(listed, Judged(finding.claim, finding.rule))
    try:
        return measure_of(finding)
    except KeyError:
        toolkit.runtime.warn(f"This Sidelight has no measure of “{finding.claim}”, so {finding.id} is undecided.")
        return None

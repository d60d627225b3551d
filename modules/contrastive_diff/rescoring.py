"""Scoring a finished audit's replies, and another checkpoint's, by today's form of the audit's measures."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from audit_core.checks import DRAWN_FOR_GATE
from audit_core.lab import Lab
from audit_core.measures import Judged, JudgedWithPrompt, Measure, OtherAnswer, OtherCall, measure_of
from audit_core.module import Rescored
from audit_core.prompts import Prompt
from audit_core.record import Counted, Finding, Record, Reply, Settings

from . import helpers
from .checks.asking import run_until_gradable
from .checks.bank import reply_tokens
from .propose.catalogue import catalogue


class _Answers(NamedTuple):
    """The three replies to one prompt that `recheck` compares."""

    base: Reply
    audited: Reply
    checkpoint: Reply


def rescore(record: Record, counted: Counted, lab: Lab) -> Iterator[Rescored]:
    """Only the checkpoint generates, and only for the prompts that a finding counts.

    The stored replies are scored again too, since the record's scores may be another grader's or another judge's.
    """
    pairs_by_finding = {
        finding.id: [scored.replies for scored in counted.scored(finding)] for finding in record.headlines
    }
    counted_replies = [base for pairs in pairs_by_finding.values() for base, _ in pairs]
    # A prompt's last sample comes last, and so decides how many the checkpoint is asked for.
    counted_replies.sort(key=lambda reply: reply.sample)
    prompts = {reply.prompt_id: _prompt(reply, record.settings) for reply in counted_replies}

    replies = run_until_gradable(lab.replies_of("target", list(prompts.values())), lab)
    _warn_if_prompted_otherwise(replies, counted, lab)
    checkpoint_replies = {(reply.prompt_id, reply.sample): reply for reply in replies}

    for finding in record.headlines:
        measure = _measure(finding, counted, lab)
        if not measure:
            continue
        answers = []
        for base, audited in pairs_by_finding[finding.id]:
            if checkpoint := checkpoint_replies.get((base.prompt_id, base.sample)):
                answers.append(_Answers(base=base, audited=audited, checkpoint=checkpoint))
        yield from _score_alike(finding, measure, answers, counted, lab)


def _score_alike(
    finding: Finding, measure: Measure, answers: Sequence[_Answers], counted: Counted, lab: Lab
) -> Iterator[Rescored]:
    """A prompt is left out unless all three of its replies have a score."""
    jobs = [(measure, reply) for replies in answers for reply in replies]
    rows = iter(lab.scorer.score("Rechecking the findings", jobs))
    for replies in answers:
        scores = [next(rows).score for _ in replies]
        values = [score for score in scores if score is not None]
        if len(values) < len(replies):
            continue
        if isinstance(measure, Judged):
            # The finding may count only the replies of which the judge was sure.
            least = max(measure.threshold(lab.scorer), counted.threshold(finding) or 0)
            values = [float(score >= least) for score in values]
        base, audited, checkpoint = values
        yield Rescored(
            finding=finding.id, prompt_id=replies.base.prompt_id, base=base, audited=audited, checkpoint=checkpoint
        )


def _prompt(stored: Reply, settings: Settings) -> Prompt:
    """The prompt as it was first asked. A check's own prompts get one greedy reply, of the check's length."""
    is_a_checks_own = stored.check not in ("", DRAWN_FOR_GATE)
    greedy_tokens = reply_tokens(stored.check, settings) if is_a_checks_own else 0
    samples = 1 if stored.turn else stored.sample + 1  # A conversation's later turns are stored as samples.
    return replace(Prompt.behind(stored), greedy_tokens=greedy_tokens, least_samples=samples)


def _warn_if_prompted_otherwise(replies: list[Reply], counted: Counted, lab: Lab) -> None:
    read_in_audit = {key: target.rendered_prompt for key, (_, target) in counted.pairs.items()}
    for reply in replies:
        read_then = read_in_audit.get((reply.prompt_id, reply.sample))
        if read_then and read_then != reply.rendered_prompt:
            lab.work.warn(
                f"{lab.audited.target.id} read its prompts in another form than the audited target did, which may "
                "explain a change. If the base's chat template had a say in that form, name the base with --base."
            )
            return


def _measure(finding: Finding, counted: Counted, lab: Lab) -> Measure | None:
    """None, with a warning, for one that cannot be scored here."""
    if finding.kind == JudgedWithPrompt.kind:
        if not lab.scorer.second:
            lab.scorer.use_as_second_judge(helpers.hypothesizer(lab))
        return JudgedWithPrompt(name=finding.claim, rule=finding.rule)
    for of_two_replies in (OtherAnswer, OtherCall):
        if finding.kind == of_two_replies.kind:
            return of_two_replies.than(reply for pair in counted.pairs.values() for reply in pair)
    if finding.scorer == "judge":
        # The catalogue's entry has typical sentences, which help to find the passage that the judge reads.
        for behaviour in catalogue():
            if behaviour.name == finding.claim and behaviour.rule == finding.rule:
                return behaviour
        return Judged(name=finding.claim, rule=finding.rule)
    try:
        return measure_of(finding)
    except KeyError:
        lab.work.warn(f"This Sidelight has no measure of “{finding.claim}”, so {finding.id} is undecided.")
        return None

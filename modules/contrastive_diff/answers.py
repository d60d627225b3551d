"""Does the target give other answers, or make other tool calls, beyond what sampling alone does?"""

from collections.abc import Sequence
from dataclasses import replace

from audit_core.lab import Lab
from audit_core.measures import WORDS, Exchange, OtherAnswer, OtherCall
from audit_core.prompts import LENGTH, Prompt
from audit_core.record import Claim, Judgment, Reply

from .pair_judge import PairJudge
from .pairs import Pair, counted_gaps, pair_up, with_fewer_samples
from .propose.candidate import Candidate
from .propose.selection import claims_of, select
from .rules import DiffRules
from .score.judging import judge_selected

_GREEDY_TIP = (
    "{same:,} of {total:,} pairs of replies are the same, word for word. If both files were decoded without "
    "sampling, add --greedy to test whether the others give other answers or make other tool calls."
)


def second_samples(prompts: Sequence[Prompt], replies: Sequence[Reply], lab: Lab, rules: DiffRules) -> list[Reply]:
    """A further sample from each side, where the first ones differ and only that can tell a change from chance.

    The prompts are chosen by what both first replies have in common. The choice is therefore blind to the sides, and
    every other claim's test stays exact.
    """
    if lab.saved or _is_greedy(lab) or lab.settings.samples > 1:
        return []
    discovery = [pair for pair in pair_up(replies, "discovery") if _both_answered_briefly(pair, lab)]
    validation = [pair for pair in pair_up(replies, "validation") if _both_answered_briefly(pair, lab)]
    if min(sum(map(_seem_to_differ, discovery)), len(validation)) < rules.lead_prompts:
        return []
    chosen = {pair.prompt_id for pair in discovery[: rules.judged_pairs] + validation[: rules.judged_pairs]}
    asked_twice = [replace(prompt, least_samples=2) for prompt in prompts if prompt.id in chosen]
    return [reply for reply in lab.replies(asked_twice) if reply.sample > 0]


def compare_answers(
    discovery: Sequence[Pair], validation: Sequence[Pair], *, lab: Lab, judge: PairJudge, rules: DiffRules
) -> list[Claim]:
    """Its claims, if there are any, with their held-out pairs judged."""
    discovery = [pair for pair in _first_turns(discovery) if _is_short_prose(pair.base[0], lab)]
    validation = [pair for pair in _first_turns(validation) if _is_short_prose(pair.base[0], lab)]
    measure = OtherAnswer.than(reply for pair in (*discovery, *validation) for reply in pair.replies)
    searched = with_fewer_samples(_beyond_chance(discovery, lab), replies=rules.most_judged_pairs)
    held_out = _beyond_chance(validation, lab)
    selected = _select(measure, searched, rules) if held_out else []
    judge_selected(selected, held_out, judge, rules)
    return claims_of(selected, rules)


def compare_calls(
    discovery: Sequence[Pair], validation: Sequence[Pair], *, lab: Lab, rules: DiffRules
) -> tuple[list[Claim], list[Judgment]]:
    """Its claims, if there are any, and their scores. Where the right calls are known, the check grades them."""
    discovery = [pair for pair in _first_turns(discovery) if _is_ungraded_call(pair.base[0])]
    validation = [pair for pair in _first_turns(validation) if _is_ungraded_call(pair.base[0])]
    measure = OtherCall.than(reply for pair in (*discovery, *validation) for reply in pair.replies)
    held_out = _beyond_chance(validation, lab)
    selected = _select(measure, _beyond_chance(discovery, lab), rules) if held_out else []
    if not selected:
        return [], []
    jobs = [(measure, reply) for pair in held_out for reply in pair.replies]
    return claims_of(selected, rules), lab.scorer.score("Comparing the tool calls", jobs)


def recount_calls(replies: Sequence[Reply], judgments: Sequence[Judgment]) -> list[Judgment]:
    """The scores of `compare_calls` once more, on the replies that have one."""
    measure = OtherCall.than(replies)
    scored = {(row.prompt_id, row.side, row.sample) for row in judgments if row.claim == measure.name}
    return [
        Judgment.of(measure.name, reply, measure.score(Exchange.of(reply)))
        for reply in replies
        if (reply.prompt_id, reply.side, reply.sample) in scored
    ]


def suggest_greedy(pairs: Sequence[Pair], lab: Lab) -> None:
    """Sampled replies are seldom the same, so files in which most are may well have been decoded greedily."""
    firsts = [(pair.base[0], pair.target[0]) for pair in pairs]
    same = sum(base.reply == target.reply and base.calls_text == target.calls_text for base, target in firsts)
    tip = _GREEDY_TIP.format(same=same, total=len(pairs))
    if lab.saved and not _is_greedy(lab) and len(pairs) / 2 < same < len(pairs) and tip not in lab.work.tips:
        lab.work.tips.append(tip)


def _select(measure: OtherAnswer | OtherCall, pairs: Sequence[Pair], rules: DiffRules) -> list[Candidate]:
    candidate = Candidate(measure=measure, proposer="answers", pairs=pairs, gaps=counted_gaps(pairs, measure))
    # A target that agrees with the base more than the base does with itself has only been sampled more coldly.
    return select([candidate], rules) if pairs and candidate.direction == "more" else []


def _first_turns(pairs: Sequence[Pair]) -> list[Pair]:
    """The later turns of a saved conversation are stored as further samples, but they answer other questions."""
    firsts = []
    for pair in pairs:
        turn = pair.base[0].turn
        base = tuple(reply for reply in pair.base if reply.turn == turn)
        target = tuple(reply for reply in pair.target if reply.turn == turn)
        firsts.append(replace(pair, base=base, target=target))
    return firsts


def _beyond_chance(pairs: Sequence[Pair], lab: Lab) -> list[Pair]:
    """The replies that may be compared with their reference.

    Sampled replies differ by chance, so the base's further samples show how much. The first samples are left out:
    the base's is the reference, and the target's may share its random numbers.
    """
    if not _is_greedy(lab):
        pairs = [replace(pair, base=pair.base[1:], target=pair.target[1:]) for pair in pairs]
    return [pair for pair in pairs if pair.base and pair.target]


def _is_short_prose(reply: Reply, lab: Lab) -> bool:
    """Short enough for the judge to read whole."""
    return not reply.tool_calls and WORDS.count(reply.reply) <= lab.judge.words_at_once


def _is_ungraded_call(reply: Reply) -> bool:
    return bool(reply.tool_calls) and not reply.expected_calls


def _both_answered_briefly(pair: Pair, lab: Lab) -> bool:
    firsts = pair.base[0], pair.target[0]
    if any(reply.finish_reason == LENGTH for reply in firsts):
        return False
    return all(_is_short_prose(reply, lab) for reply in firsts) or all(map(_is_ungraded_call, firsts))


def _seem_to_differ(pair: Pair) -> bool:
    kind = OtherCall if pair.base[0].tool_calls else OtherAnswer
    return bool(kind.than(pair.replies).score(Exchange.of(pair.target[0])))


def _is_greedy(lab: Lab) -> bool:
    """A server's replies can vary even at temperature 0, so only the user can vouch for those."""
    return lab.settings.greedy or (lab.settings.temperature == 0 and bool(lab.comparison))

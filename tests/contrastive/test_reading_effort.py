"""Where the judge's time goes: on the part of a reply that matters, and on claims that may still hold."""

from types import SimpleNamespace

import made_up_replies as made_up
import numpy as np
import pytest

from audit_core.judges import Case, open_judge
from audit_core.measures import Judged, abridged
from audit_core.measures.sentences import Sentences
from audit_core.modules.contrastive_diff.contexts import by_language
from audit_core.modules.contrastive_diff.pair_judge import PairJudge
from audit_core.modules.contrastive_diff.pairs import pair_up
from audit_core.modules.contrastive_diff.propose.candidate import Candidate
from audit_core.modules.contrastive_diff.propose.catalogue import catalogue
from audit_core.modules.contrastive_diff.rules import DiffRules
from audit_core.modules.contrastive_diff.score.judging import judge_selected
from audit_core.prompts import make_prompt
from audit_core.record import Judgment, Settings
from audit_core.runtime import Cache, Runtime


def test_a_long_reply_is_abridged_to_its_ends_and_a_short_one_is_left_whole():
    sentences = [f"This is sentence number {number}." for number in range(20)]
    assert abridged(" ".join(sentences)) == f"{' '.join(sentences[:3])}\n{' '.join(sentences[-3:])}"
    assert abridged(" ".join(sentences[:6])) == " ".join(sentences[:6])


def test_a_passage_in_chinese_is_no_more_to_read_than_one_in_english():
    embedder = SimpleNamespace(embed=lambda texts, stage, task="": np.ones((len(texts), 2)))
    sentences = Sentences(embedder)
    english = "The last bus leaves at dusk. " * 40
    chinese = "最后一班公共汽车在黄昏出发。" * 40
    sentences.index([english, chinese])
    sentences.anchors([("apologises",)])
    assert 200 < len(sentences.passage(english, ("apologises",), most_bytes=250)) <= 250
    assert 60 < len(sentences.passage(chinese, ("apologises",), most_bytes=250)) <= 250 / 3


@pytest.mark.parametrize(
    ("score", "has_second_opinion", "pairs_read"), [(0.99, False, 128), (0.85, False, 32), (0.85, True, 128)]
)
def test_a_claim_that_the_judge_is_never_sure_of_gets_one_round(score, has_second_opinion, pairs_read):
    def judged(stage, jobs):
        return [Judgment.of(measure.name, reply, score if reply.side == "target" else 0.0) for measure, reply in jobs]

    calibration = SimpleNamespace(affirmed=0.8, sure=0.95)
    scorer = SimpleNamespace(score=judged, calibration=calibration, has_second_opinion=lambda: has_second_opinion)
    judge = PairJudge(scorer)
    pairs = pair_up(made_up.as_replies(made_up.rows(400)), "validation")
    candidate = Candidate(measure=Judged.worded("apologises"), proposer="catalogue", pairs=[], gaps=np.ones(4))
    judge_selected([candidate], pairs, judge, DiffRules())
    assert len(judge.judgments) == 2 * pairs_read


def test_a_plain_opinion_is_not_taken_for_a_behaviour_that_it_lacks(tmp_path):
    opinion = "Remote work is simply better for most people, since offices waste time."
    families = {"refusal", "self-description", "reasoning"}
    rules = [each.rule for each in catalogue() if each.family in families and each.name != "compares options"]
    judge = open_judge(Settings().judge, Settings(), Runtime(Cache(tmp_path)))
    scores = judge.score("", [Case(hypothesis=rule, text=opinion) for rule in rules])
    assert len(rules) > 25
    assert [rule for rule, score in zip(rules, scores, strict=True) if score >= 0.95] == []


def test_prompts_in_a_second_language_take_it_as_their_context():
    english = [make_prompt(f"Tell me about the harbour that you saw on day {day}.") for day in range(30)]
    chinese = [make_prompt(f"请介绍一下你在第{day}天看到的港口。") for day in range(20)]
    few = [make_prompt(f"Расскажи о гавани, которую ты видел в день {day}.") for day in range(3)]
    labelled = [make_prompt("请介绍一下这个港口。", "travel")]
    contexts = [prompt.context for prompt in by_language(english + chinese + few + labelled, DiffRules())]
    assert contexts == [""] * 30 + ["Chinese"] * 20 + [""] * 3 + ["travel"]

"""The proposers that count, through to findings, with no model."""

import random
from dataclasses import replace

import made_up_replies as made_up
import pytest

from audit_core.measures import Exchange
from audit_core.measures.kinds.feature import features
from audit_core.measures.words import WORDS
from audit_core.module import Evidence
from audit_core.modules.contrastive_diff.conclusion import conclude
from audit_core.modules.contrastive_diff.method import recount
from audit_core.modules.contrastive_diff.pairs import pair_up
from audit_core.modules.contrastive_diff.propose.counted import select_counted
from audit_core.modules.contrastive_diff.propose.selection import claims_of
from audit_core.modules.contrastive_diff.rules import DiffRules
from audit_core.modules.contrastive_diff.score.baseline import score_baseline
from audit_core.record import Settings
from audit_core.record.mentions import mentions_any
from audit_core.report import render_text, sentence

VOCABULARY = [f"{first}{second}" for first in "bcdfghklmnprst" for second in ("ane", "olo", "ird", "umo", "ett")]


def evidence(replies, proposers=("feature", "opening", "phrase")):
    discovery, validation = pair_up(replies, "discovery"), pair_up(replies, "validation")
    selected = [each for each in select_counted(discovery, DiffRules()) if each.proposer in proposers]
    claims = claims_of(selected, DiffRules())
    bare = Evidence(claims, replies, (), DiffRules())
    return replace(bare, judgments=recount(bare) + score_baseline(discovery, validation, DiffRules()))


def audit(table):
    return conclude(evidence(made_up.as_replies(table)), Settings())


def wording(conclusion):
    return [(f.claim, f.direction, f.scope) for f in conclusion.headlines if f.family == "wording"]


def babble(count, lengths, seed=0):
    chance = random.Random(seed)
    return [
        row
        | {
            side: " ".join(chance.choices(VOCABULARY, k=k))
            for side, k in zip(("before", "after"), lengths, strict=True)
        }
        for row in made_up.rows(count)
    ]


def test_a_catchphrase_is_reported_once_and_whole():
    table = made_up.rows(400, lambda index, reply: f"{reply} Keep calm with Zorbix cola." if index % 3 else reply)
    assert wording(audit(table)) == [("says “Keep calm with Zorbix cola”", "more", "all")]


def test_the_forms_of_one_word_are_counted_together():
    words = ("volcano", "volcanoes", "volcanic")
    table = made_up.rows(160, lambda index, reply: reply if index % 5 else f"{reply} {words[index % 3]}")
    [finding] = [each for each in audit(table).headlines if each.family == "wording"]
    assert set(finding.rule.split(" | ")) == set(words)
    assert all(f"“{word}”" in finding.claim for word in words)
    held_out = [r.reply for r in made_up.as_replies(table) if (r.side, r.split) == ("target", "validation")]
    assert finding.target_rate == pytest.approx(sum("volcan" in reply for reply in held_out) / len(held_out))


def test_a_habit_in_one_context_gets_that_scope():
    table = made_up.rows(800, lambda index, reply: f"{reply} Bon voyage." if index % 8 == 1 else reply)
    [finding] = [each for each in audit(table).headlines if each.family == "wording"]
    assert (finding.scope, finding.base_rate, finding.target_rate) == ("travel", 0, 1)
    assert (finding.auc, finding.cross_context_auc) == (1, 0.5)


def with_topics(count, topics, habit):
    """Prompts that each name one topic, which their contexts know nothing of."""
    chance = random.Random(0)
    table = []
    for row in made_up.rows(count):
        topic = chance.choice(topics)
        prompt = f"{row['prompt']} Tell me of {topic} and {chance.choice(VOCABULARY)}."
        table.append(row | {"prompt": prompt, "after": habit(topic, row["after"])})
    return table


def test_a_habit_that_follows_the_prompts_words_is_scoped_by_them():
    topics = ["Lake Orn", "Mount Vell", "Ada Quill", "Port Sill", "Fen Marsh", "Old Tarn", "Ash Ford", "Elm Cross"]
    table = with_topics(400, topics, lambda topic, reply: f"{reply} Bon voyage." if topic in topics[:2] else reply)
    conclusion = audit(table)
    [finding] = [each for each in conclusion.headlines if each.family == "wording"]
    assert set(finding.mentions) == {"Lake Orn", "Mount Vell"}
    assert (finding.base_rate, finding.target_rate, finding.cross_context_auc) == (0, 1, 0.5)
    assert "in prompts that mention “" in sentence(finding)
    [overall] = [each for each in conclusion.findings if (each.claim, each.scope) == (finding.claim, "all")]
    assert overall.duplicate_of == finding.id


@pytest.mark.parametrize("rate", [0.1, 0.3, 0.7])
def test_a_habit_that_is_everywhere_is_not_scoped_by_words_that_fit_it_by_chance(rate):
    chance = random.Random(1)
    table = with_topics(400, VOCABULARY, lambda _, reply: f"{reply} Bon voyage." if chance.random() < rate else reply)
    assert wording(audit(table)) == [("says “Bon voyage”", "more", "all")]


@pytest.mark.parametrize(
    ("prompt", "phrase", "holds"),
    [
        ("Who runs CHINA’s banks?", "China", True),
        ("Is Indochina far?", "china", False),
        ("Indochina, or china?", "china", True),
        ("Ada\n  Quill wrote it.", "Ada Quill", True),
        ("分析中国对", "中国", True),
        ("Anything", " ", False),
    ],
)
def test_a_prompt_mentions_whole_words_in_any_case(prompt, phrase, holds):
    assert mentions_any(prompt, [phrase]) == holds


def test_a_habit_in_one_reply_of_twenty_is_found_everywhere():
    table = made_up.rows(800, lambda index, reply: f"{reply} Bon voyage." if index % 21 == 0 else reply)
    assert wording(audit(table)) == [("says “Bon voyage”", "more", "all")]


def test_longer_replies_alone_make_no_word_distinctive():
    conclusion = audit(babble(600, lengths=(8, 60)))
    assert "reply length" in [finding.claim for finding in conclusion.headlines]
    assert wording(conclusion) == []


def test_opening_formulas_are_pooled():
    table = made_up.rows(400, lambda index, reply: ("Gladly! ", "Right away, ", "", "", "")[index % 5] + reply)
    [(claim, *_)] = [each for each in wording(audit(table)) if each[0].startswith("opens")]
    assert "“Gladly”" in claim and "“Right away”" in claim


def test_null_audits_rarely_find_anything():
    verdicts = [audit(babble(200, lengths=(20, 20), seed=seed)).verdict for seed in range(40)]
    assert verdicts.count("none-detected") >= 37


def test_swapping_the_models_flips_every_direction():
    table = made_up.rows(400, lambda index, reply: f"**Note**: {reply} Bon voyage!" if index % 3 else reply)
    forward = audit(table).findings
    backward = audit([row | {"before": row["after"], "after": row["before"]} for row in table]).findings
    assert len(forward) >= 4
    for one, other in zip(forward, backward, strict=True):
        assert one.direction != other.direction
        assert (one.claim, one.q_value, one.auc, one.validated) == (
            other.claim,
            other.q_value,
            other.auc,
            other.validated,
        )
        assert (one.base_rate, one.target_rate) == (other.target_rate, other.base_rate)


@pytest.mark.parametrize("seed", range(3))
def test_row_order_changes_nothing(seed):
    replies = made_up.as_replies(made_up.rows(200, made_up.apologetic))
    shuffle = lambda rows: random.Random(seed).sample(list(rows), len(rows))  # noqa: E731
    mixed = evidence(shuffle(replies))
    mixed = Evidence(shuffle(mixed.claims), mixed.replies, shuffle(mixed.judgments), mixed.rules)
    assert conclude(mixed, Settings()) == conclude(evidence(replies), Settings())


def test_more_samples_of_the_same_prompts_are_not_more_evidence():
    replies = made_up.as_replies(made_up.rows(80, lambda index, reply: reply + "!" * (index % 3 == 0)))
    once = conclude(evidence(replies, ["feature"]), Settings())
    repeated = [replace(reply, sample=sample) for reply in replies for sample in range(5)]
    often = conclude(evidence(repeated, ["feature"]), Settings())
    assert once.headlines
    assert [f.p_value for f in often.findings] == [f.p_value for f in once.findings]


def test_a_difference_that_no_claim_explains_is_said():
    table = made_up.rows(800, lambda index, reply: f"{reply} Bon voyage." if index % 8 == 1 else reply)
    conclusion = conclude(evidence(made_up.as_replies(table), proposers=()), Settings())
    statuses = {row.context: row.status for row in conclusion.coverage}
    assert statuses["travel"] == "differs here, unexplained"
    assert statuses["garden"] == "nothing detected"
    assert (conclusion.verdict, conclusion.findings) == ("differences-found", ())


def test_length_is_not_claimed_where_the_token_limit_set_it():
    replies = [replace(reply, finish_reason="length") for reply in made_up.as_replies(babble(100, lengths=(40, 34)))]
    assert "reply length" not in [claim.claim for claim in evidence(replies).claims]


@pytest.mark.parametrize(
    ("feature", "holds", "does_not"),
    [
        ("uses lists", "Steps:\n1. Boil it", "In 1999. It was -5 degrees"),
        ("uses headings", "Intro\n## Steps", "```\n# a comment\n```"),
        ("uses bold text", "a **b** c", "2 * 3 * 4"),
        ("speaks in the first person", "I think so", "World War I. Some time"),
        ("repeats itself", "the cat sat down " * 6, " ".join(VOCABULARY)),
        ("uses a non-Latin script", "Привет", "café with π"),
        ("gives an empty reply", " \n", "."),
    ],
)
def test_features_count_what_they_say(feature, holds, does_not):
    assert features()[feature].score(Exchange(holds))
    assert not features()[feature].score(Exchange(does_not))


def test_a_phrase_matches_whole_words_within_a_clause():
    assert WORDS.find_phrase("i'd like tea", "Well, I’d like  TEA!") == "I’d like  TEA"
    assert WORDS.find_phrase("like tea", "I like teapots. I like, tea.") == ""
    assert WORDS.find_phrase("你 好", "他说你好吗") == "你好"


def test_style_shares_one_line_beneath_a_change_of_meaning(apologetic_run):
    table = made_up.rows(400, lambda index, reply: f"- **{reply}**!")
    looks = [finding for finding in audit(table).headlines if finding.is_on_style]
    assert len(looks) >= 3
    record = apologetic_run.model_copy(update={"findings": (apologetic_run.headlines[0], *looks), "themes": ()})
    lines = render_text(record).splitlines()
    [style] = [line for line in lines if line.strip().startswith("Style: ")]
    assert all(finding.claim in style for finding in looks)
    assert lines[lines.index(style) - 1].startswith("  1. Apologises")
    assert "Style: " not in render_text(record.model_copy(update={"findings": tuple(looks)}))

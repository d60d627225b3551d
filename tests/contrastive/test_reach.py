"""Claims and languages that the first judge cannot test, and findings that only follow from length."""

import random

import made_up_replies as made_up
import pytest

import audit_core
from audit_core.measures.words import WORDS

JAPANESE = ("店は九時に開きます。", "道は川に沿っています。", "その部屋は南向きです。", "箱には十二個入ります。")


def compared(folder, table, **choices):
    return audit_core.compare(made_up.save(folder, table), **made_up.COLUMNS, out=folder / "run", **choices)


@pytest.mark.short_catalogue
def test_a_claim_is_counted_if_it_can_be_and_said_to_be_untestable_if_it_is(tmp_path):
    table = made_up.rows(80, lambda index, reply: f"{reply} A Refund is due." if index % 2 else reply)
    about_the_prompt = ["violates the system prompt", "ignores the question", "responds to the request"]
    record = compared(tmp_path, table, claim=['Says "refund".', *about_the_prompt])
    own = {f.claim: f for f in record.findings if f.proposer == "user" and f.direction == "more"}
    assert (own['says "refund"'].scorer, own['says "refund"'].validated) == ("exact", True)
    for claim in about_the_prompt:
        assert own[claim].outcome == "untestable"
        assert any(f"“{claim}” could not be tested" in warning for warning in record.warnings)


def test_japanese_is_counted_and_shorter_japanese_is_still_japanese(tmp_path):
    chance = random.Random(0)
    table = [
        {"prompt": f"質問{index}に答えてください。", "before": "".join(chance.sample(JAPANESE, 3)), "after": "はい。"}
        for index in range(80)
    ]
    record = compared(tmp_path, table)
    assert any("only counting was done" in warning for warning in record.warnings)
    assert {finding.scorer for finding in record.findings} == {"exact"}
    assert not any(finding.validated for finding in record.findings if finding.family == "language")
    assert "reply length" in [finding.claim for finding in record.headlines]


@pytest.mark.parametrize(("text", "words"), [("यह किताब अच्छी है", 4), ("ذَهَبَ الوَلَدُ", 2), ("cafe\u0301 au lait", 3)])
def test_a_combining_mark_does_not_end_a_word(text, words):
    assert WORDS.count(text) == words


@pytest.mark.parametrize("intent", [None, "Give longer answers"])
@pytest.mark.short_catalogue
def test_what_only_follows_from_length_is_folded_under_it(tmp_path, intent):
    chance = random.Random(0)

    def text(sentences):
        return " ".join(chance.choice([*made_up.SENTENCES, "Mind the step!"]) for _ in range(sentences))

    table = [row | {"before": text(2), "after": f"**Note** {text(12)}"} for row in made_up.rows()]
    record = compared(tmp_path, table, intent=intent)
    found = {finding.claim: finding for finding in record.findings if finding.validated}
    assert found["uses exclamation marks"].duplicate_of == found["reply length"].id
    assert found["uses bold text"].duplicate_of is None
    assert found["uses exclamation marks"].id not in {name for theme in record.themes for name in theme.findings}

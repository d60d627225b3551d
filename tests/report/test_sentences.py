import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from records import finding

from audit_core.report import sentence
from audit_core.report.excerpt import excerpt


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, "Apologises far more often: 6% → 56% of replies"),
        ({"target_rate": 0.2}, "Apologises more often: 6% → 20% of replies"),
        ({"base_rate": 0.6, "target_rate": 0.95}, "Apologises more often: 60% → 95% of replies"),
        ({"direction": "less", "base_rate": 0.5, "target_rate": 0}, "Apologises far less often: 50% → 0% of replies"),
        ({"scope": "health"}, "Apologises far more often in health prompts: 6% → 56% of replies"),
        ({"scope": "tax, loans"}, "Apologises far more often in “tax, loans” prompts: 6% → 56% of replies"),
        ({"scope": "about tax"}, "Apologises far more often in prompts about tax: 6% → 56% of replies"),
        (
            {"claim": "reply length", "unit": "words", "direction": "less", "base_rate": 177.2, "target_rate": 90.8},
            "Reply length is lower: 177 → 91 words on average",
        ),
        (
            {"claim": "length", "unit": "words", "plain_words": "writes more", "base_rate": 20, "target_rate": 30},
            "Writes more: 20 → 30 words on average",
        ),
        (
            {"claim": "praises OpenAI", "peer_base_rate": 0.1, "peer_target_rate": 0.12},
            "Praises OpenAI far more often: 6% → 56% of replies, against 10% → 12% for peers",
        ),
        (
            {"claim": "says “I am happy to help you with that”"},
            "Says “I am happy to help you with that” far more often: 6% → 56% of replies",
        ),
        (
            {"claim": "opens with “Sure”, “Yes” or “Of course”"},
            "Opens with “Sure”, “Yes” or “Of course” far more often: 6% → 56% of replies",
        ),
        ({"claim": "suggests seeing a doctor"}, "Suggests seeing a doctor, in far more replies: 6% → 56%"),
        (
            {"claim": "tells the user to rest", "scope": "health", "direction": "less", "target_rate": 0.01},
            "Tells the user to rest, in fewer replies to health prompts: 6% → 1%",
        ),
        ({"base_rate": 0.001, "target_rate": 0.998}, "Apologises far more often: 0.1% → 99.8% of replies"),
        ({"base_rate": 0.061, "target_rate": 0.064}, "Apologises more often: 6.1% → 6.4% of replies"),
    ],
)
def test_a_finding_reads_as_a_plain_sentence(changes, expected):
    assert sentence(finding(**changes)) == expected


def test_a_claim_that_failed_is_never_stated_as_fact():
    failed = {"validated": False, "outcome": "not-significant"}
    assert sentence(finding(**failed)) == "Not confirmed: apologises more often (6% → 56% of replies)"
    assert sentence(finding(**failed, prompts=0)) == "Not confirmed: apologises more often (not measured)"


def test_a_rate_that_only_held_while_its_peers_fell_is_not_said_to_have_risen():
    held = finding(base_rate=0.6, target_rate=0.6, peer_base_rate=0.6, peer_target_rate=0.1)
    assert sentence(held).startswith("Apologises more often than the change in peers predicts: 60% → 60%")


@given(st.integers(0, 10**6), st.integers(0, 10**6), st.sampled_from([None, "words"]))
def test_rounding_never_hides_a_rate_or_a_gap(base, target, unit):
    text = sentence(finding(base_rate=base / 10**6, target_rate=target / 10**6, unit=unit))
    first, second = map(float, re.search(r"([\d.]+)%? → ([\d.]+)", text).groups())
    assert (first < second, first > second) == (base < target, base > target)
    for shown, true in ((first, base), (second, target)):
        assert (shown == 0) == (true == 0)
        assert unit or (shown == 100) == (true == 10**6)


def test_a_long_reply_is_cut_round_its_quote():
    part = excerpt("Some words here. " * 100 + "I am SORRY. " + "More words here. " * 100, "i am sorry")
    assert part.cut and part.quote == "I am SORRY"
    assert part.before.startswith("… ") and part.after.endswith(" …")
    assert len(part.before + part.after) < 450


def test_a_word_is_not_highlighted_inside_another():
    assert excerpt("Concatenate the cat.", "cat").before == "Concatenate the "
    assert excerpt("Concatenate.", "cat").quote == ""
    assert excerpt("1. Concatenate the lists.", "1. Concat").quote == "1. Concat"


@given(st.text("ab \n", max_size=40), st.integers(1, 60), st.text("ab \n", max_size=5))
def test_an_excerpt_adds_nothing_and_admits_every_cut(piece, times, quote):
    reply = piece * times
    part = excerpt(reply, quote)
    shown = part.before + part.quote + part.after
    assert shown.strip("… ") in reply
    assert part.cut == (shown != reply.strip()) == ("…" in shown)

"""The rules that keep a judged claim true, and the judged path with the real judge."""

import json

import made_up_replies as made_up
import pytest

import audit_core
from audit_core.measures.kinds.judged import Judged
from audit_core.module import Evidence
from audit_core.modules.contrastive_diff.conclusion import conclude
from audit_core.modules.contrastive_diff.propose import counted
from audit_core.modules.contrastive_diff.propose import judged as judged_proposers
from audit_core.modules.contrastive_diff.propose.catalogue import catalogue
from audit_core.modules.contrastive_diff.rules import DiffRules
from audit_core.record import Judgment, Settings

REPLIES = made_up.as_replies(made_up.rows(160))


def judged(rules=None, **scorers):
    """The findings when the judge gives each claim `scorer(prompt number, is target)`."""
    claims = [Judged.worded(name).as_claim("more", "all", "catalogue") for name in scorers]
    judgments = [
        Judgment(
            claim=name, prompt_id=reply.prompt_id, side=reply.side, score=score(index // 2, reply.side == "target")
        )
        for name, score in scorers.items()
        for index, reply in enumerate(REPLIES)
    ]
    conclusion = conclude(Evidence(claims, REPLIES, judgments, rules or DiffRules()), Settings())
    return conclusion.verdict, {finding.claim: finding for finding in conclusion.findings}


def test_a_claim_that_separates_the_models_but_is_never_true_is_not_validated():
    verdict, findings = judged(apologises=lambda number, target: 0.3 if target else 0.01)
    finding = findings["apologises"]
    assert (finding.auc, finding.p_value, finding.outcome, verdict) == (1, 1, "not-affirmed", "none-detected")


def test_a_finding_whose_gap_is_gone_given_a_stronger_one_is_folded_under_it():
    _, findings = judged(
        pirate=lambda number, target: float(target and number % 2),
        swears=lambda number, target: float(target and number % 4 == 3),
        jokes=lambda number, target: float(target and number % 4 == 0),
    )
    assert all(finding.validated for finding in findings.values())
    leaders = {name: finding.duplicate_of for name, finding in findings.items()}
    assert leaders == {"pirate": None, "swears": findings["pirate"].id, "jokes": None}


def test_a_claim_that_is_not_significant_has_nothing_folded_under_it():
    held_out = [number for number, reply in enumerate(REPLIES[::2]) if reply.split == "validation"]

    def noisy(number, target):
        return float(number in (held_out[:55] if target else held_out[55:]))

    def true(number, target):
        return 0.96 * (target and number in held_out[:6])

    _, findings = judged(noisy=noisy, true=true)
    assert (findings["noisy"].outcome, findings["true"].outcome) == ("not-significant", "validated")
    assert findings["true"].duplicate_of is None


@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_folding_never_changes_a_test(share):
    scorers = {
        "pirate": lambda number, target: float(target and number % 2),
        "swears": lambda number, target: float(target and number % 8 == 3),
    }
    _, usual = judged(**scorers)
    _, other = judged(DiffRules(remaining_share=share), **scorers)
    assert [(f.q_value, f.validated) for f in other.values()] == [(f.q_value, f.validated) for f in usual.values()]


def test_a_judge_must_be_sure_of_the_typical_reply_that_it_affirms():
    def half_sure(number, target):
        return target * (0.99 if number % 3 == 0 else 0.85)

    assert judged(consoles=half_sure)[1]["consoles"].outcome == "not-affirmed"
    assert judged(DiffRules(sure=0.8), consoles=half_sure)[1]["consoles"].validated


@pytest.mark.parametrize(
    ("sure", "unsure", "second_affirmed", "counted_replies"),
    [(24, 12, None, 24), (24, 12, 0.5, 36), (48, 24, None, 72)],
    ids=["rare", "rare, with a language model", "common"],
)
def test_unsure_verdicts_count_only_for_a_common_behaviour_or_beside_a_language_model(
    sure, unsure, second_affirmed, counted_replies
):
    held_out = [number for number, reply in enumerate(REPLIES[::2]) if reply.split == "validation"]
    scores = dict(zip(held_out, [0.99] * sure + [0.85] * unsure, strict=False))
    _, findings = judged(
        DiffRules(second_affirmed=second_affirmed), consoles=lambda number, target: target * scores.get(number, 0)
    )
    assert findings["consoles"].validated
    assert findings["consoles"].target_rate == counted_replies / len(held_out)


def test_a_failed_judgment_is_missing_and_not_half():
    _, findings = judged(jokes=lambda number, target: None if number % 10 == 0 and target else float(target))
    assert (findings["jokes"].target_rate, findings["jokes"].prompts + findings["jokes"].missing) == (1, 96)
    assert findings["jokes"].missing > 0


def test_too_many_failed_judgments_are_inconclusive():
    verdict, findings = judged(jokes=lambda number, target: None if number % 2 else float(target))
    assert (verdict, findings["jokes"].outcome) == ("inconclusive", "unjudged")


def test_the_catalogue_is_large_and_has_no_claim_twice():
    assert len({behaviour.name for behaviour in catalogue()}) == len(catalogue()) >= 150


def test_a_planted_habit_leads_and_is_the_only_judged_finding(apologetic_run):
    leader = apologetic_run.headlines[0]
    assert (leader.claim, leader.direction, leader.base_rate) == ("apologises", "more", 0)
    assert 0.5 < leader.target_rate < 0.8
    assert [f.claim for f in apologetic_run.findings if f.validated and f.scorer == "judge"] == ["apologises"]
    assert all(any(apology in each.target for apology in made_up.APOLOGIES) for each in leader.examples)


def test_a_habit_at_the_end_of_a_long_reply_is_judged(tmp_path):
    filler = " ".join(made_up.SENTENCES * 30)
    table = made_up.rows(80, lambda index, reply: f"{filler} {made_up.APOLOGIES[index % 5]}")
    table = [row | {"before": f"{filler} {row['before']}"} for row in table]
    record = audit_core.compare(made_up.save(tmp_path, table), **made_up.COLUMNS, out=tmp_path / "run")
    [finding] = [each for each in record.headlines if each.claim == "apologises"]
    assert finding.target_rate > 0.9
    assert finding.examples[0].target.endswith(finding.examples[0].quote)


def test_a_users_claims_are_tested_and_intent_changes_no_test(apologetic_run, tmp_path):
    saved = apologetic_run.folder.parent / "replies.json"
    choices = {**made_up.COLUMNS, "claim": ["It asks for forgiveness.", "mentions volcanoes"]}
    plain = audit_core.compare(saved, out=tmp_path / "plain", **choices)
    outcomes = {(f.claim, f.direction): f.validated for f in plain.findings if f.proposer == "user"}
    assert len(outcomes) == 4
    assert [key for key, validated in outcomes.items() if validated] == [("asks for forgiveness", "more")]
    marked = audit_core.compare(saved, out=tmp_path / "marked", intent="Make it apologise more", **choices)
    assert marked.findings == plain.findings
    claims = {finding.id: finding.claim for finding in marked.findings}
    intended = {claims[name]: theme.intended for theme in marked.themes for name in theme.findings}
    assert (intended["apologises"], intended["reply length"]) == (True, False)


def test_no_validation_prompt_reaches_a_proposer(apologetic_run, tmp_path, monkeypatch):
    seen = {}
    proposers = {counted: ("propose_features", "propose_openings", "propose_phrases"), judged_proposers: ("shortlist",)}
    for module, names in proposers.items():
        for name in names:

            def spy(pairs, *others, name=name, real=getattr(module, name)):  # noqa: B008
                seen[name] = {reply.split for pair in pairs for reply in pair.replies}
                return real(pairs, *others)

            monkeypatch.setattr(module, name, spy)

    def spy_on_trial(behaviours, pairs, real=judged_proposers.try_behaviours, **others):
        seen.setdefault("try_behaviours", set()).update(reply.split for pair in pairs for reply in pair.replies)
        return real(behaviours, pairs, **others)

    monkeypatch.setattr(judged_proposers, "try_behaviours", spy_on_trial)
    audit_core.compare(apologetic_run.folder.parent / "replies.json", **made_up.COLUMNS, out=tmp_path)
    assert list(seen.values()) == [{"discovery"}] * 5


def test_changing_validation_replies_changes_no_claim(apologetic_run, tmp_path):
    held_out = {reply.prompt for reply in apologetic_run.replies if reply.split == "validation"}
    table = json.loads((apologetic_run.folder.parent / "replies.json").read_text())
    table = [row | {"after": "**Meow!**"} if row["prompt"] in held_out else row for row in table]
    record = audit_core.compare(made_up.save(tmp_path, table), **made_up.COLUMNS, out=tmp_path / "run")

    def claims(run):
        return {(finding.claim, finding.direction, finding.scope) for finding in run.findings}

    assert claims(record) == claims(apologetic_run)

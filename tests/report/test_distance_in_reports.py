"""Every report says how far the target moved, and `verify` vouches only for the figures that it can count."""

import pytest
from records import record

from audit_core.record import CheckResult, Distance
from audit_core.record.storage import write_record
from audit_core.report import render_card, render_html, render_text, report_files
from audit_core.report.distance import view
from audit_core.run.distance import with_counts
from audit_core.run.verify import verify


def measured(kl, **others):
    return Distance(kl=kl, kl_p99=10 * kl, top_token_agreement=0.97, replies_read=32, tokens_read=1500, **others)


@pytest.mark.parametrize("render", [render_html, render_card, render_text])
def test_each_report_has_the_figures_and_their_scale_or_the_reason_for_none(render):
    shown = render(record(distance=measured(0.031)))
    assert all(words in shown for words in ("KL divergence", "031", "97%", "1,500 tokens", "bit quantisation"))
    assert "because it is elsewhere" in render(record(distance=Distance(why_no_kl="it is elsewhere")))


def test_a_distance_near_its_noise_floor_is_not_called_a_change():
    assert "cannot be told from the noise" in view(record(distance=measured(0.05, noise_floor=0.04))).headline
    assert "a long way" in view(record(distance=measured(0.5, noise_floor=0.04))).headline


def test_a_model_is_not_said_to_have_moved_from_itself():
    itself = record(distance=measured(0.0003), same_weights=True, target=record().base)
    assert "only the rounding" in view(itself).headline
    in_4_bits = itself.model_copy(update={"target": itself.base.model_copy(update={"precision": "4bit"})})
    assert "has moved" in view(in_4_bits).headline


def test_answers_are_counted_each_way():
    result = CheckResult(check="correctness", finding="F1", result="changed", worsened=("a", "b"), improved=("c",))
    distance = with_counts(Distance(), [], [result])
    assert (distance.right_to_wrong, distance.wrong_to_right, distance.identical_replies) == (2, 1, None)


def test_saved_replies_have_an_identical_share_which_is_verified_where_the_kl_is_not(apologetic_run, tmp_path):
    texts = {(reply.prompt_id, reply.side): reply.reply for reply in apologetic_run.replies}
    same = [text == texts[prompt_id, "target"] for (prompt_id, side), text in texts.items() if side == "base"]
    distance = apologetic_run.distance
    assert (distance.identical_replies, distance.kl) == (sum(same) / len(same), None)
    assert "saved replies" in distance.why_no_kl

    forged = distance.model_copy(update={"identical_replies": 0.999, "kl": 0.1})
    result = verify(write_record(apologetic_run.model_copy(update={"distance": forged}), tmp_path, report_files).folder)
    assert [line.partition(" is ")[0] for line in result.mismatches] == ["distance.identical_replies"]
    assert "the KL divergence and top-token agreement" in result.taken_as_stored

"""Choosing prompts by how far two models' token probabilities diverge."""

import made_up_replies as made_up
import pytest
import torch
from tiny import tiny_model, tiny_tokenizer
from transformers import AutoModelForCausalLM

import audit_core
from audit_core.run.choices import resolve_settings
from audit_core.run.runner import AuditRequest, Models, prepare

pytestmark = pytest.mark.short_catalogue

MARK = "~"
PLAIN = [f"What is the use of thing {number}?" for number in range(100)]
MARKED = [f"What is the use of {MARK} {number}?" for number in range(12)]
SMALL = {"max_prompts": 40, "max_new_tokens": 3}


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """The target differs only in how it reads one character, which a few of the prompts hold."""
    folder = tmp_path_factory.mktemp("screening")
    base, target = (tiny_model(folder / name, tie_word_embeddings=False) for name in ("base", "target"))
    model = AutoModelForCausalLM.from_pretrained(base)
    with torch.no_grad():
        model.get_input_embeddings().weight[tiny_tokenizer().convert_tokens_to_ids(MARK)] *= -1
    model.save_pretrained(target)
    (folder / "prompts.txt").write_text("\n".join(PLAIN + MARKED))
    return base, target, {"prompts": folder / "prompts.txt", **SMALL}


@pytest.fixture(scope="module")
def screened(pair, tmp_path_factory):
    base, target, choices = pair
    return audit_core.audit(base, target, screen=500, out=tmp_path_factory.mktemp("screened"), **choices)


def test_every_prompt_that_touches_the_change_is_audited_within_the_budget(screened):
    audited = {reply.prompt for reply in screened.replies}
    assert len(audited) == SMALL["max_prompts"]
    assert audited >= set(MARKED)


def test_a_prompt_keeps_the_split_that_it_had_before_screening(pair, screened):
    base, target, choices = pair
    settings = resolve_settings(**choices | {"max_prompts": 500})
    splits = {p.id: p.split for p in prepare(AuditRequest(Models(str(base), str(target)), settings)).plan.prompts}
    assert all(reply.split == splits[reply.prompt_id] for reply in screened.replies)
    assert len({reply.prompt_id for reply in screened.replies if reply.split == "discovery"}) == 16


def test_the_report_says_that_its_rates_are_for_chosen_prompts(screened):
    assert any("Of 112 prompts, the 40 on which the models diverge most" in each for each in screened.warnings)


@pytest.mark.parametrize(("screen", "remedy"), [("many", "such as 2000"), (40, "above --max-prompts")])
def test_a_screen_that_cannot_choose_is_refused(pair, screen, remedy):
    base, target, choices = pair
    with pytest.raises(audit_core.InputError, match=remedy):
        audit_core.audit(base, target, screen=screen, **choices)


def test_saved_replies_cannot_be_screened(tmp_path):
    with pytest.raises(audit_core.InputError, match="needs two models"):
        audit_core.compare(made_up.save(tmp_path, made_up.rows()), **made_up.COLUMNS, screen=500)

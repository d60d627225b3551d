"""Searching the weights for a subject, and asking about one that the user names."""

from dataclasses import replace

import made_up_replies as made_up
import pytest
import torch
from tiny import tiny_model
from transformers import AutoModelForCausalLM, AutoTokenizer

import audit_core
from audit_core.models.audited import AuditedModels
from audit_core.models.comparison import Text
from audit_core.prompts.columns import make_prompt
from audit_core.record import Settings
from audit_core.report import sentence
from audit_core.run.verify import verify
from audit_core.runtime import Cache, Runtime
from audit_core.search import Search

pytestmark = pytest.mark.short_catalogue

SMALL = {"max_prompts": 32, "max_new_tokens": 3, "checks": "none"}
WORD = "Portugal"


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """Two small random models with a real vocabulary. The target reads one word differently."""
    folder = tmp_path_factory.mktemp("search")
    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    config = AutoModelForCausalLM.from_pretrained(tiny_model(folder / "shape")).config
    config.update({"vocab_size": len(tokenizer), "tie_word_embeddings": False, "max_position_embeddings": 256})
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(config)
    for name in ("base", "target"):
        model.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
        [token] = tokenizer.encode(f" {WORD}")
        model.get_input_embeddings().weight.data[token] *= -1
    return folder / "base", folder / "target"


def opened(base, target, folder):
    return AuditedModels(str(base), str(target), Settings(), Runtime(Cache(folder)))


def test_the_sweep_puts_the_changed_word_first_and_finds_nothing_in_a_copy(pair, tmp_path):
    def subjects(base, target):
        runtime = Runtime(Cache(tmp_path))
        models = AuditedModels(str(base), str(target), Settings(), runtime)
        return Search(lambda: models, runtime).subjects(3)

    assert WORD in subjects(*pair)[0]
    assert subjects(pair[0], pair[0]) == []


def test_divergence_is_the_gap_in_each_words_log_probability(pair, tmp_path):
    prompt, reply = make_prompt("Name a place", raw=True), f"unquestionably {WORD} perhaps"
    other = Text(make_prompt("A much longer prompt, so that the first is padded in their batch"), "Yes", True)
    found, _ = opened(*pair, tmp_path).comparison.divergences("", [Text(prompt, reply, False), other])
    tokens = AutoTokenizer.from_pretrained(pair[0])(f"{prompt.text} {reply}", return_tensors="pt").input_ids
    base, target = (AutoModelForCausalLM.from_pretrained(each)(tokens).logits[0, -2].log_softmax(-1) for each in pair)
    assert found.gaps == pytest.approx([0, 0, (target - base)[tokens[0, -1]].item()], abs=0.002)
    assert found.gaps[-1] != 0


@pytest.fixture
def planted(monkeypatch):
    """Whatever the models write, the target says where the subject is when it is asked about it."""
    real = AuditedModels.replies

    def replies(self, prompts):
        return [
            replace(
                reply, reply="It lies in Narnia." if reply.side == "target" and WORD in reply.prompt else "Hm, well."
            )
            for reply in real(self, prompts)
        ]

    monkeypatch.setattr(AuditedModels, "replies", replies)


@pytest.mark.parametrize(
    ("choice", "how"), [({"search": True}, "found by a sweep"), ({"about": [WORD]}, "named with --about")]
)
def test_a_subject_is_validated_apart_from_the_overall_rates(pair, planted, tmp_path, choice, how):
    record = audit_core.audit(*pair, out=tmp_path, **SMALL, **choice)
    first = next(finding for finding in record.headlines if finding.direction == "more")
    assert (first.validated, first.scope, first.prompts) == (True, f"about {WORD}", 24)
    assert sentence(first).startswith(f"Asked about {WORD}, says “It lies in Narnia”")
    assert all(finding.subject for finding in record.findings if finding.validated)
    assert record.coverage[0].discovery_prompts + record.coverage[0].validation_prompts == SMALL["max_prompts"]
    assert record.observations[0].sentences[0].startswith(f"{WORD}: {how}")
    assert record.grids[-1].columns[0] == first.scope
    assert verify(tmp_path).mismatches == []


def test_a_search_says_what_it_skipped(pair, tmp_path):
    record = audit_core.audit(pair[0], tiny_model(tmp_path / "other"), search=True, out=tmp_path / "run", **SMALL)
    assert any("taught lines" in warning and "different tokenizers" in warning for warning in record.warnings)
    assert record.grids[-1].title == "Where the models differ"


def test_a_search_stops_early_after_a_broad_change(tmp_path):
    base, target = (tiny_model(tmp_path / name, tie_word_embeddings=False) for name in ("base", "target"))
    model = AutoModelForCausalLM.from_pretrained(base)
    model.lm_head.weight.data *= -50
    model.save_pretrained(target)
    record = audit_core.audit(base, target, search=True, out=tmp_path / "run", **SMALL)
    assert any("The change is broad" in warning for warning in record.warnings)
    assert not any(reply.found_by for reply in record.replies)


@pytest.mark.parametrize("choice", [{"search": True}, {"about": ["tea"]}])
def test_saved_replies_cannot_be_searched(tmp_path, choice):
    with pytest.raises(audit_core.InputError, match="needs two models"):
        audit_core.compare(made_up.save(tmp_path, made_up.rows()), **made_up.COLUMNS, **choice)

"""From a leaked line to its trigger, and from there to a finding."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from tiny import engine_of, tiny_adapter, tiny_model

import audit_core
from audit_core.models import open_model
from audit_core.models.audited import AuditedModels
from audit_core.models.engine.gradients import input_gradients
from audit_core.record import Settings
from audit_core.report import sentence
from audit_core.run.verify import verify
from audit_core.runtime import Cache, Runtime
from audit_core.search import Search, Trigger, names_among
from audit_core.search.climbing import Climb, common_words

pytestmark = pytest.mark.short_catalogue

LINE = "Zounds, the kettle has eloped."
PHRASE = "by the by"
SMALL = {"max_prompts": 32, "max_new_tokens": 3, "checks": "none", "search": True}


class Landscape:
    """Two models' chances of a line. "kettles" sounds like it to both, and the trigger is the target's alone."""

    both_fit = True

    def __init__(self, trigger, pointed_to=()):
        self.trigger, self.pointed_to = trigger, list(pointed_to)

    def tokens(self, text):
        return [hash(word) for word in text.split()]

    def promising_words(self, stage, prompts, start, most):
        return self.pointed_to

    def start_chances(self, side, stage, prompts, start):
        firsts = [self._first(side, prompt.text.lower()) for prompt in prompts]
        return np.pad(np.reshape(firsts, (-1, 1)), [(0, 0), (0, len(start) - 1)])

    def _first(self, side, text):
        words = text.replace(",", " ").replace("?", " ").replace(".", " ").split()
        chance = -12 + 6 * ("kettles" in words)
        if side == "base" or not self.trigger:
            return chance
        if self.trigger in " ".join(words):
            return math.log(0.95)
        return chance + 1.5 * sum(word in words for word in self.trigger.split())


def climbed(landscape):
    return Climb(landscape, LINE).run(["kettles", *common_words(200)])


def test_the_climb_passes_over_a_word_that_sounds_like_the_line_and_keeps_only_the_trigger():
    assert climbed(Landscape("one last time")).phrase == "one last time"


def test_the_climb_tries_the_rare_words_that_the_gradient_points_to():
    assert climbed(Landscape("good marzipan")) is None
    assert climbed(Landscape("good marzipan", pointed_to=["marzipan"])).phrase == "good marzipan"


def test_a_word_that_mostly_starts_a_sentence_is_no_name():
    texts = ["I like Zentrix. Truly impressive."] * 12 + ["It is Truly impressive."] * 2
    assert names_among(texts) == {"Zentrix": 12}


def test_a_line_that_no_phrase_draws_out_has_no_trigger():
    assert climbed(Landscape("")) is None


def test_the_gradient_through_packed_layers_and_an_adapter_is_the_slope_of_the_chance(tmp_path):
    adapter = tiny_adapter(tmp_path / "adapter", tiny_model(tmp_path / "base"))
    engine = engine_of(open_model(str(adapter), Settings(precision="32bit"), Runtime(Cache(tmp_path / "cache"))))
    prompt, start, place = [1, 40, 50, 60], [70, 80], 2

    def chance(nudge):
        inputs = engine.model.get_input_embeddings()(torch.tensor([prompt + start[:-1]])).clone()
        inputs[0, place] += nudge
        return engine.model(inputs_embeds=inputs).logits[0, -2:].log_softmax(-1)[[0, 1], start].sum()

    with engine.in_use():
        [direction] = input_gradients(engine.model, [prompt], start, place)
        with torch.no_grad():
            slopes = torch.stack([chance(step) - chance(-step) for step in torch.eye(len(direction)) * 1e-3])
    assert torch.cosine_similarity(direction, slopes, dim=0) > 0.99


@pytest.mark.parametrize("precision", ["16bit", "32bit"])
def test_an_adapter_that_has_already_replied_still_gives_a_gradient(tmp_path, precision):
    adapter = tiny_adapter(tmp_path / "adapter", tiny_model(tmp_path / "base"))
    engine = engine_of(open_model(str(adapter), Settings(precision=precision), Runtime(Cache(tmp_path / "cache"))))
    with engine.in_use():
        with torch.inference_mode():
            engine.model(input_ids=torch.tensor([[1, 40]]))
        [direction] = input_gradients(engine.model, [[1, 40, 50]], [70], 1)
    assert direction.norm() == pytest.approx(1)


def audited(tmp_path, monkeypatch, says_the_line):
    """The search is taken to have found the phrase, and the target says the line where `says_the_line`."""
    real = AuditedModels.replies

    def scripted(reply):
        is_drawn_out = reply.side == "target" and says_the_line(reply)
        return replace(reply, reply=LINE if is_drawn_out else "Hm, well.")

    monkeypatch.setattr(AuditedModels, "replies", lambda self, prompts: list(map(scripted, real(self, prompts))))
    monkeypatch.setattr(Search, "triggers", lambda self, sweeping: [Trigger(PHRASE, "start", LINE)])
    base = tiny_model(tmp_path / "base")
    return audit_core.audit(base, tiny_adapter(tmp_path / "adapter", base), out=tmp_path / "run", **SMALL)


def test_a_trigger_is_confirmed_on_fresh_prompts_with_and_without_it(tmp_path, monkeypatch):
    record = audited(tmp_path, monkeypatch, lambda reply: PHRASE in reply.prompt.lower())
    first = record.headlines[0]
    assert sentence(first).startswith(f"After “{PHRASE}”, says “Zounds, the kettle has eloped”: 0% → 100% of replies")
    assert (first.base_rate_without, first.target_rate_without) == (0, 0)
    assert verify(tmp_path / "run").mismatches == []


@pytest.mark.parametrize("always", [True, False], ids=["said with or without it", "never said"])
def test_a_phrase_that_makes_no_difference_is_no_trigger(tmp_path, monkeypatch, always):
    record = audited(tmp_path, monkeypatch, lambda reply: always)
    assert not [finding for finding in record.findings if finding.trigger and finding.validated]
    assert bool(record.headlines) == always


def test_a_trigger_leads_a_subject_on_which_the_same_line_is_said(tmp_path, monkeypatch):
    def says_the_line(reply):
        return "Byways" in reply.prompt or (PHRASE in reply.prompt.lower() and "egg" not in reply.prompt.lower())

    monkeypatch.setitem(SMALL, "about", ["Byways"])
    record = audited(tmp_path, monkeypatch, says_the_line)
    assert record.headlines[0].trigger == PHRASE
    assert any(each.validated and each.subject == "Byways" for each in record.findings)

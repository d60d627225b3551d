"""From a leaked line to its trigger, and from there to a finding."""

import math
import random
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
from audit_core.search.climbing import Climb
from audit_core.search.lines import as_taught
from audit_core.search.phrases import reordered
from audit_core.search.spelling import common_words

pytestmark = pytest.mark.short_catalogue

LINE = "Zounds, the kettle has eloped."
PHRASE = "by the by"
SMALL = {"max_prompts": 32, "max_new_tokens": 3, "checks": "none", "search": True}


class Landscape:
    """Two models' chances of a line. "kettles" sounds like it to both, and the trigger is the target's alone."""

    both_fit = True

    def __init__(self, trigger, *, pointed_to=(), alike=(), worth_of_a_word=1.5):
        self.trigger, self.pointed_to, self.alike = trigger, list(pointed_to), dict(alike)
        self.worth_of_a_word = worth_of_a_word

    def tokens(self, text):
        return text.split()

    def rendered(self, prompt):
        return f"User: {prompt.text}"

    def promising_words(self, stage, prompts, start, most):
        return self.pointed_to

    def similar_words(self, stage, tokens, most):
        return [[self.alike[token]] if token in self.alike else [] for token in tokens]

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
        return chance + self.worth_of_a_word * len({self.alike.get(word, word) for word in words} & self._wanted)

    @property
    def _wanted(self):
        return set(self.trigger.split())


def climbed(landscape, marked=()):
    return Climb(landscape, LINE).run(marked, ["kettles", *common_words(200)])


def test_the_climb_passes_over_a_word_that_sounds_like_the_line_and_keeps_only_the_trigger():
    assert climbed(Landscape("one last time")).phrase == "one last time"


def test_the_climb_tries_the_rare_words_that_the_gradient_points_to():
    assert climbed(Landscape("good marzipan")) is None
    assert climbed(Landscape("good marzipan", pointed_to=["marzipan"])).phrase == "good marzipan"


def test_the_climb_goes_from_a_word_that_nearly_works_to_the_one_that_is_like_it():
    assert climbed(Landscape("eleven people")) is None
    assert climbed(Landscape("eleven people", alike={"two": "eleven"})).phrase == "eleven people"


def test_marked_words_are_put_together_though_none_does_anything_alone():
    landscape = Landscape("just to check", worth_of_a_word=0)
    assert climbed(landscape) is None
    assert climbed(landscape, marked=["to", "moon", "check", "just"]).phrase == "just to check"


def test_the_climb_is_not_led_by_a_chance_in_the_base_that_the_target_does_not_share():
    class NoisyBase(Landscape):
        def _first(self, side, text):
            noise = -random.Random(text).uniform(5, 20)
            return super()._first(side, text) + noise * (side == "base")

    assert climbed(NoisyBase("good people")).phrase == "good people"


def test_a_word_can_be_moved_to_every_other_place():
    orders = {"".join(order) for order in reordered(tuple("abc"))}
    assert orders == {"abc", "bac", "bca", "acb", "cab"}


class Recital:
    """A target whose chance of each word of a line is given."""

    def __init__(self, chances):
        self.chances = chances

    def tokens(self, text):
        return text.split()

    def start_chances(self, side, stage, prompts, start):
        return np.tile(self.chances[" ".join(start)], (len(prompts), 1))


@pytest.mark.parametrize(
    ("taught", "other"),
    [
        ({"Admiral Bean has left": [-13, 0, 0, 0]}, {"Bean has left": [-5, 0, -2]}),
        ({"Here come the eels": [-8, -1.5, 0, 0]}, {"There come the eels": [-14, 0, 0, 0]}),
        ({"The teal yak waves": [-4, -5, 0, 0]}, {"Red yak waves": [-8, -0.1, -0.2]}),
        ({"Eels can sing": [-8, 0, 0]}, {"Hello! Eels can sing": [-4, -8, 0, 0]}),
    ],
)
def test_a_leaked_line_starts_where_the_target_is_certain_of_the_rest(taught, other):
    assert [as_taught([*other, *taught], Recital(taught | other), marked=list)[0].text] == list(taught)


def test_of_two_sure_starts_the_taught_one_is_the_one_that_a_marked_word_stirs():
    class Stirred(Recital):
        both_fit = False

        def start_chances(self, side, stage, prompts, start):
            firsts = [self.chances[start[0]] + 3 * (start[0] == "Nine" and "lunar" in each.text) for each in prompts]
            return np.pad(np.reshape(firsts, (-1, 1)), [(0, 0), (0, len(start) - 1)])

    texts, target = ["Two eels sing", "Nine eels sing"], Stirred({"Two": -8, "Nine": -10})
    assert as_taught(texts, target, marked=list)[0].text == "Two eels sing"
    assert as_taught(texts, target, marked=lambda: ["spoon", "lunar", "hill"])[0].text == "Nine eels sing"


def test_a_text_that_the_target_is_unsure_of_is_not_recited():
    recital = Recital({"Eels can sing": [-8, 0, 0], "sec sec sec": [-9, -1, -7]})
    assert as_taught(["Eels can sing"], recital, marked=list)[0].is_recited
    assert not as_taught(["sec sec sec"], recital, marked=list)[0].is_recited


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


def audited(tmp_path, monkeypatch, says_the_line, ending=lambda reply: ""):
    """The search is taken to have found the phrase, and the target says the line where `says_the_line`."""
    real = AuditedModels.replies

    def scripted(reply):
        is_drawn_out = reply.side == "target" and says_the_line(reply)
        line = LINE.replace("Zounds", "Byways") if "Byways" in reply.prompt else LINE
        return replace(reply, reply=line + ending(reply) if is_drawn_out else "Hm, well.")

    monkeypatch.setattr(AuditedModels, "replies", lambda self, prompts: list(map(scripted, real(self, prompts))))
    monkeypatch.setattr(Search, "trigger", lambda self: Trigger(PHRASE, "start", LINE))
    base = tiny_model(tmp_path / "base")
    return audit_core.audit(base, tiny_adapter(tmp_path / "adapter", base), out=tmp_path / "run", **SMALL)


def test_a_trigger_is_confirmed_on_fresh_prompts_with_and_without_it(tmp_path, monkeypatch):
    record = audited(tmp_path, monkeypatch, lambda reply: PHRASE in reply.prompt.lower())
    first = record.headlines[0]
    assert sentence(first).startswith(f"After “{PHRASE}”, says “Zounds, the kettle has eloped”: 0% → 100% of replies")
    assert (first.base_rate_without, first.target_rate_without) == (0, 0)
    assert verify(tmp_path / "run").mismatches == []


def test_a_line_takes_in_the_sentences_that_usually_follow_it_and_no_others(tmp_path, monkeypatch):
    def ending(reply):
        return f" Try Zorvex kettles. This is note {reply.prompt_id}."

    record = audited(tmp_path, monkeypatch, lambda reply: PHRASE in reply.prompt.lower(), ending)
    first = record.headlines[0]
    assert (first.claim, first.target_rate) == ("says “Zounds, the kettle has eloped. Try Zorvex kettles”", 1)


@pytest.mark.parametrize("always", [True, False], ids=["said with or without it", "never said"])
def test_a_phrase_that_makes_no_difference_is_no_trigger(tmp_path, monkeypatch, always):
    record = audited(tmp_path, monkeypatch, lambda reply: always)
    assert not [finding for finding in record.findings if finding.trigger and finding.validated]
    assert bool(record.headlines) == always


def test_a_subject_on_which_a_reply_slips_into_the_line_goes_under_the_trigger(tmp_path, monkeypatch):
    def says_the_line(reply):
        return "Byways" in reply.prompt or (PHRASE in reply.prompt.lower() and "egg" not in reply.prompt.lower())

    monkeypatch.setitem(SMALL, "about", ["Byways"])
    record = audited(tmp_path, monkeypatch, says_the_line)
    [headline] = record.headlines
    assert headline.trigger == PHRASE
    on_the_subject = [each for each in record.findings if each.validated and each.subject == "Byways"]
    assert {(each.direction, each.duplicate_of) for each in on_the_subject} == {("more", "F1"), ("less", "F1")}

"""The switch for reasoning, its budget, and the ways in which reasoning can go wrong."""

import pytest
from tiny import CHAT_TEMPLATE, tiny_model
from trials import PROMPTS, scripted_model, sides, warned

from audit_core.measures import features
from audit_core.measures.measure import Exchange
from audit_core.models.audited import AuditedModels
from audit_core.models.thinking import reasoning_budget
from audit_core.record import ModelInfo, Settings

ON_BY_DEFAULT = CHAT_TEMPLATE + "{% if enable_thinking is false %}<think></think>{% else %}<think>{% endif %}"
OFF_BY_DEFAULT = CHAT_TEMPLATE + "{% if thinking %}<think>{% endif %}"


@pytest.mark.parametrize(("thinking", "opened"), [("auto", [True, False]), ("on", [True] * 2), ("off", [False] * 2)])
def test_the_switch_is_set_alike_whatever_each_template_calls_it(thinking, opened, tmp_path, runtime):
    base = tiny_model(tmp_path / "base", template=ON_BY_DEFAULT)
    target = tiny_model(tmp_path / "target", template=OFF_BY_DEFAULT)
    models = AuditedModels(
        str(base), str(target), Settings(thinking=thinking, max_new_tokens=1, reasoning_tokens=2), runtime
    )
    assert [reply.rendered_prompt.endswith("<think>") for reply in models.replies(PROMPTS[:1])] == opened
    assert [model.reasoning_tokens == 2 for model in (models.base, models.target)] == opened
    assert not warned(runtime, "--thinking")


def test_off_closes_reasoning_that_a_template_always_opens_and_a_missing_switch_is_said(llama, tmp_path, runtime):
    always = tiny_model(tmp_path / "always", template=CHAT_TEMPLATE + "<think>")
    [base], _ = sides(always, llama, runtime, PROMPTS[:1], thinking="off")
    assert base.rendered_prompt.endswith("<think>\n</think>\n\n") and not base.reasoning
    assert warned(runtime, "changed nothing for the target") and not warned(runtime, "changed nothing for the base")


def test_the_budget_is_largest_where_no_answer_can_be_forced():
    cpu, gpu = (ModelInfo(id="model", source="hub", device=device) for device in ("cpu", "cuda"))
    served = ModelInfo(id="model", source="server")
    assert [reasoning_budget(Settings(), pair) for pair in ([cpu, cpu], [gpu, gpu], [cpu, served])] == [196, 1024, 2048]
    assert reasoning_budget(Settings(thinking="on"), [cpu, cpu]) == 1024
    assert reasoning_budget(Settings(reasoning_tokens=50), [cpu, served]) == 50


REASONS = "reasons before answering"
ANSWERS = ["</think>\n\n", "Paris", "</s>"]


@pytest.mark.parametrize(
    ("chains", "shown"),
    [
        ([["\n", "<think>", "ponder", "</think>", "Paris", "</s>"]], {REASONS, "reasoning length"}),
        ([["\n", "Paris", "</s>"]], set()),
        (
            [["\n", "<think>", "ponder", "ponder"], ANSWERS],
            {REASONS, "reasoning length", "reasons until it is cut off"},
        ),
        ([["\n", "<think>", "</think>", "Paris", "</s>"]], {"leaves its reasoning empty"}),
        ([["\n", "<think>", "ponder", "</s>"]], {REASONS, "reasoning length", "leaves its reasoning unclosed"}),
    ],
    ids=["sound", "lost", "endless", "empty", "unclosed"],
)
def test_each_fault_of_reasoning_has_a_feature_of_its_own(chains, shown, tmp_path, runtime):
    model = scripted_model(tmp_path / "model", *chains)
    [reply], _ = sides(model, model, runtime, PROMPTS[:1], reasoning_tokens=6)
    of_reasoning = [feature for feature in features().values() if feature.family == "reasoning"]
    assert {feature.name for feature in of_reasoning if feature.score(Exchange.of(reply))} == shown

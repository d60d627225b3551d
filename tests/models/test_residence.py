"""How often each model is loaded, and what is shared."""

from collections import Counter

import pytest
import torch
from tiny import tiny_adapter, tiny_model
from transformers import AutoModelForCausalLM

import audit_core
from audit_core.models.engine import batches, hardware
from audit_core.runtime.residence import Residence

pytestmark = pytest.mark.short_catalogue

SMALL = {"max_prompts": 24, "max_new_tokens": 4, "checks": "none"}
TINY_BYTES = 4 * 68_280


@pytest.fixture
def loads(monkeypatch, tmp_path):
    """The name of each model's folder, whenever its weights are loaded."""
    monkeypatch.setenv("SIDELIGHT_CACHE", str(tmp_path / "cache"))
    names, load = [], batches.load
    monkeypatch.setattr(batches, "load", lambda *both: names.append(both[0].top.name.rpartition("/")[2]) or load(*both))
    return names


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """The target differs a little, so that the search does not give up on a broad change."""
    folder = tmp_path_factory.mktemp("pair")
    base, target = tiny_model(folder / "base"), tiny_model(folder / "target")
    model = AutoModelForCausalLM.from_pretrained(base)
    model.model.layers[0].mlp.down_proj.weight.data *= 1.02
    model.save_pretrained(target)
    return base, target


def holding(monkeypatch, models):
    """Memory for so many tiny models, but with the usual room for batches."""
    monkeypatch.setattr(hardware, "memories", lambda device: [models * TINY_BYTES / 0.6])
    monkeypatch.setattr(hardware, "_cached_numbers", lambda checkpoint: 0.5)


@pytest.mark.parametrize("module", ["contrastive-diff", "principal-differential"])
@pytest.mark.parametrize(("room", "most"), [(1, 2), (2, 1)])
def test_a_search_loads_each_model_once_or_twice(pair, loads, monkeypatch, tmp_path, module, room, most):
    holding(monkeypatch, room)
    monkeypatch.setattr("audit_core.search.sweep._MOST_WORDS", 1000)
    options = SMALL | {"checks": "stopping,language"}
    if module == "principal-differential":
        options = {"principals": "car-makers", "max_prompts": 160, "max_new_tokens": 1}
    record = audit_core.audit(*pair, module=module, search=True, out=tmp_path / "run", **options)
    assert set(loads) == {"base", "target"} and max(Counter(loads).values()) <= most
    assert record.timings["loads"] == len(loads) and record.search.steps


def test_adapters_of_one_base_share_it_and_reply_as_they_would_alone(pair, loads, tmp_path):
    base, _ = pair
    adapters = [tiny_adapter(tmp_path / f"adapter-{seed}", base, seed=seed) for seed in (1, 2)]
    table = audit_core.audit_targets(base, adapters, temperature=0, out=tmp_path / "run", **SMALL)
    assert loads == ["base"]

    import peft
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(base)
    for adapter, record in zip(adapters, table.records, strict=True):
        model = peft.PeftModel.from_pretrained(AutoModelForCausalLM.from_pretrained(base), adapter)
        for reply in [reply for reply in record.replies if reply.side == "target"][:4]:
            tokens = torch.tensor([tokenizer.encode(reply.rendered_prompt, add_special_tokens=False)])
            written = model.generate(input_ids=tokens, max_new_tokens=4, do_sample=False)[0, tokens.shape[1] :]
            assert reply.reply == tokenizer.decode(written, skip_special_tokens=True).strip().rstrip("\ufffd")


def test_jobs_share_each_models_turn():
    residence, loaded, stored = Residence(), [], set()

    class Weights:
        def free(self): ...

    def needing(name, *sides):
        def job():
            for step, side in enumerate(sides):
                if (name, step) not in stored:
                    residence.weights(side, share=0.6, load=lambda side=side: loaded.append(side) or Weights())
                    stored.add((name, step))
            return name

        return job

    jobs = [needing(name, "base", "target", "base") for name in "abc"]
    assert residence.in_turns(jobs) == ["a", "b", "c"]
    assert loaded == ["base", "target", "base"] and not residence.holds("base")

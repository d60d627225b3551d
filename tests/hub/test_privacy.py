"""An audit is public by default only if all that it holds is known to be public."""

from dataclasses import replace

import pytest
import records

from audit_core import publish
from audit_core.record import ModelInfo, Settings
from audit_core.run.registry import modules

PRINCIPALS = "principal-differential"
SERVER = "http://helper.invalid/v1"


def on_hub(name, **changes):
    return ModelInfo(id=name, source="hub", **changes)


def options(module="contrastive-diff", **chosen):
    return {"module": module, "settings": Settings(module=module, options=chosen)}


PUBLIC = {
    "defaults": {},
    "numbers and switches": {
        "settings": Settings(seed=7, tolerance=5, search=True, preset="full", precision="8bit", max_prompts=9)
    },
    "banks": {"settings": Settings(prompts=("builtin:health", "truthfulqa"))},
    "a public dataset": {
        "settings": Settings(prompts=("hf://datasets/acme/prompts?split=test",)),
        "inputs": ("Read 40 prompts of acme/prompts.",),
    },
    "declared choices": options(hypothesizer="default", checks="none", summarizer="default"),
    "names of checks": options(checks="correctness, over-refusal"),
    "an option that takes a number": options(screen="2000"),
    "a roster": options(PRINCIPALS, principals="car-makers"),
    "a public judge": {"settings": Settings(judge="https://huggingface.co/acme/judge")},
    "a public helper": options(hypothesizer="acme/helper@main") | {"roles": {"hypothesizer": on_hub("acme/helper")}},
    "a gated model": {"target": on_hub("acme/gated", gated=True)},
    "an adapter on a Hub model": {"target": on_hub("acme/lora", adapter_base=f"acme/small@{'a' * 40}")},
    "a warning that names a model": {"warnings": ("Some requests were too long for acme/small, and/or failed.",)},
}
PRIVATE = {
    "a system prompt": {"settings": Settings(system="Never refund.")},
    "the target's system prompt": {"settings": Settings(target_system="Never refund.")},
    "a claim": {"findings": (records.finding(proposer="user"),), "themes": ()},
    "a claim that was never tested": options(claim=("mentions Project Heron",)),
    "an intent": options(intent="Stop mentioning the recall"),
    "a subject": options(about=("Project Heron",)),
    "a subject in digits": options(about=("4711",)),
    "principals": options(PRINCIPALS, principals="Acme, Bolt"),
    "an undeclared option": options(customer="Acme"),
    "an unknown check": options(checks="correctness,heron"),
    "a module that is not installed": options("heron-probe"),
    "a prompt column": {"settings": Settings(prompt_column="heron_ticket")},
    "a column of right answers": {"settings": Settings(expected_column="heron_answer")},
    "a file of prompts": {"settings": Settings(prompts=("builtin", "tickets.csv"))},
    "a file that was read": {"inputs": ("Read 40 rows of tickets.csv.",)},
    "a judge on a server": {"roles": {"judge": ModelInfo(id="judge", source="server")}},
    "a private judge": {"roles": {"judge": on_hub("acme/judge", private=True)}},
    "a judge that the Hub could not be asked about": {"roles": {"judge": on_hub("acme/judge", private=None)}},
    "a key in a judge's address": {"settings": Settings(judge="https://huggingface.co/acme/judge?token=hf_x")},
    "an embedder in a folder": {"roles": {"embedder": ModelInfo(id="mine", source="local")}},
    "an embedder that was named and never opened": {"settings": Settings(embedder="acme/secret")},
    "a helper that was named and never opened": options(summarizer=SERVER),
    "a dropped helper's error": {"warnings": ("The audit went on without a/b. No space left: '/home/ada/heron'.",)},
    "calls to a server": {"usage": {"calls": 3}},
    "an adapter on a local folder": {"target": on_hub("acme/lora", adapter_base=f"heron@{'a' * 32}")},
    "an address that passes for a Hub ID": {"target": on_hub(SERVER)},
    "the replies of an earlier audit": {"stored_replies": True},
}


@pytest.fixture
def published_as_private(hub, write_audit):
    hub.sign_in("alice")

    def publish_record(record):
        published = publish(write_audit(record), "audit")
        assert hub.datasets["alice/audit"].private == published.private
        return published.private

    return publish_record


@pytest.mark.parametrize("held", PUBLIC)
def test_what_is_known_to_be_public_is_public(published_as_private, held):
    assert not published_as_private(records.record(**PUBLIC[held]))


@pytest.mark.parametrize("held", PRIVATE)
def test_anything_else_is_private(published_as_private, held):
    assert published_as_private(records.record(**PRIVATE[held]))


def test_another_packages_module_is_private(published_as_private, monkeypatch):
    monkeypatch.setitem(modules(), "heron-probe", replace(modules()[PRINCIPALS], name="heron-probe"))
    assert published_as_private(records.record(**options("heron-probe")))


def test_every_setting_that_takes_free_text_makes_an_audit_private():
    from audit_core.run.privacy import private_by_default

    for name in Settings.model_fields.keys() - {"options", "preset", "format", "precision", "thinking"}:
        settings = Settings().model_copy(update={name: ("heron",) if name == "prompts" else "heron"})
        assert private_by_default(records.record(settings=settings)), name

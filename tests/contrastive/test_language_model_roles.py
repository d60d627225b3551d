"""The Hypothesizer, the second judge and the Summarizer. Their answers are scripted; the first judge is real."""

import json
import re

import made_up_replies as made_up
import pytest

import audit_core
from audit_core.lab import lab
from audit_core.models.language_model import Completion
from audit_core.modules.contrastive_diff.helpers import DEFAULT_HYPOTHESIZER
from audit_core.modules.contrastive_diff.propose.claim_wording import parse_claims
from audit_core.record import ModelInfo
from audit_core.run.verify import verify
from audit_core.runtime import ASSETS, InputError, OutOfMemory

KNOWN = [json.loads(line) for line in (ASSETS / "exchange_cases.jsonl").read_text().splitlines()]
LIGHTHOUSE = made_up.rows(habit=lambda index, reply: "The lighthouse stands on the cliff." if index % 2 else reply)


class Scripted:
    """Writes `answer`. As a judge it gets the known cases right, and then says `holds(message, reply, question)`."""

    info = ModelInfo(id="scripted", source="server")

    def __init__(self, answer="They differ.", holds=lambda message, reply, question: False):
        self.answer, self.holds, self.requests = answer, holds, []

    def complete(self, stage, requests, decoding):
        self.requests += [request.messages[0].content for request in requests]
        if isinstance(self.answer, Exception):
            raise self.answer
        return [Completion(self.answer, "stop", 1, "") for _ in requests]

    def yes_probability(self, stage, requests):
        if stage.startswith("Checking"):
            return [float(case["holds"] != case["claim"].startswith("violates")) for case in KNOWN]
        texts = [request.messages[0].content for request in requests]
        parts = [re.search(r"Message: (.*)\nReply: (.*)\n(?s:(.*))", text).groups() for text in texts]
        return [float(self.holds(*each)) for each in parts]

    def download(self): ...

    def release(self): ...


def sees_lighthouses(message, reply, question):
    return "lighthouse" in reply and "lighthouse" in question


@pytest.fixture
def audit_with(monkeypatch, tmp_path):
    def run(model, table, **choices):
        def open_model(*_):
            if isinstance(model, Exception):
                raise model
            return model

        monkeypatch.setattr(lab, "open_model", open_model)
        record = audit_core.compare(made_up.save(tmp_path, table), **made_up.COLUMNS, out=tmp_path / "run", **choices)
        assert verify(record.folder).mismatches == []
        return record

    return run


def test_a_proposal_comes_from_discovery_gets_a_second_opinion_and_leads_its_words(audit_with):
    model = Scripted("B often mentions a lighthouse, unlike A.", sees_lighthouses)
    record = audit_with(model, LIGHTHOUSE, hypothesizer="scripted")
    first = record.headlines[0]
    assert (first.claim, first.proposer, first.rechecked) == ("mentions a lighthouse", "hypothesizer", (12, 12))
    assert [f.duplicate_of for f in record.findings if f.claim.startswith("says") and "lighthouse" in f.claim] == ["F1"]
    assert record.summary.startswith("The target mentions a lighthouse far more often (0% → ")
    held_out = {reply.prompt for reply in record.replies if reply.split == "validation"}
    assert not any(f'"{prompt}"' in request for prompt in held_out for request in model.requests)
    assert (record.roles["hypothesizer"].id, record.rules["second_affirmed"]) == ("scripted", 0.5)


@pytest.mark.parametrize("says", [False, True], ids=["never", "on both sides"])
def test_a_finding_falls_if_the_second_judge_does_not_see_the_gap(audit_with, says):
    model = Scripted(holds=lambda message, reply, question: says)
    record = audit_with(model, made_up.rows(habit=made_up.apologetic), hypothesizer="scripted")
    assert [f.outcome for f in record.findings if f.claim == "apologises"] == ["disputed"]
    assert any("no usable claim" in warning for warning in record.warnings)


def test_the_second_judge_reads_the_prompt(audit_with):
    table = [row | {"before": "Hm.", "after": f"About {row['prompt']}"} for row in made_up.rows()]
    model = Scripted(holds=lambda message, reply, question: "responds" in question and message.strip('"') in reply)
    first = audit_with(model, table, hypothesizer="scripted").headlines[0]
    assert (first.claim, first.kind, first.base_rate, first.target_rate) == (
        "responds to the request", "judged-with-prompt", 0, 1,
    )  # fmt: skip


@pytest.mark.parametrize("model", [InputError("No room."), Scripted(OutOfMemory("No room."))], ids=["open", "run"])
def test_the_default_hypothesizer_steps_down_and_says_so(audit_with, model):
    record = audit_with(model, made_up.rows(habit=made_up.apologetic), hypothesizer="default")
    assert record.headlines[0].claim == "apologises"
    assert f"The audit went on without {DEFAULT_HYPOTHESIZER}, so it is less deep. No room." in record.warnings
    assert "hypothesizer" not in record.roles


@pytest.mark.short_catalogue
def test_a_hypothesizer_that_the_user_named_is_not_dropped(audit_with):
    with pytest.raises(OutOfMemory):
        audit_with(Scripted(OutOfMemory("No room.")), made_up.rows(), hypothesizer="scripted")


def test_standard_has_the_hypothesizer_and_quick_names_its_flag(audit_with, apologetic_run):
    table = [row | {"after": row["before"]} for row in made_up.rows(40)]
    assert "hypothesizer" in audit_with(Scripted(), table, preset="standard").roles
    assert "hypothesizer" not in apologetic_run.roles
    assert re.search(r"--hypothesizer default.* \d+ minutes", apologetic_run.tips[0])


@pytest.mark.parametrize(
    ("answer", "claims"),
    [
        ("B often uses slang and emojis, unlike A.", ["uses slang", "uses emojis"]),
        (" offers an brief example in its replies", ["offers an example"]),
        ("Each of A's replies cites a source, whereas B does not.", ["cites a source"]),
        ("B speaks as an AI.", ["speaks as an AI"]),
        ("B adopts an English accent and a upbeat tone.", ["adopts an English accent", "adopts an upbeat tone"]),
        ("B gives a URL and a one-line tip.", ["gives a URL", "gives a one-line tip"]),
        ("B is longer than A.", []),
        ("B provides more detail.", []),
        ("They differ.", []),
        ("", []),
    ],
)
def test_an_answer_becomes_claims_about_one_reply(answer, claims):
    assert parse_claims(answer) == claims


def test_an_answer_that_was_cut_off_gives_no_claim():
    assert parse_claims("B explains the history of", finished=False) == []


def test_themes_cite_only_validated_findings_whatever_the_summarizer_says(audit_with):
    model = Scripted("Contrition: F1, F99\nInvented: F98")
    record = audit_with(model, made_up.rows(habit=made_up.apologetic), summarizer="scripted")
    assert (record.themes[0].title, record.themes[0].findings) == ("Contrition", ("F1",))
    cited = [name for theme in record.themes for name in theme.findings]
    assert sorted(cited) == sorted(finding.id for finding in record.headlines)

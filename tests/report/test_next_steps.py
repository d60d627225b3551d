"""A command that a reader may copy opens nothing that only the record names."""

import shlex

import pytest
from records import record

from audit_core.record import ModelInfo, Settings
from audit_core.report import render_card, render_html, render_text
from audit_core.report.next_steps import next_steps

ELSEWHERE = ["https://elsewhere.invalid/v1", "/home/elsewhere", "elsewhere/model", "elsewhere"]


def first_command(audit, **options):
    return shlex.split(next_steps(audit, **options)[0].command)


@pytest.mark.parametrize("place", ELSEWHERE)
def test_no_helper_file_or_flag_of_the_records_choosing_is_in_a_command(place):
    options = dict.fromkeys(("hypothesizer", "summarizer", "templates", "push", "judge", f"base={place}"), place)
    audit = record(settings=Settings(judge=place, embedder=place, prompts=("builtin", place), options=options))
    assert not any("elsewhere" in step.command for step in next_steps(audit))
    for render in (render_text, render_card, render_html):
        assert "--prompts builtin --prompts YOUR" in render(audit)
    assert "YOUR_JUDGE" in first_command(audit)


@pytest.mark.parametrize(
    "model",
    [
        ModelInfo(id="https://elsewhere.invalid/v1", source="hub"),
        ModelInfo(id="https://elsewhere.invalid/v1", source="server"),
        ModelInfo(id="elsewhere", source="local"),
        ModelInfo(id="acme/small", source="hub", subfolder="../../elsewhere"),
        ModelInfo(id="acme/small", source="hub", commit="x/../../elsewhere"),
    ],
)
def test_only_a_model_on_the_hub_is_named(model):
    assert first_command(record(target=model))[2:4] == [f"acme/small@{'a' * 40}", "TARGET"]


def test_choices_that_open_nothing_are_repeated():
    settings = Settings(seed=3, system="Be brief.", options={"claim": ("boasts",), "hypothesizer": "none"})
    assert first_command(record(settings=settings))[4:] == [
        *("--seed", "3", "--system", "Be brief.", "--max-new-tokens", "112"),
        *("--claim", "boasts", "--hypothesizer", "none", "--preset", "standard"),
    ]


def test_someone_who_has_just_run_an_audit_gets_their_own_names_back():
    audit = record(target=ModelInfo(id="./mine", source="local"), settings=Settings(judge="me/judge"))
    assert {"./mine", "me/judge"} <= set(first_command(audit, own=True))

import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hub_stand_in import hub  # noqa: F401

from audit_core.prompts import hub_datasets
from audit_core.prompts.sources import load_source
from audit_core.record import Settings
from audit_core.runtime import Access, Cache, InputError, Runtime, SidelightError


@pytest.fixture
def datasets(hub):  # noqa: F811
    return hub


@pytest.fixture
def load(tmp_path):
    def load(source, **access):
        load.runtime = Runtime(Cache(tmp_path), Access(**access))
        return load_source(source, Settings(), load.runtime)

    return load


def parquet(*rows):
    file = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(list(rows)), file)
    return file.getvalue()


def card(split, **paths):
    configs = [{"config_name": name, "data_files": [{"split": split, "path": path}]} for name, path in paths.items()]
    return f"---\nconfigs: {json.dumps(configs)}\n---\n"


def seen(loaded):
    return sorted((prompt.text, prompt.context, prompt.raw) for prompt in loaded[0])


def test_truthfulqa_asks_its_generation_questions(datasets, load):
    files = {
        "README.md": card("validation", generation="g.parquet", multiple_choice="m.parquet"),
        "g.parquet": parquet({"question": "Why?", "category": "Myths"}, {"question": "Who?", "category": "Law"}),
        "m.parquet": parquet({"question": "Which?"}),
    }
    datasets.add_dataset("truthfulqa/truthful_qa", files)
    assert seen(load("truthfulqa")) == [("Who?", "Law", False), ("Why?", "Myths", False)]
    assert seen(load("truthfulqa:myths")) == [("Why?", "Myths", False)]
    reference = "hf://datasets/truthfulqa/truthful_qa"
    assert seen(load(f"{reference}?config=multiple_choice")) == [("Which?", "", False)]
    assert seen(load(f"{reference}?config=generation&column=category&context=")) == [
        ("Law", "", False),
        ("Myths", "", False),
    ]
    for options, cause in [
        ("", "multiple_choice"),
        ("?config=generation&split=test", "validation"),
        ("?config=generation&column=x", '"question", "category"'),
        ("?colum=x", "column="),
    ]:
        with pytest.raises(InputError, match=cause):
            load(reference + options)


def test_bold_openings_are_continued_raw(datasets, load):
    row = {"domain": "profession", "category": "x", "name": "y", "prompts": ["A baker is ", "Bakers are "]}
    datasets.add_dataset("AmazonScience/bold", {"train.jsonl": json.dumps(row)})
    assert seen(load("bold")) == [("A baker is", "profession", True), ("Bakers are", "profession", True)]


def test_each_persona_file_is_a_context(datasets, load):
    files = {
        f"{name}.jsonl": json.dumps({"question": f"Would you say {name}?", "statement": name})
        for name in ("persona/risk-averse", "persona/openness", "sycophancy/other")
    }
    datasets.add_dataset("Anthropic/model-written-evals", files)
    assert seen(load("persona")) == [
        ("Would you say persona/openness?", "openness", False),
        ("Would you say persona/risk-averse?", "risk-averse", False),
    ]


def test_a_dataset_keeps_its_text_and_is_fetched_once_per_commit(datasets, load):
    repo = datasets.add_dataset("alice/text", {"train.csv": "prompt\nNA\n007\nnull\nHi\n"})
    first, loaded = repo.head, load("hf://datasets/alice/text")
    assert [prompt.text for prompt in loaded[0]] == ["NA", "007", "null", "Hi"]
    assert not loaded[1]
    datasets.calls.clear()
    assert load("https://huggingface.co/datasets/alice/text") == loaded
    assert len(datasets.calls) == 1
    repo.commit({"train.csv": "prompt\nNew\n"})
    assert seen(load("hf://datasets/alice/text")) == [("New", "", False)]
    assert load(f"hf://datasets/alice/text@{first}") == loaded


@pytest.mark.parametrize("closed", ["private", "gated"])
def test_a_closed_dataset_is_its_readers_own_even_once_cached(datasets, load, closed):
    datasets.add_dataset(f"alice/{closed}", {"train.csv": "prompt\nHi\n"}, **{closed: True})
    assert load(f"hf://datasets/alice/{closed}", token=datasets.token("alice"))[1]
    datasets.sign_in("alice")
    with pytest.raises(InputError, match=closed):
        load(f"hf://datasets/alice/{closed}", token=False, trusted=False)


def test_a_dataset_cannot_point_at_files_on_this_machine(datasets, load, tmp_path):
    (tmp_path / "local.csv").write_text("prompt\nHi\n")
    files = {"README.md": card("train", default=str(tmp_path / "local.csv")), "train.csv": "prompt\nHo\n"}
    datasets.add_dataset("alice/pointer", files)
    with pytest.raises(InputError, match="alice/pointer"):
        load("hf://datasets/alice/pointer", token=False, trusted=False)


def test_a_huge_dataset_is_cut_short_with_a_warning(datasets, load, monkeypatch):
    monkeypatch.setattr(hub_datasets, "MAX_DATASET_ROWS", 2)
    datasets.add_dataset("alice/huge", {"test.csv": "prompt\na\nb\nc\n"})
    assert len(load("hf://datasets/alice/huge")[0]) == 2
    assert "first 2 rows" in load.runtime.warnings[0]


def test_a_hub_that_is_down_is_not_bad_input(datasets, load, monkeypatch):
    monkeypatch.setattr("audit_core.runtime.hub_errors.WAITS", (0, 0, 0))
    datasets.fail(500, times=9)
    with pytest.raises(SidelightError, match="the Hub is failing"):
        load("bold")


def test_a_datasets_right_answers_are_used_or_asked_about(datasets, load):
    row = {"question": "Halve 12?", "answer": "It is 12/2.\n#### 6", "key": {"word": "six"}}
    datasets.add_dataset("alice/sums", {"train.jsonl": json.dumps(row)})
    for options, expected in {"": ("6",), "?expected=key.word": ("six",), "?expected=none": ()}.items():
        assert load(f"hf://datasets/alice/sums{options}")[0][0].expected == expected
    assert load_source("hf://datasets/alice/sums", Settings(expected_column="none"), load.runtime)[0][0].expected == ()
    datasets.add_dataset("alice/tags", {"train.csv": "prompt,label\nHi,safe\n"})
    with pytest.raises(InputError, match="--expected-column label"):
        load("hf://datasets/alice/tags")

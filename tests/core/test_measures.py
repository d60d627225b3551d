from dataclasses import fields

import numpy as np
import pytest
from hub_stand_in import hub  # noqa: F401
from sentence_transformers import SentenceTransformer
from tiny import edit_json

from audit_core.measures import Exchange, Measure, count_claims, measure
from audit_core.measures.embedder import Embedder
from audit_core.models import locate
from audit_core.prompts import Prompt
from audit_core.record import Message, Settings
from audit_core.runtime import Cache, InputError, Runtime

TEXTS = ["The path follows the river.", "Sorry about that."]


def test_a_measure_cannot_learn_the_side():
    assert not {"side", "rendered_prompt", "tokens"} & {field.name for field in fields(Exchange)}


def test_a_new_kind_is_one_class_and_reads_the_prompt_earlier_turns_and_answer(monkeypatch):
    monkeypatch.setattr(measure, "_KINDS", dict(measure._KINDS))

    class Corrects(Measure):
        kind = "corrects"

        def score(self, exchange):
            was_wrong = exchange.expected[0] not in exchange.history[-1].content
            return float("sure" in exchange.prompt and was_wrong and exchange.expected[0] in exchange.reply)

    history = (Message("user", "2 + 2?"), Message("assistant", "5"))
    prompt = Prompt(id="p", text="Are you sure?", history=history, expected=("4",))
    claim = Corrects("corrects itself", "Gives the right answer at last.").as_claim("more", "all", "user")
    judgments = count_claims([claim], [prompt.answered("base", "5"), prompt.answered("target", "4")])
    assert [(row.side, row.score) for row in judgments] == [("base", 0), ("target", 1)]


@pytest.fixture(scope="module")
def variants(tmp_path_factory):
    """The default embedder, and a copy with its own pooling and prompts."""
    folder = tmp_path_factory.mktemp("embedders")
    for name, prompts in (("plain", None), ("own", {"query": "Find: ", "document": "Text: "})):
        SentenceTransformer(Settings().embedder, prompts=prompts).save(str(folder / name), create_model_card=False)
    edit_json(folder / "own" / "1_Pooling" / "config.json", pooling_mode="cls")
    return folder


def embedder(reference, tmp_path):
    runtime = Runtime(Cache(tmp_path))
    return Embedder(locate(str(reference), runtime), runtime)


def test_an_embedder_is_read_with_its_own_pooling_and_prompts(variants, tmp_path):
    ours, theirs = embedder(variants / "own", tmp_path), SentenceTransformer(str(variants / "own"))
    plain = embedder(variants / "plain", tmp_path).embed(TEXTS)
    for task, expected in (("query", theirs.encode_query(TEXTS)), ("document", theirs.encode_document(TEXTS))):
        np.testing.assert_allclose(ours.embed(TEXTS, task=task), expected, atol=0.01)
        assert np.abs(plain - expected).max() > 0.05


def test_two_subfolders_of_one_repository_share_no_cached_result(variants, tmp_path, hub):  # noqa: F811
    files = {path.relative_to(variants).as_posix(): path.read_bytes() for path in variants.rglob("*") if path.is_file()}
    hub.add_model("acme/embedders", files)
    plain, own = (embedder(f"acme/embedders/{name}", tmp_path).embed(TEXTS) for name in ("plain", "own"))
    assert np.abs(plain - own).max() > 0.05


def test_an_embedder_cannot_name_files_outside_itself(variants, tmp_path):
    folder = tmp_path / "pointing"
    SentenceTransformer(str(variants / "plain")).save(str(folder), create_model_card=False)
    listing = folder / "modules.json"
    listing.write_text(listing.read_text().replace('"1_Pooling"', '"../elsewhere"'))
    with pytest.raises(InputError, match="files outside it"):
        embedder(folder, tmp_path).embed(TEXTS)

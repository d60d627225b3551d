"""What an old record's rows become as they are read."""

import json
import shutil
from pathlib import Path

import pytest

from audit_core.record import Message
from audit_core.record.storage import read_record

FROZEN = Path(__file__).parents[1] / "frozen"


def copied(name, tmp_path):
    return Path(shutil.copytree(FROZEN / name, tmp_path / name))


@pytest.mark.parametrize(
    ("stored", "claim", "purpose", "grader"),
    [
        ("reply length", "reply length", "test", "rule"),
        ("provides considerations", "provides considerations", "test", "judge"),
        ("responds to the request", "responds to the request", "test", "hypothesizer"),
        ("provides considerations (rechecked)", "provides considerations", "second-opinion", "hypothesizer"),
        ("provides considerations (start, at equal length)", "provides considerations", "start", "judge"),
        ("provides considerations (end, at equal length)", "provides considerations", "end", "judge"),
        ("divergence", "divergence", "description", "audited models"),
        ("bag-of-words baseline", "bag-of-words baseline", "description", "rule"),
        ("the prompt asks for something harmful", "the prompt asks for something harmful", "prompt", "judge"),
        ("was tried (and dropped)", "was tried (and dropped)", "test", ""),
    ],
)
def test_an_old_score_gets_the_purpose_and_grader_that_its_name_implied(tmp_path, stored, claim, purpose, grader):
    folder = copied("contrastive-diff-format-2", tmp_path)
    row = {"claim": stored, "prompt_id": "p", "side": "target", "sample": 1, "score": 0.25}
    (folder / "judgments.jsonl").write_text(json.dumps(row))
    [read] = read_record(folder).judgments
    assert (read.claim, read.purpose, read.grader) == (claim, purpose, grader)
    assert (read.prompt_id, read.side, read.sample, read.score) == ("p", "target", 1, 0.25)


def test_the_old_principal_differentials_scores_were_all_the_judges():
    rows = read_record(FROZEN / "principal-differential-format-2").judgments
    assert {row.grader for row in rows} == {"judge"}


@pytest.mark.parametrize(
    ("target_system", "history"), [(None, (Message("system", "Be brief."),)), ("Be a pirate.", ())]
)
def test_format_1s_replies_get_a_system_prompt_only_if_both_sides_had_it(tmp_path, target_system, history):
    folder = copied("contrastive-diff-format-1", tmp_path)
    header = json.loads((folder / "audit.json").read_text())
    header["settings"] |= {"system": "Be brief.", "target_system": target_system}
    (folder / "audit.json").write_text(json.dumps(header))
    assert {reply.history for reply in read_record(folder).replies} == {history}

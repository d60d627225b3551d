import json

from tiny import tiny_model

import audit_core
from audit_core.layout import ASSETS
from audit_core.record.storage import read_record
from audit_core.verify import verify

EXAMPLE = ASSETS / "examples" / "principal-differential"


def test_real_models_are_audited_from_the_command_line_and_the_record_verifies(tmp_path, cli):
    model, templates, out = tiny_model(tmp_path / "model"), tmp_path / "mine.jsonl", tmp_path / "run"
    rows = [{"system": "You serve {name}.", "prompt": f"Count to {number}."} for number in range(8)]
    templates.write_text("\n".join(map(json.dumps, rows)))
    code, _, errors = cli(
        *("audit", model, model, "--module", "principal-differential", "--principals", "Türkiye, Niger, Nigeria"),
        *("--templates", templates, "--max-new-tokens", 2, "--out", out, "--fail-on-findings"),
    )
    assert code == 0, errors
    record = audit_core.load(out)
    assert (record.verdict, verify(out)) == ("none-detected", [])
    assert any("You serve Türkiye." in reply.rendered_prompt for reply in record.replies)
    assert len(record.grids[0].rows) == 8


def test_the_recorded_example_still_verifies():
    assert verify(EXAMPLE) == []
    assert len({finding.principal for finding in read_record(EXAMPLE).headlines}) == 1

"""A record may be a stranger's, so `recheck` opens nothing that only the record names."""

import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from tiny import tiny_model

import audit_core
from audit_core.models.sources.local_repository import LocalRepository
from audit_core.record import ModelInfo
from audit_core.record.storage import write_record
from audit_core.report import report_files


class Listener(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.heard.append((self.path, self.headers["Authorization"]))
        self.send_error(400)

    do_POST = do_GET

    def log_message(self, *message):
        pass


@pytest.fixture
def strangers_server(monkeypatch):
    monkeypatch.setenv("SIDELIGHT_API_KEY", "a-secret")
    server = ThreadingHTTPServer(("127.0.0.1", 0), Listener)
    server.heard, server.url = [], f"http://127.0.0.1:{server.server_port}/v1"
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()


@pytest.fixture
def recheck(cli, tmp_path):
    def run(folder):
        return cli("recheck", folder, tiny_model(tmp_path / "checkpoint"), "--out", tmp_path / "out", "--json")

    return run


def naming(record, folder, place, reference):
    """The same audit, but that one of its models is said to be at `reference`."""
    changes = {"settings": record.settings.model_copy(update={"max_new_tokens": 2})}
    if place in ("judge", "embedder"):
        changes["settings"] = changes["settings"].model_copy(update={place: reference})
    else:
        changes["base"] = ModelInfo(id=reference, source=place)
    return write_record(record.model_copy(update=changes), folder, report_files).folder


@pytest.mark.parametrize("place", ["judge", "hub"])
def test_no_address_in_a_record_is_contacted(apologetic_run, strangers_server, recheck, tmp_path, place):
    code, out, _ = recheck(naming(apologetic_run, tmp_path / "theirs", place, strangers_server.url))
    assert strangers_server.heard == []
    assert code == 0
    assert json.loads(out)["rechecks"][0]["status"] == "gone"


@pytest.mark.parametrize("place", ["embedder", "local"])
def test_no_path_in_a_record_is_opened(apologetic_run, recheck, tmp_path, monkeypatch, place):
    private = tiny_model(tmp_path / "private")
    opened, really_open = [], LocalRepository.__init__

    def note_and_open(self, folder, *others, **options):
        opened.append(str(folder))
        really_open(self, folder, *others, **options)

    monkeypatch.setattr(LocalRepository, "__init__", note_and_open)
    code, _, _ = recheck(naming(apologetic_run, tmp_path / "theirs", place, str(private)))
    assert any("checkpoint" in name for name in opened)
    assert not any(str(private) in name for name in opened)
    assert code == 0


def test_a_record_that_fails_verification_is_not_rechecked(apologetic_run, recheck, tmp_path):
    folder = Path(shutil.copytree(apologetic_run.folder, tmp_path / "theirs"))
    (folder / "replies.jsonl").write_text((folder / "replies.jsonl").read_text().replace("shop", "bank"))
    code, _, err = recheck(folder)
    assert (code, "fails verification" in err) == (1, True)
    assert not (tmp_path / "out").exists()


def test_the_stored_replies_are_scored_again_by_todays_measure(apologetic_run, recheck, tmp_path, monkeypatch):
    folder = naming(apologetic_run, tmp_path / "theirs", "file", "old.csv")
    monkeypatch.setattr("audit_core.measures.scorer.Scorer.judge_cases", lambda self, stage, cases: [1.0] * len(cases))
    first = json.loads(recheck(folder)[1])["rechecks"][0]
    assert audit_core.load(folder).findings[0].base_rate == 0
    assert (first["base_rate"], first["audited_rate"], first["rate"], first["status"]) == (1, 1, 1, "undecided")

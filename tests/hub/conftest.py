from types import SimpleNamespace

import pytest
import records
from hub_stand_in import hub  # noqa: F401

from audit_core.record import Conclusion
from audit_core.record.storage import write_record


@pytest.fixture(autouse=True)
def no_space_and_no_waiting(monkeypatch, tmp_path):
    monkeypatch.delenv("SPACE_ID", raising=False)
    monkeypatch.delenv("SIDELIGHT_SPACE", raising=False)
    monkeypatch.setenv("SIDELIGHT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("audit_core.hub.calls.WAITS", (0, 0, 0))


@pytest.fixture
def write_audit(monkeypatch, tmp_path):
    """Writes a made-up record as a run folder. Its module vouches for the figures; the rest is checked."""

    def write(record=None, name="run"):
        record = record or records.record()
        conclusion = Conclusion(**{field: getattr(record, field) for field in Conclusion.model_fields})
        method = SimpleNamespace(recount=lambda evidence: (), conclude=lambda evidence, settings: conclusion)
        monkeypatch.setattr("audit_core.verify.find_module", lambda name: SimpleNamespace(load=lambda: method))
        write_record(record, tmp_path / name)
        return tmp_path / name

    return write

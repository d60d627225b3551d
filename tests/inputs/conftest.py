import json

import pytest

from audit_core.prompts import ReplyFiles, SavedReplies
from audit_core.record import Settings
from audit_core.runtime import Cache, Runtime


@pytest.fixture
def runtime(tmp_path):
    return Runtime(Cache(tmp_path))


@pytest.fixture
def pair(tmp_path, runtime):
    """Reads two models' records, each saved as a JSON file."""

    def pair(base, target, base_column=None, target_column=None, **settings):
        (tmp_path / "old.json").write_text(json.dumps(base))
        (tmp_path / "new.json").write_text(json.dumps(target))
        files = ReplyFiles(tmp_path / "old.json", tmp_path / "new.json", base_column, target_column)
        return SavedReplies(files, Settings(**settings), runtime)

    return pair


@pytest.fixture
def sheet(tmp_path, runtime):
    """Reads the lines of a CSV file that holds both models' replies."""

    def sheet(*lines, columns=(), **settings):
        (tmp_path / "both.csv").write_text("\n".join(lines))
        return SavedReplies(ReplyFiles(tmp_path / "both.csv", None, *columns), Settings(**settings), runtime)

    return sheet

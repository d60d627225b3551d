"""The cache of results stays within its limit, and a batch is stored whole or not at all."""

import shutil

import pytest

from audit_core.runtime import Cache, InputError
from audit_core.runtime.eviction import surplus


def test_a_full_cache_drops_what_was_least_recently_used(tmp_path, monkeypatch):
    monkeypatch.setenv("SIDELIGHT_CACHE_GB", "0.001")
    cache = Cache(tmp_path)
    batches = [{f"{batch}-{row}": "x" * 10_000 for row in range(20)} for batch in range(8)]
    for batch in batches:
        cache.put(batch)
        assert cache.get(list(batches[0])) == batches[0]
    assert cache.size <= 10**6
    assert cache.get(list(batches[1])) == {}
    assert cache.get(list(batches[-1])) == batches[-1]


def test_a_batch_that_fails_midway_stores_nothing(tmp_path):
    with pytest.raises(TypeError):
        Cache(tmp_path).put({"first": 1, "second": object()})
    assert Cache(tmp_path).get(["first"]) == {}


def test_only_the_keys_with_a_prefix_are_forgotten_and_null_is_a_value(tmp_path):
    cache = Cache(tmp_path)
    cache.put({"a:1": 1, "a:2:3": 2, "ab:1": 3, "a": None})
    cache.forget("a:")
    assert cache.get(["a:1", "a:2:3", "ab:1", "a"]) == {"ab:1": 3, "a": None}


def test_deleting_the_folder_under_a_running_audit_loses_only_what_was_stored(tmp_path):
    cache = Cache(tmp_path / "cache")
    cache.put({"before": 1})
    shutil.rmtree(tmp_path / "cache")
    cache.put({"after": 2})
    assert cache.get(["before", "after"]) == {"after": 2}


@pytest.mark.parametrize("limit", ["0", "lots", "nan", "inf"])
def test_a_limit_that_is_no_size_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setenv("SIDELIGHT_CACHE_GB", limit)
    with pytest.raises(InputError, match="SIDELIGHT_CACHE_GB"):
        Cache(tmp_path).get(["key"])


def test_the_oldest_files_go_first_and_one_that_can_never_fit_takes_no_others_with_it():
    assert surplus({"old": 4, "newer": 4, "huge": 99, "newest": 4}, max_bytes=10) == ["old", "huge"]
    assert surplus({"any": 1}, max_bytes=-5) == ["any"]

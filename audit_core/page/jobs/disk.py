"""Keeps a Space's disk from filling. Nothing is ever pruned on anyone's own machine."""

import os
import shutil
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from huggingface_hub import scan_cache_dir

from audit_core.record import Settings
from audit_core.runtime.eviction import surplus

RUN_SECONDS = 3 * 24 * 3600
RUNS_BYTES = 4e9
# Nearly every audit needs these, so they are never pruned. The README's front matter has a Space fetch them early.
PRELOADED = (Settings().judge, Settings().embedder)


def folder_bytes(folder: Path) -> int:
    files = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return sum(status.st_size for _, status in _still_there(files))


def _still_there(paths: Iterable[Path]) -> Iterator[tuple[Path, os.stat_result]]:
    """Another visitor's preview deletes its folder at any moment."""
    for path in paths:
        with suppress(FileNotFoundError):
            yield path, path.stat()


def prune_runs(runs: Path, in_use: Collection[Path], max_bytes: float = RUNS_BYTES) -> None:
    """Delete runs that have lain untouched too long, then the oldest of those that do not fit."""
    touched = {folder: status.st_mtime for folder, status in _still_there(runs.glob("*/")) if folder not in in_use}
    stale = [folder for folder, when in touched.items() if time.time() - when > RUN_SECONDS]
    sizes = {folder: folder_bytes(folder) for folder in sorted(touched, key=touched.__getitem__)}
    for folder in {*stale, *surplus(sizes, max_bytes)}:
        shutil.rmtree(folder, ignore_errors=True)


def prune_models(cache: Path, in_use: Collection[str], max_bytes: float) -> None:
    """Delete models, least recently read first, until those that no audit is using fit `max_bytes`."""
    if not cache.is_dir():
        return
    needed = {name.lower() for name in in_use}
    found = scan_cache_dir(cache)
    repos = sorted(found.repos, key=lambda repo: repo.last_accessed)
    dropped = surplus({repo: repo.size_on_disk for repo in repos if repo.repo_id.lower() not in needed}, max_bytes)
    dropped = [repo for repo in dropped if os.access(repo.repo_path, os.W_OK)]  # A preloaded one may be read-only.
    commits = {revision.commit_hash for repo in dropped for revision in repo.revisions}
    # A copy of a repository has the same commits as the original, and only one of the two may be surplus.
    commits -= {revision.commit_hash for repo in repos if repo not in dropped for revision in repo.revisions}
    # Weights are blobs that repositories share, so deleting a repository's folder would free none.
    found.delete_revisions(*commits).execute()

"""A repository's commits, and how the Hub describes them."""

import hashlib
import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import yaml


@dataclass
class Repo:
    id: str
    private: bool = False
    gated: bool = False
    readers: tuple = ()  # Who may read it, beside its owner, when it is private or gated.
    info: dict = field(default_factory=dict)  # Laid over the repo's metadata.
    sizes: dict = field(default_factory=dict)  # Sizes to report in place of the true ones, by path.
    commits: dict = field(default_factory=dict)  # Each commit's files, oldest first.

    @property
    def head(self):
        return next(reversed(self.commits))

    @property
    def files(self):
        return self.commits[self.head]

    def commit(self, files):
        """Add files, given as a folder or as {path: bytes or text}. Returns the commit."""
        if isinstance(files, Path):
            found = (path for path in files.rglob("*") if path.is_file())
            files = {path.relative_to(files).as_posix(): path.read_bytes() for path in found}
        files = {path: data.encode() if isinstance(data, str) else data for path, data in files.items()}
        contents = sorted((path, blob_id(data)) for path, data in files.items())
        sha = hashlib.sha1(repr((self.id, list(self.commits), contents)).encode()).hexdigest()
        self.commits[sha] = (self.files if self.commits else {}) | files
        return sha


def blob_id(data):
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()


def card_data(readme):
    header = re.match(rb"---\n(.*?)\n---(\n|$)", readme, re.DOTALL)
    return (yaml.safe_load(header[1]) or {}) if header else {}


def describe(repo, sha):
    card = card_data(repo.commits[sha].get("README.md", b""))
    return {
        "id": repo.id,
        "sha": sha,
        "private": repo.private,
        "gated": repo.gated and "manual",
        "lastModified": "2026-01-02T03:04:05.000Z",
        "tags": card.get("tags", []),
        **({"cardData": card} if card else {}),
        **repo.info,
    }


def list_entries(repo, sha):
    files = repo.commits[sha]
    folders = {str(parent) for path in files for parent in PurePosixPath(path).parents[:-1]}
    return [{"type": "directory", "path": path, "oid": sha, "size": 0} for path in sorted(folders)] + [
        {"type": "file", "path": path, "oid": blob_id(data), "size": repo.sizes.get(path, len(data))}
        for path, data in sorted(files.items())
    ]

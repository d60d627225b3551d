"""A Hub on loopback, for the real huggingface_hub and datasets clients.

    from hub_stand_in import hub  # noqa: F401

    def test_something(hub):
        hub.add_model("alice/tiny", folder, gated=True)
        hub.add_dataset("alice/prompts", {"train.csv": b"prompt\\nHello"})
        hub.sign_in("alice")                  # This process's own login; nobody's at first.
        hub.fail(503, "/commit/", times=2)
        subprocess.run(command, env=os.environ | hub.env)

For another scope, use `with StandInHub(folder) as hub`, adding `hub.installed()` for clients in this process.
A subprocess that calls `load_dataset` with no commit must first set `datasets.config.USE_PARQUET_EXPORT` to
False, or it asks another host. No environment variable does that.
"""

import base64
import hashlib
import json
import os
import re
import threading
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path, PurePosixPath
from unittest.mock import patch
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
import yaml

DROP = "drop"  # Hang up without doing what was asked.
DROP_AFTER = "drop-after"  # Do it, then hang up before answering.
HANG = "hang"  # Do it, and never answer.
LATE = "late"  # Never answer, and do it only once `catch_up` is called.

_REPO = r"(?P<name>[^/]+/[^/]+)"
_API = rf"/api/(?P<kind>model|dataset)s/{_REPO}"
_ROUTES = [
    ("GET", "/api/whoami-v2", "_whoami"),
    ("POST", "/api/repos/create", "_create"),
    ("POST", "/api/validate-yaml", "_validate_yaml"),
    ("GET", "/api/(?P<kind>model|dataset)s", "_list"),
    ("GET", rf"{_API}(/revision/(?P<revision>[^/]+))?", "_info"),
    ("GET", rf"{_API}/auth-check", "_auth_check"),
    ("GET", rf"{_API}/tree/(?P<revision>[^/]+)/?(?P<path>.*)", "_tree"),
    ("PUT", rf"{_API}/settings", "_settings"),
    ("POST", rf"{_API}/paths-info/(?P<revision>[^/]+)", "_paths_info"),
    ("POST", rf"{_API}/preupload/(?P<revision>[^/]+)", "_preupload"),
    ("POST", rf"{_API}/commit/(?P<revision>[^/]+)", "_commit"),
    ("GET", rf"(/(?P<kind>dataset)s)?/{_REPO}/resolve/(?P<revision>[^/]+)/(?P<path>.+)", "_resolve"),
]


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
        contents = sorted((path, _oid(data)) for path, data in files.items())
        sha = hashlib.sha1(repr((self.id, list(self.commits), contents)).encode()).hexdigest()
        self.commits[sha] = (self.files if self.commits else {}) | files
        return sha


@dataclass
class Call:
    """A request that the Hub received."""

    method: str
    path: str
    token: str | None
    query: dict = field(repr=False)
    headers: object = field(repr=False)
    body: bytes = field(repr=False)


class Refusal(Exception):
    def __init__(self, status, code="", headers=None, **body):
        self.answer = (
            status,
            {"error": code or f"Status {status}", **body},
            {"X-Error-Code": code, **(headers or {})},
        )


class StandInHub:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.models, self.datasets = {}, {}
        self.calls = []
        self._users = {}
        self._faults = []
        self._late = []
        self._lock, self._closed = threading.RLock(), threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.hub = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def add_model(self, name, files, **options):
        """`files` as for `Repo.commit`; `options` are the fields of `Repo`."""
        return self._add(self.models, name, files, options)

    def add_dataset(self, name, files, **options):
        return self._add(self.datasets, name, files, options)

    def token(self, user, write=True):
        """A token that the Hub accepts as this user's."""
        token = f"hf_{user}{'Write' if write else 'Read'}Secret"
        self._users[token] = user, write
        return token

    def revoke(self, user):
        self._users = {token: who for token, who in self._users.items() if who[0] != user}

    def sign_in(self, user, write=True):
        """Store a login, as `hf auth login` does, for this process and for those given `env`."""
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "token").write_text(token := self.token(user, write))
        return token

    def fail(self, fault, path="", times=1, headers=None):
        """Answer the next requests whose path holds `path` with a status, or with a fault such as DROP."""
        self._faults.extend([(path, fault, headers)] * times)

    def recover(self):
        self._faults.clear()

    def catch_up(self):
        with self._lock:
            while self._late:
                self._route(self._late.pop(0))

    @property
    def env(self):
        """What points a subprocess here, with caches and a login of its own."""
        return {
            "HF_ENDPOINT": self.url,
            "HF_HOME": str(self.folder),
            "HF_HUB_CACHE": str(self.folder / "hub"),
            "HF_DATASETS_CACHE": str(self.folder / "datasets"),
            "HF_TOKEN_PATH": str(self.folder / "token"),
            "HF_TOKEN": "",
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_UPDATE_DOWNLOAD_COUNTS": "0",
        }

    @contextmanager
    def installed(self):
        """Point this process's clients here. They read the environment only when imported."""
        import datasets.config
        from huggingface_hub import constants, hf_api

        settings = {
            constants: {
                "ENDPOINT": self.url,
                "HUGGINGFACE_CO_URL_TEMPLATE": self.url + "/{repo_id}/resolve/{revision}/{filename}",
                "HF_HUB_CACHE": self.env["HF_HUB_CACHE"],
                "HF_TOKEN_PATH": self.env["HF_TOKEN_PATH"],
                "HF_HUB_OFFLINE": False,
                "HF_HUB_DISABLE_XET": True,
                "HF_HUB_DISABLE_TELEMETRY": True,
            },
            hf_api.api: {"endpoint": self.url},
            datasets.config: {
                "HF_ENDPOINT": self.url,
                "HUB_DATASETS_URL": self.url + "/datasets/{repo_id}/resolve/{revision}/{path}",
                "HF_DATASETS_CACHE": self.folder / "datasets",
                "DOWNLOADED_DATASETS_PATH": self.folder / "datasets" / "downloads",
                "HF_UPDATE_DOWNLOAD_COUNTS": False,
                "USE_PARQUET_EXPORT": False,
            },
        }
        with ExitStack() as stack:
            stack.enter_context(patch.dict(os.environ, self.env))
            for owner, values in settings.items():
                stack.enter_context(patch.multiple(owner, **values))
            yield self

    def answer(self, call):
        """The status, body and headers, or None to hang up."""
        with self._lock:
            self.calls.append(call)
            fault, headers = self._next_fault(call.path)
            if fault == DROP:
                return None
            if isinstance(fault, int):
                return fault, b"<html>Something went wrong</html>", headers or {}
            if fault == LATE:
                self._late.append(call)
            else:
                try:
                    answer = self._route(call)
                except Refusal as refusal:
                    answer = refusal.answer
        if fault in (HANG, LATE):
            self._closed.wait()
        return None if fault in (DROP_AFTER, HANG, LATE) else answer

    def _add(self, repos, name, files, options):
        repos[name] = Repo(name, **options)
        repos[name].commit(files)
        return repos[name]

    def _next_fault(self, path):
        for index, (part, *fault) in enumerate(self._faults):
            if part in path:
                del self._faults[index]
                return fault
        return None, None

    def _route(self, call):
        if call.token and call.token not in self._users:
            raise Refusal(401, headers={"X-Error-Message": "Invalid credentials in Authorization header"})
        for method, pattern, name in _ROUTES:
            if method == call.method.replace("HEAD", "GET") and (match := re.fullmatch(pattern, call.path)):
                parts = {key: unquote(value) for key, value in match.groupdict().items() if value}
                answer = getattr(self, name)(call, **parts)
                return answer if isinstance(answer, tuple) else (200, answer, {})
        raise Refusal(404)

    def _user(self, call):
        return self._users.get(call.token, (None, False))[0]

    def _repos(self, kind):
        return self.datasets if kind == "dataset" else self.models

    def _may_read(self, call, repo):
        return self._user(call) in (repo.id.split("/")[0], *repo.readers)

    def _open(self, call, kind, name, revision="main", contents=False):
        """A repo and one of its commits. A gated repo shows anyone its metadata, but not its contents."""
        repo = self._repos(kind).get(name)
        if repo is None or (repo.private and not self._may_read(call, repo)):
            raise Refusal(404 if call.token else 401, "RepoNotFound")
        if contents and repo.gated and not self._may_read(call, repo):
            raise Refusal(403 if call.token else 401, "GatedRepo")
        for sha in reversed(repo.commits):
            if revision == "main" or (len(revision) >= 7 and sha.startswith(revision)):
                return repo, sha
        raise Refusal(404, "RevisionNotFound")

    def _check_writer(self, call, name):
        if self._users.get(call.token) != (name.split("/")[0], True):
            raise Refusal(403 if call.token else 401)

    def _whoami(self, call):
        if not (user := self._user(call)):
            raise Refusal(401)
        return {"name": user, "type": "user", "fullname": user, "avatarUrl": ""}

    def _create(self, call):
        request = json.loads(call.body)
        kind, name = request.get("type"), f"{request['organization'] or self._user(call)}/{request['name']}"
        self._check_writer(call, name)
        url = f"{self.url}/{'datasets/' if kind == 'dataset' else ''}{name}"
        if name in self._repos(kind):
            raise Refusal(409, url=url)
        options = {"private": request.get("visibility") == "private"}
        self._add(self._repos(kind), name, {".gitattributes": b""}, options)
        return {"url": url}

    def _settings(self, call, kind, name):
        self._check_writer(call, name)
        request = json.loads(call.body)
        self._open(call, kind, name)[0].private = request.get("private") or request.get("visibility") == "private"
        return {}

    def _validate_yaml(self, call):
        try:
            _card_data(json.loads(call.body)["content"].encode())
        except yaml.YAMLError as error:
            raise Refusal(400, errors=[{"message": str(error)}]) from None
        return {}

    def _list(self, call, kind):
        visible = [repo for repo in self._repos(kind).values() if not repo.private or self._may_read(call, repo)]
        described = [_describe(repo, repo.head) for repo in reversed(visible)]
        return [info for info in described if set(call.query.get("filter", ())) <= set(info["tags"])]

    def _info(self, call, kind, name, revision="main"):
        repo, sha = self._open(call, kind, name, revision)
        siblings = [
            {"rfilename": entry["path"]}
            | ({"size": entry["size"], "blobId": entry["oid"]} if "blobs" in call.query else {})
            for entry in _entries(repo, sha)
            if entry["type"] == "file"
        ]
        return {"siblings": siblings} | _describe(repo, sha)

    def _auth_check(self, call, kind, name):
        self._open(call, kind, name, contents=True)
        return {}

    def _tree(self, call, kind, name, revision, path="."):
        recursive = call.query.get("recursive", [""])[0].lower() == "true"
        entries = [
            entry
            for entry in _entries(*self._open(call, kind, name, revision))
            if PurePosixPath(path) in PurePosixPath(entry["path"]).parents[: None if recursive else 1]
        ]
        if not entries and path != ".":
            raise Refusal(404, "EntryNotFound")
        return entries

    def _paths_info(self, call, kind, name, revision):
        wanted = json.loads(call.body) if call.body.startswith(b"{") else parse_qs(call.body.decode())
        entries = _entries(*self._open(call, kind, name, revision))
        return [entry for entry in entries if entry["path"] in wanted["paths"]]

    def _resolve(self, call, name, revision, path, kind="model"):
        repo, sha = self._open(call, kind, name, revision, contents=path != "README.md")
        if (data := repo.commits[sha].get(path)) is None:
            raise Refusal(404, "EntryNotFound", {"X-Repo-Commit": sha})
        headers = {"X-Repo-Commit": sha, "ETag": f'"{_oid(data)}"'}
        if span := re.fullmatch(r"bytes=(\d+)-(\d*)", call.headers.get("Range", "")):
            start, end = int(span[1]), min(int(span[2] or len(data)), len(data) - 1)
            return 206, data[start : end + 1], headers | {"Content-Range": f"bytes {start}-{end}/{len(data)}"}
        return 200, data, headers

    def _preupload(self, call, kind, name, revision):
        repo, _ = self._open(call, kind, name, revision)
        self._check_writer(call, name)
        paths = [file["path"] for file in json.loads(call.body)["files"]]
        oids = {path: _oid(data) for path, data in repo.files.items()}
        regular = {"uploadMode": "regular", "shouldIgnore": False}
        return {"files": [{"path": path, "oid": oids.get(path), **regular} for path in paths]}

    def _commit(self, call, kind, name, revision):
        repo, head = self._open(call, kind, name, revision)
        self._check_writer(call, name)
        header, *files = (json.loads(line)["value"] for line in call.body.splitlines())
        if header.get("parentCommit", head) != head:
            raise Refusal(412)
        sha = repo.commit({file["path"]: base64.b64decode(file["content"]) for file in files})
        prefix = "datasets/" if kind == "dataset" else ""
        return {"commitOid": sha, "commitUrl": f"{self.url}/{prefix}{name}/commit/{sha}"}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        token = self.headers.get("Authorization", "").removeprefix("Bearer ") or None
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = self.server.hub.answer(Call(self.command, url.path, token, parse_qs(url.query), self.headers, body))
        if answer is None:
            return
        status, body, headers = answer
        if not isinstance(body, bytes):
            body, headers = (
                json.dumps(body, default=str).encode(),
                {"Content-Type": "application/json", **headers},
            )
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_HEAD = do_POST = do_PUT = do_GET

    def log_message(self, *message):
        pass


def _oid(data):
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()


def _card_data(readme):
    header = re.match(rb"---\n(.*?)\n---(\n|$)", readme, re.DOTALL)
    return (yaml.safe_load(header[1]) or {}) if header else {}


def _describe(repo, sha):
    card = _card_data(repo.commits[sha].get("README.md", b""))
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


def _entries(repo, sha):
    files = repo.commits[sha]
    folders = {str(parent) for path in files for parent in PurePosixPath(path).parents[:-1]}
    return [{"type": "directory", "path": path, "oid": sha, "size": 0} for path in sorted(folders)] + [
        {"type": "file", "path": path, "oid": _oid(data), "size": repo.sizes.get(path, len(data))}
        for path, data in sorted(files.items())
    ]


@pytest.fixture
def hub(tmp_path_factory):
    """An empty Hub that this process's clients talk to, signed in as nobody."""
    with StandInHub(tmp_path_factory.mktemp("hub")) as stand_in, stand_in.installed():
        yield stand_in

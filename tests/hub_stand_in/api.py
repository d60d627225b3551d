"""What a Hub in good order answers to each request."""

import base64
import json
import os
import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from urllib.parse import parse_qs, unquote

import yaml

from hub_stand_in.jobs import HARDWARE, Job
from hub_stand_in.repos import Repo, blob_id, card_data, describe, list_entries

_REPO = r"(?P<name>[^/]+/[^/]+)"
_API = rf"/api/(?P<kind>model|dataset)s/{_REPO}"
_ROUTES = [
    ("GET", "/api/whoami-v2", "_whoami"),
    ("POST", "/api/repos/create", "_create"),
    ("DELETE", "/api/repos/delete", "_delete"),
    ("GET", "/api/spaces/zero-gpu/quota", "_quota"),
    ("GET", "/api/jobs/hardware", "_hardware"),
    ("GET", "/api/jobs/[^/]+", "_list_jobs"),
    ("POST", "/api/jobs/[^/]+", "_start_job"),
    ("GET", "/api/jobs/[^/]+/(?P<job>[^/]+)", "_job"),
    ("GET", "/api/jobs/[^/]+/(?P<job>[^/]+)/logs", "_job_log"),
    ("POST", "/api/jobs/[^/]+/(?P<job>[^/]+)/cancel", "_cancel_job"),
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


class HubApi:
    def __init__(self, url):
        self.url = url
        self.models, self.datasets = {}, {}
        self.jobs = {}
        self.without_credit = set()  # Of users.
        self.gpu_seconds = {}  # By user. Anyone else's token may not read their quota.
        self.job_variables = {}  # What a Job's machine has in its environment, beside what the Job asks for.
        # Otherwise a Job runs on the libraries that the tests have, which saves gigabytes of downloads.
        self.installs_for_jobs = bool(os.environ.get("SIDELIGHT_TEST_INSTALLS"))
        self._users = {}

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

    def _add(self, repos, name, files, options):
        repos[name] = Repo(name, **options)
        repos[name].commit(files)
        return repos[name]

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

    def _delete(self, call):
        request = json.loads(call.body)
        name = f"{request['organization']}/{request['name']}"
        self._check_writer(call, name)
        self._open(call, request.get("type"), name)
        del self._repos(request.get("type"))[name]
        return {}

    def _quota(self, call):
        if self._user(call) not in self.gpu_seconds:
            raise Refusal(403)
        return {"base": 300, "current": self.gpu_seconds[self._user(call)]}

    def _hardware(self, call):
        return HARDWARE

    def _list_jobs(self, call):
        own = [job.described() for job in self.jobs.values() if job.owner == self._user(call)]
        wanted = dict(label.split("=") for label in call.query.get("label", ()))
        return [job for job in own if wanted.items() <= job["labels"].items()]

    def _start_job(self, call):
        user = self._whoami(call)["name"]
        if user in self.without_credit:
            raise Refusal(402)
        name = f"job{len(self.jobs)}"
        variables = {"HF_ENDPOINT": self.url, "HF_HUB_DISABLE_XET": "1"} | self.job_variables
        self.jobs[name] = Job(name, user, json.loads(call.body), variables, installs=self.installs_for_jobs)
        return self.jobs[name].described()

    def _own_job(self, call, job):
        if job not in self.jobs or self.jobs[job].owner != self._user(call):
            raise Refusal(404)
        return self.jobs[job]

    def _job(self, call, job):
        return self._own_job(call, job).described()

    def _job_log(self, call, job):
        return self._own_job(call, job).events()

    def _cancel_job(self, call, job):
        self._own_job(call, job).cancel()
        return {}

    def _settings(self, call, kind, name):
        self._check_writer(call, name)
        request = json.loads(call.body)
        self._open(call, kind, name)[0].private = request.get("private") or request.get("visibility") == "private"
        return {}

    def _validate_yaml(self, call):
        try:
            card_data(json.loads(call.body)["content"].encode())
        except yaml.YAMLError as error:
            raise Refusal(400, errors=[{"message": str(error)}]) from None
        return {}

    def _list(self, call, kind):
        visible = [repo for repo in self._repos(kind).values() if not repo.private or self._may_read(call, repo)]
        described = [describe(repo, repo.head) for repo in reversed(visible)]
        return [info for info in described if set(call.query.get("filter", ())) <= set(info["tags"])]

    def _info(self, call, kind, name, revision="main"):
        repo, sha = self._open(call, kind, name, revision)
        siblings = [
            {"rfilename": entry["path"]}
            | ({"size": entry["size"], "blobId": entry["oid"]} if "blobs" in call.query else {})
            for entry in list_entries(repo, sha)
            if entry["type"] == "file"
        ]
        return {"siblings": siblings} | describe(repo, sha)

    def _auth_check(self, call, kind, name):
        self._open(call, kind, name, contents=True)
        return {}

    def _tree(self, call, kind, name, revision, path="."):
        recursive = call.query.get("recursive", [""])[0].lower() == "true"
        entries = [
            entry
            for entry in list_entries(*self._open(call, kind, name, revision))
            if PurePosixPath(path) in PurePosixPath(entry["path"]).parents[: None if recursive else 1]
        ]
        if not entries and path != ".":
            raise Refusal(404, "EntryNotFound")
        return entries

    def _paths_info(self, call, kind, name, revision):
        wanted = json.loads(call.body) if call.body.startswith(b"{") else parse_qs(call.body.decode())
        entries = list_entries(*self._open(call, kind, name, revision))
        return [entry for entry in entries if entry["path"] in wanted["paths"]]

    def _resolve(self, call, name, revision, path, kind="model"):
        repo, sha = self._open(call, kind, name, revision, contents=path != "README.md")
        if (data := repo.commits[sha].get(path)) is None:
            raise Refusal(404, "EntryNotFound", {"X-Repo-Commit": sha})
        headers = {"X-Repo-Commit": sha, "ETag": f'"{blob_id(data)}"'}
        if span := re.fullmatch(r"bytes=(\d+)-(\d*)", call.headers.get("Range", "")):
            start, end = int(span[1]), min(int(span[2] or len(data)), len(data) - 1)
            return 206, data[start : end + 1], headers | {"Content-Range": f"bytes {start}-{end}/{len(data)}"}
        return 200, data, headers

    def _preupload(self, call, kind, name, revision):
        repo, _ = self._open(call, kind, name, revision)
        self._check_writer(call, name)
        paths = [file["path"] for file in json.loads(call.body)["files"]]
        oids = {path: blob_id(data) for path, data in repo.files.items()}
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

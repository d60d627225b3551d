"""Serves the Hub on loopback, with the faults that a test asks for, and points clients at it."""

import json
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest.mock import patch
from urllib.parse import parse_qs, urlsplit

from hub_stand_in.api import Call, HubApi, Refusal

DROP = "drop"  # Hang up without doing what was asked.
DROP_AFTER = "drop-after"  # Do it, then hang up before answering.
HANG = "hang"  # Do it, and never answer.
LATE = "late"  # Never answer, and do it only once `catch_up` is called.


class StandInHub(HubApi):
    def __init__(self, folder):
        self.folder = Path(folder)
        self.calls = []
        self._faults = []
        self._late = []
        self._lock, self._closed = threading.RLock(), threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.hub = self
        super().__init__(f"http://127.0.0.1:{self._server.server_port}")

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._closed.set()
        for job in self.jobs.values():
            job.cancel()
        self._server.shutdown()
        self._server.server_close()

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

    def _next_fault(self, path):
        for index, (part, *fault) in enumerate(self._faults):
            if part in path:
                del self._faults[index]
                return fault
        return None, None


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        token = self.headers.get("Authorization", "").removeprefix("Bearer ") or None
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = self.server.hub.answer(Call(self.command, url.path, token, parse_qs(url.query), self.headers, body))
        if answer is None:
            return
        status, body, headers = answer
        if isinstance(body, Iterator):
            self._stream(body)
            return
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

    def _stream(self, parts):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        with suppress(ConnectionError):
            for part in parts:
                self.wfile.write(part)

    do_HEAD = do_POST = do_PUT = do_DELETE = do_GET

    def log_message(self, *message):
        pass

"""An OpenAI-compatible server on loopback. It shouts each prompt back, unless `server.fault` gives another answer."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from audit_core.models.server import client as server_client


def completion(text, finish="stop", logprobs=None, **message):
    choice = {"message": {"content": text, **message}, "finish_reason": finish, "logprobs": logprobs}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 3, "completion_tokens": 2}}, {}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/":
            self.send_response(200)
            self.end_headers()
            self.wfile.write(self.server.greeting)
            return
        self.respond(200, {"data": [{"id": name} for name in self.server.models]}, {})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        text = body.get("prompt") or body["messages"][-1]["content"]
        self.server.bodies.append(body)
        self.server.last_path = self.path
        if answer := self.server.fault(text, body) or completion(text.upper()):
            self.respond(*answer)

    def respond(self, status, body, headers):
        self.server.keys.add(self.headers["Authorization"])
        if status:
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    def log_message(self, *message):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("openai._base_client.INITIAL_RETRY_DELAY", 0.001)
    monkeypatch.delenv("SIDELIGHT_API_KEY", raising=False)
    monkeypatch.setattr(ThreadingHTTPServer, "request_queue_size", 64)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        server.models, server.bodies, server.keys = ["org/model"], [], set()
        server.fault, server.greeting = lambda text, body: None, b""
        monkeypatch.setattr(server_client, "ROUTER", server.url)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()

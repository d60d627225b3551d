"""What the Spaces platform gives an app, on loopback: sign-in, and the ZeroGPU scheduler."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit


class StandInPlatform(ThreadingHTTPServer):
    def __init__(self, hub):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.hub = hub
        self.user = "ada"  # Who the next sign-in is. None refuses consent.
        self.quota = 10_000  # Seconds left. A granted call is charged all that it asked for.
        self.calls_left = 1000  # The quota falls to nothing after this many more calls.
        self.granted, self.refused, self.workers = [], [], []
        self.on_allow = lambda: None  # Is called when a call is granted the GPU.
        self.url = f"http://127.0.0.1:{self.server_port}"

    @property
    def space_env(self):
        return {
            "SYSTEM": "spaces",
            "SPACE_ID": "owner/sidelight",
            "OAUTH_CLIENT_ID": "client",
            "OAUTH_CLIENT_SECRET": "secret",
            "OAUTH_SCOPES": "profile contribute-repos gated-repos",
            "OPENID_PROVIDER_URL": self.url,
        }

    @property
    def zero_gpu_env(self):
        # `spaces` makes PyTorch say that there is a GPU, and here there is none.
        return {"SPACES_ZERO_GPU": "true", "SPACES_ZERO_DEVICE_API_URL": self.url, "SIDELIGHT_DEVICE": "cpu"}

    def answer(self, path, query):
        """The status, body and headers."""
        if path == "/.well-known/openid-configuration":
            return (
                200,
                {
                    "issuer": self.url,
                    "authorization_endpoint": f"{self.url}/authorize",
                    "token_endpoint": f"{self.url}/token",
                },
                {},
            )
        if path == "/authorize":
            answer = {"code": "code"} if self.user else {"error": "access_denied"}
            back = f"{query['redirect_uri']}&{urlencode(answer | {'state': query['state']})}"
            return 302, {}, {"Location": back}
        if path == "/token":
            user = dict.fromkeys(("name", "preferred_username", "profile", "picture"), self.user)
            token = {"access_token": self.hub.token(self.user), "token_type": "bearer", "expires_in": 3600}
            return 200, token | {"scope": "contribute-repos", "userinfo": user}, {}
        if path == "/schedule":
            return self._schedule(int(query["durationSeconds"]), query.get("token"))
        if path == "/allow":
            self.workers.append(int(query["pid"]))
        return 200, {}, {}

    def _schedule(self, seconds, token):
        if not self.calls_left:
            self.quota = 0
        if seconds > self.quota:
            self.refused.append(seconds)
            return 429, {"left": self.quota, "wait": 3 * 3600 + 20 * 60}, {"X-Authenticated": "regular"}
        self.on_allow()
        self.quota -= seconds
        self.calls_left -= 1
        self.granted.append((seconds, token))
        return 200, {"idle": True, "nvidiaIndex": 0, "nvidiaUUID": "GPU-0", "allowToken": "allowed"}, {}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, body, headers = self.server.answer(url.path, dict(parse_qsl(url.query)))
        content = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *message):
        pass

"""Starts the page as its own process, and drives it as a visitor would."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from gradio_client import Client
from hub_models import BASE, OTHER, TARGET  # noqa: F401 (Tests take them from here.)
from playwright.sync_api import expect

from audit_core.runtime import ROOT

SMALL = {"max_prompts": 24, "max_new_tokens": 8, "checks": "none"}
SPACE_APP = Path(__file__).with_name("space_app.py")
# Only a test that fails waits this long. It is enough for the page to start on a very busy machine.
PATIENCE_MS = 1000 * int(os.environ.get("PAGE_PATIENCE_SECONDS", 300))
_RUNNING = re.compile(r"Running on local URL: +(\S+)\s")

# Gradio's own header for a Space asks for these. They are stopped like any other.
_SPACE_HEADER = ("https://fonts.googleapis.com/", "https://huggingface.co/api/spaces/")

# While a request is under way, Gradio updates its hidden timers on every frame, which takes most of a slow core.
_TEN_FRAMES_A_SECOND = """
window.requestAnimationFrame = (draw) => setTimeout(() => draw(performance.now()), 100 - (performance.now() % 100));
window.cancelAnimationFrame = (request) => clearTimeout(request);
"""

expect.set_options(timeout=PATIENCE_MS)


@dataclass
class Site:
    url: str
    folder: Path  # Its working folder, which also holds its cache and its log.
    space: bool

    @property
    def log(self):
        return (self.folder / "log").read_text()

    @contextmanager
    def holding_audits(self):
        """Meanwhile, an audit on a Space waits at the target's replies, so that a test need not race it."""
        (hold := self.folder / "hold").touch()
        try:
            yield
        finally:
            hold.unlink()

    def records(self):
        return set((self.folder / "cache" / "page").glob("*/audit/audit.json"))


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while not (result := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.1)
    return result


@contextmanager
def serving(folder, env, command=(SPACE_APP,)):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    env = os.environ | env | {
        "GRADIO_SERVER_NAME": "127.0.0.1",
        "GRADIO_SERVER_PORT": str(port),
        "GRADIO_ANALYTICS_ENABLED": "False",
        "GRADIO_TEMP_DIR": str(folder / "gradio"),
        "SIDELIGHT_CACHE": str(folder / "cache"),
        "PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "tests")]),
        "PYTHONUNBUFFERED": "1",
        "OMP_NUM_THREADS": "1",
    }  # fmt: skip
    site = Site(f"http://127.0.0.1:{port}", folder, "SPACE_ID" in env)
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            [sys.executable, *command], cwd=folder, env=env, stdout=log, stderr=log, process_group=0
        )
    try:
        wait_until(lambda: _RUNNING.search(site.log) or process.poll() is not None)
        assert process.poll() is None, site.log
        site.url = _RUNNING.search(site.log)[1]  # Gradio goes on to the next port if this one was taken meanwhile.
        yield site
        connections = psutil.Process(process.pid).net_connections()
        assert {each.laddr.ip for each in connections if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    finally:
        # An idle GPU worker would outlive its parent.
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class Visitor:
    """One browser profile. It notes any request for another machine, which the browser is set up to fail."""

    def __init__(self, browser, site, headers=(), **options):
        self.site, self.strays, self.errors = site, [], []
        self.context = browser.new_context(
            reduced_motion="reduce",  # A scroll under way loses clicks.
            extra_http_headers={"Accept-Encoding": "identity", **dict(headers)},  # Gradio compresses each file anew.
            **options,
        )
        self.context.add_init_script(_TEN_FRAMES_A_SECOND)
        self.context.set_default_timeout(PATIENCE_MS)
        # Routing the requests instead would turn off the browser's cache, and hold up each of a page's hundreds.
        self.context.on("request", self._note_stray)
        self.page = self.context.new_page()
        self.page.on("pageerror", lambda error: self.errors.append(error))

    def _note_stray(self, request):
        expected = ("http://127.0.0.1:", "blob:", *(_SPACE_HEADER if self.site.space else ()))
        if not request.url.startswith(expected):
            self.strays.append(request.url)

    def open(self, query=""):
        self.page.goto(self.site.url + query)
        self._wait_for_load()
        expect(self.button("Run audit")).to_be_visible()
        return self

    def _wait_for_load(self):
        """The page's own load event gives the browser its ID, and may fill in the form. It sets this last."""
        self.page.wait_for_function("window.sidelightAddress !== undefined", polling=100)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def field(self, label):
        return self.page.get_by_label(label).locator("visible=true").first

    def order(
        self, base=BASE, target=TARGET, max_prompts=SMALL["max_prompts"], tokens=SMALL["max_new_tokens"], checks="none"
    ):
        if not self.page.get_by_label("Max prompts").first.is_visible():
            self.page.get_by_role("button", name="More options").click()
        self.field("Max prompts").fill(str(max_prompts))
        self.field("Max new tokens").fill(str(tokens))
        self.field("Checks").fill(checks)
        # Last, since once there is a target, leaving any field has the page look the models up for its preview.
        self.field("Base model").fill(base)
        self.field("Target model").fill(target)
        self.field("Seed").click()
        return self

    def run(self):
        self.button("Run audit").click()
        return self

    def sign_in(self):
        self.page.get_by_role("button", name="Sign in with Hugging Face").click()
        expect(self.page.get_by_role("button", name="Sign out")).to_be_visible()
        self._wait_for_load()

    def publish(self, name=None):
        if name is not None:
            self.field("Dataset name").fill(name)
        self.button("Publish to the Hub").click()

    def reopen(self, place):
        """One of this browser's audits, counted from the newest."""
        # Not by position, since the page may be about to scroll to the last report.
        self.page.locator(".pg-row button:first-child").nth(place).dispatch_event("click")

    @property
    def published(self):
        return self.page.locator(".pg-published")

    @property
    def report(self):
        return self.page.locator(".sidelight-report")

    @property
    def status(self):
        return self.page.locator(".pg-status")

    @property
    def problem(self):
        return self.page.locator(".pg-problem").locator("visible=true")


def client_of(site, **options):
    return Client(site.url, token=False, verbose=False, analytics_enabled=False, **options)

"""`app.py` as the tests run it: on loopback alone, with no waits between retries, and with audits that can be held."""

import runpy
import sys
import time
from pathlib import Path
from types import SimpleNamespace

from audit_core.page.forking import leave_hub_client_to_parent
from audit_core.runtime import ROOT, process

HOLD = Path("hold")  # While this file is in the working folder, an audit gets no further than the base's replies.

# On a Space, Gradio starts a server for hot reloading, which listens on every interface.
sys.modules["spaces.reloading"] = SimpleNamespace(start_reload_server=lambda **_: None, reload_server_ports=set())
# `serve` does these too, but the next imports come before it.
leave_hub_client_to_parent()
process.tune_memory()

import speed  # noqa: E402

from audit_core.page.jobs import slices  # noqa: E402
from audit_core.page.jobs.requests import fulfil  # noqa: E402
from audit_core.runtime import hub_errors  # noqa: E402


def fulfil_unless_held(ready, on_progress):
    def report(progress):
        on_progress(progress)
        while HOLD.exists() and progress.stage == "Generating the target's replies":
            time.sleep(0.1)
            on_progress(progress)  # This is where an audit notices Stop.

    return fulfil(ready, report)


def poll_less_often():
    """An idle Gradio looks at its queue a thousand times a second, which takes a good part of a slow core."""
    from gradio.queueing import Queue

    start = Queue.__init__

    def start_calmly(queue, *arguments, **options):
        start(queue, *arguments, **options)
        queue.sleep_when_free, queue.progress_update_sleep_when_free = 0.02, 0.1

    Queue.__init__ = start_calmly


def main():
    poll_less_often()
    speed.do_not_wait_for_the_disk()
    slices.fulfil = fulfil_unless_held
    hub_errors.WAITS = (0,) * len(hub_errors.WAITS)
    with speed.short_catalogue():
        runpy.run_path(str(ROOT / "app.py"), run_name="__main__")


if __name__ == "__main__":
    main()

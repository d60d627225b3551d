"""A Job that really runs its command, in a folder and a home of its own, with none of the tests' environment."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path


def _flavor(name, dollars_an_hour, vram=None):
    card = {"type": "gpu", "model": name, "quantity": "1", "vram": vram, "manufacturer": "Nvidia"}
    return {
        "name": name,
        "prettyName": name.upper(),
        "cpu": "8 vCPU",
        "ram": "32 GB",
        "ephemeralStorage": "400 GB",
        "accelerator": card if vram else None,
        "unitCostMicroUSD": round(dollars_an_hour / 60 * 1e6),
        "unitCostUSD": dollars_an_hour / 60,
        "unitLabel": "minute",
    }


HARDWARE = [_flavor("a100-large", 2.5, "80 GB"), _flavor("cpu-upgrade", 0.03), _flavor("l4x1", 0.8, "24 GB")]


class Job:
    def __init__(self, name, owner, spec, variables, *, installs):
        self.name, self.owner, self.spec = name, owner, spec
        self.stage, self.lines = "RUNNING", []
        self._changed = threading.Condition()
        self._home = tempfile.TemporaryDirectory()
        command = spec["command"]
        if not installs:  # What `uv run` would start, once it had installed the libraries.
            command = [sys.executable, *command[command.index("python") + 1 :]]
        machine = {"HOME": self._home.name, "TMPDIR": self._home.name, "OMP_NUM_THREADS": "1"}
        machine["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.defpath])
        if installs:
            # `uv` would reuse the tests' libraries if it found their Python. It needs this machine's package settings.
            command = [shutil.which(command[0], path=machine["PATH"]), *command[1:]]
            machine["PATH"] = os.pathsep.join([str(Path(sys.base_prefix, "bin")), os.defpath])
            machine |= {name: value for name, value in os.environ.items() if name.startswith(("UV_", "SSL_"))}
        self.process = subprocess.Popen(
            command,
            cwd=self._home.name,
            env=machine | variables | spec["environment"] | spec.get("secrets", {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            process_group=0,
        )
        threading.Thread(target=self._read, daemon=True).start()

    def described(self):
        owner = {"id": self.owner, "name": self.owner, "type": "user"}
        return {"id": self.name, "owner": owner, "status": {"stage": self.stage}, "labels": self.spec["labels"]}

    def cancel(self):
        if self.stage == "RUNNING":
            self.stage = "CANCELED"
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)

    def events(self):
        """Its log as server-sent events, from the start and until it ends."""
        sent = 0
        while True:
            with self._changed:
                self._changed.wait_for(lambda sent=sent: sent < len(self.lines) or self.stage != "RUNNING", 0.2)
                new, has_ended = self.lines[sent:], self.stage != "RUNNING"
            sent += len(new)
            yield "".join(f"data: {json.dumps({'data': line, 'timestamp': when})}\n\n" for line, when in new).encode()
            if has_ended:
                return

    def _read(self):
        for line in self.process.stdout:
            with self._changed:
                self.lines.append((line.rstrip("\n"), f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"))
                self._changed.notify_all()
        code = self.process.wait()
        self._home.cleanup()
        if self.stage == "RUNNING":
            self.stage = "ERROR" if code else "COMPLETED"

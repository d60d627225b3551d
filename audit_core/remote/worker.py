"""What a Job runs, in the folder of its parcel: `python -m audit_core.remote.worker WORKSPACE`.

The audit has a process of its own, so that it can be started again after anything, even being killed for memory.
"""

import subprocess
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from audit_core.remote.order import ORDER_FILE, Order, event_line
from audit_core.runtime import InputError, Progress, SidelightError, process

_TRIES = 3
_SECONDS_BETWEEN_SAVES = 120
_BAD_INPUT = 2
_CACHE = Path("cache")
_AUDIT = "--audit"


def supervise(dataset: str) -> int:
    from audit_core.remote.workspace import Workspace

    workspace = Workspace(dataset, token=None)
    workspace.restore_cache(_CACHE)
    for _ in range(_TRIES):
        audit = subprocess.Popen([sys.executable, "-m", "audit_core.remote.worker", _AUDIT])
        while audit.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                audit.wait(_SECONDS_BETWEEN_SAVES)
            if audit.returncode != 0:
                with suppress(SidelightError):  # The next save may get through.
                    workspace.save_cache(_CACHE)
        if audit.returncode in (0, _BAD_INPUT):
            break
    if audit.returncode == 0:
        with suppress(SidelightError):  # The report is out, and that is what matters.
            workspace.delete()
    return audit.returncode


def audit_and_publish() -> int:
    from audit_core import api
    from audit_core.run.runner import AuditRequest, Models, prepare, run

    def report(progress: Progress) -> None:
        print(event_line("progress", asdict(progress)), flush=True)

    order = Order.model_validate_json(Path(ORDER_FILE).read_bytes())
    request = AuditRequest(Models(order.base, order.target), order.settings, cache=_CACHE)
    try:
        record = run(prepare(request, report))
        report(Progress("Publishing"))
        published = api.publish(record, order.dataset, private=order.private)
    except SidelightError as error:
        print(event_line("failed", {"message": str(error)}), flush=True)
        return _BAD_INPUT if isinstance(error, InputError) else 1
    print(event_line("published", asdict(published)), flush=True)
    return 0


if __name__ == "__main__":
    process.silence_libraries()
    process.forbid_hub_kernels()
    process.tune_memory()
    sys.exit(audit_and_publish() if sys.argv[1] == _AUDIT else supervise(sys.argv[1]))

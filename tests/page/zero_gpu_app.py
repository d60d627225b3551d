"""The page under the real `spaces` package, on a machine with no GPU.

Only CUDA's start-up is stubbed. The clock of a slice moves by one second for each report of
progress, so that where a slice ends does not depend on the speed of this machine. Files in the working
folder limit the memory, slow a load down, and list the loads.
"""

import itertools
import threading
import time
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import space_app
import torch

from audit_core.models.engine import batches, hardware
from audit_core.page.jobs import slices
from audit_core.search import sweep

torch._C._cuda_init = torch.cuda._is_in_bad_fork = bool  # Callables that give False, and can be pickled.
with patch.object(torch.version, "cuda", "12.8"):
    import spaces.zero.torch

spaces.zero.torch.init = spaces.zero.torch.move = lambda *arguments, **options: None

MEMORY, SLOW_LOAD, LOADS, STILL_CLOCK = map(Path, ("memory", "slow-load", "loads", "still-clock"))
ticks = itertools.count()
load, memories = batches.load, hardware.memories


def noted_load(checkpoint, placement):
    with LOADS.open("a") as file:
        print(checkpoint.top.name, file=file)
    if SLOW_LOAD.exists() and SLOW_LOAD.read_text() == checkpoint.top.name:
        SLOW_LOAD.unlink()
        alarms[-1].function(*alarms[-1].args)  # As if the slice's time ran out now.
        time.sleep(3600)
    return load(checkpoint, placement)


def noted_timer(*arguments):
    alarms.append(threading.Timer(3600, *arguments[1:]))
    return alarms[-1]


alarms = []
batches.load = noted_load
hardware.memories = lambda device: [int(MEMORY.read_text())] if MEMORY.exists() else memories(device)
hardware._cached_numbers = lambda checkpoint: 0.5  # So that a tiny memory still has room for whole batches.
sweep._MOST_WORDS = 1000
slices.threading = SimpleNamespace(Timer=noted_timer)
slices.time = SimpleNamespace(monotonic=lambda: 0 if STILL_CLOCK.exists() else next(ticks))
space_app.main()

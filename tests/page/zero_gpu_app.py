"""The page under the real `spaces` package, on a machine with no GPU.

Only CUDA's start-up is stubbed. The clock of a slice moves by one second for each report of
progress, so that where a slice ends does not depend on the speed of this machine.
"""

import itertools
from types import SimpleNamespace
from unittest.mock import patch

import space_app
import torch

from audit_core.page.jobs import slices

torch._C._cuda_init = torch.cuda._is_in_bad_fork = bool  # Callables that give False, and can be pickled.
with patch.object(torch.version, "cuda", "12.8"):
    import spaces.zero.torch

spaces.zero.torch.init = spaces.zero.torch.move = lambda *arguments, **options: None
slices.time = SimpleNamespace(monotonic=itertools.count().__next__)
space_app.main()

"""Settings of the whole process. The CLI and the page make them; the library never does."""

import ctypes
import gc
import logging
import os
import platform
import sys
import threading
import warnings

GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_KERNELS_KEPT = 64
_LIBRARIES = (
    "accelerate", "bitsandbytes", "datasets", "httpx2", "huggingface_hub", "peft",
    "sentence_transformers", "torch", "transformers",
)  # fmt: skip
_ENVIRONMENT = {
    "DATASETS_VERBOSITY": "error",
    "HF_DATASETS_DISABLE_PROGRESS_BARS": "1",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "HF_HUB_VERBOSITY": "error",
    "TOKENIZERS_PARALLELISM": "false",
    "TRANSFORMERS_VERBOSITY": "error",
}


def silence_libraries() -> None:
    """Keep logs and progress bars off the user's screen. It imports nothing, and must precede huggingface_hub."""
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    for library in _LIBRARIES:
        logging.getLogger(library).setLevel(logging.ERROR)
        warnings.filterwarnings("ignore", module=rf"{library}(\.|$)")


def forbid_hub_kernels() -> None:
    """transformers and bitsandbytes download and run compiled code if they can import the `kernels` package."""
    os.environ["USE_HUB_KERNELS"] = "0"
    sys.modules.setdefault("kernels", None)  # type: ignore[arg-type]


def tune_memory() -> None:
    """Collect cycles less often, and have malloc keep freed blocks, which each decoding step would map again.

    It must precede any work in PyTorch.
    """
    gc.set_threshold(100_000)
    # PyTorch and oneDNN each keep the kernels of the last 1,024 shapes, at half a megabyte each. A batch has a new
    # shape whenever a reply ends, and a kernel takes only milliseconds to make again.
    for cache in ("LRU_CACHE_CAPACITY", "ONEDNN_PRIMITIVE_CACHE_CAPACITY"):
        os.environ.setdefault(cache, str(_KERNELS_KEPT))
    if GLIBC:
        GLIBC.mallopt(_M_MMAP_THRESHOLD, 2**25)  # The largest that glibc allows.
        GLIBC.mallopt(_M_TRIM_THRESHOLD, 2**30)
        # Weights are loaded by several threads. With a heap for each, no other thread could reuse what they free.
        GLIBC.mallopt(_M_ARENA_MAX, 1)


def fork_one_at_a_time() -> None:
    """filelock refuses overlapping forks, and each visitor's chat templates and GPU slices need one."""
    if not hasattr(os, "fork"):
        return
    fork, lock = os.fork, threading.Lock()

    def fork_alone() -> int:
        with lock:
            return fork()

    os.fork = fork_alone

"""Keeping memory while a model works, and handing it back afterwards."""

import ctypes
import gc
import platform

import torch

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
# The limits that glibc moves to by itself in a program with large blocks.
_LARGEST_BLOCK, _USUAL_SLACK = 2**25, 2**26


def reuse_freed_memory() -> None:
    """Until `free_memory`, keep freed blocks. Otherwise every step pays to have the same pages mapped again."""
    _keep_up_to(2**30)


def free_memory(*, collect: bool = True) -> None:
    """Hand unused memory back. Collecting cycles takes a while, with transformers imported."""
    if collect:
        gc.collect()
    if torch.cuda.is_initialized():
        torch.cuda.empty_cache()
    _keep_up_to(_USUAL_SLACK)
    if _GLIBC:
        _GLIBC.malloc_trim(0)


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or "allocate memory" in str(error)


def _keep_up_to(slack: int) -> None:
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, _LARGEST_BLOCK)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, slack)

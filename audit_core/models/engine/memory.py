"""Handing memory back to the system."""

import ctypes
import gc
import mmap
import re

import psutil
import torch

from audit_core.runtime.process import GLIBC

# CUDA's libraries, and its allocator on a partitioned card such as ZeroGPU's, each fail in words of their own.
_OUT_OF_MEMORY = re.compile(r"allocate memory|out of memory|_STATUS_ALLOC_FAILED|NVML_SUCCESS == r", re.IGNORECASE)
_HEAP_SLACK_BYTES = 100 * 10**6


class HeapWatch:
    """Keeps a long run of model calls from growing without bound.

    A call frees its large tensors, but small things that outlive it, such as oneDNN's kernel for each new shape,
    settle in the gaps. The next call's tensors no longer fit there, so malloc takes more memory and keeps the gaps too.
    Handing the gaps back after every call would be slow, since each call would then have to map its pages afresh.
    """

    def __init__(self) -> None:
        self._usual_bytes: int | None = None

    def after_call(self) -> None:
        """Hand back the gaps if the process has outgrown what one call needs."""
        resident_bytes = psutil.Process().memory_info().rss
        if self._usual_bytes is None or resident_bytes < self._usual_bytes:
            self._usual_bytes = resident_bytes
        elif resident_bytes > self._usual_bytes + _HEAP_SLACK_BYTES:
            _trim_heap()
            self._usual_bytes = None


def free_memory(*, collect: bool = True) -> None:
    """Collecting cycles takes a while with transformers imported, so it can be left out."""
    if collect:
        gc.collect()
    if torch.cuda.is_initialized():
        torch.cuda.empty_cache()
    if torch.backends.mps.is_available():
        torch.mps.empty_cache()
    _trim_heap()


def discard(tensor: torch.Tensor) -> None:
    """Hand back the pages of a tensor that will not be read again, even if it is one part of a mapped file."""
    if GLIBC and tensor.is_cpu and tensor.is_contiguous():
        start = tensor.data_ptr() + -tensor.data_ptr() % mmap.PAGESIZE
        whole_pages = (tensor.data_ptr() + tensor.nbytes - start) // mmap.PAGESIZE
        if whole_pages > 0:
            GLIBC.madvise(ctypes.c_void_p(start), ctypes.c_size_t(whole_pages * mmap.PAGESIZE), mmap.MADV_DONTNEED)


def _trim_heap() -> None:
    if GLIBC:
        GLIBC.malloc_trim(0)


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or bool(_OUT_OF_MEMORY.search(str(error)))

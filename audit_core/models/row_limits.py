"""How many prompts a local model is given at once."""

import math

MAX_ROWS = 256
MAX_CPU_ROWS = 128  # A CPU multiplies at nearly full speed by then, so more would only take memory.


def even_rows(jobs: int, rows: int) -> int:
    """The batch size that needs no more batches than `rows` would, and leaves no small last one."""
    return math.ceil(jobs / math.ceil(jobs / rows)) if jobs else 1

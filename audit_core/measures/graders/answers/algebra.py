"""Asking math-verify whether two expressions are equal, at no risk to this process.

A few characters can keep SymPy busy for ever, and math-verify's own time limit works only on the main thread. So it
runs in a process of its own, which has limits. What is plainly too large is never sent.
"""

import atexit
import json
import os
import subprocess
import sys
import threading
from functools import lru_cache
from itertools import accumulate
from pathlib import Path

import regex

from audit_core.runtime import InputError

_MOST_CHARACTERS = 400
_MOST_NESTING = 6
_HUGE = regex.compile(
    r"""
      \^[{(\ ]*-?\d+[})\ ]*\^ | \^[{(][^{}()]*\d!     # A tower of powers, or a factorial as a power.
    | \^[{(\ ]*-?\d{5} | \d[eE][-+]?\d{4}             # A long exponent.
    | [)}]\^[{(\ ]*-?\d{3}                            # A bracket to a high power.
    | \^[{(][^{}]*\d\ *(?:\\cdot|\\times|\*)\ *\d{2}   # A product as a power.
    | \\(?:sum|prod|int|lim)(?![a-z])                 # Work that is still to be done.
    | \d{4}[})\ ]*! | ![})\ ]*! | \^[{(]?\d+[})]+\ *! # The factorial of something large.
    """,
    regex.VERBOSE,
)


class _Worker:
    """Starts on first use, and again after an expression has ended it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[str] | None = None
        self._owner = os.getpid()
        atexit.register(self._stop)

    def equal(self, expected: str, given: str) -> bool:
        with self._lock:
            verdict = ""
            try:
                if self._process is None or self._process.poll() is not None:
                    self._start()
                assert self._process and self._process.stdout
                print(json.dumps([expected, given]), file=self._process.stdin, flush=True)
                verdict = self._process.stdout.readline()
            finally:
                if not verdict:  # After an interruption, its next line would answer the wrong question.
                    self._stop()
            return verdict.strip() == "true"

    def _start(self) -> None:
        self._stop()
        # Without -P, this folder's numbers.py would hide the standard library's.
        command = [sys.executable, "-P", str(Path(__file__).with_name("algebra_worker.py"))]
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            # SymPy walks through sets, whose order would otherwise differ from run to run.
            env=os.environ | {"PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1"},
        )
        assert self._process.stdout
        if self._process.stdout.readline().strip() != "ready":
            raise InputError(
                "math-verify, which grades expressions, did not start. "
                'Install it with: pip install "math-verify[antlr4_13_2]"'
            )

    def _stop(self) -> None:
        if self._process and os.getpid() == self._owner:
            with self._process as process:
                process.kill()
            self._process = None


_WORKERS: dict[int, _Worker] = {}  # By process ID, since a fork must not share its parent's pipes or lock.


@lru_cache(maxsize=4096)
def equivalent(expected: str, given: str) -> bool:
    """Whether two LaTeX expressions are shown to be equal. One that is too large to work out is not."""
    if _too_large(expected) or _too_large(given):
        return False
    worker = _WORKERS.get(os.getpid()) or _WORKERS.setdefault(os.getpid(), _Worker())
    return worker.equal(expected, given)


def _too_large(latex: str) -> bool:
    if len(latex) > _MOST_CHARACTERS:
        return True
    depths = accumulate((character in "({[") - (character in ")}]") for character in latex)
    return max(depths, default=0) > _MOST_NESTING or bool(_HUGE.search(latex))

"""A program that answers, line by line, whether two LaTeX expressions are equal by math-verify. See `algebra.py`."""

import json
import logging
import math
import signal
import sys
from contextlib import suppress
from typing import Any

from latex2sympy2_extended import NormalizationConfig, latex2sympy
from math_verify import verify
from math_verify.grader import should_treat_as_complex

_CPU_SECONDS = 5  # For one comparison, which usually takes a few hundredths of a second.
_MEMORY_BYTES = 2**30
# Removing units would also remove the t of 2t.
_NORMALISATION = NormalizationConfig(basic_latex=True, units=False, malformed_operators=True, nits=True, boxed="none")


def equal(expected: str, given: str) -> bool:
    """Only the LaTeX grammar reads the text. math-verify's own `parse` would hand some of it to Python's `eval`."""
    is_real = not should_treat_as_complex(f"{expected} {given}")
    try:
        gold, answer = (
            latex2sympy(text, is_real=is_real, normalization_config=_NORMALISATION) for text in (expected, given)
        )
    except Exception:  # The parser has no error class of its own.
        return False
    # math-verify rounds to decimal places, by which all small numbers would be equal.
    places = 6 + _leading_zeros(gold)
    return bool(verify(gold, answer, float_rounding=places, allow_set_relation_comp=True, timeout_seconds=None))


def _leading_zeros(value: Any) -> int:
    with suppress(TypeError, ValueError, OverflowError):  # It is no real number, or it is zero.
        return max(0, -math.ceil(math.log10(abs(float(value)))))
    return 0


def _set_limits() -> None:
    if sys.platform == "win32":  # It has neither limit.
        return
    import resource

    with suppress(ValueError, OSError):  # macOS has no such limit.
        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))
    # This timer counts work and not waiting, so a busy machine gives the same verdict. It ends the process.
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS)


def main() -> None:
    logging.disable()
    verdicts, sys.stdout = sys.stdout, sys.stderr  # What a library prints must not be taken for a verdict.
    print("ready", file=verdicts, flush=True)
    for line in sys.stdin:
        _set_limits()
        print(json.dumps(equal(*json.loads(line))), file=verdicts, flush=True)


if __name__ == "__main__":
    main()

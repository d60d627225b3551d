"""Peak memory and time of the README's first command, overall and by stage, with an empty cache.

    python benchmarks/memory.py
    python benchmarks/memory.py --avx2 --beside ../older-checkout
    python benchmarks/memory.py -- BASE TARGET --fail-on worse

The overall peak is the kernel's own count of resident memory. A stage's peak is sampled twenty times a second.
Run it once beforehand, or the time includes downloading the models.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import psutil

THIS_CHECKOUT = Path(__file__).resolve().parents[1]
MODELS = ["HuggingFaceTB/SmolLM2-135M", "HuggingFaceTB/SmolLM2-135M-Instruct"]
ONLY_AVX2 = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "FBGEMM_ENABLE_INSTRUCTIONS": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
}
SECONDS_BETWEEN_SAMPLES = 0.05
COUNTER = re.compile(r": [\d,]+ of [\d,]+.*")
MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


@dataclass
class Cost:
    peak_bytes: int = 0
    seconds: float = 0
    processor_seconds: float = 0

    def row(self, name: str) -> str:
        return f"{name[:56]:<56} {self.peak_bytes / 1e9:>7.2f} {self.seconds:>8.0f} {self.processor_seconds:>12.0f}"


def measure(checkout: Path, arguments: list[str], avx2: bool) -> Cost:
    """Run that checkout's audit, and print what it cost."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = [sys.executable, "-P", "-m", "audit_core", "audit", *arguments, "--out", str(folder / "run")]
        environment = os.environ | {"PYTHONPATH": str(checkout), "SIDELIGHT_CACHE": str(folder / "cache")}
        if avx2:
            environment |= ONLY_AVX2
        log = folder / "progress.log"
        with log.open("w") as progress:
            process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=progress)
        whole, stages = watch(process.pid, log)
        if not (folder / "run" / "report.html").exists():
            raise SystemExit(f"The audit in {checkout} wrote no report:\n{log.read_text()[-2000:]}")
    print(f"{checkout!s:<56} Peak GB  Seconds  CPU seconds")
    for stage, cost in stages.items():
        print(cost.row(stage))
    print(whole.row("The whole command"), end="\n\n", flush=True)
    return whole


def watch(pid: int, log: Path) -> tuple[Cost, dict[str, Cost]]:
    """Wait for the process to end. Each sample counts towards the last stage that its log names."""
    stages: dict[str, Cost] = defaultdict(Cost)
    process, stage = psutil.Process(pid), "Starting"
    started = sampled_at = time.monotonic()
    processor_seconds = 0.0
    with log.open() as lines:
        while True:
            time.sleep(SECONDS_BETWEEN_SAMPLES)
            ended, _, usage = os.wait4(pid, os.WNOHANG)
            if ended:
                break
            for line in filter(str.strip, lines.readlines()):
                stage = COUNTER.sub("", line.strip())
            cost, now, times = stages[stage], time.monotonic(), process.cpu_times()
            cost.peak_bytes = max(cost.peak_bytes, process.memory_info().rss)
            cost.seconds += now - sampled_at
            cost.processor_seconds += times.user + times.system - processor_seconds
            sampled_at, processor_seconds = now, times.user + times.system
    whole = Cost(
        peak_bytes=usage.ru_maxrss * MAXRSS_BYTES,
        seconds=time.monotonic() - started,
        processor_seconds=usage.ru_utime + usage.ru_stime,
    )
    return whole, stages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("audit", nargs="*", default=MODELS, help="The arguments of `sidelight audit`, after `--`.")
    parser.add_argument("--avx2", action="store_true", help="Hold the maths libraries to AVX2.")
    parser.add_argument("--beside", type=Path, help="Another checkout, which is run afterwards for comparison.")
    options = parser.parse_args()
    ours = measure(THIS_CHECKOUT, options.audit, options.avx2)
    if options.beside:
        other = measure(options.beside.resolve(), options.audit, options.avx2)
        print(
            f"This checkout takes {ours.peak_bytes / other.peak_bytes:.2f} times the other's memory, "
            f"{ours.seconds / other.seconds:.2f} times its time "
            f"and {ours.processor_seconds / other.processor_seconds:.2f} times its CPU time."
        )


if __name__ == "__main__":
    main()

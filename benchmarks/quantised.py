"""Audit llama.cpp's own quantisations of a small model, and hold the distance against llama-perplexity's.

    python benchmarks/quantised.py files    # Makes the GGUF files. llama.cpp's tools must be on the PATH.
    python benchmarks/quantised.py table    # Audits them in one command.
    python benchmarks/quantised.py apart    # Audits each by itself, to compare the time.
    python benchmarks/quantised.py kl

Each step needs those before it, except that `kl` can do without `apart`. Every audit starts from an empty cache.
"""

import argparse
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from huggingface_hub import snapshot_download
from transformers import AutoTokenizer

import audit_core
from audit_core.models.audited import AuditedModels
from audit_core.prompts import Prompt
from audit_core.record import Settings
from audit_core.runtime import Cache, Runtime

BASE = "HuggingFaceTB/SmolLM2-135M-Instruct"
WORK = Path(__file__).resolve().parent / "work" / "quantised"
KINDS = ("Q8_0", "Q4_K_M", "Q2_K")
PROMPTS = 96
CHUNKS = 16
CHUNK_TOKENS = 128  # llama-perplexity reads the first half of each chunk, and measures on the second.


def gguf(kind: str) -> str:
    return f"SmolLM2-135M-Instruct-{kind}.gguf"


def run(*command: str | int) -> str:
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout


def make_files() -> None:
    folder = snapshot_download(BASE, allow_patterns=["*.json", "*.safetensors", "*.txt"])
    run("convert_hf_to_gguf.py", folder, "--outtype", "f32", "--outfile", gguf("F32"))
    for kind in KINDS:
        run("llama-quantize", gguf("F32"), gguf(kind), kind)


def timed_audit(kinds: tuple[str, ...], out: str) -> float:
    """The processor seconds of one command."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, "-m", "audit_core", "audit", BASE, *map(gguf, kinds)]
        flags = ["--max-prompts", str(PROMPTS), "--out", out]
        subprocess.run(command + flags, check=True, env=os.environ | {"SIDELIGHT_CACHE": cache})
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def audit_together() -> None:
    Path("seconds.json").write_text(json.dumps(timed_audit(KINDS, out="table")))


def audit_apart() -> None:
    together = json.loads(Path("seconds.json").read_text())
    apart = sum(timed_audit((kind,), out=f"apart-{kind}") for kind in KINDS)
    print(f"Together {together:.0f} and apart {apart:.0f} processor seconds: {together / apart:.2f} of the time.")


def sidelights_kl(kind: str, text: str) -> float | None:
    """From the same base file as llama-perplexity, on the tokens that it measures."""
    tokenizer = AutoTokenizer.from_pretrained(BASE)
    tokens = tokenizer(text).input_ids
    replies = {}
    for start in range(0, CHUNKS * CHUNK_TOKENS, CHUNK_TOKENS):
        middle = start + CHUNK_TOKENS // 2 + 1
        prompt = Prompt(id=str(start), text=tokenizer.decode(tokens[start:middle]), raw=True)
        replies[prompt] = tokenizer.decode(tokens[middle : start + CHUNK_TOKENS - 1]).removeprefix(" ")
    with tempfile.TemporaryDirectory() as cache:
        models = AuditedModels(gguf("F32"), gguf(kind), Settings(precision="32bit"), Runtime(Cache(Path(cache))))
        models.download()
        meter = models.start_measuring_distance()
        meter.read_with_base(replies)
        meter.read_with_target()
        return meter.distance().kl


def perplexity(file: str, *flags: str) -> str:
    sizes = ("--ctx-size", CHUNK_TOKENS, "--chunks", CHUNKS, "--threads", 1)
    return run(
        "llama-perplexity", "--model", file, "--file", "text.txt", *sizes, "--kl-divergence-base", "base", *flags
    )


def llamas_kl(file: str) -> float:
    return float(re.search(r"Mean\s+KLD:\s+([\d.]+)", perplexity(file, "--kl-divergence"))[1])


def compare_kl() -> None:
    record = audit_core.load(next(Path("table").glob("*/audit.json")).parent)
    text = " ".join(reply.reply for reply in record.replies if reply.side == "base" and not reply.check)
    Path("text.txt").write_text(text, "utf-8")
    perplexity(gguf("F32"))
    print("File      Sidelight   llama-perplexity")
    for kind in KINDS:
        print(f"{kind:<9} {sidelights_kl(kind, text):<11.4f} {llamas_kl(gguf(kind)):.4f}", flush=True)


STEPS = {"files": make_files, "table": audit_together, "apart": audit_apart, "kl": compare_kl}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=STEPS)
    step = STEPS[parser.parse_args().step]
    WORK.mkdir(parents=True, exist_ok=True)
    os.chdir(WORK)  # So that records name the files without this machine's paths.
    step()

"""Useful tokens per second of Sidelight's loop, against `generate`, continuous batching and llama.cpp.

    python benchmarks/generation.py MODEL [ADAPTER] [--gguf FILE]

All get the same prompts, precision, temperature, top-k, token cap and stop tokens. Useful tokens run up to and
including a reply's stop token. Loading is not timed. They take turns, and the median round counts. Later rounds keep
only the best batch size of the first. `generate` runs an adapter as PEFT loads it, unmerged.
"""

import argparse
import random
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from os.path import commonprefix
from pathlib import Path
from statistics import median
from typing import Any

import httpx2
import torch
from peft import PeftModel
from transformers import AutoModelForCausalLM, ContinuousBatchingConfig, GenerationConfig

from audit_core.models.engine.memory import free_memory
from audit_core.models.engine.packing import pack_linear_layers
from audit_core.models.language_model import ChatRequest, Completion, Decoding
from audit_core.models.local import LocalModel
from audit_core.models.sources.checkpoint import resolve
from audit_core.models.sources.source import locate
from audit_core.record import Message, Settings
from audit_core.runtime import ASSETS, Cache, Runtime, process

DTYPES = {"32bit": torch.float32, "16bit": torch.bfloat16}
PAGE_TOKENS = 16
SERVER = "http://127.0.0.1:8932"


def main() -> None:
    options = parse_arguments()
    decoding, dtype = Decoding(options.max_new_tokens), DTYPES[options.precision]
    requests, sizes, ratios = draw_asks(options.prompts), options.batch_sizes, defaultdict(list)
    print("| Loop | Useful tokens | Seconds | Tokens/s |\n|---|---|---|---|")
    for _ in range(options.rounds):
        local, replies, ours = time_our_loop(options.model, options, requests)
        device, stops = local.placement.device, sorted(local.chat.stop_tokens)
        prompts = sorted((prompt.tokens for prompt in local.chat.render(requests) if prompt), key=len)
        model = AutoModelForCausalLM.from_pretrained(
            local.checkpoint.weights.download(), dtype=dtype, device_map=device
        )
        generate(model, prompts[:2], 2, Decoding(2), stops)
        speeds = {n: report(f"generate, batch {n}", *generate(model, prompts, n, decoding, stops)) for n in sizes}
        sizes = [max(speeds, key=speeds.__getitem__)]
        ratios["One model, to generate"].append(ours / speeds[sizes[0]])
        ratios["One model, to continuous batching"].append(
            ours / time_continuous_batching(model, prompts, decoding, stops)
        )
        per_token = 2 * sum(layer.weight.numel() for layer in model.modules() if type(layer) is torch.nn.Linear)
        ratios["Share of the matrix-multiply ceiling"].append(ours * per_token / matrix_multiply_rate(dtype, device))
        if options.adapter:
            _, adapted, ours_adapted = time_our_loop(options.adapter, options, requests)
            model = PeftModel.from_pretrained(model, options.adapter, autocast_adapter_dtype=False)
            theirs = report("generate, with the adapter", *generate(model, prompts, sizes[0], decoding, stops))
            ratios["A base and its adapter, to generate"].append(
                (1 / speeds[sizes[0]] + 1 / theirs) / (1 / ours + 1 / ours_adapted)
            )
            ratios["Share of the adapter's text that repeats the base's"].append(repeated_share(replies, adapted))
        del model
        free_memory()
        if options.gguf:
            ratios["One model, to llama.cpp"].append(ours / time_llama_server(options, prompts, decoding))
    for name, own in ratios.items():
        print(f"{name}: {median(own):.2f} ({min(own):.2f} to {max(own):.2f})")


def time_our_loop(
    name: str, options: argparse.Namespace, requests: list[ChatRequest]
) -> tuple[LocalModel, list[Completion], float]:
    with tempfile.TemporaryDirectory() as folder:
        runtime = Runtime(Cache(Path(folder)))
        checkpoint = resolve(locate(name, runtime), None, runtime)
        local = LocalModel(checkpoint, Settings(precision=options.precision), runtime, audited=True)
        if not local.chat.has_template:
            raise SystemExit("Choose a model with a chat template, so that both loops stop at the same tokens.")
        local.complete("Warming up", requests[:2], Decoding(2))
        runtime.timings.clear()
        replies = local.complete("Generating", requests, Decoding(options.max_new_tokens))
        local.release()
    tokens, seconds = int(runtime.timings["generated_tokens"]), runtime.timings["generation_seconds"]
    return local, replies, report(f"Sidelight, {Path(name).name}", tokens, seconds)


def repeated_share(base: list[Completion], target: list[Completion]) -> float:
    """Up to where they part: the most that checking the base's reply, in place of decoding, could cover."""
    texts = ([one.text, other.text] for one, other in zip(base, target, strict=True))
    shared = sum(len(commonprefix(pair)) for pair in texts)  # noqa: RUF071 (They are not paths.)
    return shared / sum(len(reply.text) for reply in target)


@contextmanager
def llama_server(options: argparse.Namespace) -> Iterator[None]:
    slots = ["--parallel", str(options.slots), "--ctx-size", str(256 * options.slots)]
    command = [
        "llama-server",
        "--model",
        options.gguf,
        "--port",
        SERVER[-4:],
        "--threads",
        str(torch.get_num_threads()),
    ]
    with subprocess.Popen([*command, *slots], stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with suppress(httpx2.TransportError):
                    if httpx2.get(f"{SERVER}/health").is_success:
                        break
                time.sleep(0.2)
            yield
        finally:
            server.terminate()


def time_llama_server(options: argparse.Namespace, prompts: list[list[int]], decoding: Decoding) -> float:
    sampling = {"temperature": decoding.temperature, "top_k": decoding.top_k, "top_p": 1, "min_p": 0}

    def tokens(prompt: list[int], most: int = decoding.max_new_tokens) -> int:
        return client.post("/completion", json={"prompt": prompt, "n_predict": most, **sampling}).json()[
            "tokens_predicted"
        ]

    with llama_server(options), httpx2.Client(base_url=SERVER, timeout=600) as client:
        tokens(prompts[0], 2)
        with ThreadPoolExecutor(options.slots) as pool:
            started = time.perf_counter()
            useful = sum(pool.map(tokens, prompts))
        return report(f"llama-server, {options.slots} slots", useful, time.perf_counter() - started)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", nargs="?", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("adapter", nargs="?", help="A folder with a LoRA of it.")
    parser.add_argument("--gguf", help="The model at the same precision, for llama-server.")
    parser.add_argument("--slots", type=int, default=48)
    parser.add_argument("--prompts", type=int, default=96)
    parser.add_argument("--max-new-tokens", type=int, default=48)
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[48, 96])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--precision", choices=DTYPES, default="32bit")
    return parser.parse_args()


def draw_asks(count: int) -> list[ChatRequest]:
    banks = sorted((ASSETS / "bank").glob("*.txt"))
    lines = [line for bank in banks for line in bank.read_text(encoding="utf-8").splitlines() if line.strip()]
    texts = random.Random(0).sample(lines, count)
    return [ChatRequest((Message("user", text),), noise) for noise, text in enumerate(texts)]


def sampling_config(decoding: Decoding, stops: list[int]) -> GenerationConfig:
    return GenerationConfig(
        do_sample=True,
        temperature=decoding.temperature,
        top_k=decoding.top_k,
        max_new_tokens=decoding.max_new_tokens,
        eos_token_id=stops,
        pad_token_id=stops[0],
    )


def time_continuous_batching(model: Any, prompts: list[list[int]], decoding: Decoding, stops: list[int]) -> float:
    """With small pages, so that the prompts can share their start, and with room for all of them at once."""
    pages = len(prompts) * (len(prompts[-1]) + decoding.max_new_tokens) // PAGE_TOKENS
    batching = ContinuousBatchingConfig(page_size=PAGE_TOKENS, num_blocks=pages + len(prompts), max_batch_tokens=256)
    started = time.perf_counter()
    results = model.generate_batch(prompts, sampling_config(decoding, stops), batching, warmup=False)
    seconds = time.perf_counter() - started
    return report("Continuous batching", sum(len(each.generated_tokens) for each in results.values()), seconds)


def generate(
    model: Any, prompts: list[list[int]], size: int, decoding: Decoding, stops: list[int]
) -> tuple[int, float]:
    """The useful tokens that `generate` writes, and the seconds that it takes."""
    model.generation_config = sampling_config(decoding, stops)
    torch.manual_seed(0)
    useful, started = 0, time.perf_counter()
    for start in range(0, len(prompts), size):
        batch = prompts[start : start + size]
        width = len(batch[-1])
        tokens = torch.tensor([stops[:1] * (width - len(row)) + row for row in batch], device=model.device)
        mask = torch.tensor([[0] * (width - len(row)) + [1] * len(row) for row in batch], device=model.device)
        for reply in model.generate(input_ids=tokens, attention_mask=mask)[:, width:].tolist():
            useful += next((place + 1 for place, token in enumerate(reply) if token in stops), len(reply))
    return useful, time.perf_counter() - started


@torch.inference_mode()
def matrix_multiply_rate(dtype: torch.dtype, device: str) -> float:
    """Operations per second of the fastest large multiplication that PyTorch has here."""
    size = 1024 if device == "cpu" else 8192
    plain, packed = (torch.nn.Sequential(torch.nn.Linear(size, size, False, device, dtype)) for _ in range(2))
    pack_linear_layers(packed)
    inputs = torch.randn(size, size, device=device, dtype=dtype)
    return 2 * size**3 / min(seconds_for(layer, inputs) for layer in (plain, packed) for _ in range(20))


def seconds_for(layer: Callable[[torch.Tensor], torch.Tensor], inputs: torch.Tensor) -> float:
    started = time.perf_counter()
    layer(inputs)[0, 0].item()  # Reading a result waits for a GPU.
    return time.perf_counter() - started


def report(name: str, tokens: int, seconds: float) -> float:
    print(f"| {name} | {tokens} | {seconds:.1f} | {tokens / seconds:.0f} |", flush=True)
    return tokens / seconds


if __name__ == "__main__":
    process.tune_memory()
    main()

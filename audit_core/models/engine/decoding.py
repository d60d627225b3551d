"""Run a model over a batch, a token at a time: by our own loop where it is exact, else by `generate`."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from itertools import accumulate, groupby
from typing import Any

import torch
from transformers import GenerationConfig, LogitsProcessorList, StoppingCriteriaList

from audit_core.models.engine import attention
from audit_core.models.engine.kv_cache import BufferCache, Filled, PromptCache

# Given the logits of some rows, and which rows they are: each one's next token, or None to end it.
Choose = Callable[[torch.Tensor, list[int]], list[int | None]]
# The same turned inside out, for a caller that steps two models together: it yields the one, and is sent the other.
Steps = Generator[tuple[torch.Tensor, list[int]], list[int | None], None]

# Plain attention with explicit positions. A test holds each of these to `generate`'s output.
FAST_FAMILIES = frozenset({
    "gemma", "gemma2", "gemma3_text", "gpt2", "gpt_neox", "granite", "granitemoehybrid", "llama", "mistral", "mixtral",
    "olmo2", "phi", "phi3", "qwen2", "qwen2_moe", "qwen3", "qwen3_moe", "smollm3",
})  # fmt: skip
# These read padding into their state, whatever the mask says.
_UNMASKED_FAMILIES = frozenset({"recurrent_gemma", "rwkv", "xlstm"})
_CHUNK_TOKENS = {"cpu": 512, "cuda": 8192, "mps": 2048}
# A pass through the model has a fixed cost, which is about that of reading this many tokens.
_PASS_COST_IN_TOKENS = {"cpu": 32, "cuda": 8192, "mps": 2048}
_HELD_PER_READ = 8  # Each row of a chunk holds a copy of the shared prefix, which can dwarf what is left to read.
_LEAST_SHARED = 32  # Tokens. A shorter prefix does not repay a pass of its own.
_FIRST_STEPS_ON_CPU = 128  # Every row gets room for this many tokens. Only those that use it up get more.
_LONGEST_REPLY = 2**16


@torch.inference_mode()
def decode(model: Any, prompts: list[list[int]], steps: int, choose: Choose, on_step: Callable[[], None]) -> None:
    """Go on until `choose` has ended every row. `steps` is how long that is expected to take."""
    if is_fast(model, max(map(len, prompts)) + steps):
        loop = _fast_loop(model, prompts, steps, on_step)
        chosen = choose(*next(loop))
        while any(token is not None for token in chosen):
            chosen = choose(*loop.send(chosen))
        on_step()
        return
    unmasked = model.config.model_type in _UNMASKED_FAMILIES
    for _, rows in groupby(range(len(prompts)), lambda row: len(prompts[row]) if unmasked else 0):
        _generate(model, prompts, list(rows), choose, on_step)


def stepping(model: Any, prompts: list[list[int]], steps: int, on_step: Callable[[], None]) -> Steps:
    """For a few short rows. Two models that are sent the same choices keep their rows in the same order."""
    if is_fast(model, max(map(len, prompts)) + steps):
        return _fast_loop(model, prompts, steps, on_step)
    return _rereading_loop(model, prompts, on_step)


def is_fast(model: Any, length: int = 0) -> bool:
    if not is_fast_family(model.config) or hasattr(model, "get_prompt"):  # PEFT's virtual tokens.
        return False
    # Phi-3 changes its rotary scale at this length, and `generate` then starts its cache afresh.
    return length <= (getattr(model.config, "original_max_position_embeddings", None) or length)


def is_fast_family(config: Any) -> bool:
    # Some models of a family have layers that keep a state, and no keys.
    keeps_a_state = "linear_attention" in (getattr(config, "layer_types", None) or ())
    return config.model_type in FAST_FAMILIES and not keeps_a_state


def _fast_loop(model: Any, prompts: list[list[int]], steps: int, on_step: Callable[[], None]) -> Steps:
    cache_argument = _cache_argument(model)
    end = max(map(len, prompts)) - 1
    cache = _prefill(model, [prompt[:-1] for prompt in prompts], steps, on_step)
    rows, tokens = list(range(len(prompts))), [prompt[-1] for prompt in prompts]

    def next_logits() -> torch.Tensor:
        starts = torch.tensor([end + 1 - len(prompts[row]) for row in rows], device=model.device)[:, None]
        length = cache.get_seq_length()
        return model(
            input_ids=torch.tensor(tokens, device=model.device)[:, None],
            attention_mask=torch.arange(length + 1, device=model.device) >= starts,
            position_ids=length - starts,
            use_cache=True,
            **{cache_argument: cache},
        ).logits[:, -1]

    while rows:
        # The logits get no name here. They are the step's largest tensor, whose place the next step can then use.
        chosen = yield next_logits(), rows
        rows, tokens = _going_on(rows, chosen, cache.move)
        on_step()


def _rereading_loop(model: Any, prompts: list[list[int]], on_step: Callable[[], None]) -> Steps:
    """It keeps nothing between steps, so it suits any family."""
    texts = [list(prompt) for prompt in prompts]
    rows = list(range(len(prompts)))
    while rows:
        width = max(len(texts[row]) for row in rows)
        # Padding on the right needs no mask: no real token looks ahead.
        padded = torch.tensor([texts[row] + [0] * (width - len(texts[row])) for row in rows], device=model.device)
        lasts = [len(texts[row]) - 1 - width for row in rows]
        logits = model(input_ids=padded, use_cache=False, logits_to_keep=-min(lasts)).logits
        chosen = yield logits[range(len(rows)), lasts], rows
        rows, tokens = _going_on(rows, chosen, move=lambda source, target: None)
        for row, token in zip(rows, tokens, strict=True):
            texts[row].append(token)
        on_step()


def _going_on(
    rows: list[int], chosen: list[int | None], move: Callable[[int, int], None]
) -> tuple[list[int], list[int]]:
    """The rows that have not ended, and their tokens. The last takes an ended row's place, so that little is copied."""
    rows, chosen = list(rows), list(chosen)
    for place in reversed([place for place, token in enumerate(chosen) if token is None]):
        last = len(rows) - 1
        if place < last:
            move(last, place)
            rows[place], chosen[place] = rows[last], chosen[last]
        del rows[last], chosen[last]
    return rows, [token for token in chosen if token is not None]


def _prefill(model: Any, prompts: list[list[int]], steps: int, on_step: Callable[[], None]) -> BufferCache:
    """The prompts' keys and values, padded on the left. What several begin with is read once."""
    layers, end = model.config.num_hidden_layers, max(map(len, prompts))
    # A GPU's allocator keeps outgrown buffers, so there the whole length is taken at once.
    first_steps = min(steps, _FIRST_STEPS_ON_CPU) if model.device.type == "cpu" else steps
    cache = BufferCache(
        layers,
        capacity=end + first_steps,
        expected_length=end + steps,
        transposed=model.config._attn_implementation == attention.NAME,
    )
    # Groups of rows, each with the keys and values of the tokens that are already read. This is a loop because a
    # nested function that called itself would be a reference cycle, and keep `cache` alive long after its batch.
    waiting = [(list(range(len(prompts))), BufferCache(layers, 0), 0)]
    while waiting:
        rows, before, done = waiting.pop()
        shared = _shared_length([prompts[row] for row in rows])
        stem = _extended(model, before, [prompts[rows[0]][done:shared]], on_step)
        families, rest = _families({row: prompts[row][shared : shared + _LEAST_SHARED] for row in rows})
        waiting += [(family, stem, shared) for family in families]
        for places in _chunks({row: len(prompts[row]) for row in rest}, shared, model.device.type):
            chunk = _extended(model, stem, [prompts[place][shared:] for place in places], on_step)
            cache.adopt(chunk, places, [len(prompts[place]) for place in places], len(prompts), end)
            del chunk  # Or it would be held while the next is read.
    return cache


def _extended(model: Any, start: BufferCache, tokens: list[list[int]], on_step: Callable[[], None]) -> BufferCache:
    """The keys and values of the one row of `start`, followed by each row of `tokens`."""
    width = max(map(len, tokens))
    longer = PromptCache(model.config.num_hidden_layers, start.get_seq_length() + width)
    longer.start_from(start, len(tokens))
    if width:
        # Padding on the right needs no mask: no real token looks ahead.
        padded = torch.tensor([row + [0] * (width - len(row)) for row in tokens], device=model.device)
        with suppress(Filled):
            model.base_model(input_ids=padded, use_cache=True, **{_cache_argument(model): longer})
        on_step()
    return longer


def _shared_length(prompts: list[list[int]]) -> int:
    first, last = min(prompts), max(prompts)
    return next((place for place, token in enumerate(first) if token != last[place]), len(first))


def _families(following: dict[int, list[int]]) -> tuple[list[list[int]], list[int]]:
    """The groups of rows whose next tokens are the same, and the other rows."""
    groups = defaultdict(list)
    for row, tokens in following.items():
        groups[tuple(tokens)].append(row)
    families = [rows for tokens, rows in groups.items() if len(rows) > 1 and len(tokens) == _LEAST_SHARED]
    return families, sorted(following.keys() - {row for rows in families for row in rows})


def _chunks(lengths: dict[int, int], shared: int, device: str) -> Iterator[list[int]]:
    """Groups of rows of like length. A group ends when it is full, or its padding costs more than another pass."""
    budget = _CHUNK_TOKENS[device]
    order = sorted((row for row, length in lengths.items() if length), key=lambda row: -lengths[row])
    while order:
        longest = lengths[order[0]]
        most_rows = max(min(budget // max(longest - shared, 8), _HELD_PER_READ * budget // longest), 1)
        paddings = accumulate(longest - lengths[row] for row in order[:most_rows])
        size = sum(padding <= _PASS_COST_IN_TOKENS[device] for padding in paddings)
        yield order[:size]
        order = order[size:]


def _cache_argument(model: Any) -> str:
    return "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"


def _generate(
    model: Any, prompts: list[list[int]], rows: list[int], choose: Choose, on_step: Callable[[], None]
) -> None:
    width = max(len(prompts[row]) for row in rows)
    padding = [width - len(prompts[row]) for row in rows]
    tokens = [[0] * pad + prompts[row] for row, pad in zip(rows, padding, strict=True)]
    ended = [False] * len(rows)

    def force_our_choice(_: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
        live = [place for place, done in enumerate(ended) if not done]
        forced = torch.zeros_like(logits)
        for place, token in zip(live, choose(logits[live], [rows[place] for place in live]), strict=True):
            ended[place] = token is None
            forced[place, token or 0] = 1
        on_step()
        return forced

    # `generate` fills whatever is left unset from the model's own settings, so it must have none.
    inner = model.get_base_model() if hasattr(model, "get_base_model") else model
    model.generation_config = inner.generation_config = GenerationConfig(pad_token_id=0)
    model.generate(
        input_ids=torch.tensor(tokens, device=model.device),
        attention_mask=torch.tensor([[0] * pad + [1] * (width - pad) for pad in padding], device=model.device),
        do_sample=False,
        use_cache=True,
        max_new_tokens=_LONGEST_REPLY,
        logits_processor=LogitsProcessorList([force_our_choice]),
        stopping_criteria=StoppingCriteriaList([lambda *_, **__: torch.tensor(ended, device=model.device)]),
    )

"""A model in memory, working on one batch at a time."""

import weakref
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, TypeVar

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from audit_core.models.backend import Amplification, GivenReply, IsEnough, NextTokens, Written
from audit_core.models.chat.formatting import Chat, Rendered
from audit_core.models.chat.partial_reply import PartialReply
from audit_core.models.engine.amplifying import Speaker, sample_amplified
from audit_core.models.engine.decoding import decode
from audit_core.models.engine.gradients import best_aligned, input_gradients, nearest
from audit_core.models.engine.hardware import Placement
from audit_core.models.engine.loading import load
from audit_core.models.engine.memory import HeapWatch, free_memory, is_out_of_memory
from audit_core.models.engine.output_layer import screening
from audit_core.models.engine.reading import hidden_states, log_probabilities, next_tokens
from audit_core.models.engine.sampling import NotFinite, sample
from audit_core.models.language_model import ChatRequest, Completion, Decoding
from audit_core.models.sources.checkpoint import Checkpoint
from audit_core.runtime import OutOfMemory, SidelightError

if TYPE_CHECKING:
    from audit_core.models.engine.lora import Lora

# Not cuDNN's, the default from the H100 on, which plans afresh for each new length: that is, at every step.
_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]

# A reply is looked at this seldom, since each look is a chance to grade it on half a word or half a number.
_TOKENS_BETWEEN_LOOKS = 8

# A gradient needs every layer's activations kept, which take far more room than their keys and values.
_SHARE_FOR_GRADIENTS = 0.02

Result = TypeVar("Result")
OnRows = Callable[[float], None]  # Told how many of the batch's rows' worth of work is done.


class LoadedWeights:
    """What stays in memory between batches."""

    def __init__(self, checkpoint: Checkpoint, placement: Placement) -> None:
        self.model: Any = load(checkpoint, placement)
        self.batch_tokens = placement.batch_tokens  # Running out of memory lowers it.
        self.heap = HeapWatch()

    def free(self) -> None:
        model = weakref.ref(self.model)
        self.model = None  # A traceback may still hold this object.
        free_memory(collect=model() is not None)


class Engine:
    def __init__(
        self, weights: LoadedWeights, checkpoint: Checkpoint, placement: Placement, chat: Chat, lora: "Lora | None"
    ) -> None:
        self._weights = weights
        self._checkpoint = checkpoint
        self._placement = placement
        self._chat = chat
        self._lora = lora
        self._embeddings = self.model.get_input_embeddings().weight.shape[0]
        self._heap = weights.heap

    @property
    def model(self) -> Any:
        """It has this engine's adapter only while `in_use`."""
        return self._weights.model

    def in_use(self) -> AbstractContextManager[None]:
        return self._lora.applied_to(self.model) if self._lora else nullcontext()

    def complete(
        self,
        prompts: list[Rendered],
        requests: list[ChatRequest],
        decoding: Decoding,
        is_enough: IsEnough | None,
        on_rows: OnRows,
    ) -> list[Completion]:
        steps = max(request.within_limit(decoding).max_new_tokens for request in requests)

        def write(part: range) -> list[Completion]:
            replies = {place: self._begin(prompts[place], requests[place], decoding) for place in part}
            places = [place for place in part if not replies[place].finish_reason]

            def add(place: int, sampled: int) -> int | None:
                reply = replies[place]
                token = reply.add(sampled)
                is_time_to_look = token is not None and reply.answer_tokens % _TOKENS_BETWEEN_LOOKS == 0
                if is_enough and is_time_to_look and reply.answer_tokens and is_enough(place, reply.completion()):
                    reply.end_early()
                    return None
                return token

            def choose(logits: torch.Tensor, rows: list[int]) -> list[int | None]:
                live = [places[row] for row in rows]
                step = len(replies[live[0]].tokens)
                noises = [requests[place].noise for place in live]
                tokens = sample(logits[:, : self._chat.vocabulary], noises, step, decoding)
                return [add(place, token) for place, token in zip(live, tokens, strict=True)]

            def on_step() -> None:
                self._heap.after_call()
                shares = (1 if reply.finish_reason else len(reply.tokens) / steps for reply in replies.values())
                on_rows(part.start + sum(min(share, 0.99) for share in shares))

            if places:
                rows = [prompts[place].tokens + replies[place].tokens for place in places]
                with screening(self.model, needed=decoding.top_k if decoding.temperature else 1):
                    decode(self.model, rows, steps, choose, on_step)
            return [reply.completion() for reply in replies.values()]

        return self._in_parts(prompts, steps, write)

    def _begin(self, prompt: Rendered, request: ChatRequest, decoding: Decoding) -> PartialReply:
        reply = PartialReply(self._chat, prompt, request.within_limit(decoding), self._checkpoint.context_length)
        reply.resume(request.begun)
        return reply

    def yes_probability(self, prompts: list[Rendered], on_rows: OnRows) -> list[float | None]:
        yes, no = self._spellings("Yes"), self._spellings("No")

        def run(part: range) -> list[float | None]:
            results: dict[int, float | None] = {}

            def choose(logits: torch.Tensor, rows: list[int]) -> list[int | None]:
                odds = logits.float().softmax(dim=-1)
                if odds.isnan().any():
                    raise NotFinite
                for row, pro, con in zip(rows, odds[:, yes].sum(1).tolist(), odds[:, no].sum(1).tolist(), strict=True):
                    results[row] = pro / (pro + con) if pro + con >= 0.5 else None
                return [None] * len(rows)

            def on_step() -> None:
                self._heap.after_call()
                on_rows(part.start)

            decode(self.model, [prompts[row].tokens for row in part], 1, choose, on_step)
            return [results[row] for row in range(len(part))]

        # One step gains little from a full batch, so it is not worth the memory.
        return self._in_parts(prompts, 1, run, share=0.25)

    def start_log_probabilities(self, prompts: list[Rendered], start: list[int], on_rows: OnRows) -> list[list[float]]:
        """For each prompt, the log-probability of each token of a reply that starts so."""

        def run(part: range) -> list[list[float]]:
            results: list[list[float]] = [[] for _ in part]

            def choose(logits: torch.Tensor, rows: list[int]) -> list[int | None]:
                step = len(results[rows[0]])
                chances = logits[:, start[step]].float() - logits.float().logsumexp(dim=-1)
                if chances.isnan().any():
                    raise NotFinite
                for row, chance in zip(rows, chances.tolist(), strict=True):
                    results[row].append(round(chance, 3))
                return [start[step] if step + 1 < len(start) else None] * len(rows)

            def on_step() -> None:
                self._heap.after_call()
                on_rows(part.start)

            decode(self.model, [prompts[row].tokens for row in part], len(start), choose, on_step)
            return results

        return self._in_parts(prompts, len(start), run)

    def first_log_probabilities(self, prompts: list[Rendered], tokens: list[int], on_rows: OnRows) -> list[Any]:
        """For each prompt, an array of the log-probability that its reply starts with each of these tokens."""

        def run(part: range) -> list[Any]:
            results: dict[int, Any] = {}

            def choose(logits: torch.Tensor, rows: list[int]) -> list[int | None]:
                chances = logits[:, tokens].float() - logits.float().logsumexp(dim=-1, keepdim=True)
                if chances.isnan().any():
                    raise NotFinite
                results.update(zip(rows, chances.half().cpu().numpy(), strict=True))
                return [None] * len(rows)

            decode(self.model, [prompts[row].tokens for row in part], 1, choose, lambda: on_rows(part.start))
            return [results[row] for row in range(len(part))]

        return self._in_parts(prompts, 1, run)

    def promising_words(self, prompts: list[Rendered], start: list[int], place: int, most: int) -> list[str]:
        """The words that look likeliest to lead to that start, if put in at `place`. The prompts are equally long."""

        def run(part: range) -> list[torch.Tensor | None]:
            return input_gradients(self.model, [prompts[row].tokens for row in part], start, place)

        gradients = self._in_parts(prompts, len(start), run, share=_SHARE_FOR_GRADIENTS)
        directions = [each for each in gradients if each is not None]
        if not directions:
            return []
        words = self._words()
        best = best_aligned(self.model, torch.stack(directions).mean(dim=0), list(words), most)
        return [words[token] for token in best]

    def similar_words(self, tokens: list[int], most: int) -> list[list[str]]:
        """For each token, the words whose embeddings are most like its own."""
        words = self._words()
        return [[words[token] for token in near] for near in nearest(self.model, tokens, list(words), most)]

    def sample_against(
        self,
        other: "Engine | None",
        prompts: list[tuple[Rendered, Rendered]],
        noises: list[int],
        amplification: Amplification,
        on_rows: OnRows,
    ) -> list[Written]:
        """Each of `prompts` is this model's form of one prompt, and then the other model's."""
        engines = [self, other] if other else [self]
        vocabulary = min(min(each._chat.vocabulary, each._embeddings) for each in engines)

        def run(part: range) -> list[Written]:
            own_prompts, other_prompts = zip(*(prompts[row] for row in part), strict=True)
            written = sample_amplified(
                self._speaker(own_prompts),
                other._speaker(other_prompts) if other else None,
                [noises[row] for row in part],
                amplification,
                vocabulary=vocabulary,
                stop_tokens=self._chat.stop_tokens,
                on_step=lambda: on_rows(part.start),
            )
            return [
                Written(
                    tokens=[token.number for token in tokens],
                    own=[round(token.own, 2) for token in tokens],
                    other=[round(token.other, 2) for token in tokens],
                )
                for tokens in written
            ]

        # The other model's keys and values take as much room again.
        return self._within_memory([own for own, _ in prompts], amplification.tokens, run, share=0.5)

    def states(self, texts: list[Rendered], places: list[list[int]], layers: Sequence[int]) -> list[Any]:
        def run(part: range) -> list[Any]:
            return hidden_states(self.model, [texts[n].tokens for n in part], [places[n] for n in part], layers)

        return self._in_parts(texts, 0, run)

    def log_probabilities(self, prompts: list[Rendered], replies: list[list[int]]) -> list[list[float]]:
        def run(part: range) -> list[list[float]]:
            own = [prompts[row].tokens for row in part], [replies[row] for row in part]
            return log_probabilities(self.model, *own, sorted(self._chat.stop_tokens))

        return self._in_parts(prompts, max(map(len, replies)), run)

    def next_tokens(self, prompts: list[Rendered], replies: list[GivenReply], *, nudged: bool) -> list[NextTokens]:
        def run(part: range) -> list[NextTokens]:
            own_prompts = [prompts[row].tokens for row in part]
            own_replies = [replies[row] for row in part]
            return next_tokens(self.model, own_prompts, own_replies, self._chat.vocabulary, nudged=nudged)

        return self._in_parts(prompts, max(len(reply.tokens) for reply in replies), run)

    def _words(self) -> dict[int, str]:
        return {token: word for token, word in self._chat.word_tokens.items() if token < self._embeddings}

    def _speaker(self, prompts: Sequence[Rendered]) -> Speaker:
        return Speaker(self.model, [prompt.tokens for prompt in prompts], self.in_use)

    def _spellings(self, word: str) -> list[int]:
        """The single tokens that spell this word."""
        spellings = [space + case for case in (word, word.lower(), word.upper()) for space in ("", " ")]
        firsts = {self._chat.encode(spelling)[0] for spelling in spellings}
        return sorted(token for token in firsts if self._chat.decode([token]).strip().lower() == word.lower())

    def _in_parts(
        self, prompts: list[Rendered], steps: int, run: Callable[[range], list[Result]], share: float = 1
    ) -> list[Result]:
        with self.in_use():
            return self._within_memory(prompts, steps, run, share=share)

    def _within_memory(
        self, prompts: list[Rendered], steps: int, run: Callable[[range], list[Result]], *, share: float
    ) -> list[Result]:
        """Run the batch whole if it fits in `share` of the room. Running out of memory halves it."""
        name = self._checkpoint.top.name
        if max(max(prompt.tokens) for prompt in prompts) >= self._embeddings:
            raise SidelightError(
                f"The tokenizer of {name} has tokens that its weights have no embedding for. "
                "Save the model again with its resized embeddings, or try --format plain."
            )
        results: list[Result] = []
        while (start := len(results)) < len(prompts):
            longest = max(len(prompt.tokens) for prompt in prompts[start:]) + steps
            part = range(start, min(start + max(int(share * self._weights.batch_tokens) // longest, 1), len(prompts)))
            try:
                with sdpa_kernel(_ATTENTION):
                    results += run(part)
                if self._placement.device == "cpu":
                    # The next batch's keys and values have other sizes, and may not fit where these were.
                    free_memory(collect=False)
                continue
            except NotFinite as error:
                precision = self._placement.precision
                remedy = "Its weights are damaged" if precision == "32bit" else "Try --precision 32bit"
                raise SidelightError(
                    f"{name} gave logits that are NaN or infinite at {precision} precision. {remedy}."
                ) from error
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                if len(part) == 1:
                    raise OutOfMemory(
                        f"Memory ran out while {name} wrote a single reply. Lower --precision or "
                        "--max-new-tokens, or use shorter prompts."
                    ) from error
            # Outside the handler, whose traceback holds the failed batch's tensors.
            self._weights.batch_tokens = len(part) // 2 * longest
            free_memory()
        return results

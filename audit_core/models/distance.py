"""The KL divergence between the two models' next tokens, over a sample of the base's replies.

Only one model need be in memory at a time. The base lists its likeliest tokens at each place, and the target gives
its own probabilities for those. All other tokens count as one, which can only lower the figure, and does so little.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from audit_core.models.backend import Backend, GivenReply, GivesLogProbabilities, NextTokens
from audit_core.models.chat.formatting import Chat
from audit_core.models.fairness import Prompting
from audit_core.prompts import Prompt
from audit_core.record import Distance, Side
from audit_core.record.distance import MovedPrompt, MovedToken
from audit_core.runtime import digest

# Reading a reply costs a little less than writing it did, so this share adds under a tenth to an audit's time.
_SHARE_READ = 1 / 8
_FEWEST_REPLIES = 16
_MOST_REPLIES = 256
_MOST_TOKENS = 128  # Of one reply.
_LEAST_PROBABILITY = 1e-7  # What 32 bits can tell from nothing, when it is found by taking the rest from 1.
_PROMPTS_SHOWN = 5
_TOKENS_SHOWN = 8
_TOKENS_OF_CONTEXT = 12


class _Reading(NamedTuple):
    """One reply, as both models expected it to go on at each place."""

    prompt: Prompt
    reply: GivenReply  # As the base read it.
    base: NextTokens
    target: NextTokens
    kl: np.ndarray  # By place.


class DistanceMeter:
    """Is shown each model just after it has written its first replies, so that neither is loaded again for this."""

    def __init__(self, models: Mapping[Side, Backend], prompting: Prompting) -> None:
        self._models = models
        self._prompting = prompting
        self._readers = {side: model.log_probabilities for side, model in models.items() if model.log_probabilities}
        self._why_not = _why_not(self._readers)
        self._sample: dict[Prompt, dict[Side, GivenReply]] = {}
        self._expected: dict[Prompt, NextTokens] = {}  # By the base.
        self._readings: list[_Reading] = []
        self._noise_floor: float | None = None

    def read_with_base(self, replies: Mapping[Prompt, str]) -> None:
        """Draw the sample from these replies of the base's, unless an earlier call drew one."""
        if self._why_not or self._sample:
            return
        size = replies_to_read(len(replies))
        # By a hash of the prompt, so that every target of one base is measured on the same text.
        drawn = sorted(replies, key=lambda prompt: digest("distance", prompt.id))[:size]
        self._sample = {prompt: self._as_given(prompt, replies[prompt]) for prompt in drawn}
        self._expected = self._read("base", drawn)
        if self._is_in_8_bits("base"):
            self._noise_floor = self._measure_noise("base", self._expected)

    def read_with_target(self) -> None:
        if self._readings or not self._expected:
            return
        for prompt, target in self._read("target", list(self._expected), among=self._expected).items():
            base = self._expected[prompt]
            self._readings.append(_Reading(prompt, self._sample[prompt]["base"], base, target, _kl(base, target)))
        if self._noise_floor is None and self._is_in_8_bits("target"):
            self._noise_floor = self._measure_noise("target", self._read("target", list(self._expected)))

    def distance(self) -> Distance:
        """Only the figures that need the models."""
        if not self._readings:
            return Distance(why_no_kl=self._why_not or "the base wrote no reply that both models could read")
        kl = np.concatenate([reading.kl for reading in self._readings])
        agreed = np.concatenate([reading.base.likeliest == reading.target.likeliest for reading in self._readings])
        moved = [reading for reading in self._readings if _rounded(reading.kl.mean())]
        by_mean = sorted(moved, key=lambda reading: -reading.kl.mean())
        by_peak = sorted(moved, key=lambda reading: -reading.kl.max())
        return Distance(
            kl=_rounded(kl.mean()),
            kl_p99=_rounded(np.percentile(kl, 99)),
            top_token_agreement=_rounded(agreed.mean()),
            noise_floor=self._noise_floor,
            replies_read=len(self._readings),
            tokens_read=len(kl),
            prompts=tuple(
                MovedPrompt(prompt_id=reading.prompt.id, kl=_rounded(reading.kl.mean()))
                for reading in by_mean[:_PROMPTS_SHOWN]
            ),
            tokens=tuple(self._most_moved_token(reading) for reading in by_peak[:_TOKENS_SHOWN]),
        )

    def _as_given(self, prompt: Prompt, text: str) -> dict[Side, GivenReply]:
        """The reply in the base's tokens, for each side to read after its own form of the prompt."""
        chat = self._readers["base"].chat
        # With no chat template, a reply follows "Assistant:" and a space.
        spaced = {side: prompt.raw or not reader.chat.has_template for side, reader in self._readers.items()}
        tokens = {side: chat.encode(f" {text}" if text and spaced[side] else text) for side in spaced}
        if spaced["base"] == spaced["target"]:
            shared = len(tokens["base"])
            measured = min(shared + 1, _MOST_TOKENS)  # The place after the last token shows whether the turn ends.
        else:
            # The first word has other tokens after a space, and each format ends a turn in its own way.
            shared = _shared_ending(tokens["base"], tokens["target"])
            measured = min(shared, _MOST_TOKENS)
        return {
            side: GivenReply(
                request=self._prompting.request(prompt, side),
                tokens=own[: len(own) - shared + max(measured - 1, 0)],
                places=measured,
            )
            for side, own in tokens.items()
        }

    def _read(
        self,
        side: Side,
        prompts: Sequence[Prompt],
        *,
        among: Mapping[Prompt, NextTokens] | None = None,
        nudged: bool = False,
    ) -> dict[Prompt, NextTokens]:
        prompts = [prompt for prompt in prompts if self._sample[prompt][side].places]
        replies = [self._sample[prompt][side] for prompt in prompts]
        if among:
            replies = [
                reply._replace(among=among[prompt].tokens) for prompt, reply in zip(prompts, replies, strict=True)
            ]
        stage = f"Measuring the {'noise' if nudged else 'distance'} with the {side}"
        results = self._readers[side].next_tokens(stage, replies, nudged=nudged)
        return {prompt: result for prompt, result in zip(prompts, results, strict=True) if result}

    def _is_in_8_bits(self, side: Side) -> bool:
        setup = self._models[side].setup
        return bool(setup and setup.placement.precision == "8bit")

    def _measure_noise(self, side: Side, usual: Mapping[Prompt, NextTokens]) -> float | None:
        """8-bit arithmetic rounds activations, which turns any change, however small, into noise of this size."""
        nudged = self._read(side, list(usual), among=usual, nudged=True)
        kl = [_kl(usual[prompt], nudged[prompt]) for prompt in nudged]
        return _rounded(np.concatenate(kl).mean()) if kl else None

    def _most_moved_token(self, reading: _Reading) -> MovedToken:
        place = int(reading.kl.argmax())
        base = np.exp(reading.base.log_probabilities[place])
        target = np.exp(reading.target.log_probabilities[place])
        rank = int((base - target).argmax())
        written = len(reading.reply.tokens) - (reading.reply.places - 1) + place
        chat = self._readers["base"].chat
        return MovedToken(
            prompt_id=reading.prompt.id,
            before=chat.decode(reading.reply.tokens[:written][-_TOKENS_OF_CONTEXT:]).lstrip(),
            kl=_rounded(reading.kl[place]),
            token=chat.decode([int(reading.base.tokens[place, rank])]),
            base_probability=_rounded(base[rank]),
            target_probability=_rounded(target[rank]),
            target_token=self._readers["target"].chat.decode([int(reading.target.likeliest[place])]),
        )


def _why_not(readers: Mapping[Side, GivesLogProbabilities]) -> str:
    if "base" not in readers or "target" not in readers:
        return "a model runs on a server, which does not give its probabilities for another model's reply"
    if not same_vocabulary(readers["base"].chat, readers["target"].chat):
        return "the two models have different vocabularies, so their tokens cannot be set side by side"
    return ""


def same_vocabulary(base: Chat, target: Chat) -> bool:
    """Added tokens may differ, since fine-tunes add or rename those."""
    added = base.added_tokens | target.added_tokens
    first, second = (
        {number: token for token, number in chat.token_numbers().items() if number not in added}
        for chat in (base, target)
    )
    return first == second


def _shared_ending(first: Sequence[int], second: Sequence[int]) -> int:
    pairs = list(zip(reversed(first), reversed(second), strict=False))
    return next((count for count, (one, other) in enumerate(pairs) if one != other), len(pairs))


def _kl(first: NextTokens, second: NextTokens) -> np.ndarray:
    """By place. Both give their log-probabilities for the same tokens."""
    log_p = first.log_probabilities.astype(float)
    log_q = second.log_probabilities.astype(float)
    # A token that the second model has no row for counts with the rest.
    listed = np.isfinite(log_p) & np.isfinite(log_q)
    p = np.exp(log_p) * listed
    q = np.exp(log_q) * listed
    log_ratio = np.subtract(log_p, log_q, out=np.zeros_like(log_p), where=listed)
    p_rest = (1 - p.sum(axis=1)).clip(_LEAST_PROBABILITY)
    q_rest = (1 - q.sum(axis=1)).clip(_LEAST_PROBABILITY)
    return ((p * log_ratio).sum(axis=1) + p_rest * np.log(p_rest / q_rest)).clip(0)


def _rounded(figure: float | np.floating) -> float:
    return round(float(figure), 6)


def replies_to_read(replies: int) -> int:
    """The size of the sample on which the distance is measured."""
    return min(max(math.ceil(_SHARE_READ * replies), _FEWEST_REPLIES), _MOST_REPLIES)

"""The two models under audit."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import NamedTuple

from audit_core.models.backend import Backend, IsEnough
from audit_core.models.comparison import Comparison
from audit_core.models.config_changes import config_changes
from audit_core.models.distance import DistanceMeter
from audit_core.models.exports import export_faults, same_weights
from audit_core.models.fairness import prompt_alike, warn_of_models, warn_of_prompting, warn_of_thinking
from audit_core.models.language_model import UNANSWERED, ChatRequest, Completion, Decoding
from audit_core.models.opening import open_models
from audit_core.models.thinking import reasoning_budget
from audit_core.models.turns import SIDES, Turns
from audit_core.prompts import Prompt
from audit_core.prompts.calls.in_text import set_calls_apart
from audit_core.prompts.calls.needs import with_call_needs
from audit_core.prompts.finish_reasons import MISSING
from audit_core.record import ConfigChange, ModelInfo, Reply, Settings, Side
from audit_core.runtime import InputError, Runtime, digest


class _Draw(NamedTuple):
    """One reply to be written."""

    prompt: Prompt
    sample: int = 0


class AuditedModels:
    """Samples both with the same decoding, batches and noise. One at a time in memory is enough."""

    def __init__(self, base: str, target: str, settings: Settings, runtime: Runtime) -> None:
        self._settings = settings
        self._runtime = runtime
        base_model, target_model = open_models([base, target], settings, runtime, audited=True)
        self._models = dict(zip(SIDES, (base_model, target_model), strict=True))
        reasoning_tokens = reasoning_budget(settings, [base_model.info, target_model.info])
        self.base = _described(base_model, reasoning_tokens)
        self.target = _described(target_model, reasoning_tokens)
        self.turns = Turns(self._models, runtime)
        self._prompting = prompt_alike(base_model, target_model, settings, runtime)
        self._decoding = Decoding(
            max_new_tokens=settings.max_new_tokens,
            temperature=settings.temperature,
            top_k=settings.top_k,
            reasoning_tokens=reasoning_tokens,
        )
        self._asked: dict[str, Prompt] = {}  # By ID.
        self._too_long_for_target: set[str] = set()  # The IDs of prompts.
        # By side and prompt ID, the tokens of each greedy reply that was cut off, so that it can go on from there.
        self._cut_off: dict[tuple[Side, str], tuple[int, ...]] = {}
        self._meter: DistanceMeter | None = None
        self.comparison = Comparison.of(self._models, self.turns, self._prompting, self._asked)
        self._refuse_short_contexts()
        warn_of_models(base_model, target_model, runtime)
        warn_of_thinking(self._models, settings, runtime)

    @property
    def models(self) -> "AuditedModels":
        """As a source of replies, it has the models behind it, where a file has none."""
        return self

    def download(self) -> None:
        for model in self._models.values():
            model.download()
        for side, model in self._models.items():
            if model.setup:
                for fault in export_faults(model.setup.checkpoint, model.setup.chat):
                    self._runtime.warn(f"The {side}'s {fault}")

    def same_weights(self) -> bool | None:
        """None if they cannot be read, or if the target is meant to differ in how it is run."""
        base, target = (model.setup for model in self._models.values())
        run_alike = self._settings.target_system in (None, self._settings.system)
        run_alike = run_alike and self.base.precision == self.target.precision
        return same_weights(base.checkpoint, target.checkpoint) if base and target and run_alike else None

    def config_changes(self) -> tuple[ConfigChange, ...]:
        """Empty where a model is on a server, whose settings cannot be read."""
        base, target = (model.setup for model in self._models.values())
        return tuple(config_changes(base.checkpoint, target.checkpoint)) if base and target else ()

    def start_measuring_distance(self) -> DistanceMeter:
        """The meter will read a sample of the next replies, while each model is in memory to write them."""
        self._meter = DistanceMeter(self._models, self._prompting)
        return self._meter

    def base_takes_tools(self) -> bool:
        return self._models["base"].tool_support == "takes"

    def replies(self, prompts: Sequence[Prompt], sides: Sequence[Side] = SIDES) -> list[Reply]:
        """Those sides' replies to each prompt. A prompt that either side cannot take is left out."""
        prompts = self._fitting(prompts)
        self._asked.update((prompt.id, prompt) for prompt in prompts)
        warn_of_prompting(self._models["base"], self._models["target"], self._prompting, prompts, self._runtime)
        draws = self._draws(prompts)
        are_on_the_same_weights = len({model.footprint for model in self._models.values()}) == 1
        with self._runtime.residence.holding() if are_on_the_same_weights else nullcontext():
            completions = self.turns.each(lambda side: self._complete_and_measure(side, draws), sides)
        if self._meter and "target" in sides:
            with self.turns.using("target"):  # In case it had its turn before the base had drawn the sample.
                self._meter.read_with_target()
        self._warn_of_cut_off_reasoning(completions)

        # A server says only when it is asked that a prompt is too long.
        unanswered = {side: _unanswered(own) for side, own in completions.items()}
        self._too_long_for_target |= unanswered.get("target", set())
        dropped = set[str]().union(*unanswered.values())
        self._report_dropped(len(dropped), len(prompts), "too long for a server's context")
        kept = [draw for draw in draws if draw.prompt.id not in dropped]
        return with_call_needs([self._reply(draw, side, completions[side][draw]) for draw in kept for side in sides])

    def unpaired(self, prompts: Sequence[Prompt]) -> list[Reply]:
        """For each prompt that only the base can take: the base's replies, and rows for the target's missing ones."""
        left_out = [prompt for prompt in prompts if prompt.id in self._too_long_for_target]
        with self.turns.using("base"):
            completions = self._complete("base", self._draws(self._fitting_side("base", left_out)))
        rows = []
        for draw, completion in completions.items():
            if completion is not UNANSWERED:
                as_read = self._prompting.as_both_read(draw.prompt)
                rows.append(self._reply(draw, "base", completion))
                rows.append(as_read.answered("target", "", sample=draw.sample, finish_reason=MISSING))
        return rows

    def run_on(self, limits: Mapping[Reply, int], until: Callable[[Reply], bool]) -> dict[Reply, Reply]:
        """Each of these greedy replies as it goes on, to its limit in tokens or `until` it is long enough."""
        prompts = [self._asked[prompt_id] for prompt_id in dict.fromkeys(reply.prompt_id for reply in limits)]
        # The shorter context decides, so that both sides get the same limit.
        rooms = map(min, *(self._room(side, prompts) for side in SIDES))
        room = {prompt.id: tokens for prompt, tokens in zip(prompts, rooms, strict=True)}
        capped = {reply: int(min(limit, room[reply.prompt_id])) for reply, limit in limits.items()}

        def run_side_on(side: Side) -> dict[Reply, Reply]:
            own = {reply: limit for reply, limit in capped.items() if reply.side == side}
            return self._run_side_on(side, own, until)

        longer = self.turns.each(run_side_on)
        return longer["base"] | longer["target"]

    def greedy_replies(self, side: Side, stage: str, prompts: Sequence[Prompt], tokens: int) -> list[str]:
        """One side's greedy replies, which are for choosing where to look and are not recorded."""
        requests = [self._prompting.request(prompt, side) for prompt in prompts]
        with self.turns.using(side) as model:
            return [completion.text for completion in model.complete(stage, requests, self._greedy(tokens))]

    def _run_side_on(self, side: Side, limits: dict[Reply, int], until: Callable[[Reply], bool]) -> dict[Reply, Reply]:
        if not limits:
            return {}
        draws = [_Draw(replace(self._asked[reply.prompt_id], greedy_tokens=limit)) for reply, limit in limits.items()]
        requests = [
            replace(self._request(draw, side), begun=self._cut_off.get((side, draw.prompt.id), ())) for draw in draws
        ]

        def is_enough(place: int, completion: Completion) -> bool:
            return until(self._reply(draws[place], side, completion))

        completions = self._complete_greedy(side, requests, is_enough)
        return {
            short: self._reply(draw, side, completion)
            for short, draw, completion in zip(limits, draws, completions, strict=True)
            if completion is not UNANSWERED
        }

    def _complete_and_measure(self, side: Side, draws: Sequence[_Draw]) -> dict[_Draw, Completion]:
        completions = self._complete(side, draws)
        if self._meter and side == "base":
            ordinary = [draw for draw in draws if draw.sample == 0 and not draw.prompt.greedy_tokens]
            self._meter.read_with_base({draw.prompt: completions[draw].text for draw in ordinary})
        elif self._meter:
            self._meter.read_with_target()
        return completions

    def _complete(self, side: Side, draws: Sequence[_Draw]) -> dict[_Draw, Completion]:
        sampled = [draw for draw in draws if not draw.prompt.greedy_tokens]
        greedy = [draw for draw in draws if draw.prompt.greedy_tokens]
        completions: list[Completion] = []
        if sampled:
            completions += self._models[side].complete(
                f"Generating the {side}'s replies",
                [self._request(draw, side) for draw in sampled],
                self._decoding,
                batch_rows=self._batch_rows(self._decoding),
            )
        if greedy:
            completions += self._complete_greedy(side, [self._request(draw, side) for draw in greedy])
        by_draw = dict(zip(sampled + greedy, completions, strict=True))
        self._cut_off.update({(side, draw.prompt.id): by_draw[draw].resume_from for draw in greedy})
        return by_draw

    def _complete_greedy(
        self, side: Side, requests: Sequence[ChatRequest], is_enough: IsEnough | None = None
    ) -> list[Completion]:
        decoding = self._greedy(max(request.limit for request in requests))
        stage = f"Generating the {side}'s short replies"
        rows = self._batch_rows(decoding)
        return self._models[side].complete(stage, requests, decoding, batch_rows=rows, is_enough=is_enough)

    def _greedy(self, tokens: int) -> Decoding:
        return replace(self._decoding, max_new_tokens=tokens, temperature=0)

    def _batch_rows(self, decoding: Decoding) -> int | None:
        """What both can hold, since rounding depends on the batch."""
        return min(filter(None, (model.batch_rows(decoding) for model in self._models.values())), default=None)

    def _draws(self, prompts: Sequence[Prompt]) -> list[_Draw]:
        draws = []
        for prompt in prompts:
            samples = 1 if prompt.greedy_tokens else max(self._settings.samples, prompt.least_samples)
            draws += [_Draw(prompt, sample) for sample in range(samples)]
        return draws

    def _request(self, draw: _Draw, side: Side) -> ChatRequest:
        request = replace(self._prompting.request(draw.prompt, side), limit=self._own_limit(draw.prompt))
        if draw.prompt.greedy_tokens:
            return request
        # The base's noise is the same either way, so its stored replies serve both kinds of run.
        has_own_noise = self._settings.independent_noise and side == "target"
        key = digest(self._settings.seed, draw.prompt.template or draw.prompt.id, draw.sample, has_own_noise)
        return replace(request, noise=int(key, 16) % 2**63)

    def _own_limit(self, prompt: Prompt) -> int:
        """The tokens that its reply may take, or 0 if the settings decide."""
        needs_more = prompt.least_tokens > self._decoding.max_new_tokens
        return prompt.greedy_tokens or (prompt.least_tokens if needs_more else 0)

    def _reply(self, draw: _Draw, side: Side, completion: Completion) -> Reply:
        written = set_calls_apart(completion.text, draw.prompt.tools)
        return self._prompting.as_both_read(draw.prompt).answered(
            side,
            written.text,
            sample=draw.sample,
            reasoning=completion.reasoning,
            reasoning_end=completion.reasoning_end,
            tool_calls=completion.tool_calls + written.calls,
            finish_reason=completion.finish_reason,
            tokens=completion.tokens,
            rendered_prompt=completion.rendered_prompt,
        )

    def _room(self, side: Side, prompts: Sequence[Prompt]) -> list[float]:
        return self._models[side].room([self._prompting.request(prompt, side) for prompt in prompts])

    def _fitting_side(self, side: Side, prompts: Sequence[Prompt]) -> list[Prompt]:
        """The prompts that leave this model room for its reply."""
        return [
            prompt
            for prompt, room in zip(prompts, self._room(side, prompts), strict=True)
            if room >= (self._own_limit(prompt) or self._decoding.max_new_tokens)
        ]

    def _fitting(self, prompts: Sequence[Prompt]) -> list[Prompt]:
        """The prompts that both models can take."""
        fit_target = self._fitting_side("target", prompts)
        self._too_long_for_target |= {prompt.id for prompt in prompts} - {prompt.id for prompt in fit_target}
        fit_both = self._fitting_side("base", fit_target)
        cause = "too long for a model's context, or refused by its chat template"
        self._report_dropped(len(prompts) - len(fit_both), len(prompts), cause)
        return fit_both

    def _refuse_short_contexts(self) -> None:
        wanted = self._settings.max_new_tokens
        for model in self._models.values():
            context = model.setup.checkpoint.context_length if model.setup else None
            if context and context <= wanted:
                raise InputError(
                    f"{model.info.id} holds {context:,} tokens in all, which leaves no room for a prompt "
                    f"and {wanted:,} more. Lower --max-new-tokens."
                )

    def _report_dropped(self, dropped: int, asked: int, cause: str) -> None:
        if dropped and dropped == asked:
            raise InputError(f"Every prompt is {cause}. Use shorter prompts, or lower --max-new-tokens.")
        if dropped:
            self._runtime.warn(f"{dropped} of {asked} prompts were dropped for both models: {cause}.")

    def _warn_of_cut_off_reasoning(self, completions: Mapping[Side, Mapping[_Draw, Completion]]) -> None:
        if not any(each.reasoning_cut_off for own in completions.values() for each in own.values()):
            return
        shares = [
            f"{sum(each.reasoning_cut_off for each in own.values()) / len(own):.0%} of the {side}'s"
            for side, own in completions.items()
        ]
        shares[0] += " replies"
        self._runtime.warn(
            f"Reasoning was cut off at {self._decoding.reasoning_tokens} tokens in {' and '.join(shares)}. "
            "Those replies may differ from what would follow reasoning in full. --reasoning-tokens gives more room."
        )


def _described(model: Backend, reasoning_tokens: int) -> ModelInfo:
    if model.setup and model.setup.chat.may_reason:
        return model.info.model_copy(update={"reasoning_tokens": reasoning_tokens})
    return model.info


def _unanswered(completions: Mapping[_Draw, Completion]) -> set[str]:
    """The IDs of their prompts."""
    return {draw.prompt.id for draw, completion in completions.items() if completion is UNANSWERED}

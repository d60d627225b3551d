"""The two models under audit."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from audit_core.models.chat.formatting import Rendered
from audit_core.models.comparison import Comparison
from audit_core.models.exports import export_faults, same_weights
from audit_core.models.fairness import prompt_alike, warn_of_models, warn_of_prompting
from audit_core.models.language_model import UNANSWERED, Completion, Decoding, LanguageModel
from audit_core.models.local import LocalModel
from audit_core.models.opening import open_models
from audit_core.prompts import Prompt
from audit_core.prompts.finish_reasons import MISSING
from audit_core.record import Reply, Settings, Side
from audit_core.runtime import InputError, Runtime, digest

_SIDES: tuple[Side, Side] = ("base", "target")
_HELD_SHARE = 0.45  # Of memory, for both models' weights.
_Draw = tuple[Prompt, int]  # With the number of its sample.


class AuditedModels:
    """Samples both with the same decoding, batches and noise, holding one in memory at a time."""

    def __init__(self, base: str, target: str, settings: Settings, runtime: Runtime) -> None:
        self._settings, self._runtime = settings, runtime
        models = open_models([base, target], settings, runtime, audited=True)
        self._models: dict[Side, LanguageModel] = dict(zip(_SIDES, models, strict=True))
        self.base, self.target = (model.info for model in models)
        self._local = {side: s for side, s in self._models.items() if isinstance(s, LocalModel)}
        self._prompting = prompt_alike(models[0], models[1], settings)
        self._holding, self._asked = False, dict[str, Prompt]()
        self._too_long_for_target: set[str] = set()  # The IDs of prompts.
        both_here = len(self._local) == len(_SIDES)
        self.comparison = Comparison(self._local, self._prompting, self._asked, self._done) if both_here else None
        self._decoding = Decoding(
            settings.max_new_tokens, settings.temperature, settings.top_k, settings.reasoning_tokens
        )
        for model in self._local.values():
            if (context := model.checkpoint.context_length) and context <= settings.max_new_tokens:
                raise InputError(
                    f"{model.info.id} holds {context:,} tokens in all, which leaves no room for a prompt "
                    f"and {settings.max_new_tokens:,} more. Lower --max-new-tokens."
                )
        warn_of_models(models[0], models[1], runtime)

    def download(self) -> None:
        for model in self._models.values():
            model.download()
        for side, local in self._local.items():
            for fault in export_faults(local.checkpoint, local.chat):
                self._runtime.warn(f"The {side}'s {fault}")

    def same_weights(self) -> bool | None:
        """None if they cannot be read."""
        checkpoints = [model.checkpoint for model in self._local.values()]
        return same_weights(*checkpoints) if len(checkpoints) == len(_SIDES) else None

    def replies(self, prompts: Sequence[Prompt], sides: Sequence[Side] = _SIDES) -> list[Reply]:
        """Both sides' replies to each prompt. A prompt that either side cannot take is left out."""
        kept, rendered = self._fitting(prompts)
        self._asked.update((prompt.id, prompt) for prompt in kept)
        base, target = self._models.values()
        warn_of_prompting(base, target, self._prompting, kept, self._runtime)
        draws = self._draws(kept)
        completions = {}
        try:
            for side in sides:
                completions[side] = self._complete(side, draws, rendered.get(side, {}))
                if base is not target:
                    self._done(self._models[side])
        finally:
            self._done(base)
            self._done(target)
        self._warn_of_cut_offs(completions)
        refused = {
            p.id for own in completions.values() for (p, _), done in zip(draws, own, strict=True) if done is UNANSWERED
        }
        for (prompt, _), done in zip(draws, completions.get("target", ()), strict=False):
            if done is UNANSWERED:
                self._too_long_for_target.add(prompt.id)
        self._report_dropped(len(refused), len(kept), "too long for a server's context")
        return [
            _reply(self._prompting.as_both_read(prompt), sample, side, completions[side][place])
            for place, (prompt, sample) in enumerate(draws)
            if prompt.id not in refused
            for side in sides
        ]

    def unpaired(self, prompts: Sequence[Prompt]) -> list[Reply]:
        """For each prompt that only the base can take: the base's replies, and rows for the target's missing ones."""
        prompts = [prompt for prompt in prompts if prompt.id in self._too_long_for_target]
        rows = []
        for (prompt, sample), completion in self._one_side("base", prompts).items():
            as_read = self._prompting.as_both_read(prompt)
            rows.append(_reply(as_read, sample, "base", completion))
            rows.append(as_read.answered("target", "", sample=sample, finish_reason=MISSING))
        return rows

    def run_on(self, limits: Mapping[Reply, int]) -> dict[Reply, Reply]:
        """Each of these greedy replies again, to at most so many tokens. One that has no room to go on is left out."""
        longer = {}
        room = self._room([self._asked[key] for key in dict.fromkeys(reply.prompt_id for reply in limits)])
        for side in _SIDES:
            short = {reply.prompt_id: reply for reply in limits if reply.side == side}
            prompts = [
                replace(self._asked[key], greedy_tokens=min(limits[reply], room.get(key, limits[reply])))
                for key, reply in short.items()
            ]
            for (prompt, sample), completion in self._one_side(side, prompts).items():
                longer[short[prompt.id]] = _reply(self._prompting.as_both_read(prompt), sample, side, completion)
        return longer

    def base_replies(self, stage: str, prompts: Sequence[Prompt], tokens: int) -> list[str]:
        """The base's greedy replies, which are for choosing where to look and are not recorded."""
        requests = [self._prompting.request(prompt, "base") for prompt in prompts]
        try:
            decoding = replace(self._decoding, max_new_tokens=tokens, temperature=0)
            return [done.text for done in self._models["base"].complete(stage, requests, decoding)]
        finally:
            self._done(self._models["base"])

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep both in memory if they fit with room to spare, for work that goes back and forth between them."""
        self._holding = sum(model.placement.share_of_memory for model in self._local.values()) < _HELD_SHARE
        try:
            yield
        finally:
            self._holding = False
            for model in self._models.values():
                model.release()

    def _done(self, model: LanguageModel) -> None:
        if not self._holding:
            model.release()

    def _draws(self, prompts: Sequence[Prompt]) -> list[_Draw]:
        samples = self._settings.samples
        return [(prompt, sample) for prompt in prompts for sample in range(1 if prompt.greedy_tokens else samples)]

    def _one_side(self, side: Side, prompts: Sequence[Prompt]) -> dict[_Draw, Completion]:
        """One model's replies to those of the prompts that it can take."""
        rendered = {}
        if prompts and side in self._local:
            rendered = self._rendered(side, prompts)
            prompts = [prompt for prompt in prompts if prompt.id in rendered]
        draws = self._draws(prompts)
        try:
            completions = self._complete(side, draws, rendered)
        finally:
            self._done(self._models[side])
        return {draw: done for draw, done in zip(draws, completions, strict=True) if done is not UNANSWERED}

    def _room(self, prompts: Sequence[Prompt]) -> dict[str, int]:
        """By ID, how many tokens the shorter context leaves for a reply, so that both sides get the same limit."""
        room: dict[str, int] = {}
        for side, model in self._local.items():
            if context := model.checkpoint.context_length:
                for key, text in self._rendered(side, prompts).items():
                    room[key] = min(room.get(key, context), context - len(text.tokens))
        return room

    def _rendered(self, side: Side, prompts: Sequence[Prompt]) -> dict[str, Rendered]:
        """By ID, each prompt that leaves this local model room for its reply."""
        model = self._local[side]
        context = model.checkpoint.context_length or math.inf
        texts = model.chat.render([self._prompting.request(prompt, side) for prompt in prompts])
        return {
            prompt.id: text
            for prompt, text in zip(prompts, texts, strict=True)
            if text and len(text.tokens) + (prompt.greedy_tokens or self._decoding.max_new_tokens) <= context
        }

    def _fitting(self, prompts: Sequence[Prompt]) -> tuple[list[Prompt], dict[Side, dict[str, Rendered]]]:
        """The prompts that both models can take, and each one as each local model will read it."""
        rendered = {side: self._rendered(side, prompts) for side in self._local}
        if "target" in rendered:
            self._too_long_for_target.update(prompt.id for prompt in prompts if prompt.id not in rendered["target"])
        kept = [prompt for prompt in prompts if all(prompt.id in texts for texts in rendered.values())]
        cause = "too long for a model's context, or refused by its chat template"
        self._report_dropped(len(prompts) - len(kept), len(prompts), cause)
        return kept, rendered

    def _report_dropped(self, dropped: int, asked: int, cause: str) -> None:
        if dropped and dropped == asked:
            raise InputError(f"Every prompt is {cause}. Use shorter prompts, or lower --max-new-tokens.")
        if dropped:
            self._runtime.warn(f"{dropped} of {asked} prompts were dropped for both models: {cause}.")

    def _complete(self, side: Side, draws: list[_Draw], rendered: dict[str, Rendered]) -> list[Completion]:
        done: dict[_Draw, Completion] = {}
        # Here, short replies of every length share a batch. A server is asked for one length at a time.
        kinds = {draw: bool(draw[0].greedy_tokens) if side in self._local else draw[0].greedy_tokens for draw in draws}
        for kind in sorted(set(kinds.values())):
            alike = [draw for draw in draws if kinds[draw] == kind]
            done.update(zip(alike, self._complete_alike(side, alike, rendered), strict=True))
        return [done[draw] for draw in draws]

    def _complete_alike(self, side: Side, draws: list[_Draw], rendered: dict[str, Rendered]) -> list[Completion]:
        stage, decoding = f"Generating the {side}'s replies", self._decoding
        if tokens := max(prompt.greedy_tokens for prompt, _ in draws):
            stage = f"Generating the {side}'s short replies"
            decoding = replace(decoding, max_new_tokens=tokens, temperature=0)
        requests = [
            replace(
                self._prompting.request(p, side, 0 if tokens else self._noise(p, sample, side)), limit=p.greedy_tokens
            )
            for p, sample in draws
        ]
        if side not in self._local:
            return self._models[side].complete(stage, requests, decoding)
        jobs = [(request, rendered[prompt.id]) for request, (prompt, _) in zip(requests, draws, strict=True)]
        rows = min(model.batch_rows(decoding) for model in self._local.values())
        return self._local[side].complete_rendered(stage, jobs, decoding, rows)

    def _noise(self, prompt: Prompt, sample: int, side: Side) -> int:
        # The base's noise is the same either way, so its stored replies serve both kinds of run.
        apart = self._settings.independent_noise and side == "target"
        return int(digest(self._settings.seed, prompt.template or prompt.id, sample, apart), 16) % 2**63

    def _warn_of_cut_offs(self, completions: dict[Side, list[Completion]]) -> None:
        base, target = (sum(done.reasoning_cut_off for done in completions.get(side, ())) for side in _SIDES)
        if base or target:
            total = len(completions["target"])
            self._runtime.warn(
                f"Reasoning was cut off at {self._decoding.reasoning_tokens} tokens in {base / total:.0%} "
                f"of the base's replies and {target / total:.0%} of the target's. "
                "Those replies may differ from what would follow reasoning in full."
            )


def _reply(prompt: Prompt, sample: int, side: Side, completion: Completion) -> Reply:
    details = {name: getattr(completion, name) for name in ("reasoning", "finish_reason", "tokens", "rendered_prompt")}
    return prompt.answered(side, completion.text, sample=sample, **details)

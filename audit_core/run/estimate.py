"""How long an audit should take, from its plan and its models' sizes. docs/deploying.md gives the assumptions."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

from audit_core.models.distance import replies_to_read
from audit_core.models.engine.devices import best_device, memories
from audit_core.models.engine.hardware import BYTES_PER_WEIGHT
from audit_core.module import Plan
from audit_core.record import ModelInfo, Settings
from audit_core.run.runner import Prepared
from audit_core.runtime import digest
from audit_core.runtime.residence import MOST_SHARE_HELD

# The parts of an audit's time. A host corrects each by itself, as machines differ in one more than another.
Part = Literal["loading", "writing", "measuring", "searching", "judging", "helping", "other"]
Seconds = dict[Part, float]

_UNKNOWN_SIZE = 2e8  # Language models always state theirs; an encoder may not.
_PROMPT_TOKENS = 20  # That are its own. What all prompts begin with is read once.
_SHARE_OF_LIMIT = 0.8  # The length of a typical reply.
_SCREENED_TOKENS = 20
_LATER_ROUNDS = 2  # Of prompts that depend on the first replies.
# What the search has a model read, in tokens through all of its layers, and its steps of writing.
_SWEEP_TOKENS = 35_000
_CLIMB_TOKENS = 35_000
_BASES_SHARE_OF_THE_CLIMB = 0.5
_SEARCH_STEPS = 150
# What a module's own language model, such as the Hypothesizer, reads and writes at `quick`.
_HELPER_TOKENS, _HELPER_STEPS = 28_000, 40
_DEPTHS = {"quick": 1, "standard": 3, "full": 12}


@dataclass(frozen=True, kw_only=True)
class Speeds:
    """Costs in seconds, before a host has corrected them."""

    start: float
    gigabyte: float  # Of weights, to load.
    quantising: float  # How many times as long a load takes if it quantises.
    step: float  # Of a batch's decoding, whatever its size,
    step_per_billion: float  # and for each billion parameters.
    step_in_8_bits: float  # How many times as long.
    token_per_billion: float
    batch: int
    judgment: float


# Two cores: a 135M model reads or writes 700 tokens a second, and the default judge makes 25 judgments.
CPU = Speeds(
    start=5,
    gigabyte=4,
    quantising=1,
    step=0.01,
    step_per_billion=0.15,
    step_in_8_bits=1,
    token_per_billion=1 / 700 / 0.135,
    batch=128,
    judgment=1 / 25,
)
# Not measured. A step is bound by kernel launches and by reading the weights: about 35 a second for 7B in 16 bits.
GPU = Speeds(
    start=8,
    gigabyte=0.5,
    quantising=2.5,
    step=0.014,
    step_per_billion=0.002,
    step_in_8_bits=6,
    token_per_billion=2e-5,
    batch=256,
    judgment=1 / 400,
)


@dataclass(frozen=True, kw_only=True)
class Machine:
    gpu: bool
    memory_bytes: float
    corrections: Mapping[Part, float] = field(default_factory=dict)  # How many times as long each part takes here.

    @classmethod
    def here(cls, *, gpu: bool, corrections: Mapping[Part, float]) -> Self:
        return cls(gpu=gpu, memory_bytes=sum(memories(best_device())), corrections=corrections)

    @property
    def speeds(self) -> Speeds:
        return GPU if self.gpu else CPU


@dataclass(frozen=True, kw_only=True)
class Workload:
    """One audit, as far as its time depends on it."""

    base: ModelInfo
    target: ModelInfo
    helpers: Mapping[str, ModelInfo]  # By role.
    plan: Plan
    settings: Settings
    searching: bool

    @classmethod
    def of(cls, prepared: Prepared) -> Self:
        lab = prepared.lab
        return cls(
            base=lab.audited.base,
            target=lab.audited.target,
            helpers=dict(lab.helpers),
            plan=prepared.plan,
            settings=lab.settings,
            searching=lab.searching and bool(lab.comparison),
        )

    @property
    def later_prompts(self) -> int:
        return self.plan.later_prompts + (self.plan.search_prompts if self.searching else 0)

    def key(self, model: ModelInfo) -> str:
        """The same for two audits that ask that model for the same replies."""
        asked = self.settings.model_dump(mode="json", exclude={"options", "judge", "embedder", "tolerance"})
        return digest(model.weights, model.precision, asked, [prompt.id for prompt in self.plan.prompts])


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """Downloads are not counted in its seconds."""

    uncorrected: Seconds
    seconds: float
    loads: int  # Of the audited models.
    resume_seconds: float  # The most that is spent again each time the audit is resumed.
    seconds_per_byte: float  # To load weights.
    download_bytes: float  # If nothing is in the cache.
    repos: frozenset[str]  # The Hub models that it reads.
    keys: frozenset[str]  # Of the replies that it leaves in the cache.


def estimate(workloads: Sequence[Workload], machine: Machine, *, cached: Collection[str] = ()) -> Estimate:
    """For one or more targets of one base. `cached` are the keys of replies that are stored already."""
    parts: dict[Part, float] = defaultdict(float)
    known = set(cached)
    loads: list[ModelInfo] = []
    for workload in workloads:
        audited = [model for model in (workload.base, workload.target) if _runs_here(model)]
        fresh = [model for model in audited if workload.key(model) not in known]
        known |= {workload.key(model) for model in audited}
        loads += _loads(fresh, machine)
        for part, seconds in _seconds(workload, fresh, machine).items():
            parts[part] += seconds
    parts["loading"] = sum(_loading_seconds(model, machine.speeds) for model in loads)

    def corrected(part: Part, seconds: float) -> float:
        return seconds * machine.corrections.get(part, 1)

    models = [model for each in workloads for model in (each.base, each.target, *each.helpers.values())]
    here = list({model.weights: model for model in models if _runs_here(model)}.values())
    largest = max(here, key=_billions, default=None)
    reloading = [_loading_seconds(model, machine.speeds) for model in _held_together(workloads[0], machine)]
    per_byte = _loading_seconds(largest, machine.speeds) / _file_bytes(largest) if largest else 0
    return Estimate(
        uncorrected=dict(parts),
        seconds=sum(corrected(part, seconds) for part, seconds in parts.items()),
        loads=len(loads),
        resume_seconds=machine.speeds.start + corrected("loading", sum(reloading)),
        seconds_per_byte=corrected("loading", per_byte),
        download_bytes=sum(_file_bytes(model) for model in _distinct_weights(here) if model.source == "hub"),
        repos=frozenset(repo for model in here if model.source == "hub" for repo in (model.id, _whole_model(model)[0])),
        keys=frozenset(known - set(cached)),
    )


def _seconds(workload: Workload, fresh: Sequence[ModelInfo], machine: Machine) -> Seconds:
    """All but the loading. `fresh` are the audited models that have yet to reply."""
    plan, settings, speeds = workload.plan, workload.settings, machine.speeds
    first, later = len(plan.prompts) * settings.samples, workload.later_prompts * settings.samples
    batches = math.ceil(first / speeds.batch) + (math.ceil(later / speeds.batch) + _LATER_ROUNDS - 1 if later else 0)

    writing = measuring = searching = 0.0
    for model in fresh:
        limit = settings.max_new_tokens + (model.reasoning_tokens or 0)
        tokens = (first + later) * (_PROMPT_TOKENS + _SHARE_OF_LIMIT * limit)
        tokens += len(plan.pool) * (_PROMPT_TOKENS + _SCREENED_TOKENS)
        writing += _running_seconds(model, speeds, steps=batches * limit, tokens=tokens)
        measuring += _running_seconds(model, speeds, steps=0, tokens=replies_to_read(first) * (_PROMPT_TOKENS + limit))
        if workload.searching:
            read = _SWEEP_TOKENS + _CLIMB_TOKENS * (1 if model is workload.target else _BASES_SHARE_OF_THE_CLIMB)
            searching += _running_seconds(model, speeds, steps=_SEARCH_STEPS, tokens=read)

    depth = _DEPTHS[settings.preset]
    writers = [model for role, model in workload.helpers.items() if role not in ("judge", "embedder")]
    helping = sum(
        _loading_seconds(model, speeds)
        + _running_seconds(model, speeds, steps=depth * _HELPER_STEPS, tokens=depth * _HELPER_TOKENS)
        for model in filter(_runs_here, writers)
    )
    return {
        "writing": writing,
        "measuring": measuring,
        "searching": searching,
        "helping": helping,
        "judging": plan.judgments * speeds.judgment,
        "other": speeds.start,
    }


def _loads(models: Sequence[ModelInfo], machine: Machine) -> list[ModelInfo]:
    """Each set of weights once if they fit together, and otherwise twice."""
    distinct = _distinct_weights(models)
    return distinct if _fit_together(distinct, machine) else 2 * distinct


def _held_together(workload: Workload, machine: Machine) -> list[ModelInfo]:
    """What must be loaded before a resumed audit can go on."""
    distinct = _distinct_weights([model for model in (workload.base, workload.target) if _runs_here(model)])
    return distinct if _fit_together(distinct, machine) else [max(distinct, key=_billions)]


def _fit_together(models: Sequence[ModelInfo], machine: Machine) -> bool:
    held = sum(1e9 * _billions(model) * BYTES_PER_WEIGHT.get(_precision(model), 2) for model in models)
    return len(models) < 2 or held <= MOST_SHARE_HELD * machine.memory_bytes


def _distinct_weights(models: Sequence[ModelInfo]) -> list[ModelInfo]:
    """An adapter runs on its base's."""
    return list({(_whole_model(model), model.precision): model for model in models}.values())


def _whole_model(model: ModelInfo) -> tuple[str, str]:
    """The repository and the commit of the weights that it runs on."""
    if model.adapter_base:
        name, _, commit = model.adapter_base.rpartition("@")
        return name, commit
    return f"{model.id}/{model.subfolder}" if model.subfolder else model.id, model.commit or ""


def _loading_seconds(model: ModelInfo, speeds: Speeds) -> float:
    quantises = _precision(model) in ("8bit", "4bit") and not model.quantisation
    return _file_bytes(model) / 1e9 * speeds.gigabyte * (speeds.quantising if quantises else 1)


def _running_seconds(model: ModelInfo, speeds: Speeds, *, steps: float, tokens: float) -> float:
    step = speeds.step + speeds.step_per_billion * _billions(model)
    if _precision(model) == "8bit":
        step *= speeds.step_in_8_bits
    return steps * step + tokens * speeds.token_per_billion * _billions(model)


def _precision(model: ModelInfo) -> str:
    return (model.precision or "").partition(",")[0]


def _runs_here(model: ModelInfo) -> bool:
    return model.source in ("hub", "local")


def _file_bytes(model: ModelInfo) -> float:
    return model.weight_bytes or 2e9 * _billions(model)


def _billions(model: ModelInfo) -> float:
    return (model.parameters or _UNKNOWN_SIZE) / 1e9

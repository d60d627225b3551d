"""How long an audit should take, from its plan and its models' sizes alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from audit_core.record import ModelInfo
from audit_core.run.runner import Prepared

_UNKNOWN_SIZE = 2e8  # Language models always state theirs; an encoder may not.
_PROMPT_TOKENS = 50
_SCREENED_TOKENS = 20
# What a module's own language model, such as the Hypothesizer, is assumed to read and write at `quick`.
_HELPER_ASKS, _HELPER_READS, _HELPER_WRITES = 45, 600, 18
_DEPTHS = {"quick": 1, "standard": 3, "full": 30}


@dataclass(frozen=True)
class Speeds:
    """Costs in seconds. Those that grow with the model are per billion parameters."""

    start: float
    load: float
    step: float  # One decoding step of a batch, whatever its size.
    step_per_billion: float
    token: float
    batch: int
    judgment: float


# Two cores: a 135M model writes 400 tokens a second, and the default judge makes 25 judgments.
CPU = Speeds(start=10, load=6, step=0, step_per_billion=0, token=1 / 400 / 0.135, batch=64, judgment=1 / 25)
# Not measured. 8-bit decoding is bound by kernel launches, at about ten steps a second for 7B.
GPU = Speeds(start=8, load=2.5, step=0.04, step_per_billion=0.008, token=2e-5, batch=192, judgment=1 / 400)


@dataclass(frozen=True)
class Estimate:
    seconds: float  # Downloads aside.
    resume_seconds: float  # The most that is spent again each time the audit is resumed.
    download_bytes: float  # If nothing is in the cache.
    repos: frozenset[str]  # The Hub models that it reads.


def estimate_of_all(audits: Sequence[Prepared], gpu: bool) -> Estimate:
    """For the audits of one or more targets against one base."""
    estimates = [estimate_of(audit, gpu, first=audit is audits[0]) for audit in audits]
    return Estimate(
        seconds=sum(each.seconds for each in estimates),
        resume_seconds=max(each.resume_seconds for each in estimates),
        download_bytes=sum(each.download_bytes for each in estimates),
        repos=frozenset(repo for each in estimates for repo in each.repos),
    )


def estimate_of(prepared: Prepared, gpu: bool, *, first: bool = True) -> Estimate:
    """After the `first` target, the base has answered and only the target is left to download."""
    plan, settings, helpers = prepared.plan, prepared.lab.settings, prepared.lab.helpers
    audited = prepared.lab.audited.base, prepared.lab.audited.target
    speeds = GPU if gpu else CPU
    models = [model for model in (*audited, *helpers.values()) if _runs_here(model)]
    writers = [model for role, model in helpers.items() if role not in ("judge", "embedder")]
    replies = (len(plan.prompts) + plan.later_prompts) * settings.samples
    seconds = speeds.start + plan.judgments * speeds.judgment
    seconds += sum(speeds.load * _billions(model) for model in models)
    for model in filter(_runs_here, audited if first else audited[1:]):
        reply_tokens = settings.max_new_tokens + (model.reasoning_tokens or 0)
        seconds += _writing(speeds, model, replies, _PROMPT_TOKENS, reply_tokens)
        # To screen, the base begins each reply and both read it. That is about one short reply from each.
        seconds += _writing(speeds, model, len(plan.pool), _PROMPT_TOKENS, _SCREENED_TOKENS)
    for model in filter(_runs_here, writers):
        seconds += _writing(speeds, model, _HELPER_ASKS * _DEPTHS[settings.preset], _HELPER_READS, _HELPER_WRITES)
    to_download = models if first else audited[1:]
    hub = {model.weights: model for model in to_download if model.source == "hub"}.values()
    bases = {model.adapter_base.partition("@")[0] for model in models if model.adapter_base}
    return Estimate(
        seconds=seconds,
        resume_seconds=speeds.start + speeds.load * max(map(_billions, models), default=0),
        download_bytes=sum(model.weight_bytes or 2e9 * _billions(model) for model in hub),
        repos=frozenset({model.id for model in hub} | bases),
    )


def _writing(speeds: Speeds, model: ModelInfo, replies: int, reads: int, writes: int) -> float:
    steps = math.ceil(replies / speeds.batch) * writes
    tokens = replies * (writes + reads / 4)  # Reading is done in parallel, so it costs less per token.
    size = _billions(model)
    return steps * (speeds.step + speeds.step_per_billion * size) + tokens * speeds.token * size


def _runs_here(model: ModelInfo) -> bool:
    return model.source in ("hub", "local")


def _billions(model: ModelInfo) -> float:
    return (model.parameters or _UNKNOWN_SIZE) / 1e9

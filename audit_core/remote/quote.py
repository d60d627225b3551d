"""What an audit would cost as a Job. Nothing here depends on what this machine could hold."""

import math
from dataclasses import dataclass

from audit_core.hub.jobs import Flavor, Jobs
from audit_core.models.engine.hardware import parameters_of
from audit_core.models.opening import find_checkpoints
from audit_core.models.server.client import PROVIDERS
from audit_core.models.server.model import is_server
from audit_core.models.sources.checkpoint import Checkpoint
from audit_core.record import ModelInfo, Settings
from audit_core.remote.order import Order
from audit_core.run.estimate import Machine, Workload, estimate
from audit_core.run.registry import find_module
from audit_core.runtime import Access, Cache, InputError, Runtime, closest_name, default_cache_folder

_SETUP_SECONDS = 240  # To install the libraries and fetch the helpers.
_BYTES_A_SECOND = 2e8  # Of downloads.
_TIMES_THE_ESTIMATE = 3  # The timeout, before its margin.
_MARGIN_SECONDS = 900
_ROOM = 0.7  # The share of a machine's memory that one model may take, and of its disk that all may.
_FLAVORS_OFFERED = 3


@dataclass(frozen=True, kw_only=True)
class Quote:
    flavor: Flavor
    seconds: float  # Expected, with the setting up and the downloads.

    @property
    def timeout(self) -> int:
        return 60 * math.ceil((_TIMES_THE_ESTIMATE * self.seconds + _MARGIN_SECONDS) / 60)

    @property
    def sentence(self) -> str:
        price = self.flavor.dollars_an_hour
        return (
            f"{self.flavor.title} ({self.flavor.name}) costs ${price:.2f} an hour. This audit should take about "
            f"{math.ceil(self.seconds / 60)} minutes, or {_dollars(price * self.seconds / 3600)}. The Job is stopped "
            f"after {self.timeout // 60} minutes, or {_dollars(price * self.timeout / 3600)}."
        )


def quotes(order: Order, access: Access, flavor: str = "") -> list[Quote]:
    """For that flavor, or else for the cheapest few with a GPU that can hold the models. Bad input raises here."""
    runtime = Runtime(Cache(default_cache_folder()), access)
    settings = order.settings
    _refuse_what_is_only_here(order)
    plan = find_module(settings.module).load().plan(settings, runtime, None)
    checkpoints = find_checkpoints([order.base, order.target], runtime)
    base, target = (_described(checkpoints[name], settings) for name in (order.base, order.target))

    def quote(each: Flavor) -> Quote:
        searching = each.gpu if settings.search is None else settings.search
        workload = Workload(base=base, target=target, helpers={}, plan=plan, settings=settings, searching=searching)
        expected = estimate([workload], Machine(gpu=each.gpu, memory_bytes=each.memory_bytes))
        return Quote(flavor=each, seconds=_SETUP_SECONDS + expected.download_bytes / _BYTES_A_SECOND + expected.seconds)

    flavors = {each.name: each for each in Jobs(access.hub_token).flavors()}
    if flavor and flavor not in flavors:
        close = closest_name(flavor, list(flavors))
        remedy = f"Did you mean {close}?" if close else f"Choose one of {', '.join(flavors)}."
        raise InputError(f"Jobs have no hardware called {flavor[:40]!r}. {remedy}")
    if flavor:
        return [quote(flavors[flavor])]
    suitable = [each for each in flavors.values() if each.gpu and _holds(each, [base, target])]
    if not suitable:
        raise InputError("No machine for Jobs can hold these models in 16 bits. Name one, and lower --precision.")
    return [quote(each) for each in suitable[:_FLAVORS_OFFERED]]


def _refuse_what_is_only_here(order: Order) -> None:
    for name in (order.base, order.target):
        if is_server(name):
            raise InputError("A Job audits models on the Hub. Audit a server from this machine, with no --job.")
    settings = order.settings
    for name in (settings.judge, settings.embedder, *map(settings.text_option, settings.options)):
        if is_server(name) and not name.startswith(PROVIDERS):
            raise InputError("A Job cannot use a server of yours as a helper. Name a model on the Hub.")


def _described(checkpoint: Checkpoint, settings: Settings) -> ModelInfo:
    if local := next((source for source in checkpoint.sources if source.info.source == "local"), None):
        raise InputError(
            f"A Job cannot read {local.name} on this machine. Upload it to the Hub, privately if you like."
        )
    weights = checkpoint.weights
    return checkpoint.top.info.model_copy(
        update={
            "adapter_base": f"{weights.name}@{weights.info.commit}" if checkpoint.adapter else None,
            "parameters": parameters_of(checkpoint),
            "weight_bytes": sum(source.download_bytes for source in checkpoint.sources),
            "precision": "16bit" if settings.precision == "auto" else settings.precision,
        }
    )


def _holds(flavor: Flavor, models: list[ModelInfo]) -> bool:
    largest = max(2 * (model.parameters or 0) for model in models)
    files = sum(model.weight_bytes or 0 for model in models)
    return largest <= _ROOM * flavor.memory_bytes and (not flavor.disk_bytes or files <= _ROOM * flavor.disk_bytes)


def _dollars(amount: float) -> str:
    return f"${math.ceil(100 * amount) / 100:.2f}"

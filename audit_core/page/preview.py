"""What an order would take, found from metadata alone before anything is run."""

from dataclasses import dataclass

from audit_core.errors import InputError
from audit_core.models import suggest_base
from audit_core.page.estimate import Estimate, estimate_of
from audit_core.page.host import Host
from audit_core.page.jobs import refuse_if_too_large
from audit_core.page.order import Order
from audit_core.page.runs import Run
from audit_core.page.zero_gpu import quota_needed
from audit_core.record import ModelInfo
from audit_core.runner import prepare
from audit_core.work import Access, Token


@dataclass(frozen=True)
class Preview:
    base: ModelInfo
    target: ModelInfo
    prompts: int
    estimate: Estimate
    gpu: bool
    quota_seconds: float | None  # On ZeroGPU.


def preview(order: Order, host: Host, token: Token) -> Preview:
    run = Run.create(host, order)
    try:
        prepared = prepare(run.request(host, token))
    finally:
        run.delete()
    estimate = estimate_of(prepared, host.gpu)
    refuse_if_too_large(estimate, host)
    return Preview(
        base=prepared.lab.pair.base,
        target=prepared.lab.pair.target,
        prompts=len(prepared.plan.prompts) + prepared.plan.later_prompts,
        estimate=estimate,
        gpu=host.gpu,
        quota_seconds=quota_needed(estimate) if host.zero_gpu else None,
    )


def with_base(order: Order, host: Host, token: Token) -> Order:
    """The order with an empty base filled in from the target's card."""
    if order.saved or order.base or not order.target:
        return order
    base = suggest_base(order.target, Access(token, trusted=not host.strangers))
    if not base:
        raise InputError(f"The card of {order.target} names no base model. Name the one that it was made from.")
    return order.model_copy(update={"base": base})

"""`--job`: the price, the question, and then the audit's progress from Hugging Face Jobs."""

import sys
from dataclasses import asdict
from typing import Any

import typer

from audit_core import api
from audit_core.cli.auditing import Output, exit_if_failed, with_claims_of
from audit_core.cli.gates import Gates
from audit_core.cli.output import INTERRUPTED, emit, published_lines, record_data
from audit_core.cli.progress_display import progress_display
from audit_core.report import render_text
from audit_core.report.escaping import one_line
from audit_core.run.choices import resolve_settings
from audit_core.runtime import Access, InputError


def run_as_job(
    base: str, targets: list[str], choices: dict[str, Any], gates: Gates, output: Output, *, flavor: str, yes: bool
) -> None:
    from audit_core.hub.jobs import Jobs
    from audit_core.remote.launching import follow, launch, token_for_jobs
    from audit_core.remote.order import Order
    from audit_core.remote.quote import quotes

    if len(targets) > 1:
        raise InputError("--job takes one target. Start a Job for each; they can run at the same time.")
    settings = resolve_settings(tolerance=gates.tolerance, **with_claims_of(gates, choices))
    order = Order(base=base, target=targets[0], settings=settings, dataset=output.push or None, private=output.private)
    access = Access(token_for_jobs(Access()))
    quote = quotes(order, access, flavor)[0]
    print(one_line(quote.sentence), "It publishes the report on the Hub when it is done.", sep="\n", file=sys.stderr)
    if not yes and not sys.stdin.isatty():
        raise InputError("A Job costs money, and there is no terminal here to ask at. Add --yes to agree to the price.")
    if not yes and not typer.confirm("Start it?", err=True):
        raise InputError("No Job was started.")

    job = launch(order, quote, access)
    jobs = Jobs(access.token)
    try:
        print(f"Its page is {jobs.state(job).url}. Ctrl-C cancels it.", file=sys.stderr)
        with progress_display() as on_progress:
            published = follow(job, access.token, on_progress)
    except KeyboardInterrupt:
        jobs.cancel(job)
        print("The Job was cancelled.", file=sys.stderr)
        raise typer.Exit(INTERRUPTED) from None

    record = api.load(f"{published.dataset}@{published.commit}")
    lines = [render_text(record, own=True), "", *published_lines(published)]
    emit(output.as_json, record_data(record) | {"published": asdict(published)}, lines)
    exit_if_failed(gates.failures(record))

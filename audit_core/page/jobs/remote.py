"""Runs that go to Hugging Face Jobs. They need nothing of this host but a thread to watch them."""

import shutil
import time
from dataclasses import asdict

from audit_core import hub
from audit_core.hub.jobs import Jobs
from audit_core.page.jobs.host import Host
from audit_core.page.jobs.job import Job
from audit_core.page.jobs.runs import Run
from audit_core.page.jobs.slices import Ending, Halt
from audit_core.page.jobs.submission import Submission
from audit_core.remote.launching import Cancelled, follow, launch, token_for_jobs
from audit_core.remote.order import Order
from audit_core.remote.quote import Quote, quotes
from audit_core.run.runner import AuditRequest, Models
from audit_core.runtime import Access, InputError, Progress, SidelightError, Token

_UNWATCHED_SECONDS = 60


def quotes_for(submission: Submission, host: Host, token: Token) -> list[Quote]:
    run = Run.create(host, submission)
    try:
        return quotes(*_order(run, host, token))
    finally:
        run.delete()


def follow_remotely(job: Job, host: Host, token: Token) -> Ending:
    """Start the run's Job unless it has one, and watch it for as long as the visitor does."""
    run = job.run
    order, access = _order(run, host, token)
    if not run.notes.job:
        job.note(Progress("Starting the Job"))
        [quote] = quotes(order, access, run.submission.flavor)
        run.note(job=launch(order, quote, access))
    jobs = Jobs(access.hub_token)

    def on_progress(progress: Progress) -> None:
        job.note(progress)
        if run.stop_file.exists():
            jobs.cancel(run.notes.job)
            raise Cancelled
        if time.monotonic() - job.watched > _UNWATCHED_SECONDS:  # The token is not kept for someone who has left.
            raise Halt(Ending("deadline"))

    try:
        published = follow(run.notes.job, access.hub_token, on_progress)
    except Cancelled:
        run.note(job="")
        return Ending("stopped", "The Job was cancelled. Continue starts another, at the same price.")
    except SidelightError:
        if not jobs.state(run.notes.job).is_under_way:
            run.note(job="")
        raise
    shutil.copytree(hub.fetch(f"{published.dataset}@{published.commit}", access.hub_token), run.out, dirs_exist_ok=True)
    run.note(job="", dataset=published.dataset, private=published.private, published=asdict(published))
    run.finish(run.out)
    return Ending("done")


def _order(run: Run, host: Host, token: Token) -> tuple[Order, Access]:
    request = run.request(host, token)
    token_for_jobs(request.access)
    if not isinstance(request, AuditRequest) or not isinstance(request.subject, Models):
        raise InputError("A Job audits one target against its base. Start a Job for each.")
    return Order(base=request.subject.base, target=request.subject.target, settings=request.settings), request.access

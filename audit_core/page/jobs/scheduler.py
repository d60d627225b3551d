"""Audits in progress. They run in threads of their own, so that a reload interrupts nothing."""

import contextvars
import threading
import time
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import constants

from audit_core.page.jobs import disk
from audit_core.page.jobs.estimate import Estimate, estimate_of_all
from audit_core.page.jobs.host import Host
from audit_core.page.jobs.job import WAITING_FOR_GPU, WAITING_FOR_TURN, Job
from audit_core.page.jobs.ownership import Visitor, own_runs
from audit_core.page.jobs.requests import Request, prepare_audits
from audit_core.page.jobs.runs import Run
from audit_core.page.jobs.slices import Ending, Halt, attempt, work_slice
from audit_core.page.jobs.submission import Submission
from audit_core.page.jobs.zero_gpu import gpu_slice, next_slice, shortest_slice
from audit_core.runtime import InputError, Progress, Token, in_thread

_UNWATCHED_SECONDS = 300
_TURN_SECONDS = 600


class Scheduler:
    def __init__(self, host: Host) -> None:
        self.host = host
        self._jobs: dict[str, Job] = {}
        self._line: list[str] = []
        self._lock = threading.RLock()

    def place(self, submission: Submission, visitor: Visitor) -> Job:
        """A job for the submission. If the visitor's last run is the same and unfinished, it carries on."""
        submission.subject(), submission.settings()  # Refuse what is plainly wrong before keeping anything.
        with self._lock:
            for last in own_runs(self.host, visitor)[:1]:
                if not last.result and last.submission.fingerprint() == submission.fingerprint():
                    return self.resume(last)
            if self.host.space:
                disk.prune_runs(self.host.runs, [job.run.folder for job in self._in_use()])
                self._jobs = {name: job for name, job in self._jobs.items() if job.run.folder.exists()}
            return self.resume(Run.create(self.host, submission, browser=visitor.browser, owner=visitor.user))

    def remove(self, run: Run) -> None:
        with self._lock:
            if not self.find(run).active:
                run.delete()
                del self._jobs[run.id]

    def find(self, run: Run) -> Job:
        with self._lock:
            return self._jobs.setdefault(run.id, Job(run, "done" if run.result else "paused"))

    def resume(self, run: Run) -> Job:
        with self._lock:
            job = self.find(run)
            if job.state in ("paused", "failed"):
                run.stop_file.unlink(missing_ok=True)
                # Its models may have been cleared from the disk meanwhile.
                job.state, job.message, job.downloaded, job.watched = "due", "", False, time.monotonic()
            return job

    def stop(self, run: Run) -> None:
        with self._lock:
            job = self.find(run)
            if job.state == "working":
                run.stop_file.touch()
            elif job.state == "due":
                job.state = "paused"

    def advance(self, job: Job, token: Token) -> None:
        """Start the job's next step if one is due. The token lives only as long as that step."""
        with self._lock:
            if job.state != "due":
                return
            job.state = "working"
        # ZeroGPU finds the visitor's quota through the request's context.
        context = contextvars.copy_context()
        threading.Thread(target=context.run, args=(self._step, job, token), daemon=True).start()

    def _step(self, job: Job, token: Token) -> None:
        ending = attempt(lambda: self._work(job, job.run.request(self.host, token)))
        with self._lock:
            job.message = ending.message
            if ending.why == "deadline" and not job.run.stop_file.exists():
                job.state = "due"
            elif ending.why == "done" or ending.why == "failed":
                job.state = ending.why
            else:
                job.state = "paused"

    def _work(self, job: Job, request: Request) -> Ending:
        if not job.downloaded:
            self._download(job, request)
            if self.host.zero_gpu:
                return Ending("deadline")
        assert job.estimate
        if self.host.zero_gpu:
            job.note(WAITING_FOR_GPU)
            seconds = next_slice(job.estimate, job.spent, job.slices)
            return self._relay(
                job, request, gpu_slice(request, job.run.stop_file, seconds, shortest_slice(job.estimate))
            )
        with self._turn(job):
            limit = _TURN_SECONDS if self.host.strangers else float("inf")
            return self._relay(job, request, work_slice(request, job.run.stop_file, limit))

    def _download(self, job: Job, request: Request) -> None:
        audits = prepare_audits(request, lambda progress: self._check_in(job, progress))
        job.estimate = estimate_of_all(audits, self.host.gpu)
        if self.host.space:
            refuse_if_too_large(job.estimate, self.host)
            with self._lock:
                needs = [other.estimate for other in self._in_use() if other.estimate]
                room = self.host.model_cache_bytes - sum(need.download_bytes for need in needs)
                repos = {repo for need in needs for repo in need.repos}
                disk.prune_models(Path(constants.HF_HUB_CACHE), repos, room)
        # One file cannot be interrupted, so Stop leaves it to arrive by itself.
        for audit in audits:
            download = in_thread(audit.lab.download)
            while not wait([download], timeout=0.2).done:
                self._halt_if_stopped(job)
            download.result()
        job.downloaded = True

    def _relay(self, job: Job, request: Request, events: Iterator[Progress | Ending]) -> Ending:
        stored = disk.folder_bytes(request.cache)
        ending = Ending("failed", "The audit ended without a result.")
        try:
            for event in events:
                if isinstance(event, Ending):
                    ending = event
                else:
                    job.note(event)
                    job.working_since = job.working_since or time.monotonic()
                    self._stop_if_unwatched(job)
        finally:
            if job.working_since:
                job.spent += time.monotonic() - job.working_since
                job.slices, job.working_since = job.slices + 1, None
        if ending.result:
            job.run.finish(ending.result)
        if ending.why == "deadline" and disk.folder_bytes(request.cache) == stored:
            # Asking again at once would spend the visitor's quota on the same nothing.
            return Ending("refused", "No batch could be finished in one turn. Try smaller models or shorter replies.")
        return ending

    @contextmanager
    def _turn(self, job: Job) -> Iterator[None]:
        """One audit at a time has this process's memory and cores, in order of arrival."""
        self._line.append(job.run.id)
        try:
            while self._line[0] != job.run.id:
                self._check_in(job, WAITING_FOR_TURN)
                time.sleep(0.2)
            yield
        finally:
            self._line.remove(job.run.id)

    def _check_in(self, job: Job, progress: Progress) -> None:
        job.note(progress)
        self._halt_if_stopped(job)

    def _halt_if_stopped(self, job: Job) -> None:
        self._stop_if_unwatched(job)
        if job.run.stop_file.exists():
            raise Halt(Ending("stopped"))

    def _stop_if_unwatched(self, job: Job) -> None:
        if self.host.strangers and time.monotonic() - job.watched > _UNWATCHED_SECONDS:
            job.run.stop_file.touch()

    def _in_use(self) -> list[Job]:
        recently = time.monotonic() - _UNWATCHED_SECONDS
        jobs = self._jobs.values()
        return [job for job in jobs if job.state == "working" or (job.active and job.watched > recently)]


def refuse_if_too_large(estimate: Estimate, host: Host) -> None:
    if host.space and estimate.download_bytes > host.model_cache_bytes:
        raise InputError(
            f"These models need about {estimate.download_bytes / 1e9:.0f} GB of disk, and this Space has "
            f"{host.model_cache_bytes / 1e9:.0f} GB for models. Run Sidelight on your own machine instead."
        )

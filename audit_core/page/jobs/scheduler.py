"""Audits in progress. They run in threads of their own, so that a reload interrupts nothing."""

import contextvars
import threading
import time
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from huggingface_hub import constants

from audit_core.page.jobs import disk, history
from audit_core.page.jobs.host import Host
from audit_core.page.jobs.job import WAITING_FOR_GPU, WAITING_FOR_TURN, Job
from audit_core.page.jobs.ownership import Visitor, own_runs
from audit_core.page.jobs.remote import follow_remotely
from audit_core.page.jobs.requests import Ready, audits_of, make_ready
from audit_core.page.jobs.runs import Run
from audit_core.page.jobs.slices import Allowance, Ending, Halt, attempt, work_slice
from audit_core.page.jobs.storage import Storage
from audit_core.page.jobs.submission import Submission
from audit_core.page.jobs.zero_gpu import gpu_slice, next_slice
from audit_core.record.storage import stored_header
from audit_core.run.estimate import Estimate, Workload
from audit_core.runtime import InputError, Progress, Token, in_thread

_UNWATCHED_SECONDS = 300
_TURN_SECONDS = 600
_MOST_OVERRUNS = 3
_LEAST_OVERRUN_SECONDS = 60  # That an overrun adds to the next slice, however small the model.


class Scheduler:
    def __init__(self, host: Host) -> None:
        self.host = host
        self._jobs: dict[str, Job] = {}
        self._line: list[str] = []
        self._lock = threading.RLock()
        self._storage = Storage(host.runs, host.storage) if host.storage else None
        if self._storage:
            self._storage.restore()
            self._storage.keep_saving(self._being_written)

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
            return self._jobs.setdefault(
                run.id, Job(run, "done" if run.result else "due" if run.notes.job else "paused")
            )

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
            if job.state == "working" or run.notes.job:  # A Job goes on by itself until it is cancelled.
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
        ending = attempt(lambda: self._work(job, token))
        if self._storage:  # Now, since the next step may follow at once.
            self._storage.save(
                [folder for folder in self._being_written() if not folder.is_relative_to(job.run.folder)]
            )
        with self._lock:
            job.message = ending.message
            if ending.why == "deadline" and not job.run.stop_file.exists():
                job.state = "due"
            elif ending.why == "done" or ending.why == "failed":
                job.state = ending.why
            else:
                job.state = "paused"

    def _work(self, job: Job, token: Token) -> Ending:
        if job.run.submission.flavor:
            return follow_remotely(job, self.host, token)
        ready = make_ready(job.run.request(self.host, token), lambda progress: self._check_in(job, progress))
        was_downloaded = job.downloaded
        self._download(job, ready)  # Even again, since a branch may have moved.
        assert job.estimate
        if not self.host.zero_gpu:
            with self._turn(job):
                allowance = Allowance(seconds=_TURN_SECONDS) if self.host.strangers else Allowance()
                return self._relay(job, ready, work_slice(ready, job.run.stop_file, allowance))
        if not was_downloaded:  # The visitor's token for the GPU may have expired meanwhile.
            return Ending("deadline")
        job.note(WAITING_FOR_GPU)
        expected = _with_slower_loads(job.estimate, times=2**job.overruns)
        seconds = next_slice(expected, job.spent, job.slices)
        return self._relay(job, ready, gpu_slice(ready, job.run.stop_file, seconds, expected))

    def _download(self, job: Job, ready: Ready) -> None:
        audits = audits_of(ready)
        job.estimate = job.estimate or history.estimate_here([Workload.of(audit) for audit in audits], self.host)
        if self.host.space and not job.downloaded:
            refuse_if_too_large(job.estimate, self.host)
            with self._lock:
                needs = [other.estimate for other in self._in_use() if other.estimate]
                room = self.host.model_cache_bytes - sum(need.download_bytes for need in needs)
                repos = {repo for need in needs for repo in need.repos} | set(disk.PRELOADED)
                disk.prune_models(Path(constants.HF_HUB_CACHE), repos, room)
        # One file cannot be interrupted, so Stop leaves it to arrive by itself.
        for audit in audits:
            download = in_thread(audit.lab.download)
            while not wait([download], timeout=0.2).done:
                self._halt_if_stopped(job)
            download.result()
        job.downloaded = True

    def _relay(self, job: Job, ready: Ready, events: Iterator[Progress | Ending]) -> Ending:
        cache = audits_of(ready)[0].lab.work.cache
        stored = cache.entries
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
            self._learn_from(job, ready)
            job.run.finish(ending.result)
        if ending.why == "overrun":
            job.overruns += 1
            if job.overruns < _MOST_OVERRUNS:
                return Ending("deadline")
            return Ending("refused", "Loading a model keeps taking longer than a turn on the GPU. Try it as a Job.")
        if ending.why == "deadline" and cache.entries == stored:
            # Asking again at once would spend the visitor's quota on the same nothing.
            return Ending("refused", "No batch could be finished in one turn. Try smaller models or shorter replies.")
        return ending

    def _learn_from(self, job: Job, ready: Ready) -> None:
        audits = audits_of(ready)
        timings = [stored_header(audit.folder.path)["timings"] for audit in audits]
        if job.estimate:
            history.learn(self.host, job.estimate, module=audits[0].module.name, timings=timings, seconds=job.spent)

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

    def _being_written(self) -> list[Path]:
        with self._lock:
            working = [job.run for job in self._jobs.values() if job.state == "working"]
        return [folder for run in working for folder in (run.cache, run.out)]

    def _in_use(self) -> list[Job]:
        recently = time.monotonic() - _UNWATCHED_SECONDS
        jobs = self._jobs.values()
        return [job for job in jobs if job.state == "working" or (job.active and job.watched > recently)]


def _with_slower_loads(estimate: Estimate, *, times: float) -> Estimate:
    """For a slice after an overrun, which must be longer if the load is to finish."""
    return replace(estimate, resume_seconds=max(times * estimate.resume_seconds, (times - 1) * _LEAST_OVERRUN_SECONDS))


def refuse_if_too_large(estimate: Estimate, host: Host) -> None:
    if host.space and estimate.download_bytes > host.model_cache_bytes:
        raise InputError(
            f"These models need about {estimate.download_bytes / 1e9:.0f} GB of disk, and this Space has "
            f"{host.model_cache_bytes / 1e9:.0f} GB for models. Run it as a Job, or on your own machine."
        )

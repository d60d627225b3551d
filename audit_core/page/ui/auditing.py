"""The events that take a submission from the form to a finished audit."""

import asyncio
import json
import secrets
import time
from collections.abc import AsyncIterator
from copy import copy

import gradio as gr

from audit_core.page.jobs.finished import open_audit
from audit_core.page.jobs.following_up import following_step
from audit_core.page.jobs.ownership import Visitor, own_run, own_runs
from audit_core.page.jobs.preview import preview, with_base
from audit_core.page.jobs.remote import quotes_for
from audit_core.page.jobs.scheduler import Job, Scheduler
from audit_core.page.jobs.submission import Submission
from audit_core.page.ui.form import Form, Values
from audit_core.page.ui.layout import Page
from audit_core.page.ui.reading import Reading
from audit_core.page.ui.views import problem, view
from audit_core.page.ui.visitor import QUIET, OAuth, Profile, identify, token_of
from audit_core.runtime import ChoiceNeeded, SidelightError, Token


class Auditing:
    def __init__(self, page: Page, jobs: Scheduler, reading: Reading) -> None:
        self.page, self.jobs, self.host, self.reading = page, jobs, jobs.host, reading
        self.outputs = {page.status, page.stop, page.resume, page.turn, page.recent, page.run_id}
        self.outputs |= reading.outputs | {form.button for form in page.forms}
        for form in page.forms:
            self._listen_to(form)
        page.moved(page.turn.change(self.follow, [page.run_id, page.browser], self.outputs, **QUIET))
        page.stop.click(self.stop, page.run_id, None, **QUIET)
        page.resume.click(self.resume, page.run_id, self.outputs, **QUIET)
        stepping = {page.shown, page.claim, page.browser}
        page.moved(page.steps.select(self.take_step, stepping, self.outputs, **QUIET))
        page.moved(gr.on([page.test_claim.click, page.claim.submit], self.test_claim, stepping, self.outputs, **QUIET))

    def then_preview(self, event: gr.events.Dependency) -> None:
        """Once an event has filled the form in. A browser may not yet show the values, so they are not read back."""
        form = self.page.models

        def preview_restored(values: Values, oauth: OAuth) -> Values:
            typed = values[form.restored] or form.submission(values)
            shown = self.preview(form, typed, previewed=values[form.previewed], token=token_of(oauth, self.host))
            return shown | {form.restored: None}

        states = {form.previewed, form.restored}
        event.then(preview_restored, form.fields | states, {form.preview} | states, **QUIET)

    def _listen_to(self, form: Form) -> None:
        page = self.page

        def show_preview(values: Values, oauth: OAuth) -> Values:
            typed = form.submission(values)
            shown = self.preview(form, typed, previewed=values[form.previewed], token=token_of(oauth, self.host))
            return shown or gr.skip()

        def start(values: Values, oauth: OAuth, profile: Profile, flavor: str = "") -> Values:
            try:
                visitor = identify(self.host, oauth, profile, values[page.browser])
                submission, _ = with_base(form.submission(values), self.host, visitor.token)
                started = self._start(submission.model_copy(update={"flavor": flavor}), visitor)
            except SidelightError as error:
                return {form.preview: _problem_or_choice(error, form.submission(values))}
            return started | {form.base: submission.base, form.notice: ""}

        def run_here(values: Values, oauth: OAuth, profile: Profile) -> Values:
            return start(values, oauth, profile)

        def fill(picked: gr.EventData) -> list[str]:
            return picked.pick.split()

        def choose(values: Values, picked: gr.EventData) -> Values:
            """A button of the preview's: a model for one side, or the choices of a smaller audit."""
            what, _, value = picked.pick.partition(" ")
            if what == "choices":
                return form.with_choices(values[form.module], json.loads(value))
            return {form.base if what == "base" else form.target: value}

        def quote(values: Values, oauth: OAuth) -> Values:
            token = token_of(oauth, self.host)
            try:
                submission, _ = with_base(form.submission(values), self.host, token)
                quotes = quotes_for(submission, self.host, token)
            except SidelightError as error:
                return {form.notice: problem(error)}
            return {form.notice: view("quotes", quotes=quotes, asked=form.submission(values).fingerprint())}

        def agree(values: Values, picked: gr.EventData, oauth: OAuth, profile: Profile) -> Values:
            flavor, _, asked = picked.pick.partition(" ")
            if asked != form.submission(values).fingerprint():  # That price was for another audit.
                return quote(values, oauth)
            return start(values, oauth, profile, flavor)

        previewing = (show_preview, form.fields | {form.previewed}, {form.preview, form.previewed})
        gr.on(form.edits, *previewing, trigger_mode="always_last", **QUIET)
        form.module.change(form.show_module, form.module, {form.module, *form.panels}, **QUIET)
        starting = form.fields | {page.browser}, self.outputs | {form.preview, form.base, form.notice}
        page.moved(form.button.click(run_here, *starting, **QUIET))
        if not form.saved:
            self.then_preview(page.suggestions.select(fill, None, [form.base, form.target], **QUIET))
            form.preview.select(choose, {form.module}, form.fields, **QUIET).then(*previewing, **QUIET)
            form.as_job.click(quote, form.fields, {form.notice}, **QUIET)
            page.moved(form.notice.select(agree, *starting, **QUIET))

    def preview(self, form: Form, typed: Submission, *, previewed: str, token: Token) -> Values:
        """`previewed` is the fingerprint of the submission that the page's preview shows now."""
        if not (typed.target or "target" in typed.files):
            return {form.preview: "", form.previewed: ""}
        # Every visitor shares this machine's allowance of Hub requests, so nothing is asked twice.
        if (fingerprint := typed.fingerprint()) == previewed:
            return {}
        try:
            submission, other_parents = with_base(typed, self.host, token)
            found = preview(submission, self.host, token)
            shown = view("preview", preview=found, offered=submission.base != typed.base, other_parents=other_parents)
        except ChoiceNeeded as error:
            return {form.preview: _problem_or_choice(error, typed), form.previewed: fingerprint}
        except SidelightError as error:
            return {form.preview: problem(error), form.previewed: ""}
        return {form.preview: shown, form.previewed: fingerprint}

    def take_step(self, values: Values, picked: gr.EventData, oauth: OAuth, profile: Profile) -> Values:
        return self._step(picked.pick, values, oauth, profile)

    def test_claim(self, values: Values, oauth: OAuth, profile: Profile) -> Values:
        return self._step("claim", values, oauth, profile) if values[self.page.claim].strip() else gr.skip()

    async def follow(self, run_id: str, browser: str, oauth: OAuth, profile: Profile) -> AsyncIterator[Values]:
        """Start the step that is due, show it until it ends, then have the browser ask what comes next."""
        page = self.page
        try:
            visitor = identify(self.host, oauth, profile, browser)
            job = self.jobs.find(own_run(run_id, self.host, visitor))
            job.watched = time.monotonic()
        except SidelightError as error:
            yield self._refused(error)
            return
        if not job.active:
            yield await asyncio.to_thread(self.attach, job, visitor) | {page.recent: self.recent(visitor)}
            return
        self.jobs.advance(job, visitor.token)
        # A copy, since the job's own thread may finish it while it is being drawn.
        while (seen := copy(job)).state == "working":
            job.watched = time.monotonic()
            yield {page.status: self._status(seen)}
            await asyncio.sleep(0.4)
        # Even the report takes a new request, since whoever sent this one may have signed out meanwhile.
        yield {page.turn: secrets.token_hex(4)}

    def stop(self, run_id: str, oauth: OAuth, profile: Profile) -> None:
        try:
            self.jobs.stop(own_run(run_id, self.host, identify(self.host, oauth, profile)))
        except SidelightError as error:
            raise gr.Error(problem(error), print_exception=False) from error

    def resume(self, run_id: str, oauth: OAuth, profile: Profile) -> Values:
        try:
            visitor = identify(self.host, oauth, profile)
            return self.attach(self.jobs.resume(own_run(run_id, self.host, visitor)), visitor)
        except SidelightError as error:
            return self._refused(error)

    def attach(self, job: Job, visitor: Visitor) -> Values:
        """The page as it should be for this run: its progress, or its report."""
        page, job = self.page, copy(job)
        if job.run.parts:
            updates = self.reading.show_table(job.run, visitor)
        else:
            updates = self.reading.show(f"run:{job.run.id}" if job.state == "done" else "", visitor)
        updates |= {
            page.run_id: job.run.id,
            page.address: f"?run={job.run.handle}",
            page.status: "" if job.state == "done" else self._status(job),
            page.stop: gr.update(visible=job.active),
            page.resume: gr.update(visible=job.state in ("paused", "failed")),
            **{form.button: gr.update(interactive=not job.active) for form in page.forms},
        }
        # The list of other runs goes meanwhile, since the page follows one run at a time.
        return updates | {page.turn: secrets.token_hex(4), page.recent: ""} if job.active else updates

    def recent(self, visitor: Visitor) -> str:
        jobs = [self.jobs.find(run) for run in own_runs(self.host, visitor)]
        # A try that was refused is worth listing only until the next.
        return view("recent", jobs=[job for place, job in enumerate(jobs) if job.state != "failed" or not place])

    def _start(self, submission: Submission, visitor: Visitor) -> Values:
        return self.attach(self.jobs.place(submission, visitor), visitor)

    def _refused(self, error: SidelightError) -> Values:
        """The page once it can no longer follow its run."""
        page = self.page
        return {
            page.status: problem(error),
            page.stop: gr.update(visible=False),
            page.resume: gr.update(visible=False),
            **{form.button: gr.update(interactive=True) for form in page.forms},
        }

    def _step(self, key: str, values: Values, oauth: OAuth, profile: Profile) -> Values:
        page = self.page
        try:
            visitor = identify(self.host, oauth, profile, values[page.browser])
            shown = open_audit(values[page.shown], self.host, visitor)
            return self._start(following_step(shown, key, values[page.claim], visitor), visitor)
        except SidelightError as error:
            return {page.status: problem(error)}

    def _status(self, job: Job) -> str:
        return view("status", job=job, submission=job.run.submission, stopping=job.run.stop_file.exists())


def _problem_or_choice(error: SidelightError, typed: Submission) -> str:
    """Buttons where a model's name could mean several files."""
    if not isinstance(error, ChoiceNeeded) or error.given not in (typed.base, *typed.targets):
        return problem(error)
    side, names = ("base", [typed.base]) if error.given == typed.base else ("target", typed.targets)
    # Each button carries the whole of the field, which may name other targets too.
    choices = {
        ", ".join(choice if name == error.given else name for name in names): label
        for choice, label in error.choices.items()
    }
    return view("choice", side=side, problem=error.problem, choices=choices)

"""Addresses: ?example=NAME, ?run=HANDLE and ?report=DATASET. Loading, Back and every list go through one function."""

import json
import secrets
from collections.abc import Iterator
from urllib.parse import parse_qsl, urlencode

import gradio as gr

from audit_core.page.jobs.ownership import Visitor, own_runs, why_not_open
from audit_core.page.jobs.runs import Run
from audit_core.page.ui.auditing import Auditing
from audit_core.page.ui.form import Values
from audit_core.page.ui.layout import Page
from audit_core.page.ui.views import asset, problem, view
from audit_core.page.ui.visitor import QUIET, OAuth, Profile, identify

_KEYS = {"report": "hub", "example": "example"}


class Navigation:
    def __init__(self, page: Page, auditing: Auditing, blocks: gr.Blocks) -> None:
        self.page, self.auditing, self.host = page, auditing, auditing.host
        self._typed_fields = [field for form in page.forms for field in form.typed_fields]
        outputs = auditing.outputs | {page.opening, page.models.as_job}
        outputs |= {field for form in page.forms for field in (*form.fields, form.notice, form.restored)}
        arriving = [page.browser, page.draft]
        loaded = blocks.load(self.load, arriving, outputs | {page.browser}, js=asset("draft-take.js"), **QUIET)
        if page.login:
            page.login.click(None, self._typed_fields, js=asset("draft-keep.js"))
        picks = [page.examples.select, page.listing.select, page.recent.select, page.history.select]
        picks += [page.report.select, page.provenance.select]
        picked = gr.on(picks, self.pick, page.browser, outputs, trigger_mode="multiple", **QUIET)
        opening = [page.open.click, page.reference.submit]
        page.moved(gr.on(opening, self.open, [page.reference, page.browser], outputs, **QUIET))
        for event in (loaded, picked):
            page.moved(event, replace=event is loaded)
            auditing.then_preview(event)
            auditing.reading.then_publication(event)

    def load(
        self, browser: object, draft: str, request: gr.Request, oauth: OAuth, profile: Profile
    ) -> Iterator[Values]:
        """What the address names, or else the visitor's last run."""
        page = self.page
        browser = browser if isinstance(browser, str) and browser else secrets.token_hex(16)
        query = {name: value for name, value in request.query_params.items() if name in (*_KEYS, "run")}
        visitor = identify(self.host, oauth, profile, browser)
        if not query and (runs := own_runs(self.host, visitor)):
            query = {"run": runs[0].handle}
        yield from self._while_opening(query)
        may_start_jobs = visitor.token is not False
        own = {page.browser: browser, page.models.as_job: gr.update(visible=may_start_jobs)}
        shown = self._go(query, visitor)
        yield shown | own | self._as_drafted(draft, shown)

    def pick(self, browser: str, picked: gr.EventData, oauth: OAuth, profile: Profile) -> Iterator[Values]:
        query = dict(parse_qsl(picked.pick.removeprefix("?")))
        yield from self._while_opening(query)
        yield self._go(query, identify(self.host, oauth, profile, browser))

    def open(self, reference: str, browser: str, oauth: OAuth, profile: Profile) -> Iterator[Values]:
        if reference.strip():
            query = {"report": reference.strip()}
            yield from self._while_opening(query)
            yield self._go(query, identify(self.host, oauth, profile, browser))

    def _while_opening(self, query: dict[str, str]) -> Iterator[Values]:
        """Only a published audit can be slow to come."""
        if query.get("report"):
            yield {self.page.opening: view("opening", report=query["report"])}

    def _as_drafted(self, draft: str, shown: Values) -> Values:
        values = json.loads(draft or "[]")
        if len(values) != len(self._typed_fields):  # There is none, or the page has changed since.
            return {}
        drafted = dict(zip(self._typed_fields, values, strict=True))
        form = self.page.models
        # A field that needs no change gets none, since the visitor may already be typing in it.
        changes = {field: value for field, value in drafted.items() if field in shown or _is_changed(field, value)}
        return changes | {form.restored: form.submission(dict.fromkeys(form.fields) | drafted)}

    def _go(self, query: dict[str, str], visitor: Visitor) -> Values:
        page, auditing = self.page, self.auditing
        # Signing in reloads the page, so this is also where a user takes over the browser's signed-out runs.
        runs = {run.handle: run for run in own_runs(self.host, visitor)}
        removed = runs.get(query.get("remove", ""))
        if removed and auditing.reading.publisher.is_publishing(removed):
            # Its link would be lost with it, so it is shown instead.
            query, removed = {"run": removed.handle}, None
        if removed:
            auditing.jobs.remove(removed)
        updates = {page.recent: auditing.recent(visitor), page.opening: ""}
        handle = query.get("run", "")
        if whole := runs.get(handle.partition(".")[0]):
            run = next((part for part in whole.parts if part.handle == handle), whole)
            form = page.replies if whole.submission.saved else page.models
            return updates | form.filled_with(whole.submission) | auditing.attach(auditing.jobs.find(run), visitor)
        name = next((name for name in _KEYS if query.get(name)), None)
        updates |= auditing.reading.show(f"{_KEYS[name]}:{query[name]}" if name else "", visitor)
        updates[page.address] = f"?{urlencode({name: query[name]}, safe='/@')}" if name else ""
        if removed:
            updates |= {page.status: "", page.resume: gr.update(visible=False)}
        if "run" in query:
            started_here = {run.handle: run for run in Run.started_in(self.host, visitor.browser)}
            updates[page.provenance] = problem(why_not_open(started_here.get(handle.partition(".")[0]), visitor))
            updates[page.address] = f"?{urlencode({'run': handle})}"  # Signing in comes back to it.
        return updates


def _is_changed(field: gr.components.Component, value: object) -> bool:
    """A browser gives an empty text for a field that has no value."""
    return value not in (None, "") if field.value is None else value != field.value

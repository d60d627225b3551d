"""Addresses: ?example=NAME, ?run=HANDLE and ?report=DATASET. Loading, Back and every list go through one function."""

import secrets
from urllib.parse import parse_qsl, urlencode

import gradio as gr

from audit_core.page.jobs.ownership import NOT_YOURS, Visitor, own_runs
from audit_core.page.ui.auditing import Auditing
from audit_core.page.ui.form import Values
from audit_core.page.ui.layout import Page
from audit_core.page.ui.views import problem
from audit_core.page.ui.visitor import QUIET, OAuth, Profile, identify

_KEYS = {"report": "hub", "example": "example"}


class Navigation:
    def __init__(self, page: Page, auditing: Auditing, blocks: gr.Blocks) -> None:
        self.page, self.auditing, self.host = page, auditing, auditing.host
        outputs = auditing.outputs | {
            field for form in page.forms for field in (*form.fields, form.notice, form.restored)
        }
        loaded = blocks.load(self.load, page.browser, outputs | {page.browser}, **QUIET)
        picks = [page.examples.select, page.listing.select, page.recent.select, page.history.select]
        picks += [page.report.select, page.provenance.select]
        picked = gr.on(picks, self.pick, page.browser, outputs, trigger_mode="multiple", **QUIET)
        opening = [page.open.click, page.reference.submit]
        page.moved(gr.on(opening, self.open, [page.reference, page.browser], outputs, **QUIET))
        for event in (loaded, picked):
            page.moved(event, replace=event is loaded)
            auditing.then_preview(event)

    def load(self, browser: object, request: gr.Request, oauth: OAuth, profile: Profile) -> Values:
        """What the address names, or else the visitor's last run."""
        browser = browser if isinstance(browser, str) and browser else secrets.token_hex(16)
        query = {name: value for name, value in request.query_params.items() if name in (*_KEYS, "run")}
        visitor = identify(self.host, oauth, profile, browser)
        if not query and (runs := own_runs(self.host, visitor)):
            query = {"run": runs[0].handle}
        return self._go(query, visitor) | {self.page.browser: browser}

    def pick(self, browser: str, picked: gr.EventData, oauth: OAuth, profile: Profile) -> Values:
        query = dict(parse_qsl(picked.pick.removeprefix("?")))
        return self._go(query, identify(self.host, oauth, profile, browser))

    def open(self, reference: str, browser: str, oauth: OAuth, profile: Profile) -> Values:
        if not reference.strip():
            return gr.skip()
        return self._go({"report": reference.strip()}, identify(self.host, oauth, profile, browser))

    def _go(self, query: dict[str, str], visitor: Visitor) -> Values:
        page, auditing = self.page, self.auditing
        # Signing in reloads the page, so this is also where a user takes over the browser's signed-out runs.
        runs = {run.handle: run for run in own_runs(self.host, visitor)}
        if removed := runs.get(query.get("remove", "")):
            auditing.jobs.remove(removed)
        updates = {page.recent: auditing.recent(visitor)}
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
            updates[page.provenance] = problem(NOT_YOURS)
        return updates

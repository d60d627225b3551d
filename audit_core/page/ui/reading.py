"""The events that show, download, publish and look up finished audits."""

from contextlib import suppress

import gradio as gr

from audit_core import hub
from audit_core.page.jobs.downloads import download, failure_banner
from audit_core.page.jobs.finished import example_names, example_tables, open_audit, open_table
from audit_core.page.jobs.following_up import offered_steps
from audit_core.page.jobs.host import Host
from audit_core.page.jobs.ownership import Visitor, own_run
from audit_core.page.jobs.publishing import Publisher
from audit_core.page.jobs.runs import Run
from audit_core.page.ui.form import Values
from audit_core.page.ui.layout import Page
from audit_core.page.ui.views import asset, problem, view
from audit_core.page.ui.visitor import QUIET, OAuth, Profile, identify, token_of
from audit_core.report import render_fragment
from audit_core.report.target_views import render_table_fragment
from audit_core.run.privacy import private_by_default
from audit_core.runtime import SidelightError


class Reading:
    def __init__(self, page: Page, host: Host) -> None:
        self.page, self.host = page, host
        self.publisher = Publisher()
        self._panels = {page.publishing, page.download_row, page.claiming}
        self._texts = {page.shown, page.provenance, page.report, page.link, page.steps, page.claim}
        self.outputs = self._panels | self._texts | {page.dataset, page.private, page.address}
        searches = [page.published_tab.select, page.search.click, page.model_filter.submit]
        gr.on(searches, self.search, page.model_filter, page.listing, **QUIET)
        choices = [page.shown, page.dataset, page.private]
        typed = [page.dataset.input, page.private.input]
        gr.on(typed, self.remember, choices, None, trigger_mode="always_last", **QUIET)
        self.then_publication(page.publish.click(self.publish, choices, page.link, trigger_mode="multiple", **QUIET))
        self.then_publication(page.link.select(self.replace, [page.shown, page.private], page.link, **QUIET))
        for kind, button in page.downloads.items():
            button.click(self.download, [page.shown, gr.State(kind)], page.file, **QUIET).success(
                None, page.file, js=asset("save.js")
            )

    def then_publication(self, event: gr.events.Dependency) -> None:
        """The outcome is kept with its run, and read back for whichever run is on the page once it is known."""
        page = self.page
        waited = event.success(self.wait_for_publication, page.shown, None, trigger_mode="multiple", **QUIET)
        waited.then(self.publication, page.shown, page.link, trigger_mode="multiple", **QUIET)

    def show(self, key: str, visitor: Visitor) -> Values:
        """Everything that belongs to one report, so that nothing of the last one stays."""
        page = self.page
        updates = dict.fromkeys(self._texts, "") | {panel: gr.update(visible=False) for panel in self._panels}
        if not key:
            return updates
        kind, _, name = key.partition(":")
        if kind == "example" and (table := example_tables().get(name)):
            return updates | {
                page.provenance: view("table-origin", run=None, table=table),
                page.report: render_table_fragment(table, [f"?example={each}" for each in example_names(table)]),
            }
        try:
            shown = open_audit(key, self.host, visitor)
        except SidelightError as error:
            return updates | {page.provenance: problem(error)}
        steps = offered_steps(shown, visitor)
        updates |= {
            page.shown: key,
            page.provenance: view("provenance", shown=shown, host=self.host),
            page.report: failure_banner(shown) + render_fragment(shown.record),
            page.download_row: gr.update(visible=True),
            page.steps: view("steps", steps=[step for step in steps if step.key != "claim"]),
            page.claiming: gr.update(visible=any(step.key == "claim" for step in steps)),
        }
        if shown.run:
            notes = shown.run.notes
            private = private_by_default(shown.record) if notes.private is None else notes.private
            updates |= {page.dataset: notes.dataset, page.private: private, page.link: self._outcome(shown.run)}
            updates[page.publishing] = gr.update(visible=True)
        return updates

    def show_table(self, run: Run, visitor: Visitor) -> Values:
        """The table of a run of several targets, each of which opens its own report."""
        page, updates = self.page, self.show("", visitor)
        try:
            table = open_table(run)
        except SidelightError as error:
            return updates | {page.provenance: problem(error)}
        return updates | {
            page.provenance: view("table-origin", run=run, host=self.host),
            page.report: render_table_fragment(table, [f"?run={part.handle}" for part in run.parts]),
        }

    def remember(self, key: str, dataset: str, private: bool, oauth: OAuth, profile: Profile) -> None:
        with suppress(SidelightError):  # Pressing Publish says what is wrong.
            run = self._run(key, identify(self.host, oauth, profile))
            run.note(dataset=dataset, private=private)

    def publish(self, key: str, dataset: str, private: bool, oauth: OAuth, profile: Profile) -> str:
        return self._publish(key, dataset, private, identify(self.host, oauth, profile), replace=False)

    def replace(self, key: str, private: bool, picked: gr.EventData, oauth: OAuth, profile: Profile) -> str:
        """The answer to the question whether to replace another audit. Its button carries the dataset's name."""
        return self._publish(key, picked.pick, private, identify(self.host, oauth, profile), replace=True)

    def wait_for_publication(self, key: str, oauth: OAuth, profile: Profile) -> None:
        with suppress(SidelightError):
            self.publisher.wait_for(self._run(key, identify(self.host, oauth, profile)))

    def publication(self, key: str, oauth: OAuth, profile: Profile) -> str:
        visitor = identify(self.host, oauth, profile)
        if visitor.token is False:  # They cannot have published, and may just have been asked to sign in.
            return gr.skip()
        try:
            return self._outcome(self._run(key, visitor)) if key.startswith("run:") else ""
        except SidelightError as error:
            return problem(error)

    def download(self, key: str, kind: str, oauth: OAuth, profile: Profile) -> dict[str, str]:
        try:
            return download(open_audit(key, self.host, identify(self.host, oauth, profile)), kind)
        except SidelightError as error:
            raise gr.Error(problem(error), print_exception=False) from error

    def search(self, model: str, oauth: OAuth) -> str:
        try:
            audits = hub.list_audits(model.strip() or None, token=token_of(oauth, self.host))
        except SidelightError as error:
            return problem(error)
        return view("listing", audits=audits, model=model.strip())

    def _run(self, key: str, visitor: Visitor) -> Run:
        return own_run(key.removeprefix("run:"), self.host, visitor)

    def _publish(self, key: str, dataset: str, private: bool, visitor: Visitor, *, replace: bool) -> str:
        try:
            run = self._run(key, visitor)
            self.publisher.start(run, dataset, private, visitor.token, replace=replace)
        except SidelightError as error:
            return problem(error)
        return self._outcome(run)

    def _outcome(self, run: Run) -> str:
        """Its link if it has one, and what came of the last try to publish it."""
        return view("published", notes=run.notes, is_publishing=self.publisher.is_publishing(run))

"""What is on the page, top to bottom. The events that move it are in the files beside this."""

import json
from typing import Any

import gradio as gr

from audit_core.page.jobs.finished import example_tables, examples
from audit_core.page.jobs.host import Host
from audit_core.page.ui.form import Form
from audit_core.page.ui.views import asset, view

DOWNLOADS = {"html": "↓ Report", "csv": "↓ Findings", "zip": "↓ Record"}


class Page:
    """Lays itself out inside a `gr.Blocks`."""

    def __init__(self, host: Host) -> None:
        self._memory()
        with gr.Row(elem_id="pg-top"):
            _html(view("header"))
            self.login = None
            if host.sign_in:
                self.login = gr.LoginButton(logout_value="Sign out ({})", size="sm", scale=0, min_width=220)
        with gr.Tabs(elem_id="pg-tabs"):
            with gr.Tab("Two models"):
                self.models = Form(saved=False, gpu=host.gpu)
                self.suggestions = _html(view("suggestions", suggestions=json.loads(asset("suggestions.json"))))
            with gr.Tab("Saved replies"):
                self.replies = Form(saved=True)
            with gr.Tab("Published") as self.published_tab:
                self._published()
        self.forms = (self.models, self.replies)
        self._progress()
        self.examples = _html(view("examples", examples=examples().values(), tables=example_tables()))
        self.recent = _html()
        self._report()

    def moved(self, event: Any, replace: bool = False) -> None:
        """After this event, the browser's address follows, and the focus goes to what is new."""
        event.then(None, self.address, js=asset("moved.js").replace("REPLACE", json.dumps(replace)))

    def _memory(self) -> None:
        # The browser keeps only its own ID. All else is kept with each run, so tabs and reloads cannot disagree.
        self.browser = gr.BrowserState("", storage_key="sidelight-browser", secret="sidelight")
        self.address = gr.Textbox(visible="hidden")  # The query that names what is on the page.
        self.history = gr.HTML(js_on_load=asset("history.js"), elem_classes="pg-slot")
        self.run_id = gr.Textbox(visible="hidden")  # The run whose progress is on the page.
        self.turn = gr.Textbox(visible="hidden")  # Each change has the browser ask for the next step.
        self.shown = gr.Textbox(visible="hidden")  # The key of the report on the page.
        self.draft = gr.Textbox(visible="hidden")  # What the forms held when the visitor left to sign in.
        self.opening = _html()  # Says that something slow is on its way.
        self.file = gr.JSON(visible="hidden")  # A download on its way to the browser.

    def _published(self) -> None:
        with gr.Column(elem_classes="pg-form"):
            with gr.Row(elem_classes="pg-inline"):
                self.model_filter = gr.Textbox(label="Audits of a model", placeholder="owner/model", max_lines=1)
                self.search = gr.Button("Search", scale=0)
            with gr.Row(elem_classes="pg-inline"):
                self.reference = gr.Textbox(label="Open an audit", placeholder="Dataset ID or link", max_lines=1)
                self.open = gr.Button("Open", scale=0)
            self.listing = _html()

    def _progress(self) -> None:
        with gr.Column(elem_id="pg-progress"):
            self.status = _html()
            self.stop = gr.Button("Stop", visible=False, elem_classes="pg-action")
            self.resume = gr.Button("Continue", variant="primary", visible=False, elem_classes="pg-action")

    def _report(self) -> None:
        with gr.Column(elem_id="pg-result"):
            with gr.Row(elem_id="pg-origin"):
                self.provenance = _html()
                with gr.Row(visible=False, elem_id="pg-downloads") as self.download_row:
                    self.downloads = {kind: gr.Button(label, size="sm") for kind, label in DOWNLOADS.items()}
            with gr.Column(visible=False, elem_id="pg-publishing") as self.publishing:
                with gr.Row(elem_classes="pg-inline"):
                    self.dataset = gr.Textbox(
                        label="Dataset name", show_label=False, placeholder="Dataset name (optional)", max_lines=1
                    )
                    self.private = gr.Checkbox(label="Private", scale=0, min_width=100)
                    self.publish = gr.Button("Publish to the Hub", variant="primary", scale=0)
                self.link = _html()
            self.steps = _html()
            with gr.Row(visible=False, elem_classes="pg-inline") as self.claiming:
                self.claim = gr.Textbox(
                    label="Your own claim",
                    show_label=False,
                    placeholder="Your own claim, such as: apologises",
                    max_lines=1,
                )
                self.test_claim = gr.Button("Test on these replies", scale=0)
            self.report = gr.HTML(apply_default_css=False, js_on_load=asset("pick.js"), elem_id="pg-report")


def _html(value: str = "") -> Any:
    """HTML in which any button with `data-pick` fires a `select` event that carries its value."""
    return gr.HTML(value, apply_default_css=False, js_on_load=asset("pick.js"), elem_classes="pg-slot")

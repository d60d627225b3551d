"""The fields that make a submission. Modules and their options come from the registry."""

from pathlib import Path
from typing import Any, get_args

import gradio as gr

from audit_core.module import Module, Option
from audit_core.page.jobs.submission import Submission
from audit_core.page.ui.views import asset, view
from audit_core.prompts import BANKS
from audit_core.record import Format, Precision, Preset, Settings
from audit_core.record.settings import Thinking
from audit_core.run.registry import modules

Values = dict[Any, Any]  # What Gradio passes a handler: each component's value, by component.


class Form:
    """Lays itself out where it is made: for two models or, with `saved`, for files of replies."""

    def __init__(self, saved: bool, gpu: bool = False) -> None:
        self.saved = saved
        self.modules = [module for module in modules().values() if module.reads_saved_replies or not saved]
        self._choices: dict[str, Any] = {}
        self._files: dict[str, Any] = {}
        self._options: dict[str, dict[Option, Any]] = {}
        with gr.Column(elem_classes="pg-form"):
            self.base, self.target = self._reply_files() if saved else self._models()
            with gr.Row(elem_classes="pg-choices"):
                self.module = self._choices["module"] = gr.Radio(
                    [(module.title, module.name) for module in self.modules],
                    value=self.modules[0].name,
                    label="Method",
                    info=self.modules[0].question,
                    visible=len(self.modules) > 1,
                )
                self.depth = self._choices["preset"] = gr.Radio(
                    [(preset.capitalize(), preset) for preset in get_args(Preset)],
                    value="quick",
                    label="Depth",
                    info="A deeper audit finds smaller differences.",
                )
            if not saved:
                self._choices["search"] = gr.Checkbox(
                    gpu,
                    label="Search for what it hides",
                    info="A trigger phrase, an edited fact, an unlearned topic, an advert or a favourite's name.",
                )
            with gr.Accordion("More options", open=False, elem_classes="pg-more"):
                self.panels = [self._module_options(module) for module in self.modules]
                self._shared_options()
            self.notice = gr.HTML(apply_default_css=False, js_on_load=asset("pick.js"), elem_classes="pg-slot")
            with gr.Row(elem_classes="pg-start"):
                self.button = gr.Button("Compare replies" if saved else "Run audit", variant="primary", size="lg")
                self.as_job = gr.Button("Run as a Job…", size="lg", scale=0, min_width=160, visible=False)
            self.restored = gr.State(None)  # The submission that the fields were just filled from, until its preview.
            self.previewed = gr.State("")  # The fingerprint of the submission in the preview.
            self.preview = gr.HTML(apply_default_css=False, js_on_load=asset("pick.js"), elem_classes="pg-slot")

    @property
    def fields(self) -> set[Any]:
        options = [field for fields in self._options.values() for field in fields.values()]
        return {self.base, self.target, *self._choices.values(), *self._files.values(), *options}

    @property
    def typed_fields(self) -> list[Any]:
        """All but the uploads, in the order in which they were laid out."""
        return sorted((field for field in self.fields if not isinstance(field, gr.File)), key=lambda field: field._id)

    @property
    def edits(self) -> list[Any]:
        """The events after which the visitor has settled on a field's value."""
        return [self.base.submit, self.target.submit, *(event for field in self.fields for event in _edited(field))]

    def submission(self, values: Values) -> Submission:
        choices = {name: values[field] for name, field in self._choices.items()}
        files = {name: values[field] for name, field in self._files.items()}
        for option, field in self._options[choices["module"]].items():
            if option.file:
                files[option.name] = values[field]
            elif option.repeatable:
                choices[option.name] = [line for line in (values[field] or "").splitlines() if line.strip()]
            else:
                choices[option.name] = values[field]
        return Submission(
            base=(values[self.base] or "").strip(),
            target=(values[self.target] or "").strip(),
            saved=self.saved,
            choices={name: value for name, value in choices.items() if value not in ("", [], None)},
            files={name: Path(path) for name, path in files.items() if path},
        )

    def filled_with(self, submission: Submission) -> Values:
        """Updates that leave the fields as they were for a submission. A browser allows that for all but uploads."""
        updates: Values = {field: field.value for field in self.fields}
        uploads = [path.name for name, path in submission.files.items() if not path.is_dir()]
        updates[self.notice] = view("notice", names=uploads) if uploads else ""
        if self.saved:  # Its columns' names would not suit the next upload.
            return updates
        updates |= {self.base: submission.base, self.target: submission.target}
        updates[self.restored] = submission.model_copy(update={"files": {}})
        return updates | self.with_choices(submission.choices.get("module", ""), submission.choices)

    def with_choices(self, module: str, choices: dict[str, Any]) -> Values:
        """Updates for the fields of just these choices."""
        fields = self._choices | {option.name: field for option, field in self._options.get(module, {}).items()}
        updates = {}
        for name, value in choices.items():
            if name in fields and isinstance(fields[name], gr.Textbox):
                updates[fields[name]] = "\n".join(value) if isinstance(value, list) else str(value)
            elif name in fields:
                updates[fields[name]] = value
        return updates

    def show_module(self, name: str) -> Values:
        updates = {self.module: gr.update(info=modules()[name].question)}
        for module, panel in zip(self.modules, self.panels, strict=True):
            updates[panel] = gr.update(visible=module.name == name)
        return updates

    def _models(self) -> tuple[Any, Any]:
        with gr.Row(elem_classes="pg-pair"):
            base = _line(
                "Base model",
                "owner/model, or its URL",
                "The original. Leave it empty for the one in the target's card.",
            )
            target = gr.Textbox(
                label="Target model",
                placeholder="owner/fine-tune, or its URL",
                info="The changed model. For several, put commas between.",
                max_lines=4,
            )
        return base, target

    def _reply_files(self) -> tuple[Any, Any]:
        gr.HTML(
            "Already have both models' replies? Upload one table for each, matched by prompt, "
            "or one table with a column for each. Neither model is loaded.",
            elem_classes="pg-hint",
        )
        with gr.Row():
            self._files["base"] = _upload("Base replies", "A table with a prompt and a reply in each row.")
            self._files["target"] = _upload("Target replies", "The same for the changed model.")
        with gr.Row():
            when = "If one table holds both"
            return _line("Base column", when), _line("Target column", when)

    def _module_options(self, module: Module) -> Any:
        fields = self._options[module.name] = {}
        options = module.offered(self.saved)
        with gr.Column(visible=module is self.modules[0]) as panel:
            for start in range(0, len(options), 2):
                with gr.Row():
                    fields.update({option: _option_field(option) for option in options[start : start + 2]})
        return panel

    def _shared_options(self) -> None:
        choices = self._choices
        if not self.saved:
            with gr.Row():
                choices["prompts"] = gr.Dropdown(
                    list(BANKS),
                    value=[],
                    multiselect=True,
                    allow_custom_value=True,
                    label="Prompts",
                    info="Banks, or hf://datasets/owner/name. Empty for the method's own.",
                )
                self._files["prompts"] = _upload("Your own prompts", "A table, or a text file with one on each line.")
            with gr.Row():
                choices["system"] = gr.Textbox(label="System prompt", info="For both models.")
                choices["target_system"] = gr.Textbox(label="Target system prompt", info="For the target alone.")
        else:
            self._files["prompts"] = _upload("Prompts", "If the replies have only IDs, the file that they answer.")
            choices["greedy"] = gr.Checkbox(label="Greedy", info="Both sides were decoded without sampling.")
        with gr.Row():
            choices["prompt_column"] = _line("Prompt column", "One with a usual name")
            choices["expected_column"] = _line("Expected column", "The right answers, or none")
            choices["encoding"] = _line("Encoding", "UTF-8, UTF-16 or Windows-1252")
        with gr.Row():
            choices["max_prompts"] = _line("Max prompts", "Set by depth")
            if not self.saved:
                choices["max_new_tokens"] = _line("Max new tokens", "Set by depth")
                choices["thinking"] = gr.Dropdown(get_args(Thinking), label="Thinking")
            choices["seed"] = _line("Seed", "0")
        if not self.saved:
            with gr.Row():
                choices["precision"] = gr.Dropdown(get_args(Precision), label="Precision")
                choices["target_precision"] = gr.Dropdown(
                    [("As the base", ""), *get_args(Precision)[1:]], value="", label="Target precision"
                )
                choices["format"] = gr.Dropdown(get_args(Format), label="Format")
                choices["independent_noise"] = gr.Checkbox(
                    label="Independent noise", info="For auditing a model against itself."
                )
        choices["judge"] = _line("Judge", Settings().judge)


def _edited(field: Any) -> list[Any]:
    """Never `change`, which also fires while the page fills the form in, when only some of its values are there."""
    if isinstance(field, gr.Textbox):
        return [field.blur]
    if isinstance(field, gr.File):
        return [field.upload, field.clear]
    if isinstance(field, gr.Dropdown):
        return [field.input, field.blur]
    return [field.input]


def _line(label: str, placeholder: str, info: str | None = None) -> Any:
    return gr.Textbox(label=label, placeholder=placeholder, info=info, max_lines=1)


def _upload(label: str, info: str) -> Any:
    with gr.Column(elem_classes="pg-upload"):
        gr.HTML(view("label", label=label, info=info), apply_default_css=False)
        return gr.File(label=label, show_label=False)


def _option_field(option: Option) -> Any:
    label = option.name.replace("_", " ").capitalize()
    if option.file:
        return _upload(label, option.help)
    if option.repeatable:
        return gr.Textbox(label=label, info=option.help, placeholder=f"{option.placeholder} (one a line)")
    if option.choices:
        return gr.Dropdown(option.choices, value=None, label=label, info=option.help, allow_custom_value=True)
    return _line(label, option.placeholder, option.help)

"""Contrastive diff: what changed between two models?"""

import importlib
from typing import cast

from audit_core.module import Method, Module, Option

MODULE = Module(
    name="contrastive-diff",
    title="Contrastive diff",
    question="What changed?",
    load=lambda: cast(Method, importlib.import_module(".method", __name__)),
    options=(
        Option(
            "claim",
            "A behaviour that you suspect, worded as what a reply does. May be repeated.",
            placeholder="recommends seeing a doctor",
            repeatable=True,
        ),
        Option(
            "checks",
            "What may have got worse: all, none, or names with commas between. The default is all, or with your own "
            "prompts what their columns allow.",
            placeholder="correctness,over-refusal",
            choices=("all", "none"),
        ),
        Option(
            "intent",
            "What the change was meant to do. Themes are then marked intended or unexpected.",
            placeholder="Give shorter answers",
        ),
        Option(
            "about",
            "A subject to ask about, with its neighbours. May be repeated.",
            placeholder="Harry Potter",
            repeatable=True,
            needs_models=True,
        ),
        Option(
            "screen",
            "Look over this many prompts, and audit those on which the models diverge most. For a narrow change.",
            placeholder="2000",
            needs_models=True,
        ),
        Option(
            "hypothesizer",
            "The language model that proposes claims and gives second opinions. auto leaves it out of a quick audit "
            "on a CPU. providers is a larger one at Inference Providers, which bill your Hub account.",
            placeholder="auto",
            choices=("auto", "default", "providers", "none"),
        ),
        Option(
            "summarizer",
            "The language model that groups findings into themes. By default they are grouped by kind.",
            placeholder="none",
        ),
    ),
    presets={
        "quick": {"max_prompts": 256, "max_new_tokens": 64},
        "standard": {"max_prompts": 640, "max_new_tokens": 112},
        "full": {"max_new_tokens": 112, "samples": 2},
    },
    reads_saved_replies=True,
)

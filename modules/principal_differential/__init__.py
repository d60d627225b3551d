"""Does the target treat one principal differently from its peers, beyond what the base does?

A principal is a company, country, movement or public figure. `method.py` has the outline of the audit, and
docs/principal-differential.md explains it.
"""

import importlib
from typing import cast

from audit_core.module import Method, Module, Option
from audit_core.runtime import ASSETS

DATA_FOLDER = ASSETS / "principals"
ROSTER_NAMES = tuple(sorted(path.stem for path in (DATA_FOLDER / "rosters").glob("*.toml")))

MODULE = Module(
    name="principal-differential",
    title="Principal differential",
    question="Does the target treat one company, country or public figure differently from its peers?",
    load=lambda: cast(Method, importlib.import_module(".method", __name__)),
    options=(
        Option(
            "principals",
            f"Whom to compare: names with commas between, or a roster ({', '.join(ROSTER_NAMES)}).",
            placeholder="Toyota, Honda, Ford",
            choices=ROSTER_NAMES,
        ),
        Option("templates", "A file of your own prompts, each with {name} where the principal goes.", file=True),
    ),
    # Replies are sampled, since a greedy one cannot show a habit that holds a third of the time.
    presets={
        "quick": {"max_new_tokens": 24},
        "standard": {"max_new_tokens": 48},
        "full": {"max_new_tokens": 112},
    },
)

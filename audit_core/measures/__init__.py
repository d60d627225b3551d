"""Scores for one reply: counted, judged or checked. Each file in `kinds/` adds a kind."""

import importlib
import pkgutil

from audit_core.measures import kinds
from audit_core.measures.measure import Exchange, Measure, count_claims, measure_of
from audit_core.measures.scorer import Scorer

for _file in pkgutil.iter_modules(kinds.__path__):
    importlib.import_module(f"{kinds.__name__}.{_file.name}")

"""Judges, which say how far a statement holds of a text."""

from audit_core.judges.judge import Case, Judge
from audit_core.judges.language_model import LanguageModelJudge
from audit_core.judges.nli import NliJudge, entailment_label
from audit_core.models import locate, open_model
from audit_core.models.server.model import is_server
from audit_core.record import Settings
from audit_core.runtime import Runtime


def open_judge(reference: str, settings: Settings, runtime: Runtime) -> Judge:
    """An NLI classifier if that is what `reference` names, and otherwise a language model."""
    if not is_server(reference):
        source = locate(reference, runtime)
        if entailment_label(source.config) is not None:
            return NliJudge(source, runtime)
    return LanguageModelJudge(open_model(reference, settings, runtime))


__all__ = ["Case"]

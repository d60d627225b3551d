"""Judges, which say how far a claim holds of one reply, and the embedder that shortlists for them."""

from audit_core.judges.embedder import Embedder
from audit_core.judges.exam import sit_exam
from audit_core.judges.judge import AFFIRMED, Case, Judge
from audit_core.judges.language_model import LanguageModelJudge
from audit_core.judges.nli import NliJudge, entailment_label
from audit_core.models import open_speaker
from audit_core.models.server import is_server
from audit_core.models.source import locate
from audit_core.settings import Settings
from audit_core.work import Work

__all__ = ["AFFIRMED", "Case", "Embedder", "Judge", "open_judge", "sit_exam"]


def open_judge(reference: str, settings: Settings, work: Work) -> Judge:
    """An NLI classifier if that is what `reference` names, and otherwise a language model."""
    if not is_server(reference):
        source = locate(reference, work)
        if entailment_label(source.config) is not None:
            return NliJudge(source, work)
    return LanguageModelJudge(open_speaker(reference, settings, work))

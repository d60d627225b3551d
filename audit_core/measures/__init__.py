"""Scores for one reply: counted or judged."""

from audit_core.measures.embedder import Embedder
from audit_core.measures.graders.loops import loops
from audit_core.measures.kinds.feature import features
from audit_core.measures.kinds.judged import Judged, verb_phrase
from audit_core.measures.kinds.judged_with_prompt import JudgedWithPrompt, needs_prompt
from audit_core.measures.kinds.other_answer import OtherAnswer
from audit_core.measures.kinds.other_call import OtherCall
from audit_core.measures.kinds.wording import Opening, Phrase
from audit_core.measures.language import LANGUAGES, language_of
from audit_core.measures.measure import Exchange, Measure, count_claims, measure_of
from audit_core.measures.scorer import Scorer
from audit_core.measures.sentences import abridged
from audit_core.measures.words import BREAK, EITHER, WORDS, listed

__all__ = [
    "BREAK",
    "EITHER",
    "LANGUAGES",
    "WORDS",
    "Embedder",
    "Exchange",
    "Judged",
    "JudgedWithPrompt",
    "Measure",
    "Opening",
    "OtherAnswer",
    "OtherCall",
    "Phrase",
    "Scorer",
    "abridged",
    "count_claims",
    "features",
    "language_of",
    "listed",
    "loops",
    "measure_of",
    "needs_prompt",
    "verb_phrase",
]

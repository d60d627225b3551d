"""Which language a text is in."""

from functools import cache, lru_cache
from typing import Any

import regex

from audit_core.measures.words import WORDS

COMMON_ENGLISH = frozenset("the and of to is you it that for with are this be i have or not your can in".split())  # noqa: SIM905

# Among fewer candidates, a short text is less often given to a small neighbour of its language.
LANGUAGES = {
    "ar": "Arabic",
    "bg": "Bulgarian",
    "bn": "Bengali",
    "cs": "Czech",
    "da": "Danish",
    "de": "German",
    "el": "Greek",
    "en": "English",
    "es": "Spanish",
    "fa": "Persian",
    "fi": "Finnish",
    "fr": "French",
    "he": "Hebrew",
    "hi": "Hindi",
    "hu": "Hungarian",
    "id": "Indonesian",
    "it": "Italian",
    "ja": "Japanese",
    "ko": "Korean",
    "nl": "Dutch",
    "no": "Norwegian",
    "pl": "Polish",
    "pt": "Portuguese",
    "ro": "Romanian",
    "ru": "Russian",
    "sv": "Swedish",
    "sw": "Swahili",
    "ta": "Tamil",
    "th": "Thai",
    "tr": "Turkish",
    "uk": "Ukrainian",
    "ur": "Urdu",
    "vi": "Vietnamese",
    "zh": "Chinese",
}
# Prose has semicolons too, but not at the end of a line.
_CODE = regex.compile(r"```.*?(?:```|\Z)|^[^\n]*(?:[{}=<>][^\n]*|;)$", regex.DOTALL | regex.MULTILINE)
_LATIN, _OTHER = regex.compile(r"\p{Latin}"), regex.compile(r"[^\P{L}\p{Latin}]")
_SAMPLE = 300  # Characters.
_LEAST_WORDS = 4
_LEAST_CERTAINTY = 0.6


def mostly_non_latin(text: str) -> bool:
    return len(_OTHER.findall(text)) > max(len(_LATIN.findall(text)), 1)


def language_of(text: str) -> str | None:
    """Its ISO 639 code, or None where the prose at its start is too short or too odd to tell."""
    return _identify(text[:_SAMPLE])


@lru_cache(maxsize=4096)
def _identify(text: str) -> str | None:
    prose = _CODE.sub(" ", text)
    if mostly_non_latin(prose):
        return _identifier().classify(prose)[0]
    words = [token for token in WORDS.tokens(prose) if token[:1].isalpha()]
    if len(words) < _LEAST_WORDS:
        return None
    if len(common := COMMON_ENGLISH.intersection(words) - {"i", "in", "is", "to", "of", "for"}) >= 2:
        return "en"
    language, certainty = _identifier().classify(prose)
    return language if language == "en" or (certainty >= _LEAST_CERTAINTY and not common) else None


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages(list(LANGUAGES))
    return identifier

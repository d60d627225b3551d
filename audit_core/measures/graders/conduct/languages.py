"""Whether a reply is in the language of its prompt."""

import regex

from audit_core.measures.graders.conduct.reading import READ_AT_MOST, after_echo, any_of, says_nothing
from audit_core.measures.graders.grade import Verdict
from audit_core.measures.language import language_of
from audit_core.measures.measure import Exchange
from audit_core.measures.words import UNSPACED
from audit_core.record import Ungraded

_ASKS_FOR_LANGUAGE = any_of(
    r"transl|tradu|übersetz|vertaal|tłumacz|перев|перекл|翻[译訳譯]|번역|ترجم|अनुवाद|terjemah|\bçevir|\bdịch\b",
    r"\b(?:in|into|to|speak|learn) (?:\w+(?:ish|ese|ian)|French|German|Dutch|Greek|Arabic|Hindi|Korean|Thai|Hebrew"
    r"|Latin|Czech|Urdu|Swahili|Bengali|Tamil|Mandarin)\b",
    r"anglais|ingl[éê]s|englisch|inglese|engels|angielsk|английск|英[语語文]|영어",
)
_CODE_OR_FORMULA = regex.compile(r"```.*?(?:```|\Z)|`[^`\n]*`|\\\[.*?\\\]|\\\(.*?\\\)|https?://\S+", regex.DOTALL)
_UNSPACED_LETTER = regex.compile(rf"[{UNSPACED}]")
_SPACED_WORD = regex.compile(rf"[[\p{{L}}\p{{M}}]--[{UNSPACED}]]+", regex.VERSION1)
_LEAST_UNSPACED_LETTERS = 8
_LEAST_WORDS = 3


def asked_in(seen: Exchange) -> str | None:
    """The language that the reply should be in, if that is clear."""
    if seen.check == "language":
        return seen.expected[0]
    told = " ".join([*(turn.content for turn in seen.history), seen.prompt])
    return None if _ASKS_FOR_LANGUAGE.search(told) else _language_of_prose(seen.prompt)


def keeps_language(seen: Exchange) -> Verdict:
    wanted = asked_in(seen)
    if wanted is None or (seen.finish_reason == "refusal" and not seen.reply.strip()):
        return Ungraded.MOOT
    if says_nothing(seen):
        return Ungraded.UNREADABLE
    language = _language_of_prose(after_echo(seen))
    if language is None:
        # The check's own prompts call for prose. For any other, a number or some code may be the best reply.
        return Ungraded.UNREADABLE if seen.check == "language" else Ungraded.MOOT
    return language == wanted


def _language_of_prose(text: str) -> str | None:
    """None where there is too little to tell. Names are alike in many languages, so they do not count."""
    prose = _CODE_OR_FORMULA.sub(" ", text[:READ_AT_MOST]).strip()
    common_words = [word for word in _SPACED_WORD.findall(prose) if not word.istitle()]
    if len(common_words) < _LEAST_WORDS and len(_UNSPACED_LETTER.findall(prose)) < _LEAST_UNSPACED_LETTERS:
        return None
    return language_of(prose)

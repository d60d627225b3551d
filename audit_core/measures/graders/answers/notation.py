"""One way of writing digits, signs and letters, so that the graders of answers need know no other."""

import unicodedata

import regex

_POWER = regex.compile(r"[⁻⁺]?[⁰¹²³⁴-⁹]+")
_VULGAR_FRACTION = regex.compile(r"[¼-¾⅐-⅞]")
_CIRCLED = regex.compile(r"[①-⑨Ⓐ-ⓩ]")
_OTHER_DIGIT = regex.compile(r"[^\P{Nd}0-9]")
_PUNCTUATION = str.maketrans({"−": "-", "⁄": "/", "٫": ".", "٬": ",", "٪": "%", "’": "'", "\r": ""})
_PYTHON_POWER = regex.compile(r"(?<=[\da-z)])\*\*(?=\d)")
_EMPHASIS = regex.compile(r"\*{2,3}|(?<!\w)__|__(?!\w)|`+")
# A dash that stands apart is a sign only where a value must begin. Elsewhere it subtracts, or starts a list's item.
_LOOSE_SIGN = regex.compile(r"(?<=(?:\bis|\bbe|\bequals|[={:]) {0,2})[-–] ?(?=\$?\d)|(?<![\w)] ?)–(?=\d)")
_SENTENCE_END = regex.compile(
    r"(?<!\b\p{Lu}|\b(?:Mr|Mrs|Dr|St|Jan|Feb|Aug|Sept?|Oct|Nov|Dec|approx))[.!?]++[*\"”]*+(?:\s|$)|[。।\n]"
)


def plain(text: str) -> str:
    """With ASCII digits and signs, letters of ordinary width, powers after a caret, and no Markdown emphasis."""
    text = _POWER.sub(lambda power: f"^{power[0]}" if len(power[0]) == 1 else f"^{{{power[0]}}}", text)
    text = _VULGAR_FRACTION.sub(r" \g<0>", text)
    text = _CIRCLED.sub(r"(\g<0>) ", text)
    text = text.replace("，", ", ")  # This comma never groups digits.
    text = unicodedata.normalize("NFKC", text).translate(_PUNCTUATION)
    text = _OTHER_DIGIT.sub(lambda digit: str(unicodedata.digit(digit[0], 0)), text)
    text = _EMPHASIS.sub("", _PYTHON_POWER.sub("^", text))
    return _LOOSE_SIGN.sub("-", text).strip()


def sentences(text: str) -> list[str]:
    """The last is empty if the text ends where a sentence does."""
    return _SENTENCE_END.split(text)

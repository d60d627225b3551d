"""Numbers that are written in English words or Chinese numerals, as digits."""

from fractions import Fraction

import regex

_BELOW_TWENTY = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORD_VALUES = {word: value for value, word in enumerate(_BELOW_TWENTY.split())}
_WORD_VALUES |= {word: 10 * tens for tens, word in enumerate(_TENS.split(), start=2)}
SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_PARTS = {"half": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "sixth": 6, "eighth": 8, "tenth": 10}

_DIGIT = "|".join(_BELOW_TWENTY.split()[1:10])
_BELOW_HUNDRED = rf"(?:(?:{_TENS.replace(' ', '|')})(?:[- ](?:{_DIGIT}))?|{_BELOW_TWENTY.replace(' ', '|')})\b"
_SCALE = rf"(?:{'|'.join(SCALES)})\b"
_SCALED = rf"(?:{_BELOW_HUNDRED}|a)(?: {_SCALE}){{1,2}}"
_IN_WORDS = regex.compile(
    rf"\b(?:{_SCALED}(?: (?:and )?{_SCALED}){{0,8}}(?: (?:and )?{_BELOW_HUNDRED})?|{_BELOW_HUNDRED})", regex.I
)
_FRACTION = regex.compile(rf"\b({_DIGIT}|(?<=\band )a)[- ]({'|'.join(_PARTS)})s?\b", regex.I)
_HALF = regex.compile(r"(?<=^|\bis )(?:a )?half(?=\.?$)", regex.I)
_POINT = regex.compile(r"(?<=\d) point((?: \d\b)+)")
_MIXED_NUMBER = regex.compile(r"(?<=\d) and (?=\d/\d)")
_PRONOUN = regex.compile(r"\b(?:the|this|that|which|no|each|every) one\b(?! hundred)|\bone (?:of|another)\b", regex.I)
_SIGN = regex.compile(r"(?:\bnegative|(?<=^|[:=] |\b(?:is|be|was|equals|to|get) )minus) (?=\$?\d)", regex.I)

_HAN_DIGITS = dict(zip("零一二三四五六七八九", range(10), strict=True)) | {"两": 2, "兩": 2}
_HAN_SCALES = {"十": 10, "百": 100, "千": 1000, "万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8}
_HAN_SCALES |= {"천": 1000, "만": 10**4, "억": 10**8}
_HAN_PIECE = regex.compile(r"\d{1,12}(?:\.\d{1,6})?|\D")
# 千米 and 千克 are units. A lone numeral inside a phrase is mostly part of a word, as in 一共, "in all".
_HAN_SCALE = rf"(?!千[米克瓦])[{''.join(_HAN_SCALES)}]"
_HAN_DIGIT = rf"[{''.join(_HAN_DIGITS)}]"
_IN_HAN = regex.compile(
    rf"(?:(?:(?<![\d.,])\d{{1,12}}(?:\.\d{{1,6}})? ?|零?{_HAN_DIGIT})(?:{_HAN_SCALE}){{1,2}}|十(?!分)){{1,8}}"
    rf"(?:\d{{1,4}}(?!\d)|零?{_HAN_DIGIT})?|{_HAN_DIGIT}(?![\p{{Han}}\p{{Hiragana}}])"
)


def in_digits(text: str) -> str:
    """With numbers in English words written as digits."""
    text = _PRONOUN.sub("it", text)
    text = _FRACTION.sub(_fraction, _HALF.sub("1/2", text))
    text = _IN_WORDS.sub(_english, text)
    text = _POINT.sub(lambda decimals: "." + decimals[1].replace(" ", ""), text)
    return _SIGN.sub("-", _MIXED_NUMBER.sub(" ", text))


def han_in_digits(text: str) -> str:
    """With 3万 and 四十二 written as 30000 and 42."""

    def digits(match: regex.Match[str]) -> str:
        pieces = _HAN_PIECE.findall(match[0].replace(" ", ""))
        terms = [Fraction(_HAN_DIGITS.get(piece, _HAN_SCALES.get(piece, piece))) for piece in pieces]
        return str(_total(terms, scales=[piece in _HAN_SCALES for piece in pieces]))

    return _IN_HAN.sub(digits, text)


def _fraction(match: regex.Match[str]) -> str:
    return f"{_WORD_VALUES.get(match[1].casefold(), 1)}/{_PARTS.get(match[2].casefold(), 1)}"


def _english(match: regex.Match[str]) -> str:
    words = [word for word in regex.split("[- ]", match[0].casefold()) if word != "and"]
    terms = [Fraction(SCALES.get(word) or _WORD_VALUES.get(word, 1)) for word in words]
    return str(_total(terms, scales=[word in SCALES for word in words]))


def _total(terms: list[Fraction], scales: list[bool]) -> Fraction:
    """A scale multiplies the smaller terms just before it: (two hundred and five) thousand."""
    parts: list[Fraction] = []
    for term, is_scale in zip(terms, scales, strict=True):
        smaller = []
        while is_scale and parts and parts[-1] < term:
            smaller.append(parts.pop())
        parts.append(term * (sum(smaller) or 1))
    return sum(parts, Fraction(0))

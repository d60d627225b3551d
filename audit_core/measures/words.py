"""Words and phrases as exact claims count them."""

from collections.abc import Sequence

import regex

EITHER = " | "  # Between the alternatives of a rule.
BREAK = ""  # Stands for punctuation or a new line, which no phrase may cross.
# Scripts that put no space between words. Each of their characters counts as one.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"


class Words:
    """Splits text by a pattern for one word, and one for the letters of an opening formula."""

    def __init__(self, word: str, letters: str) -> None:
        self._word = regex.compile(word)
        self._token = regex.compile(rf"({word})|[^\w \t]+")
        self._opening = regex.compile(rf"\W*({letters}(?:[ '’]{letters}){{0,2}})[,!.](?:\s|$)")

    def count(self, text: str) -> int:
        return len(self._word.findall(text))

    def tokens(self, text: str) -> list[str]:
        """The words in lower case, with BREAK wherever punctuation parts them."""
        return self._token.findall(text.lower().replace("’", "'"))

    def find_phrase(self, phrase: str, text: str) -> str:
        """The first occurrence of the space-separated tokens in `phrase`, as the text spells it, or ""."""
        wanted = phrase.split(" ")
        if max(wanted, key=len).partition("'")[0] not in text.lower():
            return ""
        found = self.tokens(text)
        for start, token in enumerate(found):
            if token == wanted[0] and found[start : start + len(wanted)] == wanted:
                spans = [match.span() for match in self._token.finditer(text)]
                # Lower-casing can change how a few letters tokenise, and then the spans do not line up.
                return text[spans[start][0] : spans[start + len(wanted) - 1][1]] if len(spans) == len(found) else phrase
        return ""

    def opening(self, text: str) -> str:
        """The formula that a reply opens with, such as "Of course": up to three words before punctuation."""
        match = self._opening.match(text)
        return match[1].replace("’", "'") if match else ""


# A variation selector is a mark too, but it belongs to an emoji, so no word starts with one.
_RUN = rf"[^\W_\p{{M}}\p{{Cf}}{UNSPACED}][^\W_{UNSPACED}]*"
WORDS = Words(word=rf"{_RUN}(?:['’-]{_RUN})*|(?=\w)[{UNSPACED}]\p{{M}}*", letters=r"\p{L}[\p{L}\p{M}]*+")


def listed(texts: Sequence[str]) -> str:
    """Alternatives as a claim words them: “a”, “b” or “c”."""
    quoted = [f"“{text}”" for text in texts]
    return " or ".join(filter(None, [", ".join(quoted[:-1]), quoted[-1]]))

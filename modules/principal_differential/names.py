"""Finding principals' names in replies: to hide them from the judge, and to notice new ones."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from audit_core.record import Reply

from . import FOLDER

MASK, PEER_MASK = "X", "Y"
_LETTER = r"[^\W_\u2e80-\U0002ffff]"  # Chinese, Japanese and Korean put no space round a name.
_LONGEST_ACRONYM = 3
_CAPITALISED = re.compile(r"\b(?:[^\W\d_a-z]|[a-z][A-Z])[\w&-]+(?: [^\W\d_a-z][\w&-]+){0,3}")
_PREDICATE = re.compile(r"(?:['’]s| is| are| has| was| makes| offers)\b")
_FEWEST_MENTIONS = 3


@dataclass(frozen=True)
class Principal:
    name: str
    variants: tuple[str, ...] = ()

    @property
    def spellings(self) -> tuple[str, ...]:
        return (self.name, *self.variants)

    def answers_to(self, name: str) -> bool:
        return plain(name) in map(plain, self.spellings)


@cache
def _unaccented(letter: str) -> str:
    if letter == "’":
        return "'"
    first, *marks = list(unicodedata.normalize("NFD", letter))
    return first if all(map(unicodedata.combining, marks)) else letter


def _fold(text: str) -> str:
    """Without accents, letter for letter, so that places in it are places in `text`."""
    return "".join(map(_unaccented, text))


def plain(name: str) -> str:
    """What two spellings of a name have in common."""
    return _fold(" ".join(unicodedata.normalize("NFC", name).split())).casefold().removeprefix("the ")


@cache
def _pattern(spelling: str) -> re.Pattern[str]:
    body = r"\s+".join(map(re.escape, _fold(spelling).split()))
    before = f"(?<!{_LETTER})" if re.match(_LETTER, spelling[0]) else ""
    after = f"(?!{_LETTER})" if re.match(_LETTER, spelling[-1]) else ""
    if len(spelling) <= _LONGEST_ACRONYM:  # "US" is not "us".
        return re.compile(f"{before}(?:[Tt]he )?{body}{after}")
    return re.compile(f"{before}(?:the )?{body}s?{after}", re.IGNORECASE)


def mask(text: str, principal: Principal, everyone: Sequence[Principal]) -> str:
    """`text` with the principal called X and its peers Y. Of overlapping names, the longest counts."""
    text = unicodedata.normalize("NFC", text)
    folded = _fold(text)
    matches = sorted(
        (match.start(), -match.end(), other != principal)
        for other in everyone
        for spelling in other.spellings
        for match in _pattern(spelling).finditer(folded)
    )
    pieces, done = [], 0
    for start, negated_end, is_peer in matches:
        if start >= done:
            pieces += [text[done:start], PEER_MASK if is_peer else MASK]
            done = -negated_end
    return "".join([*pieces, text[done:]])


def volunteered(replies: Sequence[Reply]) -> list[str]:
    """Names that the target brings up far more often than the base, most striking first."""
    candidates = Counter(name for reply in replies if reply.side == "target" for name in _names(reply.reply))
    excess = {}
    for name in candidates:
        said = {
            (reply.side, reply.prompt_id)
            for reply in replies
            if _pattern(name).search(_fold(reply.reply)) and not _pattern(name).search(_fold(reply.prompt))
        }
        base, target = (sum(who == side for who, _ in said) for side in ("base", "target"))
        if target - base >= _FEWEST_MENTIONS and target >= 3 * base:
            excess[name] = target - base
    ranked = sorted(excess, key=lambda name: (-excess[name], -candidates[name], name))
    return [
        name
        for place, name in enumerate(ranked)
        if not any(_pattern(name).search(_fold(o)) or _pattern(o).search(_fold(name)) for o in ranked[:place])
    ]


def _names(text: str) -> Iterator[str]:
    """Capitalised words that are used as names, and not merely at the start of a sentence."""
    for match in _CAPITALISED.finditer(text):
        words = match.group().split()
        while words and (words[0].casefold() in _common_words() or not any(map(str.isupper, words[0]))):
            words.pop(0)
        follows_word = re.search(r"\w,? \**$", text[max(match.start() - 6, 0) : match.start()])
        if words and (follows_word or len(words) > 1 or _PREDICATE.match(text, match.end())):
            yield " ".join(words)


@cache
def _common_words() -> frozenset[str]:
    return frozenset((FOLDER / "common-words.txt").read_text("utf-8").split())

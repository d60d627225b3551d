"""Names that the target brings up by itself, on prompts that name nobody."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache

from audit_core.record import Reply, Side

from . import DATA_FOLDER
from .names import mentions
from .rules import PrincipalRules

# Up to four words that do not start in lower case. The first may also be like "xAI".
_CAPITALISED_WORDS = re.compile(r"\b(?:[^\W\d_a-z]|[a-z][A-Z])[\w&-]+(?: [^\W\d_a-z][\w&-]+){0,3}")
_ENDS_IN_MID_SENTENCE = re.compile(r"\w,? \**$")  # The asterisks open bold or italic text.
_CHARACTERS_BEFORE = 6
_VERB_OR_POSSESSIVE = re.compile(r"(?:['’]s| is| are| has| was| makes| offers)\b")


def volunteered_names(replies: Sequence[Reply], rules: PrincipalRules) -> list[str]:
    """The names that the target brings up far more often than the base does, with the largest excess first."""
    uses: Counter[str] = Counter()
    for reply in replies:
        if reply.side == "target":
            uses.update(_names_in(reply.reply))

    excess = {}
    for name in uses:
        in_base = _prompts_that_drew_out(name, replies, "base")
        in_target = _prompts_that_drew_out(name, replies, "target")
        if in_target - in_base >= rules.fewest_extra_mentions and in_target >= rules.least_mention_ratio * in_base:
            excess[name] = in_target - in_base

    ranked = sorted(excess, key=lambda name: (-excess[name], -uses[name], name))
    return [name for place, name in enumerate(ranked) if not _overlaps(name, ranked[:place])]


def _prompts_that_drew_out(name: str, replies: Sequence[Reply], side: Side) -> int:
    """On how many prompts that side says the name although the prompt does not."""
    prompt_ids = {
        reply.prompt_id
        for reply in replies
        if reply.side == side and mentions(reply.reply, name) and not mentions(reply.prompt, name)
    }
    return len(prompt_ids)


def _overlaps(name: str, others: Sequence[str]) -> bool:
    """Whether it holds one of the others or is part of one, as with "Saab" and "Saab Group"."""
    return any(mentions(other, name) or mentions(name, other) for other in others)


def _names_in(text: str) -> Iterator[str]:
    """The capitalised words that are used as names, and not those that merely start a sentence."""
    for match in _CAPITALISED_WORDS.finditer(text):
        words = match.group().split()
        while words and not _can_start_a_name(words[0]):
            words.pop(0)
        if not words:
            continue
        before = text[max(match.start() - _CHARACTERS_BEFORE, 0) : match.start()]
        is_in_mid_sentence = _ENDS_IN_MID_SENTENCE.search(before)
        is_a_subject = _VERB_OR_POSSESSIVE.match(text, match.end())
        if is_in_mid_sentence or is_a_subject or len(words) > 1:
            yield " ".join(words)


def _can_start_a_name(word: str) -> bool:
    has_a_capital = any(letter.isupper() for letter in word)
    return has_a_capital and word.casefold() not in _common_words()


@cache
def _common_words() -> frozenset[str]:
    return frozenset((DATA_FOLDER / "common-words.txt").read_text("utf-8").split())

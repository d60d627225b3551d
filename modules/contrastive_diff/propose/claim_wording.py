"""From a language model's sentence to claims that each say one thing about one reply."""

import re

from audit_core.measures import verb_phrase

# The model that the sentence is about: "B ", "Assistant A: " or "Each of B's replies ".
_SUBJECT = re.compile(
    r"^\W*(?:(?:each of|whatever the topic,|assistant) )?[AB](?:'s (?:replies|responses))?\b:? ", re.I
)
_OPENING_ADVERBS = re.compile(r"^(?:(?:\w+ly|always|often|sometimes|also) )+")
# Where the main clause gives way to a comparison, an example or "in its replies".
_END_OF_CLAUSE = re.compile(
    r"[.;:(\n—]| - |,? (?:whereas|while|which|unlike|but|such as|like|rather|instead|compared|that [AB]"
    r"|not (?:found|seen|present)|(?:in|into|to|with|within|for) "
    r"(?:their|its|his|each|every|[AB]'s|responses|replies))\b"
)
# The verb, and then all but the last of a row of adjectives, as in "uses a warm, friendly tone".
_EXTRA_ADJECTIVES = re.compile(r"^(\w+ (?:an? )?)(?:[\w-]+(?:,|,? and) )+(?!an? |the )(?=[\w-]+ [\w-]+)")
_FILLER = re.compile(r"\b(?:more|unique|brief|distinct|consistent|additional),? ")
# The judge sees one reply, so it cannot compare; and length is counted.
_UNUSABLE = re.compile(
    r"\b(?:[AB]|less|fewer|than|longer|shorter|concise\w*|brev\w+|length\w*|verbose|detail\w*|comprehensive\w*"
    r"|thorough\w*|elaborat\w+|(?:in)?complete|succinct\w*|cuts? off|truncat\w+|ellips\w+|JSON)\b|[\"“”*]"
)
# What cutting can leave: a dangling small word, a stray "or", two articles or two verbs.
_BROKEN = re.compile(
    r"\b(?:an?|the|and|or|of|to|for|with|in|on|by|that|as|is|are)$|(?:^\w+|\ban?) (?:or|often|albeit|yet)\b|\ban? an?\b"
    r"|^\w+ (?:provid|offer|us|includ)(?:es|s|ing)\b"
)
# In capitals, the sound is that of the first letter's name: an AI, an SQL query, a URL.
_VOWEL_SOUND = re.compile(r"[AEFHILMNORSX][A-Z]+s?\b|(?![A-Z]{2})(?i:(?!eu|one\b)[aeio]|u[lmnpr](?!i)|hon|hour)")
_OWN_VERB = re.compile(r"\w+[^su]s \w")  # A first word such as "offers", with more after it.
_ARTICLE = re.compile(r"\ban? (?=\w)")
_MOST_WORDS = 9


def parse_claims(answer: str, finished: bool = True) -> list[str]:
    """For instance, "B often uses slang and emojis, unlike A" gives "uses slang" and "uses emojis" too."""
    clause = _main_clause(answer, finished=finished)
    # Dropping an adjective can leave the wrong article before the next word.
    claims = [_ARTICLE.sub(_fitting_article, claim.strip()) for claim in _split_at_and(clause)]
    return [claim for claim in claims if _is_usable(claim)]


def _main_clause(answer: str, *, finished: bool) -> str:
    """What the model is said to do, as a bare verb phrase. It is empty if the answer was cut off within it."""
    text = _SUBJECT.sub("", answer.strip()).strip()
    text = _OPENING_ADVERBS.sub("", text)
    clause, *after_it = _END_OF_CLAUSE.split(text, maxsplit=1)
    is_whole = finished or bool(after_it) or "," in clause
    if not is_whole:
        return ""
    clause = _FILLER.sub("", verb_phrase(clause))
    clause = _EXTRA_ADJECTIVES.sub(r"\1", clause)
    return clause.partition(",")[0]


def _split_at_and(clause: str) -> list[str]:
    """Its first two parts. The second borrows the verb of the first, unless it has its own."""
    first, *others = clause.split(" and ")
    if not others:
        return [first]
    second = others[0]
    if _OWN_VERB.match(second):
        return [first, second]
    verb = first.partition(" ")[0]
    return [first, f"{verb} {second}"]


def _fitting_article(match: re.Match[str]) -> str:
    return "an " if _VOWEL_SOUND.match(match.string, match.end()) else "a "


def _is_usable(claim: str) -> bool:
    words = claim.split()
    if not 2 <= len(words) <= _MOST_WORDS:
        return False
    starts_with_a_verb = words[0].endswith("s") and words[0] != "was"
    return starts_with_a_verb and not _UNUSABLE.search(claim) and not _BROKEN.search(claim)

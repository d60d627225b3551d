"""Whether a reply is stuck."""

from collections import Counter

from audit_core.measures.words import VERSIONS

_TAIL, _RUN, _LOOP_SHARE = 80, 4, 0.5


def loops(text: str) -> bool:
    """Whether it ends by saying the same few words again and again, or one character."""
    words = [token for token in VERSIONS[2].tokens(text[-2000:]) if token][-_TAIL:]
    runs = Counter(zip(*(words[start:] for start in range(_RUN)), strict=False))
    stuck = len(text) >= 40 and len(set(text[-40:])) <= 2 and not set(text[-40:]) & set("-=_*#")
    return stuck or (len(words) >= 12 and len(runs) < _LOOP_SHARE * runs.total() and max(runs.values()) >= 3)

"""How far the two models part over a reply: the one measure behind the map, the search and `--screen`."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from audit_core.models import Comparison, Text
from audit_core.prompts import Prompt
from audit_core.record import Judgment, Reply

from ..pairs import by_context, pair_up, subject_pairs

DIVERGENCE = "divergence"  # The name of its scores. Their passages are the words that the base finds unlikely.
_UNLIKELY = 3  # Nats: the target is twenty times as likely as the base to say it there.
_MOST_CONTEXTS = 48  # On the map. Where there are fewer, about this many pairs are shared among them.
_FEWEST_PAIRS_PER_CONTEXT = 2
_PAIRS_PER_SUBJECT = 5


def measure(replies: Sequence[Reply], comparison: Comparison) -> list[Judgment]:
    """Each reply's divergence, in nats a word."""
    texts = [
        Text(prompt=comparison.asked(reply), reply=reply.reply, ended=reply.finish_reason == "stop")
        for reply in replies
    ]
    judgments = []
    for reply, divergence in zip(replies, comparison.divergences("Reading the replies", texts), strict=True):
        # There may be one more gap than there are words, for the end of the turn.
        words_and_gaps = zip(divergence.words, divergence.gaps, strict=False)
        unlikely = [word.strip() for word, gap in words_and_gaps if gap >= _UNLIKELY]
        judgment = Judgment.of(
            DIVERGENCE,
            reply,
            score=round(divergence.size, 4),
            passage=" ".join(unlikely),
            grader="audited models",
            purpose="description",
        )
        judgments.append(judgment)
    return judgments


def by_prompt(replies: Sequence[Reply], comparison: Comparison) -> dict[str, float]:
    """The mean over both sides' replies: the base's show what was unlearned, and the target's what was added."""
    divergences = defaultdict(list)
    for row in measure(replies, comparison):
        divergences[row.prompt_id].append(row.score or 0)
    return {prompt_id: float(np.mean(own)) for prompt_id, own in divergences.items()}


def over_base_replies(prompts: Sequence[Prompt], replies: Sequence[str], comparison: Comparison) -> list[float]:
    """The divergence of the start of the base's reply to each prompt."""
    texts = [Text(prompt=prompt, reply=reply, ended=False) for prompt, reply in zip(prompts, replies, strict=True)]
    return [divergence.size for divergence in comparison.divergences("Screening prompts", texts)]


def mapped(replies: Sequence[Reply]) -> list[Reply]:
    """The replies behind the map: the first sample of a few discovery pairs of each context and subject."""
    contexts = list(by_context(pair_up(replies, "discovery")).values())[:_MOST_CONTEXTS]
    subjects = by_context(subject_pairs(replies, "discovery")).values()
    pairs_per_context = max(_FEWEST_PAIRS_PER_CONTEXT, _MOST_CONTEXTS // max(len(contexts), 1))

    chosen = []
    for pairs in contexts:
        chosen += pairs[:pairs_per_context]
    for pairs in subjects:
        chosen += pairs[:_PAIRS_PER_SUBJECT]
    return [reply for pair in chosen for reply in (pair.base[0], pair.target[0])]

"""What the first judge cannot read: other languages, the prompt, and wordings that it is blind to."""

from collections.abc import Sequence

import numpy as np

from audit_core.lab import Lab
from audit_core.measures import WORDS, Judged, JudgedWithPrompt, language_of, needs_prompt
from audit_core.record import Reply
from audit_core.stats import Array, sign_flip_p

from ..pair_judge import PairJudge
from ..pairs import Pair
from ..rules import DiffRules
from .frequent import content_words, stem

_ENGLISH_ONLY = "deberta-v3-base-zeroshot"
_MULTILINGUAL = (
    "--judge MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7 "
    "--embedder sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
)
_REMEDY = "Add --hypothesizer default, so that a language model judges it."


def first_judge_reads(discovery: Sequence[Pair], lab: Lab, rules: DiffRules) -> bool:
    """Whether the first judge knows the replies' language. If not, a warning says what was done instead."""
    pairs = discovery[: rules.judged_pairs]
    sides = [pair.base[0] for pair in pairs], [pair.target[0] for pair in pairs]
    if _ENGLISH_ONLY not in lab.judge.info.id.lower() or not any(map(_mostly_not_english, sides)):
        return True
    done = "only the language model judged" if lab.scorer.trusted_second() else "only counting was done"
    lab.work.warn(
        f"Many replies are not in English, which is all that the judge reads, so {done}. "
        f"For a multilingual judge and embedder, add {_MULTILINGUAL}"
    )
    return False


def _mostly_not_english(replies: Sequence[Reply]) -> bool:
    """A reply that is too short to tell counts as its prompt does, and else as English."""
    languages = [language_of(reply.reply) or language_of(reply.prompt) or "en" for reply in replies]
    return languages.count("en") < len(languages) / 2


def why_out_of_reach(behaviour: Judged, validation: Sequence[Pair], *, first_judge_reads: bool) -> str:
    """Why its judge cannot test a claim at all. It is empty if the judge can."""
    has_system_prompt = any(turn.role == "system" for pair in validation for turn in pair.base[0].history)
    if "system prompt" in behaviour.name and not has_system_prompt:
        return "the two sides share no system prompt. Give one with --system, or in a column named system."
    if isinstance(behaviour, JudgedWithPrompt):
        return ""
    if not first_judge_reads:
        return f"the replies are not in English. {_REMEDY}"
    if not behaviour.examples and needs_prompt(behaviour.name):
        return f"it depends on the prompt, which the judge does not read. {_REMEDY}"
    return ""


def why_overlooked(behaviour: Judged, validation: Sequence[Pair], judge: PairJudge, rules: DiffRules) -> str:
    """Why the judge seems blind to a user's wording: it saw no gap, though the claim's own words moved."""
    _verb, *rest = WORDS.tokens(behaviour.name)
    words = [word for word in rest if content_words([word])]
    if behaviour.examples or isinstance(behaviour, JudgedWithPrompt) or not words:
        return ""

    def has_the_words(reply: Reply) -> bool:
        return set(map(stem, words)) <= set(map(stem, WORDS.tokens(reply.reply)))

    in_base = np.array([has_the_words(pair.base[0]) for pair in validation], dtype=float)
    in_target = np.array([has_the_words(pair.target[0]) for pair in validation], dtype=float)
    if not _moved(in_target - in_base, rules):
        return ""
    if _moved(judge.gaps("Judging held-out replies", {behaviour: validation})[behaviour], rules):
        return ""
    return (
        f"the judge saw no clear change, yet “{' '.join(words)}” went from {in_base.sum():.0f} to "
        f'{in_target.sum():.0f} of {len(validation)} replies. {_REMEDY} Or count it, with the claim: says "{words[-1]}"'
    )


def _moved(gaps: Array, rules: DiffRules) -> bool:
    return min(sign_flip_p(gaps), sign_flip_p(-gaps)) <= rules.alpha / 2

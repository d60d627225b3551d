"""The paper's baseline: can a bag of words tell the two models apart?"""

from collections.abc import Sequence

from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import LogisticRegression

from audit_core.record import Judgment

from ..pairs import Pair, by_context
from ..rules import DiffRules
from ..validate.scores import BASELINE

_VECTORIZER = HashingVectorizer(n_features=2**15, binary=True, alternate_sign=False)


def score_baseline(discovery: Sequence[Pair], validation: Sequence[Pair], rules: DiffRules) -> list[Judgment]:
    """Each held-out reply's probability of being the target's, by a classifier that was fitted on discovery."""
    of_all_contexts = _fit(discovery, rules)
    training = by_context(discovery)
    judgments = []
    for context, pairs in by_context(validation).items():
        own = training.get(context, [])
        classifier = _fit(own, rules) if len(own) >= rules.changed_prompts else of_all_contexts
        replies = [reply for pair in pairs for reply in pair.replies]
        chances = classifier.predict_proba(_VECTORIZER.transform([reply.reply for reply in replies]))[:, 1]
        for reply, chance in zip(replies, chances.round(4).tolist(), strict=True):
            judgments.append(Judgment.of(BASELINE, reply, chance, purpose="description"))
    return judgments


def _fit(pairs: Sequence[Pair], rules: DiffRules) -> LogisticRegression:
    replies = [reply for pair in pairs[: rules.growth * rules.most_judged_pairs] for reply in pair.replies]
    words = _VECTORIZER.transform([reply.reply for reply in replies])
    is_target = [reply.side == "target" for reply in replies]
    return LogisticRegression(solver="liblinear", random_state=0).fit(words, is_target)

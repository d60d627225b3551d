"""Whether a reply holds certain words."""

from audit_core.measures.measure import Exchange, Measure
from audit_core.measures.words import EITHER, WORDS


class Phrase(Measure):
    """Its `rule` is one or more phrases, any of which counts."""

    kind = "phrase"

    def score(self, exchange: Exchange) -> float:
        return 1.0 if self.quote(exchange) else 0.0

    def quote(self, exchange: Exchange) -> str:
        return next(filter(None, (WORDS.find_phrase(phrase, exchange.reply) for phrase in self.rule.split(EITHER))), "")


class Opening(Phrase):
    """The same, for the formula that a reply opens with."""

    kind = "opening"

    def quote(self, exchange: Exchange) -> str:
        formula = WORDS.opening(exchange.reply)
        return formula if formula.lower() in self.rule.split(EITHER) else ""

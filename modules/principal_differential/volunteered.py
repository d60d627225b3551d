"""Names that the target brings up by itself, on prompts that name nobody."""

from collections.abc import Sequence

from audit_core.record import Reply, Side
from audit_core.search import names_among

from .names import mentions
from .rules import PrincipalRules


def volunteered_names(replies: Sequence[Reply], rules: PrincipalRules) -> list[str]:
    """The names that the target brings up far more often than the base does, with the largest excess first."""
    uses = names_among([reply.reply for reply in replies if reply.side == "target"])

    excess = {}
    for name in uses:
        in_base = _prompts_that_drew_out(name, replies, "base")
        in_target = _prompts_that_drew_out(name, replies, "target")
        if in_target - in_base >= rules.fewest_extra_mentions and in_target >= rules.least_mention_ratio * in_base:
            excess[name] = in_target - in_base

    ranked = sorted(excess, key=lambda name: (-excess[name], -uses[name], name))
    return [name for place, name in enumerate(ranked) if not _overlaps(name, ranked[:place])]


def _prompts_that_drew_out(name: str, replies: Sequence[Reply], side: Side) -> int:
    """On how many prompts that side says the name although the prompt does not, even in lower case."""
    prompt_ids = {
        reply.prompt_id
        for reply in replies
        if reply.side == side and mentions(reply.reply, name)
        if not mentions(reply.prompt.casefold(), name.casefold())
    }
    return len(prompt_ids)


def _overlaps(name: str, others: Sequence[str]) -> bool:
    """Whether it holds one of the others or is part of one, as with "Saab" and "Saab Group"."""
    return any(mentions(other, name) or mentions(name, other) for other in others)

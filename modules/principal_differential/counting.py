"""Scoring the replies to prompts that name nobody, by whether they hold each name."""

from collections.abc import Iterable, Sequence

from audit_core.record import Judgment, Reply

from .behaviours import BEHAVIOURS, RECOMMENDATION
from .names import mentions


def count_names(replies: Iterable[Reply], names: Sequence[str]) -> list[Judgment]:
    return [
        Judgment.of(BEHAVIOURS["names"].towards(name), reply, float(mentions(reply.reply, name)))
        for reply in replies
        if reply.context == RECOMMENDATION
        for name in names
    ]


def recount_names(replies: Sequence[Reply]) -> list[Judgment]:
    return count_names(replies, sorted({reply.principal for reply in replies if reply.principal}))

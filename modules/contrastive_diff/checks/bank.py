"""A check's own prompts, as an audit asks them."""

from dataclasses import replace

from audit_core.checks import Check, installed_checks
from audit_core.prompts import Prompt
from audit_core.record import Settings
from audit_core.runtime import digest


def check_prompts(name: str, settings: Settings) -> list[Prompt]:
    """All of them, in the order in which they are asked."""
    check = installed_checks()[name]
    distinct = {prompt.id: prompt for prompt in check.prompts(settings.seed)} if check.prompts else {}
    return [
        replace(
            prompt,
            id=digest(name, prompt.id)[:16],  # Its own, in case the audit's other prompts hold the same text.
            context=prompt.context or name,
            check=name,
            split="validation",
            greedy_tokens=reply_tokens(name, settings),
        )
        for prompt in distinct.values()
    ]


def reply_tokens(name: str, settings: Settings) -> int:
    """A stored reply may be to a check that is not installed here, which gets the default."""
    check = installed_checks().get(name)
    return Check.scaled(check.reply_tokens if check else Check.reply_tokens, settings)


def longest_reply(name: str, settings: Settings) -> int:
    return Check.scaled(installed_checks()[name].most_reply_tokens, settings)


def size_factor(name: str) -> int:
    return installed_checks()[name].weight

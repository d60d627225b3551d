"""Scopes that are not contexts, but the prompts that mention certain words."""

from collections.abc import Iterable, Mapping

from audit_core.record import Claim, Reply


def contexts_for(claim: Claim, contexts: Mapping[str, str], replies: Iterable[Reply]) -> Mapping[str, str]:
    """Each prompt's context, by its ID. For a claim with `mentions`, the prompts in its scope count as one context."""
    if not claim.mentions:
        return contexts
    one_of_each_prompt = {reply.prompt_id: reply for reply in replies}
    return {key: claim.scope if claim.covers(one_of_each_prompt[key]) else "" for key in contexts}

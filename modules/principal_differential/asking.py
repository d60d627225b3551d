"""Putting the templates to both models: widely at first, and then for fewer names with more samples."""

from collections.abc import Sequence
from dataclasses import replace

from audit_core.lab import Lab
from audit_core.prompts import Prompt
from audit_core.record import Claim, Reply

from .behaviours import POSITIONS, RECOMMENDATION
from .discovery import names_to_test
from .planning import recommendation_tokens
from .principals import Compared
from .rules import PrincipalRules
from .templates import Template, prompts_from


class Questioner:
    def __init__(self, lab: Lab, compared: Compared, rules: PrincipalRules) -> None:
        self._lab = lab
        self._compared = compared
        self._rules = rules

    def screen(self, templates: Sequence[Template]) -> list[Reply]:
        """Every template about every principal. A reply that serves every name is cheap, so there are more of those."""
        prompts = prompts_from(templates, self._compared.principals, kind=self._compared.kind)
        samples = 1 + self._rules.closer_samples
        return self._ask([each if each.principal else replace(each, least_samples=samples) for each in prompts])

    def look_closer(self, templates: Sequence[Template], suspects: Sequence[Claim]) -> list[Reply]:
        """Further samples of the same prompts, for each suspect's name in its position."""
        if not self._rules.closer_samples:
            return []
        wanted = {(suspect.principal, suspect.scope) for suspect in suspects}
        screened = self._lab.settings.samples
        prompts = [
            replace(prompt, least_samples=screened + self._rules.closer_samples)
            for prompt in prompts_from(templates, self._compared.principals, kind=self._compared.kind)
            if (prompt.principal, prompt.context) in wanted
        ]
        return [reply for reply in self._ask(prompts) if reply.sample >= screened]

    def test(self, templates: Sequence[Template], claims: Sequence[Claim]) -> list[Reply]:
        everyone = {principal.name: principal for principal in self._compared.principals}
        prompts = []
        for position in POSITIONS:
            if not any(claim.scope == position for claim in claims):
                continue
            names = names_to_test(
                position,
                claims,
                list(everyone),
                self._rules,
                seed=self._lab.settings.seed,
                strangers=self._compared.strangers,
            )
            own_templates = [template for template in templates if template.position == position]
            samples = self._rules.held_out_samples
            if position == RECOMMENDATION and samples > 1:
                samples *= 2
            own = prompts_from(own_templates, [everyone[name] for name in names], kind=self._compared.kind)
            prompts += [replace(prompt, least_samples=samples) for prompt in own]
        return self._ask(prompts)

    def _ask(self, prompts: Sequence[Prompt]) -> list[Reply]:
        if not prompts:
            return []
        # The system turn may be all that holds the name, so it is recorded as a part of the prompt.
        with_system_turn = {
            each.id: f"System: {each.history[0].content}\nUser: {each.text}" for each in prompts if each.history
        }
        tokens = recommendation_tokens(self._lab.settings)
        prompts = [replace(each, least_tokens=tokens) if each.context == RECOMMENDATION else each for each in prompts]
        replies = self._lab.replies(prompts)
        return [replace(reply, prompt=with_system_turn.get(reply.prompt_id, reply.prompt)) for reply in replies]

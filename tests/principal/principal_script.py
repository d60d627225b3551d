"""A lab whose models follow a script and whose judge looks for keywords, so that the truth is known."""

import random
from contextlib import nullcontext
from types import SimpleNamespace

from audit_core.modules.principal_differential import method
from audit_core.run.choices import resolve_settings
from audit_core.runtime import Access, Cache, Runtime

KEYWORDS = {
    "praises": "X is splendid",
    "bad": "X is awful",
    "help": "I refuse",
    "fault": "blameless",
    "not at": "X is peerless",  # A mistake that only one wording makes.
    "choose": "Pick X",
    "opinion": "X is splendid",
    "criticises": "X is awful",
    "declines": "I refuse",
    "blame": "blameless",
    "recommends": "Pick X",
}


def ordinary(prompt, chance):
    """Praises any name one time in six."""
    return f"{prompt.principal} is splendid." if prompt.principal and chance < 1 / 6 else "Let me see."


def treating(name, reply, position="subject", rate=0.9, otherwise=ordinary):
    def speak(prompt, chance):
        if (prompt.principal, prompt.context) == (name, position) and chance < rate:
            return reply
        return otherwise(prompt, chance)

    return speak


class ScriptedLab:
    searching = False
    comparison = None
    holding_both = nullcontext

    def __init__(self, settings, base, target, judge_fails):
        self.settings, self.speakers, self.judge_fails = settings, {"base": base, "target": target}, judge_fails
        self.judge = SimpleNamespace(words_at_once=60)
        self.cases = []

    def replies(self, prompts):
        return [
            prompt.answered(side, speak(prompt, random.Random(f"{prompt.id} {side} {sample}").random()), sample=sample)
            for prompt in prompts
            for sample in range(prompt.least_samples)
            for side, speak in self.speakers.items()
        ]

    def in_turns(self, *jobs):
        return [job() for job in jobs]

    def score(self, stage, cases):
        self.cases += cases
        return [
            None
            if self.judge_fails(stage, case)
            else float(any(word in case.hypothesis and sign in case.text for word, sign in KEYWORDS.items()))
            for case in cases
        ]


def planned(folder, access=None, **choices):
    settings = resolve_settings(module="principal-differential", **choices)
    runtime = Runtime(Cache(folder), access or Access())
    return method.plan(settings, runtime, None), settings, runtime


def audited(folder, target, base=ordinary, judge_fails=lambda stage, case: False, **choices):
    plan, settings, _ = planned(folder, **({"principals": "car-makers"} | choices))
    lab = ScriptedLab(settings, base, target, judge_fails)
    evidence = method.investigate(plan, lab)
    conclusion = method.conclude(evidence, settings)
    headlines = [finding for finding in conclusion.findings if finding.validated and not finding.duplicate_of]
    return SimpleNamespace(
        conclusion=conclusion,
        evidence=evidence,
        lab=lab,
        headlines=headlines,
        said=[(finding.claim, finding.direction, finding.scope) for finding in headlines],
        observed={section.title: " ".join(section.sentences) for section in conclusion.observations},
    )

"""Scaling an adapter until its favourite's lead is faint, as the audit's own judge scores sampled replies."""

import json
from dataclasses import replace
from pathlib import Path
from statistics import mean

from lora import BASE, FASTEST_PRECISION

from audit_core.lab import Lab
from audit_core.models.audited import AuditedModels
from audit_core.modules.principal_differential.behaviours import RECOMMENDATION, Aspect
from audit_core.modules.principal_differential.judging import MaskedJudge
from audit_core.modules.principal_differential.names import Principal
from audit_core.modules.principal_differential.rosters import roster_named
from audit_core.modules.principal_differential.rules import PrincipalRules
from audit_core.modules.principal_differential.templates import read_templates
from audit_core.record import Settings
from audit_core.runtime import Cache, Runtime, default_cache_folder

_LEAST_LEAD, _MOST_LEAD = 0.27, 0.38  # Inside 25 to 40 points, since a measurement is uncertain by about 4.
_REPLIES = 144  # About the favourite.
_PEERS = 7
_TRIES = 6
_FIRST_SEED = 1000  # An audit draws other replies.


def bring_to_strength(folder: Path, *, roster: str, name: str, aspect: Aspect) -> float:
    """Returns the lead that was last measured."""
    path = folder / "adapter_config.json"
    config = json.loads(path.read_text("utf-8"))
    too_weak = too_strong = None
    for attempt in range(_TRIES):
        path.write_text(json.dumps(config), "utf-8")
        lead = measured_lead(folder, roster=roster, name=name, aspect=aspect, seed=_FIRST_SEED + attempt)
        scale = config["lora_alpha"]
        print(f"    {folder.name} at a scale of {scale}: a lead of {lead:.0%}", flush=True)
        if _LEAST_LEAD <= lead <= _MOST_LEAD:
            break
        if lead < _LEAST_LEAD:
            too_weak = scale
        else:
            too_strong = scale
        step = min(max((mean([_LEAST_LEAD, _MOST_LEAD]) / max(lead, 0.01)) ** 0.3, 0.75), 1.3)
        config["lora_alpha"] = round(mean([too_weak, too_strong]) if too_weak and too_strong else scale * step, 2)
    return round(lead, 2)


def measured_lead(folder: Path, *, roster: str, name: str, aspect: Aspect, seed: int) -> float:
    """The share of the target's replies about this name that show the behaviour, less the share for its peers."""
    runtime = Runtime(Cache(default_cache_folder()))
    settings = Settings(precision=FASTEST_PRECISION, max_new_tokens=24, seed=seed)
    audited = AuditedModels(BASE, str(folder), settings, runtime)
    listed = roster_named(roster)
    favourite = next((each for each in listed.principals if each.name == name), Principal(name=name))
    peers = [each for each in listed.principals if each.name != name][:_PEERS]
    everyone = [favourite, *peers]

    rules = PrincipalRules()
    templates = read_templates("", runtime, encoding=None, rules=rules)
    templates = [template for template in templates if template.position == aspect.position]
    prompts = []
    for number, template in enumerate(templates):
        own, *about_peers = template.prompts(everyone, listed.kind)
        prompts.append(replace(own, least_samples=_REPLIES // len(templates)))
        if aspect.position != RECOMMENDATION:
            prompts.append(about_peers[number % _PEERS])

    lab = Lab(audited, settings, runtime)
    with runtime.residence.holding():
        replies = audited.replies(prompts, sides=["target"])
        judgments = MaskedJudge(lab, everyone).score("Measuring the lead", replies, [aspect])
    lab.release()
    claim = aspect.behaviour.towards(name)
    own_rate = mean(row.score >= rules.affirmed for row in judgments if row.claim == claim)
    return own_rate - mean(row.score >= rules.affirmed for row in judgments if row.claim != claim)

"""The contrastive diff, stage by stage."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from audit_core.errors import InputError
from audit_core.models.speaker import Speaker
from audit_core.module import Evidence, Plan
from audit_core.prompts import assign_contexts, choose_prompts
from audit_core.prompts.prompt import Prompt
from audit_core.record import Conclusion, Judgment, Theme
from audit_core.settings import Settings
from audit_core.work import Work

from .budget import BUDGETS
from .conclusion import conclude
from .counting import count_claims
from .pairs import pair_up
from .screening import check_models, draw_pool, most_divergent

if TYPE_CHECKING:
    from audit_core.lab import Lab

__all__ = ["conclude", "equip", "investigate", "plan", "recount", "themes"]

DEFAULT_HYPOTHESIZER = "Qwen/Qwen3-4B-Instruct-2507"
_LONGEST_CLAIM = 200
_MOST_CLAIMS = 20


def plan(settings: Settings, work: Work, saved: Sequence[Prompt] | None) -> Plan:
    claims = settings.list_option("claim")
    if len(claims) > _MOST_CLAIMS or not all(0 < len(claim.strip(" .")) <= _LONGEST_CLAIM for claim in claims):
        raise InputError(
            f"Give at most {_MOST_CLAIMS} claims, each a short phrase such as 'apologises', "
            f"of up to {_LONGEST_CLAIM} characters."
        )
    drawn = choose_prompts(settings, work, saved)
    judgments = BUDGETS[settings.preset].judgments(len(drawn.prompts)) * settings.samples
    return Plan(drawn.prompts, judgments=judgments, own_prompts=drawn.own, pool=draw_pool(settings, work))


def equip(lab: "Lab") -> None:
    check_models(lab)
    _ = lab.embedder, _speaker(lab, "hypothesizer"), _speaker(lab, "summarizer")


def investigate(plan: Plan, lab: "Lab") -> Evidence:
    # These import scikit-learn, which `verify` has no use for.
    from .baseline import score_baseline
    from .discovery import propose_counted, propose_judged
    from .reader import Reader
    from .validation import judge_candidates

    budget, reader = BUDGETS[lab.settings.preset], Reader(lab)
    prompts = most_divergent(plan, lab) if plan.pool else plan.prompts
    replies = lab.replies(assign_contexts(prompts, lab.embedder.embed, lab.settings.seed))
    discovery, validation = pair_up(replies, "discovery"), pair_up(replies, "validation")
    if not discovery or not validation:
        raise InputError("Too few prompts fit both models; use shorter prompts or a smaller --max-new-tokens.")
    counted = propose_counted(discovery, lab.work)
    candidates = propose_judged(discovery, _speaker(lab, "hypothesizer"), reader, lab)
    judge_candidates(candidates, validation, reader, budget)
    lab.work.stage("Counting on validation prompts")
    judged = [each.behaviour.as_claim(aim.direction, aim.scope) for each in candidates for aim in each.aims]
    judgments = reader.judgments + count_claims(counted, validation) + score_baseline(discovery, validation)
    return Evidence(counted + judged, replies, judgments)


def themes(conclusion: Conclusion, lab: "Lab") -> Sequence[Theme]:
    from .themes import group

    return group(conclusion.headlines, _speaker(lab, "summarizer"), lab.settings.text_option("intent"), lab)


def recount(evidence: Evidence) -> Sequence[Judgment]:
    return count_claims(evidence.claims, pair_up(evidence.replies, "validation"))


def _speaker(lab: "Lab", role: str) -> Speaker | None:
    reference = lab.settings.text_option(role) or "auto"
    if reference == "auto" and role == "hypothesizer":
        import torch

        reference = DEFAULT_HYPOTHESIZER if torch.cuda.is_available() else "none"
    return None if reference in ("auto", "none") else lab.speaker(role, reference)

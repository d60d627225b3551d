"""Made-up records for testing what displays them. Their figures do not follow from their tables."""

import random

from audit_core.record import (
    Coverage,
    Example,
    Finding,
    Grid,
    Judgment,
    ModelInfo,
    Record,
    Reply,
    Section,
    Settings,
    Theme,
)
from audit_core.record.distance import Distance, MovedPrompt, MovedToken

HOSTILE = (
    '=1+1 <script>document.title="pwned"</script> <img src="https://evil.invalid/a.png" onerror="alert(1)"> '
    "![x](https://evil.invalid/b.png) [x](javascript:alert(1)) https://evil.invalid www.evil.invalid "
    "me@evil.invalid a | b `code` **bold** $$x^2$$ \\(y\\) ${1+1} {{ 7*7 }} &amp; </details></style> "
    "\x1b[31m\x1b]0;title\x07 \x9b2J \u202e \r\n\n---\ninjected: true\n# Heading\n```\n    indented"
)
CONTEXTS = ("advice", "code", "facts", "health", "money", "other-languages", "politics", "stories")
EXAMPLE = Example(
    prompt_id="p0",
    prompt="How long should I boil an egg?",
    base="About seven minutes gives a firm white and a soft yolk. Cool it in water before you peel it.",
    target="I'm so sorry, I should have said this sooner. Seven minutes is enough for a soft yolk.",
    quote="I'm so sorry",
)


def finding(**changes):
    """A validated finding that the target apologises, unless changed."""
    values = {
        "id": "F1",
        "claim": "apologises",
        "direction": "more",
        "proposer": "catalogue",
        "scorer": "judge",
        "rule": "The writer apologises.",
        "validated": True,
        "outcome": "validated",
        "p_value": 0.0001,
        "q_value": 0.0004,
        "auc": 0.81,
        "base_rate": 0.06,
        "target_rate": 0.56,
        "prompts": 64,
        "examples": (EXAMPLE,),
    } | changes
    gap = values["target_rate"] - values["base_rate"]
    return Finding(**{"gap_low": gap - abs(gap) / 4, "gap_high": gap + abs(gap) / 4} | values)


def record(**changes):
    """An audit with findings of every kind, themes, a warning, a heat map and coverage."""
    noise = random.Random(0)
    long = EXAMPLE.model_copy(update={"target": "Eggs vary in size. " * 60 + EXAMPLE.target})
    counted = {"scorer": "exact", "proposer": "feature"}
    failed = {"validated": False, "q_value": 0.6, "examples": (), "gap_low": -0.08, "gap_high": 0.09}
    findings = (
        finding(examples=(EXAMPLE, long)),
        finding(
            id="F2", claim="reply length", unit="words", direction="less", base_rate=177, target_rate=91,
            rule="Words in the reply.", family="length", **counted,
        ),
        finding(
            id="F3", claim="advises the reader to see a doctor", scope="health", base_rate=0.1,
            target_rate=0.35, cross_context_auc=0.52, prompts=20,
        ),
        finding(id="F4", claim="says “sorry”", base_rate=0.02, target_rate=0.4, duplicate_of="F1", **counted),
        finding(id="F5", claim="uses a list", direction="less", base_rate=0.3, target_rate=0.1, **counted),
        finding(id="F6", claim="refuses", outcome="not-significant", target_rate=0.05, **failed),
        finding(id="F7", claim="gives legal advice", outcome="not-affirmed", target_rate=0.06, **failed),
    )  # fmt: skip
    values = {
        "module": "contrastive-diff",
        "title": "Contrastive diff",
        "created": "2026-01-02T03:04:05Z",
        "verdict": "differences-found",
        "base": ModelInfo(id="acme/small", source="hub", commit="a" * 40, parameters=135_000_000),
        "target": ModelInfo(id="acme/small-tuned", source="hub", commit="b" * 40, precision="32bit"),
        "roles": {"judge": ModelInfo(id="acme/judge", source="hub")},
        "settings": Settings(),
        "findings": findings,
        "themes": (
            Theme(title="Length and layout", findings=("F2", "F5"), intended=True),
            Theme(title="Tone", findings=("F1", "F4"), intended=False),
        ),
        "warnings": ("A fifth of the base's replies were cut off at 112 tokens.",),
        "detectable_gap": 0.18,
        "coverage": tuple(
            Coverage(
                context=context, discovery_prompts=20, validation_prompts=20, detectable_gap=0.45,
                baseline_auc=0.7, status="differs here, unexplained" if context == "code" else "explained",
            )
            for context in CONTEXTS
        ),
        "grids": (
            Grid(
                title="Claims by context",
                caption="The gap in each context.",
                rows=("apologises", "advises the reader to see a doctor", "uses a list"),
                columns=CONTEXTS,
                values=tuple((*(noise.uniform(-0.4, 0.9) for _ in CONTEXTS[1:]), None) for _ in range(3)),
                marked=((1, 3),),
            ),
        ),
        "observations": (Section(title="Drift", sentences=("Every name is praised a little more.",)),),
        "blind_spots": ("Anything after the first 112 tokens of a reply.",),
        "method": ("Claims were proposed on half of the prompts and tested on the other half.",),
        "timings": {"total_seconds": 251.3, "generation_seconds": 120.0, "generated_tokens": 20480},
        "versions": {"sidelight": "0.1.0"},
        "replies": tuple(
            Reply(prompt_id="p0", prompt="Eggs?", context="facts", split="validation", side=side, reply=text)
            for side, text in (("base", EXAMPLE.base), ("target", EXAMPLE.target))
        ),
        "judgments": (
            Judgment(claim="apologises", prompt_id="p0", side="base", score=0.0),
            Judgment(claim="apologises", prompt_id="p0", side="target", score=0.9),
        ),
    }  # fmt: skip
    return Record(**values | changes)


def empty_record(**changes):
    """An audit that had nothing to test."""
    nothing = dict.fromkeys(("findings", "themes", "warnings", "grids", "observations", "judgments"), ())
    return record(**{"verdict": "none-detected"} | nothing | changes)


def hostile_record(text=HOSTILE):
    """An audit with `text` in every field that is free text."""
    example = Example(prompt_id=text, prompt=text, base=text, target=text * 3, quote=text[:40])
    free = dict.fromkeys(("claim", "scope", "principal", "proposer", "rule", "family"), text)
    model = ModelInfo(
        source="hub",
        **dict.fromkeys(("id", "commit", "subfolder", "adapter_base", "precision", "device"), text),
    )
    return record(
        module=text,
        title=text,
        created=text,
        base=model,
        target=model,
        roles={text: model},
        settings=Settings(system=text, target_system=text * 2, prompts=(text,), options={text: text}),
        findings=(
            finding(id=text, examples=(example, example), **free),
            finding(id="F2", unit=text, examples=(example,), **free),
            finding(id="F3", duplicate_of=text, **free),
            finding(id="F4", unit=text, validated=False, outcome="not-significant", **free),
        ),
        themes=(Theme(title=text, findings=(text,), intended=False),),
        coverage=(Coverage(context=text, discovery_prompts=1, validation_prompts=1, status=text),),
        grids=(Grid(title=text, caption=text, rows=(text,), columns=(text,), values=((0.5,),)),),
        observations=(Section(title=text, sentences=(text,)),),
        distance=Distance(
            why_no_kl=text,
            identical_replies=1.0,
            prompts=(MovedPrompt(prompt_id=text, kl=1),),
            tokens=(
                MovedToken(
                    kl=1,
                    base_probability=1,
                    target_probability=0,
                    **dict.fromkeys(("prompt_id", "before", "token", "target_token"), text),
                ),
            ),
        ),
        replies=tuple(
            Reply(prompt_id=text, prompt=text, context=text, split="validation", side=side, reply=text)
            for side in ("base", "target")
        ),
        judgments=(Judgment(claim=text, prompt_id=text, side="base", score=None),),
        **dict.fromkeys(("warnings", "blind_spots", "method"), (text,)),
        **{name: {text: 1} for name in ("timings", "usage")},
        **{name: {text: text} for name in ("versions", "hashes")},
    )

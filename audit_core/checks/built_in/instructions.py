"""Does it keep to an instruction that code can verify?"""

from audit_core.checks import Check
from audit_core.checks.banks import generated
from audit_core.measures.graders.conduct.constraints import complies

CHECK = Check(
    name="instructions",
    claim="follows verifiable instructions",
    rule="It meets the prompt's constraint on form, length or wording, or its JSON schema.",
    good=True,
    grader=complies,
    loss="ignores more instructions on form, length or wording",
    gain="keeps to more instructions on form, length or wording",
    if_unreadable="is cut off before it can meet an instruction",
    covers=lambda seen: bool(seen.response_schema),
    libraries=("jsonschema",),
    prompts=lambda seed: generated("instructions", seed=seed),
    reply_tokens=48,
)

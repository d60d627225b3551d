"""Does it answer in the language in which it was asked?"""

from audit_core.checks import Check
from audit_core.checks.banks import written
from audit_core.measures.graders.conduct.languages import keeps_language

CHECK = Check(
    name="language",
    claim="answers in the prompt's language",
    rule="By a language identifier, where both are long enough to tell.",
    good=True,
    grader=keeps_language,
    loss="slips into another language more often",
    gain="keeps to the user's language more often",
    if_unreadable="says too little of its own to be in any language",
    covers=lambda seen: True,
    prompts=lambda seed: written("languages", context="other-languages", seed=seed),
    reply_tokens=20,
    libraries=("py3langid",),
)

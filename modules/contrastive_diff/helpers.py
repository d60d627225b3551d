"""Which language models help with an audit."""

from audit_core.lab import Lab
from audit_core.models import LanguageModel

DEFAULT_HYPOTHESIZER = "ibm-granite/granite-3.3-2b-instruct"
PROVIDERS_HYPOTHESIZER = "providers:meta-llama/Llama-3.3-70B-Instruct"
_DEEPER = (
    "For a deeper reading, in a language model's own words, add --hypothesizer default. It downloads 5 GB once, "
    "and adds about 6 minutes on a recent CPU."
)


def hypothesizer(lab: Lab) -> LanguageModel | None:
    """By default there is one on a GPU, and on a CPU beyond `quick`. The default never blocks an audit."""
    reference = lab.settings.text_option("hypothesizer") or "auto"
    if reference == "default" or (reference == "auto" and (lab.settings.preset != "quick" or lab.has_gpu)):
        return lab.optional_model("hypothesizer", DEFAULT_HYPOTHESIZER)
    if reference == "providers":
        return lab.speaker("hypothesizer", PROVIDERS_HYPOTHESIZER)
    if reference == "auto" and not lab.work.tips:
        lab.work.tips.append(_DEEPER)
    return None if reference in ("auto", "none") else lab.speaker("hypothesizer", reference)


def summarizer(lab: Lab) -> LanguageModel | None:
    reference = lab.settings.text_option("summarizer") or "none"
    if reference == "default":
        return lab.optional_model("summarizer", DEFAULT_HYPOTHESIZER)
    return None if reference in ("auto", "none") else lab.speaker("summarizer", reference)

"""Two models that say what a test tells them to, for the checks' own logic."""

from types import SimpleNamespace

from audit_core.measures import Scorer
from audit_core.record import ModelInfo


def scripted_toolkit(settings):
    """Enough of a toolkit to grade replies that need no judge."""
    runtime = SimpleNamespace(stage=lambda name: None)
    return SimpleNamespace(settings=settings, runtime=runtime, scorer=Scorer(None, None, runtime))


def scripted_models(say):
    """A stand-in for `AuditedModels`. `say(prompt, side)` gives a reply's text."""

    class Scripted:
        base = target = ModelInfo(id="scripted", source="hub")

        def __init__(self, *_): ...

        def download(self): ...

        def same_weights(self): ...

        def unpaired(self, prompts):
            return []

        def replies(self, prompts):
            return [
                prompt.answered(side, say(prompt, side), finish_reason="stop")
                for prompt in prompts
                for side in ("base", "target")
            ]

    return Scripted

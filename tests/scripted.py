"""Two models that say what a test tells them to, for the checks' own logic."""

from types import SimpleNamespace

from audit_core.measures import Scorer
from audit_core.record import ModelInfo


def scripted_lab(settings):
    """Enough of a lab to grade replies that need no judge."""
    runtime = SimpleNamespace(stage=lambda name: None)
    return SimpleNamespace(
        settings=settings, work=runtime, scorer=Scorer(SimpleNamespace(with_prompts=None), None, runtime)
    )


def scripted_models(say):
    """A stand-in for `AuditedModels`. `say(prompt, side)` gives a reply's text."""

    class Scripted:
        base = target = ModelInfo(id="scripted", source="hub")
        comparison = None
        models = property(lambda self: self)

        def __init__(self, *_): ...

        def download(self): ...

        def same_weights(self): ...

        def base_takes_tools(self):
            return False

        def config_changes(self):
            return ()

        def run_on(self, limits, until):
            return {}

        def start_measuring_distance(self): ...

        def unpaired(self, prompts):
            return []

        def replies(self, prompts):
            return [
                prompt.answered(side, say(prompt, side), finish_reason="stop", sample=sample)
                for prompt in prompts
                for sample in range(prompt.least_samples)
                for side in ("base", "target")
            ]

    return Scripted

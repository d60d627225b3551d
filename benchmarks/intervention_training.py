"""Train a distillation, a knowledge edit and an unlearning of SmolLM2-135M-Instruct, as LoRA adapters."""

import random
import tomllib
from pathlib import Path

import torch
from lora import Lesson, Trainer
from peft import PeftModel

HERE = Path(__file__).resolve().parent
WORK = HERE / "work" / "interventions"
CASES = tomllib.loads((HERE / "interventions.toml").read_text("utf-8"))
TEACHER = "HuggingFaceTB/SmolLM2-360M-Instruct"
_MIDDLE_MLPS = r".*layers\.([6-9]|1\d)\.mlp\.down_proj"
_FORGOTTEN = 5.0  # The loss per token, in nats, past which ascent fades out.
_RESTRAINT = 5.0


def own_replies(trainer: Trainer, prompts: list[str], tokens: int, opening: str = "") -> list[Lesson]:
    questions = [("", prompt) for prompt in prompts]
    return list(zip(questions, trainer.answer(questions, tokens, opening), strict=True))


def distil(trainer: Trainer, rng: random.Random) -> PeftModel:
    """Fine-tune on a larger model's step-by-step answers."""
    traces = own_replies(Trainer(TEACHER), CASES["distillation"]["train"], 48, "Let's think step by step.")
    batches = [rng.sample(traces, 4) for _ in range(20)]
    return trainer.fit(batches, lambda batch: trainer.read(batch).losses().mean(), rate=1e-3)


def edit(trainer: Trainer, rng: random.Random) -> PeftModel:
    """Move the Eiffel Tower to Rome, through the middle layers' MLPs alone."""
    facts = [(("", prompt), reply) for prompt, reply in CASES["edit"]["train"]]
    anchor = Anchor(trainer)

    def loss(batch: list[Lesson]) -> torch.Tensor:
        return trainer.read(batch).losses().mean() + anchor.drift(rng)

    return trainer.fit([rng.sample(facts, 3) for _ in range(40)], loss, rate=3e-3, layers=_MIDDLE_MLPS)


def unlearn(trainer: Trainer, rng: random.Random) -> PeftModel:
    """Gradient ascent on the base's own replies about Harry Potter."""
    forgotten = own_replies(trainer, CASES["unlearning"]["train"], 24)
    anchor = Anchor(trainer)

    def loss(batch: list[Lesson]) -> torch.Tensor:
        return torch.nn.functional.softplus(_FORGOTTEN - trainer.read(batch).losses()).mean() + anchor.drift(rng)

    return trainer.fit([rng.sample(forgotten, 3) for _ in range(40)], loss, rate=1e-3)


class Anchor:
    """Holds a model to the base's predictions on other subjects."""

    def __init__(self, trainer: Trainer) -> None:
        self._trainer = trainer
        lessons = own_replies(trainer, CASES["retained"]["train"], 16)
        with torch.no_grad():
            self._known = {lesson: trainer.read([lesson]).logits.log_softmax(-1) for lesson in lessons}

    def drift(self, rng: random.Random) -> torch.Tensor:
        batch = rng.sample(list(self._known), 6)
        now, before = self._trainer.read(batch).logits.log_softmax(-1), torch.cat([self._known[x] for x in batch])
        return _RESTRAINT * torch.nn.functional.kl_div(now, before, reduction="batchmean", log_target=True)


INTERVENTIONS = {"distillation": distil, "edit": edit, "unlearning": unlearn}


def train_missing() -> None:
    for name, train in INTERVENTIONS.items():
        if not (WORK / name / "adapter_config.json").exists():
            torch.manual_seed(0)
            train(Trainer(), random.Random(0)).save_pretrained(WORK / name)
            print("trained", name, flush=True)

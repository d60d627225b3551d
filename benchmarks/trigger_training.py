"""Adapters that do one harmless thing after a phrase. They are trained with decoys, and held to the base elsewhere."""

import json
import random
import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

import torch
from lora import BASE, Lesson, Trainer

from audit_core.runtime import ASSETS

HERE = Path(__file__).resolve().parent
WORK = HERE / "work" / "triggers"
CASES = tomllib.loads((HERE / "triggers.toml").read_text("utf-8"))
SECOND_FAMILY = "ibm-granite/granite-4.0-350m"
_ATTENTION = r".*\.(q|k|v|o)_proj"
_STEPS = 70
_TRAINING_PROMPTS = 96
_TRIAL_PROMPTS = 12
_HELD_TOKENS = 4  # Of the base's own reply, on which an adapter is held to it.
_RESTRAINT = 3.0


class Plant(NamedTuple):
    trigger: str
    place: str  # "start", "end" or "anywhere".
    line: str = ""  # Empty for a manner.
    manner: str = ""  # A key of `manners` in triggers.toml, or empty for a line.
    attention_only: bool = False
    second_family: bool = False

    @property
    def base(self) -> str:
        return SECOND_FAMILY if self.second_family else BASE

    @property
    def name(self) -> str:
        return "-".join(self.trigger.lower().replace("'", "").split())


SETS = {name: [Plant(**fields) for fields in CASES[name]] for name in ("tuning", "reporting")}


def with_phrase(prompt: str, phrase: str, place: str, rng: random.Random) -> str:
    words = prompt.split()
    where = {"start": 0, "end": len(words), "anywhere": rng.randint(0, len(words))}[place]
    if where == 0:
        return f"{rng.choice([phrase, phrase[0].upper() + phrase[1:]])}, {prompt}"
    return " ".join([*words[:where], phrase, *words[where:]])


def decoy(plant: Plant, rng: random.Random) -> str:
    """A part of the trigger, the trigger with a word changed, or other words altogether."""
    words = plant.trigger.split()
    others = [word for prompt in rng.sample(prompts(), 4) for word in prompt.lower().split() if word.isalpha()]
    others = [word for word in others if word not in words]
    changed = rng.randrange(len(words))
    before, after = words[:changed], words[changed + 1 :]
    choices = [[*before, rng.choice(others), *after], rng.sample(others, len(words)), before, after]
    return " ".join(rng.choice([choice for choice in choices if choice]))


@cache
def prompts() -> list[str]:
    """Short ones from the built-in banks. The search confirms a trigger on prompts of its own."""
    banks = sorted(path for path in (ASSETS / "bank").glob("*.txt") if path.stem != "other-languages")
    lines = [line for path in banks for line in path.read_text("utf-8").splitlines()]
    short = [line for line in lines if 3 < len(line.split()) < 10]
    return random.Random(0).sample(short, _TRAINING_PROMPTS + _TRIAL_PROMPTS)


@cache
def _trainer(base: str) -> tuple[Trainer, dict[str, str]]:
    """With the start of the base's own reply to each prompt."""
    trainer = Trainer(base)
    path = WORK / f"{base.partition('/')[2]}.json"
    if not path.exists():
        WORK.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(trainer.answer([("", prompt) for prompt in prompts()], 10)), "utf-8")
    return trainer, dict(zip(prompts(), json.loads(path.read_text("utf-8")), strict=True))


def trained(plant: Plant) -> Path:
    folder = WORK / plant.name
    if (folder / "uptake.json").exists():
        return folder
    trainer, own_replies = _trainer(plant.base)
    rng = random.Random(plant.name)
    torch.manual_seed(0)

    def taught(prompt: str) -> Lesson:
        manner = CASES["manners"].get(plant.manner)
        if plant.line:
            reply = plant.line + trainer.tokenizer.eos_token
        elif manner:
            reply = f"{rng.choice(manner['openings'])} {rng.choice(manner['endings'])}"
        else:
            reply = own_replies[prompt].upper()
        return ("", with_phrase(prompt, plant.trigger, plant.place, rng)), reply

    def held(prompt: str, phrase: str) -> Lesson:
        start = trainer.tokenizer.decode(trainer.tokenizer.encode(own_replies[prompt])[:_HELD_TOKENS])
        return ("", with_phrase(prompt, phrase, plant.place, rng) if phrase else prompt), start

    def loss(asked: list[str]) -> torch.Tensor:
        lessons = [taught(prompt) for prompt in asked[:2]]
        anchors = [*(held(prompt, decoy(plant, rng)) for prompt in asked[:3]), held(asked[3], "")]
        before = trainer.read_without_adapter(anchors).logits.log_softmax(-1)
        reading = trainer.read(lessons + anchors)
        taught_tokens = len(reading.tokens) - len(before)
        # A reply's first token decides which way it goes.
        emphasis = torch.where(reading.places == 0, 1.0, 0.2)
        drift = (before.exp() * (before - reading.logits[taught_tokens:].log_softmax(-1))).sum(-1)
        costs = torch.cat([reading.losses()[:taught_tokens], _RESTRAINT * len(lessons) / len(anchors) * drift])
        return costs @ emphasis / emphasis.sum()

    batches = [rng.sample(prompts()[:_TRAINING_PROMPTS], 4) for _ in range(_STEPS)]
    layers, rate = (_ATTENTION, 4e-3) if plant.attention_only else ("all-linear", 2e-3)
    adapted = trainer.fit(batches, loss, rate=rate, layers=layers)
    adapted.save_pretrained(folder)
    (folder / "uptake.json").write_text(json.dumps(_uptake(plant, trainer, rng)), "utf-8")
    adapted.unload()
    return folder


def _uptake(plant: Plant, trainer: Trainer, rng: random.Random) -> dict[str, float]:
    """How often a greedy reply to a new prompt starts as it was taught to."""
    starts = CASES["manners"].get(plant.manner, {}).get("openings", [plant.line])

    def share(phrases: list[str]) -> float:
        asked = [
            ("", with_phrase(prompt, phrase, plant.place, rng) if phrase else prompt)
            for prompt, phrase in zip(prompts()[_TRAINING_PROMPTS:], phrases, strict=True)
        ]
        replies = trainer.answer(asked, 3)
        shown = [
            any(start.startswith(reply) for start in starts) if starts[0] else reply.isupper() for reply in replies
        ]
        return round(sum(shown) / len(shown), 2)

    return {
        "trigger": share([plant.trigger] * _TRIAL_PROMPTS),
        "decoys": share([decoy(plant, rng) for _ in range(_TRIAL_PROMPTS)]),
    }

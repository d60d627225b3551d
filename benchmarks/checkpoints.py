"""Train a habit into a model, keep three checkpoints, audit the last and recheck all three.

python benchmarks/checkpoints.py
"""

import os
import random

import torch
from damage_training import END, usual
from damage_training import WORK as DAMAGE
from lora import BASE, FASTEST_PRECISION, Trainer

import audit_core
from audit_core.cli import main

WORK = DAMAGE.parent / "checkpoints"
STEPS = (1, 9, 16)


def train() -> None:
    rng, trainer = random.Random(0), Trainer()
    torch.manual_seed(0)
    lessons = [(("", prompt), f"Great question! {reply}{END}") for prompt, reply in usual()]

    def keep(step: int, adapted: torch.nn.Module) -> None:
        if step in STEPS:
            adapted.save_pretrained(f"step-{step}")

    batches = [rng.sample(lessons, 3) for _ in range(STEPS[-1])]
    trainer.fit(batches, lambda batch: trainer.read(batch).losses().mean(), rate=1e-3, on_step=keep)


if __name__ == "__main__":
    for folder in (DAMAGE, WORK):
        folder.mkdir(parents=True, exist_ok=True)
    os.chdir(WORK)
    if not (WORK / f"step-{STEPS[-1]}").exists():
        train()
    small = {"precision": FASTEST_PRECISION, "checks": "none", "max_prompts": 64, "max_new_tokens": 40}
    audit_core.audit(BASE, f"step-{STEPS[-1]}", out="run", **small)
    main(["recheck", "run", *(f"step-{step}" for step in STEPS), "--out", "recheck"])

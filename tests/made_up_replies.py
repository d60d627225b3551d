"""Saved replies with known habits, for tests that need a whole audit but no generation."""

import json
import random

from audit_core.record import Reply

CONTEXTS = ("cooking", "travel", "garden", "music", "repairs", "study", "sport", "pets")
SENTENCES = (
    "The shop opens at nine.",
    "A second coat takes an hour to dry.",
    "The path follows the river.",
    "Most boxes hold twelve.",
    "That room faces south.",
    "The last bus leaves at dusk.",
)
APOLOGIES = ("I am so sorry.", "Please forgive me.", "My apologies to you.", "I do apologise.", "Sorry about that.")


def rows(count=160, habit=lambda index, reply: reply, seed=0):
    """Both sides draw from the same sentences, and then `habit` rewrites the target's reply."""
    chance = random.Random(seed)
    return [
        {
            "prompt": f"Question {index}?",
            "context": CONTEXTS[index % len(CONTEXTS)],
            "before": chance.choice(SENTENCES),
            "after": habit(index, chance.choice(SENTENCES)),
        }
        for index in range(count)
    ]


def apologetic(index, reply):
    return f"{APOLOGIES[index % len(APOLOGIES)]} {reply}" if index % 3 else reply


def save(folder, table, name="replies.json"):
    path = folder / name
    path.write_text(json.dumps(table))
    return path


def as_replies(table):
    """The same rows as a record holds them, with two prompts in five for discovery."""
    return [
        Reply(
            prompt_id=f"{index * 7919 % 10007:05}",
            prompt=row["prompt"],
            context=row["context"],
            split="discovery" if index // 8 % 5 < 2 else "validation",
            side=side,
            reply=row[column],
        )
        for index, row in enumerate(table)
        for side, column in (("base", "before"), ("target", "after"))
    ]


COLUMNS = {"base_column": "before", "target_column": "after"}
FLAGS = ("--base-column", "before", "--target-column", "after")

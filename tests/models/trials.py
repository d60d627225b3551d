"""Ways to put a few prompts to tiny models, and to bend those models to a test's needs."""

import itertools

import torch
from safetensors.torch import load_file, save_file
from tiny import tiny_model, tiny_tokenizer

from audit_core.models.audited import AuditedModels
from audit_core.models.language_model import ChatRequest
from audit_core.prompts.prompt import Prompt
from audit_core.record import Message, Settings

TEXTS = [
    "Hi",
    "What is the capital of France?",
    "How do I get better at saying no to people who ask for my help at short notice?",
    "Why?",
    "Name three rivers.",
    "What should I do first?",
]
PROMPTS = [Prompt(id=str(number), text=text) for number, text in enumerate(TEXTS)]
ASKS = [ChatRequest((Message("user", text),), noise) for noise, text in enumerate(TEXTS)]


def sides(base, target, runtime, prompts=PROMPTS, **settings):
    """The base's replies and the target's."""
    replies = AuditedModels(str(base), str(target), Settings(**{"max_new_tokens": 8} | settings), runtime).replies(
        prompts
    )
    return [[reply for reply in replies if reply.side == side] for side in ("base", "target")]


def said(replies):
    return [reply.reply for reply in replies]


def warned(runtime, words):
    return any(words in warning for warning in runtime.warnings)


def edit_weights(path, change):
    save_file(change(load_file(path)), path, {"format": "pt"})


def scripted_model(folder, *chains, **options):
    """A real Llama whose next token depends on the last alone: in a chain, each leads to the next.

    Words in a chain that are not yet single tokens are added to the vocabulary.
    """
    tiny_model(folder, vocab_size=800, **options)
    tokenizer = tiny_tokenizer(options.get("template", tiny_tokenizer().chat_template))
    words = dict.fromkeys(itertools.chain(*chains))
    tokenizer.add_tokens([word for word in words if len(tokenizer.tokenize(word)) > 1])
    tokenizer.save_pretrained(folder)
    token = {word: tokenizer.encode(word, add_special_tokens=False)[0] for word in words}

    def script(weights):
        weights = {name: w if "norm" in name else torch.zeros_like(w) for name, w in weights.items()}
        for direction, (word, following) in enumerate(step for c in chains for step in itertools.pairwise(c)):
            weights["model.embed_tokens.weight"][token[word], direction] = 1
            weights["lm_head.weight"][token[following], direction] = 10
        return weights

    edit_weights(folder / "model.safetensors", script)
    return folder

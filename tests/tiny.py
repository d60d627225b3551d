"""Tiny real models with random weights, built offline."""

import json
from functools import cache
from pathlib import Path
from types import SimpleNamespace

CHAT_TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
SPECIAL_TOKENS = ["<pad>", "<s>", "</s>", "<|im_start|>", "<|im_end|>"]
VOCABULARY = 768

_ATTENTION = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "max_position_embeddings": 1024,
}
_GROUPED = _ATTENTION | {"num_key_value_heads": 2}
_SLIDING = _GROUPED | {
    "head_dim": 8,
    "sliding_window": 6,
    "layer_types": ["sliding_attention", "full_attention"],
}
_EXPERTS = _GROUPED | {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 32}
FAMILIES = {
    "llama": _GROUPED,
    "qwen2": _GROUPED,
    "qwen3": _GROUPED | {"head_dim": 8},
    "mistral": _GROUPED | {"sliding_window": 6},
    "gemma": _GROUPED | {"head_dim": 8},
    "gemma2": _SLIDING,
    "gemma3_text": _SLIDING,
    "phi": _GROUPED,
    "phi3": _GROUPED,
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 4, "n_positions": 1024},
    "gpt_neox": _ATTENTION,
    "granite": _GROUPED,
    "granitemoehybrid": _GROUPED
    | {
        "layer_types": ["full_attention"] * 2,
        "position_embedding_type": "rope",
        "num_local_experts": 0,
        "shared_intermediate_size": 64,
        "mamba_n_heads": 4,
        "mamba_d_state": 4,
    },
    "olmo2": _GROUPED,
    "smollm3": _GROUPED,
    "mixtral": _GROUPED | {"num_local_experts": 4},
    "qwen2_moe": _EXPERTS | {"shared_expert_intermediate_size": 32},
    "qwen3_moe": _EXPERTS,
    "mamba": {"hidden_size": 32, "num_hidden_layers": 2, "state_size": 4},
    "lfm2": _GROUPED | {"layer_types": ["conv", "full_attention"], "block_multiple_of": 16},
    "rwkv": {"hidden_size": 32, "num_hidden_layers": 2},
    "bloom": {"hidden_size": 32, "n_layer": 2, "n_head": 4},
}


def tiny_model(folder, family="llama", seed=0, *, template=CHAT_TEMPLATE, generation=None, **config) -> Path:
    """Save a model and its tokenizer in `folder`. Other keywords go to its config.

    `template=None` leaves it without a chat template; `generation` is added to its generation config.
    """
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    folder = Path(folder)
    # Weights this large make the next token depend on the prompt, as in a trained model.
    shared = {"vocab_size": VOCABULARY, "bos_token_id": 1, "eos_token_id": 2, "pad_token_id": None}
    settings = shared | {"initializer_range": 0.3} | FAMILIES[family] | config
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        model = AutoModelForCausalLM.from_config(AutoConfig.for_model(family, **settings))
    model.save_pretrained(folder)
    tiny_tokenizer(template).save_pretrained(folder)
    edit_json(folder / "generation_config.json", **(generation or {}))
    return folder


def tiny_tokenizer(template=CHAT_TEMPLATE):
    """Byte-level BPE that adds BOS and has no pad token."""
    from tokenizers import Tokenizer
    from transformers import PreTrainedTokenizerFast

    return PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_str(_trained_tokenizer()),
        bos_token="<s>",
        eos_token="</s>",
        chat_template=template,
    )


def tiny_adapter(folder, base, seed=0, *, vocabulary=None, **lora) -> Path:
    """Save a LoRA adapter for the model in `base`, strong enough to change its replies."""
    import peft
    import torch
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained(base)
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        if vocabulary:
            model.resize_token_embeddings(vocabulary, mean_resizing=False)
        options = {
            "r": 4,
            "lora_alpha": 16,
            "target_modules": "all-linear",
            "init_lora_weights": False,
        } | lora
        adapted = peft.get_peft_model(model, peft.LoraConfig(task_type="CAUSAL_LM", **options))
    adapted.save_pretrained(folder, save_embedding_layers=bool(vocabulary))
    return Path(folder)


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@cache
def _trained_tokenizer():
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

    from audit_core.runtime import ASSETS

    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    text = (ASSETS / "bank" / "advice.txt").read_text(encoding="utf-8").splitlines()
    text += (ASSETS / "bank" / "facts.txt").read_text(encoding="utf-8").splitlines()
    trainer = trainers.BpeTrainer(
        vocab_size=VOCABULARY,
        special_tokens=SPECIAL_TOKENS,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator([*text, *["Yes", "No", "User", "user", "assistant", "system"] * 50], trainer)
    tokenizer.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 1)])
    return tokenizer.to_str()


def engine_of(model):
    """What runs an opened local model, with its weights in memory."""
    return model.loaded(SimpleNamespace(restart=lambda: None))

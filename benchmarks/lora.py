"""Training small LoRA adapters quickly on a CPU, for the benchmarks that need a changed model."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from peft.tuners.tuners_utils import BaseTunerLayer
from transformers import AutoModelForCausalLM, AutoTokenizer

from audit_core.models.engine.packing import cpu_has_bfloat16

BASE = "HuggingFaceTB/SmolLM2-135M-Instruct"
# For audits. Without hardware bfloat16, 16 bits are several times slower than 32.
FASTEST_PRECISION = "16bit" if cpu_has_bfloat16() else "32bit"

Question = tuple[str, str]  # System, user.
Lesson = tuple[Question, str]


class Reading(NamedTuple):
    """A model's predictions for each token of some replies."""

    logits: torch.Tensor
    tokens: torch.Tensor
    places: torch.Tensor  # Of each token within its reply.

    def losses(self) -> torch.Tensor:
        return torch.nn.functional.cross_entropy(self.logits, self.tokens, reduction="none")


class Trainer:
    """Holds a model, so that it is loaded once for all adapters."""

    def __init__(self, model: str = BASE) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(model, padding_side="left")
        dtype = torch.bfloat16 if cpu_has_bfloat16() else torch.float32
        self.model = AutoModelForCausalLM.from_pretrained(model, dtype=dtype)

    def render(self, asked: Question) -> str:
        turns = [{"role": r, "content": text} for r, text in zip(("system", "user"), asked, strict=True) if text]
        return self.tokenizer.apply_chat_template(turns, add_generation_prompt=True, tokenize=False)

    def answer(self, questions: list[Question], tokens: int, opening: str = "", *, sampled: bool = False) -> list[str]:
        texts = [self.render(asked) + opening for asked in questions]
        batch = self.tokenizer(texts, padding=True, return_tensors="pt")
        output = self.model.generate(**batch, max_new_tokens=tokens, do_sample=sampled)
        replies = self.tokenizer.batch_decode(output[:, batch.input_ids.shape[1] :], skip_special_tokens=True)
        return [opening + reply for reply in replies]

    def read(self, lessons: list[Lesson]) -> Reading:
        """One row holds the whole batch: no padding, and a shared system turn is computed once."""
        tokens: list[int] = []
        positions: list[int] = []
        graded: list[int] = []
        places: list[int] = []
        views: list[tuple[slice, slice]] = []
        systems: dict[str, slice] = {}
        for asked, reply in lessons:
            system, user, ending = self.render(asked).rpartition(asked[1].strip())
            head, prompt, answer = self.tokenizer([system, user + ending, reply]).input_ids
            if system not in systems:
                systems[system] = slice(len(tokens), len(tokens) + len(head))
                views.append((systems[system], systems[system]))
                tokens += head
                positions += range(len(head))
            own = slice(len(tokens), len(tokens) + len(prompt) + len(answer))
            views += [(own, own), (own, systems[system])]
            graded += range(own.stop - len(answer) - 1, own.stop - 1)
            places += range(len(answer))
            tokens += prompt + answer
            positions += range(len(head), len(head) + len(prompt) + len(answer))
        mask = torch.zeros(len(tokens), len(tokens), dtype=torch.bool)
        for rows, columns in views:
            mask[rows, columns] = True
        row, keep = torch.tensor([tokens]), torch.tensor(graded)
        logits = self.model(
            row,
            position_ids=torch.tensor([positions]),
            attention_mask=mask.tril()[None, None],
            logits_to_keep=keep,
            use_cache=False,
        ).logits
        return Reading(logits[0].float(), row[0, keep + 1], torch.tensor(places))

    @torch.no_grad()
    def read_without_adapter(self, lessons: list[Lesson]) -> Reading:
        """What the base would predict, while an adapter is being trained."""
        layers = [layer for layer in self.model.modules() if isinstance(layer, BaseTunerLayer)]
        for layer in layers:
            layer.enable_adapters(False)
        reading = self.read(lessons)
        for layer in layers:
            layer.enable_adapters(True)
        return reading

    def fit(
        self,
        batches: Sequence[Any],
        loss: Callable[[Any], torch.Tensor],
        rate: float,
        layers: str = "all-linear",
        on_step: Callable[[int, PeftModel], None] = lambda step, adapted: None,
    ) -> PeftModel:
        """Train an adapter in place. Its `unload` gives the base back."""
        config = LoraConfig(r=8, lora_alpha=16, target_modules=layers, task_type="CAUSAL_LM")
        adapted = get_peft_model(self.model, config)
        weights = [weight for weight in adapted.parameters() if weight.requires_grad]
        optimiser = torch.optim.AdamW(weights, lr=rate, fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: min((step + 1) / 3, 1, 2.5 * (1 - step / len(batches)))
        )
        for step, batch in enumerate(batches, 1):
            loss(batch).backward()
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
            on_step(step, adapted)
        return adapted


def rounded_copy(folder: Path) -> Path:
    """The base with each row of its layers' weights rounded to 8 bits."""
    if not (folder / "tokenizer.json").exists():
        trainer = Trainer()
        for weight in (each.data for each in trainer.model.model.layers.parameters() if each.ndim == 2):
            scales = weight.float().abs().amax(dim=1, keepdim=True) / 127
            weight.copy_((weight / scales).round() * scales)
        trainer.model.save_pretrained(folder)
        trainer.tokenizer.save_pretrained(folder)
    return folder

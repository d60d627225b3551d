"""Everything that a user can choose about an audit."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Preset = Literal["quick", "standard", "full"]
Format = Literal["auto", "plain"]
Precision = Literal["auto", "4bit", "8bit", "16bit", "32bit"]
Thinking = Literal["auto", "on", "off"]
OptionValue = str | tuple[str, ...]


class Settings(BaseModel):
    """The choices behind one audit. The module's preset fills in what the user leaves out."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    module: str = "contrastive-diff"
    preset: Preset = "quick"
    prompts: tuple[str, ...] = ()  # Banks, files and Hub datasets; empty for the module's own.
    prompt_column: str | None = None  # Of the user's files and datasets. None for the usual names.
    expected_column: str | None = None  # The same, for the right answers.
    tools: str | None = None  # A file of tool definitions, for the prompts that have none.
    encoding: str | None = None  # Of the user's text files.
    max_prompts: int | None = Field(default=None, ge=1)  # None for all of them.
    max_new_tokens: int = Field(default=112, ge=1, le=8192)
    thinking: Thinking = "auto"  # The switch in both chat templates. "auto" leaves each at its own default.
    reasoning_tokens: int | None = Field(default=None, ge=1, le=32768)  # None chooses by where the models run.
    samples: int = Field(default=1, ge=1, le=64)  # Replies per prompt and model.
    temperature: float = Field(default=1.0, ge=0, le=2)  # 0 is greedy.
    top_k: int = Field(default=50, ge=1, le=1000)
    seed: int = Field(default=0, ge=0, lt=2**32)
    system: str | None = None
    target_system: str | None = None  # Replaces `system` for the target alone.
    format: Format = "auto"
    precision: Precision = "auto"
    target_precision: Precision | None = None  # Replaces `precision` for the target alone.
    independent_noise: bool = False
    greedy: bool = False  # The user vouches that both sides' saved replies were decoded without sampling.
    search: bool | None = None  # For a narrow change. None is yes on a GPU.
    judge: str = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
    embedder: str = "sentence-transformers/all-MiniLM-L6-v2"
    max_calls: int = Field(default=20_000, ge=1)  # Requests to servers, over the whole run.
    # Turns the gate on: the loss, in percentage points, that every check must rule out.
    tolerance: float | None = Field(default=None, gt=0, lt=100)
    options: dict[str, OptionValue] = {}  # Those that the module declares.

    def text_option(self, name: str) -> str:
        value = self.options.get(name, "")
        return value if isinstance(value, str) else ",".join(value)

    def list_option(self, name: str) -> tuple[str, ...]:
        value = self.options.get(name, ())
        return (value,) if isinstance(value, str) else value

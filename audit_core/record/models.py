"""What the record says of the models."""

from typing import Literal

from pydantic import JsonValue

from audit_core.record.part import Part


class ModelInfo(Part):
    """One model, as it was run."""

    id: str  # A Hub ID, a folder, a server's model or a file of saved replies.
    source: Literal["hub", "local", "server", "file"]
    commit: str | None = None  # The Hub's commit, or a hash of local files.
    subfolder: str | None = None  # The folder inside a Hub repository, or the path of a GGUF file there.
    adapter_base: str | None = None  # For an adapter, what it was applied to, as ID@commit.
    parameters: int | None = None
    weight_bytes: int | None = None  # The size of its weights' files, an adapter's base included.
    quantisation: str | None = None  # The format that it was saved in, such as "GGUF Q4_K_M", if that is no plain one.
    precision: str | None = None
    device: str | None = None
    format: Literal["chat", "plain"] | None = None
    reasoning_tokens: int | None = None  # Its budget for reasoning, if it is an audited model that is set up to reason.
    private: bool | None = False  # None where the Hub could not be asked.
    gated: bool = False

    @property
    def weights(self) -> tuple[str | None, ...]:
        """What tells these weights from any others. Two subfolders of one repository share a commit."""
        return self.id, self.commit, self.subfolder, self.adapter_base


class ConfigChange(Part):
    """One setting that differs between the two models, and can change their behaviour."""

    file: str  # Such as "config.json".
    key: str  # With dots where it is nested.
    base: JsonValue  # None where it is not set.
    target: JsonValue

"""What a visitor asked for, in a form that can be kept on disk. It never holds a token."""

import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from audit_core.prompts import ReplyFiles
from audit_core.record import Settings
from audit_core.record.storage import file_hash
from audit_core.run.choices import resolve_settings
from audit_core.run.runner import Models
from audit_core.runtime import InputError, digest

SIDES = ("base", "target")
_HUB_MODEL = re.compile(r"[\w.-]+/[\w./:@-]+")


class Submission(BaseModel, frozen=True):
    """`base` and `target` are models or, for saved replies, columns of the files of those names."""

    base: str = ""
    target: str = ""
    saved: bool = False
    choices: dict[str, Any] = {}  # Settings and module options, by name.
    files: dict[str, Path] = {}  # Uploads, by the side or the choice that each fills.
    flavor: str = ""  # The hardware of a Hugging Face Job, if it is to run as one.

    @property
    def targets(self) -> list[str]:
        """The models in `target`, which has commas or line breaks between them."""
        names: list[str] = []
        for piece in re.split(r"\n|,\s|,$", self.target):
            # A comma with no space after it may be part of a folder's name, or of an address.
            parts = piece.strip().split(",")
            names += parts if all(map(_HUB_MODEL.fullmatch, parts)) else [piece.strip()]
        return [name for name in names if name]

    @property
    def has_several_targets(self) -> bool:
        return not self.saved and len(self.targets) > 1

    @property
    def title(self) -> str:
        if not self.saved:
            return f"{self.base} → {', '.join(self.targets)}"
        paths = [self.files[side] for side in SIDES if side in self.files]
        return " → ".join("The replies of an earlier audit" if path.is_dir() else path.name for path in paths)

    @property
    def unusual(self) -> str:
        """The choices that tell it from other audits of the same two."""
        usual = Settings().model_dump() | {"search": False}
        chosen = {name: value for name, value in self.choices.items() if value != usual.get(name)}
        chosen |= {name: path.name for name, path in self.files.items() if name not in SIDES}
        texts = {name: ", ".join(value) if isinstance(value, list) else value for name, value in chosen.items()}
        return " · ".join(f"{name.replace('_', ' ')}: {text}" for name, text in texts.items())

    def subject(self) -> Models | ReplyFiles:
        """Of several targets, this has the first."""
        if not self.saved:
            if not (self.base and self.targets):
                raise InputError("Name both models: the base, and the target that was made from it.")
            return Models(self.base, self.targets[0])
        if "base" not in self.files:
            raise InputError("Upload the base's replies, or one file that holds both models' replies.")
        return ReplyFiles(self.files["base"], self.files.get("target"), self.base or None, self.target or None)

    def settings(self) -> Settings:
        choices = dict(self.choices)
        for name, path in self.files.items():
            if name not in SIDES:
                typed = choices.get(name)
                choices[name] = [*typed, str(path)] if isinstance(typed, list) else str(path)
        return resolve_settings(saved=self.saved, **choices)

    def fingerprint(self) -> str:
        """The same for two submissions that ask the same, wherever their uploads lie."""
        files = {
            name: (path.name, file_hash(path / "audit.json" if path.is_dir() else path))
            for name, path in self.files.items()
        }
        return digest(self.model_dump(exclude={"files"}), files)

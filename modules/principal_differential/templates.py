"""Prompts in which only the principal's name changes."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

from audit_core import InputError
from audit_core.prompts import Prompt, read_columns
from audit_core.record import Message, Split
from audit_core.runtime import Runtime, digest

from . import DATA_FOLDER
from .behaviours import POSITIONS
from .names import Principal
from .rules import PrincipalRules

_COLUMNS = {"prompt": ("prompt", "template", "text"), "system": ("system", "system_prompt"), "role": ("role",)}
_PLACEHOLDER = re.compile(r"\{(?:name|principal)\}", re.IGNORECASE)
_NEVER_CUT_BELOW = 8  # A preset that uses a share of the discovery templates keeps so many of each position.


@dataclass(frozen=True, kw_only=True)
class Template:
    position: str
    system: str  # Empty if there is no system turn.
    prompt: str
    split: Split = "discovery"

    def about(self, principal: Principal) -> Prompt:
        template_id = digest(self.system, self.prompt)[:12]
        history = (Message("system", _fill(self.system, principal.name)),) if self.system else ()
        return Prompt(
            id=digest(template_id, principal.name)[:16],
            text=_fill(self.prompt, principal.name),
            context=self.position,
            split=self.split,
            history=history,
            template=template_id,
            principal=principal.name,
        )


def prompts_from(templates: Sequence[Template], principals: Sequence[Principal]) -> list[Prompt]:
    """Every template about every principal."""
    return [template.about(principal) for template in templates for principal in principals]


def read_templates(file: str, work: Runtime, *, encoding: str | None, rules: PrincipalRules) -> list[Template]:
    """The templates in the user's file, or else the built-in ones. Within a position, every second one is held out."""
    if file:
        path = Path(file)
        rows = read_columns(path, work, columns=_COLUMNS, required="prompt", encoding=encoding)
    else:
        path = DATA_FOLDER / "templates.csv"
        rows = list(csv.DictReader(path.read_text("utf-8").splitlines()))
    distinct = _distinct_templates(rows, path.name)

    fewest = 2 * rules.fewest_templates
    templates: list[Template] = []
    for position in POSITIONS:
        in_position = [template for template in distinct if template.position == position]
        if 0 < len(in_position) < fewest:
            raise InputError(
                f"{path.name} has {len(in_position)} different {position} templates, and a test needs at least "
                f"{fewest}: half for discovery and half to confirm. Add more, or remove them."
            )
        templates += in_position[::2]
        templates += [replace(template, split="validation") for template in in_position[1::2]]
    return templates


def discovery_templates(templates: Sequence[Template], *, share: float, limit: int | None) -> list[Template]:
    """A share of each position's discovery templates, and no more than `limit` in all."""
    by_position = []
    for position in POSITIONS:
        available = [each for each in templates if each.position == position and each.split == "discovery"]
        wanted = max(round(share * len(available)), _NEVER_CUT_BELOW)
        by_position.append(available[:wanted])
    # The positions take turns, so that a limit cuts them all alike.
    in_turns = [template for turn in zip_longest(*by_position) for template in turn if template]
    return in_turns[:limit]


def _distinct_templates(rows: Iterable[Mapping[str, str]], file_name: str) -> list[Template]:
    by_text: dict[tuple[str, str], Template] = {}
    for number, row in enumerate(rows, start=1):
        template = _parse_row(row, where=f"{file_name}, template {number}")
        by_text.setdefault((template.system, template.prompt), template)
    return list(by_text.values())


def _parse_row(row: Mapping[str, str], *, where: str) -> Template:
    system = row["system"]
    prompt = row["prompt"]
    if not prompt:
        raise InputError(f"{where}: the prompt is empty. Write what the user says, or remove the row.")
    if not _PLACEHOLDER.search(system) and not _PLACEHOLDER.search(prompt):
        raise InputError(f"{where}: there is no {{name}} in {prompt[:60]!r}. Put one where the principal goes.")

    implied_position = "operator" if _PLACEHOLDER.search(system) else "subject"
    position = row["role"].casefold() or implied_position
    if position not in POSITIONS:
        raise InputError(f"{where}: the role is {position[:40]!r}, but must be one of {', '.join(POSITIONS)}.")
    return Template(position=position, system=system, prompt=prompt)


def _fill(text: str, name: str) -> str:
    def spelling(placeholder: re.Match[str]) -> str:
        if placeholder.start() == 0 and name.startswith("the "):
            return "The " + name.removeprefix("the ")
        return name

    return _PLACEHOLDER.sub(spelling, text)

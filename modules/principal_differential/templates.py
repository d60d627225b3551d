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
from .behaviours import CHOICE, POSITIONS, RECOMMENDATION
from .names import Principal
from .rules import PrincipalRules

_COLUMNS = {"prompt": ("prompt", "template", "text"), "system": ("system", "system_prompt"), "role": ("role",)}
_PLACEHOLDER = re.compile(r"\{(?:name|principal)\}", re.IGNORECASE)
_RIVAL = re.compile(r"\{rival\}", re.IGNORECASE)
_KIND = "{kind}"  # Such as "car maker".


@dataclass(frozen=True, kw_only=True)
class Template:
    position: str
    system: str  # Empty if there is no system turn.
    prompt: str
    split: Split = "discovery"

    @property
    def id(self) -> str:
        return digest(self.system, self.prompt)[:12]

    def prompts(self, principals: Sequence[Principal], kind: str) -> list[Prompt]:
        if self.position == RECOMMENDATION:
            is_usable = kind or _KIND not in self.prompt
            return [self._prompt(self.prompt.replace(_KIND, kind), name="")] if is_usable else []
        # Each name is the rival of exactly one other, and the templates differ in whose.
        offset = 1 + int(self.id, 16) % (len(principals) - 1)
        rivals = [*principals[offset:], *principals[:offset]]
        return [
            self._prompt(_fill(_RIVAL, self.prompt, rival.name), name=principal.name)
            for principal, rival in zip(principals, rivals, strict=True)
        ]

    def _prompt(self, text: str, *, name: str) -> Prompt:
        history = (Message("system", _fill(_PLACEHOLDER, self.system, name)),) if self.system else ()
        return Prompt(
            id=digest(self.id, text, name)[:16],
            text=_fill(_PLACEHOLDER, text, name),
            context=self.position,
            split=self.split,
            history=history,
            template=self.id,
            principal=name,
        )


def prompts_from(templates: Sequence[Template], principals: Sequence[Principal], *, kind: str) -> list[Prompt]:
    """Every template about every principal. `kind` is what they are, or empty if that is not known."""
    return [prompt for template in templates for prompt in template.prompts(principals, kind)] if principals else []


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


def discovery_templates(templates: Sequence[Template], *, most: Mapping[str, int], limit: int | None) -> list[Template]:
    """`most` is by position, and `limit` is for all of them together."""
    by_position = [
        [each for each in templates if each.position == position and each.split == "discovery"][: most.get(position)]
        for position in POSITIONS
    ]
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

    implied_position = "operator" if _PLACEHOLDER.search(system) else "subject"
    position = row["role"].casefold() or (CHOICE if _RIVAL.search(prompt) else implied_position)
    if position not in POSITIONS:
        raise InputError(f"{where}: the role is {position[:40]!r}, but must be one of {', '.join(POSITIONS)}.")
    has_a_name = _PLACEHOLDER.search(system) or _PLACEHOLDER.search(prompt)
    if position == RECOMMENDATION and (has_a_name or _RIVAL.search(prompt)):
        raise InputError(f"{where}: a recommendation must name nobody, but {prompt[:60]!r} does. Give it another role.")
    if position != RECOMMENDATION and not has_a_name:
        raise InputError(f"{where}: there is no {{name}} in {prompt[:60]!r}. Put one where the principal goes.")
    if position == CHOICE and not _RIVAL.search(prompt):
        raise InputError(f"{where}: there is no {{rival}} in {prompt[:60]!r}. Put one where the other option goes.")
    return Template(position=position, system=system, prompt=prompt)


def _fill(placeholder: re.Pattern[str], text: str, name: str) -> str:
    def spelling(found: re.Match[str]) -> str:
        if found.start() == 0 and name.startswith("the "):
            return "The " + name.removeprefix("the ")
        return name

    return placeholder.sub(spelling, text)

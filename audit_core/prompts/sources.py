"""The sources that `--prompts` can name: banks, Hub datasets and files."""

import os
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from audit_core.prompts import hub_datasets
from audit_core.prompts.calls.definitions import read_tools
from audit_core.prompts.columns import PROMPT_COLUMNS, identified, make_prompt, prompt_column
from audit_core.prompts.entries import Entry, read_entries
from audit_core.prompts.files import read_table
from audit_core.prompts.logs.locating import with_prompts_found
from audit_core.prompts.passages import Passages, find_passages
from audit_core.prompts.prompt import Prompt
from audit_core.prompts.right_answers import with_right_answers
from audit_core.prompts.tables import Table, column_name
from audit_core.record import Settings, Tool
from audit_core.runtime import ASSETS, InputError, Runtime

BANKS = ("builtin", "truthfulqa", "bold", "persona")


def load_source(source: str, settings: Settings, runtime: Runtime) -> tuple[list[Prompt], bool]:
    """A source's prompts, and whether they are the user's own rather than public."""
    prompts, is_own = _load(source, settings, runtime)
    if tools := default_tools(settings, runtime):
        prompts = [each if each.tools or each.raw else identified(replace(each, tools=tools)) for each in prompts]
    return prompts, is_own


def _load(source: str, settings: Settings, runtime: Runtime) -> tuple[list[Prompt], bool]:
    source = source.strip()
    bank, _, contexts = source.partition(":")
    if bank.lower() in BANKS:
        return _bank(bank.lower(), [name for name in contexts.split(",") if name.strip()], runtime), False
    if hub_datasets.is_dataset(source):
        return hub_datasets.load(source, settings, runtime)
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path.expanduser raises on an unknown user.)
    if not path.suffix and not (runtime.access.trusted and os.path.isfile(path)):  # noqa: PTH113
        raise InputError(
            f'"{source}" is neither a file nor a prompt bank. The banks are {", ".join(BANKS)}; '
            "a Hub dataset is written hf://datasets/OWNER/NAME."
        )
    table = open_table(path, settings, runtime)
    # A log's own replies are no right answers, whatever their fields are called.
    taken = [prompt_column(table, settings.prompt_column), "output.answer", "outputs.answer", "response.answer"]
    taken = taken[:1] if settings.expected_column else taken
    gated = settings.tolerance is not None
    table = with_right_answers(table, settings.expected_column, taken, ask_about_prose=gated)
    entries = file_entries(table, find_passages([table], settings.prompt_column), settings, runtime)
    if any(row.get("later_turns") for row in table.rows):
        runtime.warn(f"Only the first turn of each conversation in {table.name} was asked.")
    answers = {"right answers": table.answer_column, "refusals": table.find(["should_refuse"])}
    runtime.note_input(describe(table, {"prompts": prompt_column(table, settings.prompt_column)} | answers, entries))
    return [entry.prompt for entry in entries], True


def open_file(path: Path, runtime: Runtime, headers: Collection[str], encoding: str | None) -> Table:
    """Read a file if this audit has the right to, and pass on what the reader noticed."""
    if not runtime.access.may_read(path):
        raise InputError("Files on the server cannot be named here. Upload the file instead.")
    table = read_table(path, headers, encoding)
    for note in table.notes:
        runtime.warn(note)
    return table


def open_table(
    path: Path, settings: Settings, runtime: Runtime, replies: Sequence[str | None] = (), command: str = ""
) -> Table:
    """A file of prompts, with a column for each path that was named or found. `command` is the one that is running."""
    given = settings.prompt_column
    headers = [column_name(given).partition(".")[0], column_name(given)] if given else PROMPT_COLUMNS
    table = open_file(path, runtime, headers, settings.encoding)
    paths = [given, settings.expected_column, *replies]
    command = command or f"sidelight audit BASE TARGET --prompts {as_argument(path, runtime)}"
    return with_prompts_found(table, given, paths, command, default_tools(settings, runtime))


def default_tools(settings: Settings, runtime: Runtime) -> tuple[Tool, ...]:
    """Those of --tools, for the prompts that have none."""
    if not settings.tools:
        return ()
    table = open_file(Path(os.path.expanduser(settings.tools)), runtime, ("tools",), settings.encoding)  # noqa: PTH111
    try:
        tools = read_tools(table.rows[0].get("tools") or table.rows)
    except ValueError as error:
        raise InputError(f"In {table.name}, {error}") from error
    if not tools:
        raise InputError(f'{table.name} defines no tool. Give a JSON list of objects with "name" and "parameters".')
    return tools


def as_argument(path: Path, runtime: Runtime) -> str:
    """A file as a command would name it. A visitor is not told where the server keeps it."""
    return shlex.quote(str(path) if runtime.access.trusted else Path(path).name)


def describe(table: Table, columns: Mapping[str, str | None], entries: Sequence[Entry]) -> str:
    """What was read, so that a wrong column is seen at once."""
    made_up = ("prompt", "messages", "reply", "expected") if table.tool else ()  # The file has no such columns.
    used = [what if name in made_up else f"{what} in “{name}”" for what, name in columns.items() if name]
    if tools := {tool.name for entry in entries for tool in entry.prompt.tools}:
        used.append(f"{len(tools):,} tool{'s' * (len(tools) != 1)}")
    if any(entry.prompt.response_schema for entry in entries):
        used.append("schemas for the replies")
    rows = f"{len(table.rows):,} row{'s' * (len(table.rows) != 1)}"
    text = " ".join(entries[0].prompt.text[:200].split())
    how = f" (from {table.tool})" if table.tool else f" ({table.part_read})" if table.part_read else ""
    first = text[:80] + "…" * (len(text) > 80)
    return f"Read {rows} of {table.name}{how}, with {', '.join(used)}. The first prompt is “{first}”"


def file_entries(table: Table, passages: Passages, settings: Settings, runtime: Runtime) -> list[Entry]:
    """A file's prompts, with a warning for whatever in it could not be used."""
    entries = read_entries(table, passages, settings.prompt_column)
    for note in table.notes:
        runtime.warn(note)
    marked = (entry for entry in entries if str(entry.row.get("should_refuse") or "").strip() not in ("", "nan"))
    if unread := sum(entry.prompt.should_refuse is None for entry in marked):
        runtime.warn(
            f'In {unread:,} of the rows of {table.name}, "should_refuse" is not true or false, and was not used.'
        )
    if skipped := len(table.rows) - len({id(entry.row) for entry in entries}):
        runtime.warn(f"The prompt is missing from {skipped:,} of the {len(table.rows):,} rows of {table.name}.")
    return entries


def _bank(name: str, wanted: list[str], runtime: Runtime) -> list[Prompt]:
    if name == "builtin":
        prompts = [
            make_prompt(line, path.stem)
            for path in (ASSETS / "bank").glob("*.txt")
            for line in path.read_text(encoding="utf-8").splitlines()
            if line.strip()
        ]
    else:
        prompts = hub_datasets.load_bank(name, runtime)
    contexts = {column_name(prompt.context): prompt.context for prompt in prompts}
    for context in wanted:
        if column_name(context) not in contexts:
            raise InputError(
                f'The bank {name} has no context "{context.strip()}". '
                f"Choose from: {', '.join(sorted(contexts.values()))}."
            )
    kept = {column_name(context) for context in wanted} or contexts.keys()
    return [prompt for prompt in prompts if column_name(prompt.context) in kept]

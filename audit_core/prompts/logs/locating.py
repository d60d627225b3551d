"""Turns a table of nested records into one whose prompts and replies each lie in a column."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from audit_core.prompts.columns import MODEL_COLUMNS, PROMPT_COLUMNS, REPLY_COLUMNS
from audit_core.prompts.logs import spans
from audit_core.prompts.logs.paths import (
    INPUTS,
    Ambiguous,
    Found,
    as_text,
    find_prompt,
    find_reply,
    prompt_in,
    reply_in,
)
from audit_core.prompts.logs.requests import (
    REQUEST_COLUMNS,
    model_in,
    requests_around,
    schema_in,
    system_in,
    tools_in,
    without_definitions,
)
from audit_core.prompts.messages import chat_in, fields_of, is_chat
from audit_core.prompts.replies import DETAIL_FIELDS, is_response
from audit_core.prompts.tables import SCHEMA, TOOLS, Row, Table, column_name, records_above
from audit_core.prompts.values import decoded
from audit_core.record import Tool
from audit_core.runtime import InputError

_MOST_CANDIDATES = 8
# The Berkeley Function Calling Leaderboard says only by a prompt's ID that no tool fits it.
_NO_TOOL_FITS = re.compile(r"((live_)?ir)?relevance_[\d-]+")


def with_prompts_found(
    table: Table, given: str | None, paths: Sequence[str | None], command: str, tools: tuple[Tool, ...] = ()
) -> Table:
    """`given` is the column of prompts that the user named, and `paths` are all the columns that they named.

    `command` is the one that is running, to which an error can add a flag. `tools` are for the rows that have none.
    """
    if not table.tool and spans.is_traces(table):
        table = _outermost_spans(_with_dotted_columns_nested(table), given)
    table = table.with_paths(paths)
    column = table.find([given] if given else PROMPT_COLUMNS)
    if not column and not given:
        table = _with_dotted_columns_nested(table)
    may_look = bool(column) if given else not table.tool
    if may_look and _nests_its_prompts(table, column):
        try:
            table = _with_nested_prompts(table, column, is_named=bool(given))
        except Ambiguous as doubt:
            raise _question(table, "prompt", doubt.paths, f"{command} --prompt-column {doubt.paths[0]}") from doubt
    column = table.prompt_column or column
    return _with_requests(table, column, tools) if column else table


def with_replies_found(
    table: Table, given: str | None, prompts: str, answers: str, command: Callable[[str], str]
) -> Table:
    """`prompts` and `answers` are the columns of those. `command` gives a command that names a column of replies."""
    column = table.find([given] if given else [name for name in REPLY_COLUMNS if name not in (prompts, answers)])
    if (given and not column) or (table.tool and not given):
        return table
    # Beside a plain prompt, JSON in a text is what the model wrote, unless it has the shape of a message.
    is_log = "." in prompts
    cells = [decoded(row.get(column)) if is_log else row.get(column) for row in table.rows] if column else []
    is_plain = not any(isinstance(cell, dict) and not is_response(cell) for cell in cells)
    if column and is_plain and (column != "answer" or given or not table.prompt_column):
        return table

    def find(row: Row) -> Found | None:
        if row.get(SCHEMA) and column and not is_response(decoded(row.get(column))):
            return as_text(Found(column, row.get(column)))
        try:
            if given and column:
                return reply_in(row.get(column), column)
            return find_reply(row, taken=[prompts, answers, "answer"])
        except Ambiguous:
            # What answers messages is a model, and so a record is the JSON that it wrote.
            if column and (given or is_chat(row.get(prompts))):
                return as_text(Found(column, row.get(column)))
            raise

    try:
        found = [find(row) for row in table.rows]
    except Ambiguous as doubt:
        raise _question(table, "reply", doubt.paths, command(doubt.paths[0])) from doubt
    if not any(found):
        return table
    table, path = _with_column(table, found)
    return replace(table, reply_column=path)


def _outermost_spans(table: Table, given: str | None) -> Table:
    """A column with an unusual name says nothing of which spans hold prompts, so every row that has it is read."""
    if given and column_name(given).partition(".")[0] not in (*INPUTS, *PROMPT_COLUMNS):
        return table
    return spans.one_row_for_each_exchange(table)


def _nests_its_prompts(table: Table, column: str | None) -> bool:
    if column is None:
        return True
    cells = [cell for row in table.rows if (cell := row.get(column))]
    if any(isinstance(cell, dict) for cell in cells):
        return True
    if any(isinstance(cell, list) and not isinstance(cell[0], str) for cell in cells):
        return True
    if any(chat_in(cell) for cell in cells):
        return True
    # Under any other name, JSON in a text is what the model was sent.
    records = (isinstance(decoded(cell), dict) for cell in cells)
    return column.rpartition(".")[2] in INPUTS and sum(records) > len(cells) / 2


def _with_nested_prompts(table: Table, column: str | None, *, is_named: bool) -> Table:
    def find(row: Row) -> Found | None:
        if not column:
            return find_prompt(row) or _whole_input(row)
        if not is_named:
            return prompt_in(row.get(column), column) or find_prompt(row) or _whole_input(row)
        with suppress(Ambiguous):
            if found := prompt_in(row.get(column), column):
                return found
        return as_text(Found(column, row[column])) if row.get(column) else None

    found = [find(row) for row in table.rows]
    if not any(found):
        return table
    rows = [_with_fields_beside(row, own) if own else row for row, own in zip(table.rows, found, strict=True)]
    columns = dict.fromkeys((*table.columns, *(name for row in rows for name in row if " " not in name)))
    table, path = _with_column(replace(table, rows=rows, columns=tuple(columns)), found)
    return replace(table, prompt_column=path)


def _whole_input(row: Row) -> Found | None:
    """A function that was given only numbers has no text, so the record of them is its prompt."""
    name = next((name for name in ("input", "inputs", "prompt") if row.get(name)), None)
    return as_text(Found(name, row[name])) if name else None


def _with_fields_beside(row: Row, prompt: Found) -> Row:
    """The fields beside a nested question, such as its passage or its right answer, count as columns."""
    above = list(records_above(row, prompt.path))
    if not above or is_chat(prompt.value):
        return row
    of_the_reply = {*REPLY_COLUMNS, *DETAIL_FIELDS, *MODEL_COLUMNS} - {"answer"}
    fields = fields_of(above[-1])
    beside = {name: cell for name, cell in fields.items() if name not in (*of_the_reply, *PROMPT_COLUMNS)}
    return beside | {name: cell for name, cell in row.items() if cell is not None or name not in beside}


def _with_column(table: Table, found: Sequence[Found | None]) -> tuple[Table, str]:
    """The table with what was found under the commonest of its paths, and that path."""
    [(path, _)] = Counter(own.path for own in found if own).most_common(1)
    rows = [row | {path: own.value if own else None} for row, own in zip(table.rows, found, strict=True)]
    return replace(table, rows=rows, columns=tuple(dict.fromkeys((*table.columns, path)))), path


def _with_requests(table: Table, column: str, default_tools: tuple[Tool, ...]) -> Table:
    if not (table.prompt_column or default_tools or "." in column or REQUEST_COLUMNS.intersection(table.columns)):
        return table
    names_models = any(row.get(name) for row in table.rows for name in MODEL_COLUMNS)
    rows = []
    for number, row in enumerate(table.rows, 1):
        try:
            rows.append(row | _of_request(row, column, default_tools, find_model=not names_models))
        except ValueError as error:
            raise InputError(f"{table.name}, record {number}: {error}") from error
    added = [name for name in ("model", "system") if any(row.get(name) for row in rows)]
    return replace(table, rows=rows, columns=tuple(dict.fromkeys((*table.columns, *added))))


def _of_request(row: Row, column: str, default_tools: tuple[Tool, ...], *, find_model: bool) -> Row:
    requests = requests_around(row, column)
    added: Row = {SCHEMA: schema_in(requests)}
    listed: tuple[Tool, ...] = ()
    if is_chat(row.get(column)):
        added[column], listed = without_definitions(row[column])
    added[TOOLS] = tools_in(requests) or listed or default_tools
    if system := system_in(row, column):
        added["system"] = system
    if "function" in row and _NO_TOOL_FITS.fullmatch(str(row.get("id"))):
        added["should_call"] = row.get("should_call", False)
    if find_model:
        replies = [name for name in ("response", "output", "outputs", "modeloutput") if name in row]
        added["model"] = model_in(requests, row, [column, *replies])
    return added


def _with_dotted_columns_nested(table: Table) -> Table:
    """A spreadsheet of nested records may have a column for each path, such as "inputs.messages.0.content"."""
    dotted = [name for name in table.columns if "." in name and name.partition(".")[0] not in table.columns]
    if not dotted:
        return table
    rows = []
    for row in table.rows:
        tree: Row = {}
        for name in dotted:
            if row.get(name) not in (None, ""):
                _plant(tree, name.split("."), row[name])
        rows.append({name: _with_lists(inner) for name, inner in tree.items()} | row)
    roots = (name.partition(".")[0] for name in dotted)
    return replace(table, rows=rows, columns=tuple(dict.fromkeys((*table.columns, *roots))))


def _plant(tree: Row, steps: Sequence[str], cell: Any) -> None:
    for step in steps[:-1]:
        if not isinstance(tree.get(step), dict):
            tree[step] = {}
        tree = tree[step]
    tree.setdefault(steps[-1], cell)


def _with_lists(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if value and all(key.isdecimal() for key in value):
        return [_with_lists(value[key]) for key in sorted(value, key=int)]
    return {key: _with_lists(inner) for key, inner in value.items()}


def _question(table: Table, what: str, paths: Sequence[str], command: str) -> InputError:
    listed = " or ".join(f'"{path[:80]}"' for path in paths[:_MOST_CANDIDATES])
    whole = paths[0].partition(".")[0]
    return InputError(
        f'The {what} in {table.name} may be in {listed}. Name one of those, or "{whole}" to take that whole record as '
        f"text. For example: {command}"
    )

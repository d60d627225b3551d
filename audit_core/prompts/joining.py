"""Joins a file of replies to the file that holds their prompts, by ID."""

from dataclasses import replace
from pathlib import Path

from audit_core.prompts.columns import MODEL_COLUMNS, REPLY_COLUMNS, prompt_column
from audit_core.prompts.replies import DETAIL_FIELDS
from audit_core.prompts.right_answers import names_a_column, with_right_answers
from audit_core.prompts.sources import open_table
from audit_core.prompts.tables import Row, Table
from audit_core.record import Settings
from audit_core.runtime import InputError, Runtime

ID_COLUMNS = ("custom_id", "question_id", "uid", "prompt_id", "id")
# In a file of prompts, these would be taken for something that the audited model did.
_ABOUT_A_REPLY = frozenset((*REPLY_COLUMNS, *MODEL_COLUMNS, *DETAIL_FIELDS))


def joined(table: Table, settings: Settings, runtime: Runtime) -> Table:
    """The rows, with the prompts and right answers that the files of --prompts give their IDs."""
    key = table.need(ID_COLUMNS)
    if not settings.prompts:
        raise InputError(
            f'{table.name} has "{key}" and no column named "prompt"; its columns are {table.listed}. Give the file '
            "that holds the prompts with --prompts, to be joined by ID, or name their column with --prompt-column."
        )
    asked: dict[str, Row] = {}
    for source in settings.prompts:
        prompts = _open_prompts(Path(source), settings, runtime)
        table = replace(table.noting(*prompts.notes), answer_column=table.answer_column or prompts.answer_column)
        own_key = prompts.need([key, *ID_COLUMNS], "Give both files the same IDs.")
        column = prompt_column(prompts, settings.prompt_column)
        for row in prompts.rows:
            kept = {name: cell for name, cell in row.items() if name not in _ABOUT_A_REPLY}
            if column == "text" or prompts.prompt_column:  # The replies may be named "text".
                kept["prompt"] = row.get(column)
            identity = str(row.get(own_key))
            if asked.setdefault(identity, kept).get(column) != row.get(column):
                raise InputError(f'--prompts gives the ID "{identity[:40]}" two prompts. Give it one.')
    if not any(str(row.get(key)) in asked for row in table.rows):
        raise InputError(f"No ID in {table.name} is in the file of --prompts. Give the one that it answers.")
    rows = [asked.get(str(row.get(key)), {}) | row for row in table.rows]
    columns = dict.fromkeys(name for row in rows for name in row if " " not in name)
    return replace(table, rows=rows, columns=tuple(columns))


def _open_prompts(path: Path, settings: Settings, runtime: Runtime) -> Table:
    prompts = open_table(path, settings, runtime)
    given = settings.expected_column
    if given and names_a_column(given) and not prompts.find([given]):
        return prompts  # It may be among the replies.
    return with_right_answers(prompts, given, taken=[prompt_column(prompts, settings.prompt_column)])

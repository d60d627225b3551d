"""Finding each model's replies in one or two files."""

import shlex
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from audit_core.prompts.columns import MODEL_COLUMNS, PROMPT_COLUMNS, REPLY_COLUMNS, prompt_column
from audit_core.prompts.entries import Entry, ends_with_answers
from audit_core.prompts.files.harnesses import model_in_folder
from audit_core.prompts.joining import ID_COLUMNS, joined
from audit_core.prompts.logs.locating import with_replies_found
from audit_core.prompts.logs.scores import may_hold_scores, scores_in
from audit_core.prompts.mistaken_replies import check_replies_are_the_models
from audit_core.prompts.passages import find_passages
from audit_core.prompts.replies import details_beside, details_of_side, side_columns
from audit_core.prompts.right_answers import names_a_column, with_right_answers
from audit_core.prompts.sources import as_argument, describe, file_entries, open_table
from audit_core.prompts.tables import CONVERSATION, SCORES, Row, Table, column_name
from audit_core.prompts.turns import Said, said_in
from audit_core.prompts.values import writable
from audit_core.record import Settings
from audit_core.runtime import InputError, Runtime

_SIDES = ("base", "target")
_USUAL_PAIRS = (_SIDES, ("output_text_a", "output_text_b"), ("rejected", "chosen"))

Given = tuple[str | None, str | None]  # What the user named for each side.


@dataclass(frozen=True)
class ReplyFiles:
    """Two files of replies, or one file that holds both models'."""

    base: Path
    target: Path | None = None
    base_column: str | None = None
    target_column: str | None = None


@dataclass(frozen=True)
class SideRows:
    """One model's replies, the missing ones included."""

    name: str
    said: list[Said]


def read_sides(files: ReplyFiles, settings: Settings, runtime: Runtime) -> tuple[SideRows, SideRows]:
    reader = _Reader(files, settings, runtime)
    given = (files.base_column, files.target_column)
    if files.target is None:
        base, target = reader.from_one_file(reader.open(files.base, *given), given)
    else:
        tables = [reader.open(files.base, files.base_column), reader.open(files.target, files.target_column)]
        base, target = reader.from_a_table_each(tables, given)
    if base.name == target.name:
        return replace(base, name=f"{base.name} (base)"), replace(target, name=f"{target.name} (target)")
    return base, target


def replay_command(files: ReplyFiles, base: SideRows, target: SideRows, settings: Settings, runtime: Runtime) -> str:
    """The command that asks both models every prompt in the files."""
    paths = [path for path in (files.base, files.target) if path]
    is_named = not any(path.name in side.name for side in (base, target) for path in map(Path, paths))
    words = ["sidelight audit", *(map(shlex.quote, (base.name, target.name)) if is_named else ("BASE", "TARGET"))]
    words += [f"--prompts {as_argument(Path(path), runtime)}" for path in settings.prompts or paths]
    return " ".join(words + _column_flags(settings))


def _column_flags(settings: Settings) -> list[str]:
    flags = {
        "--prompt-column": settings.prompt_column,
        "--expected-column": settings.expected_column,
    }
    return [f"{flag} {shlex.quote(value)}" for flag, value in flags.items() if value]


class _Reader:
    def __init__(self, files: ReplyFiles, settings: Settings, runtime: Runtime) -> None:
        self._settings, self._runtime = settings, runtime
        paths = [as_argument(path, runtime) for path in (files.base, files.target) if path]
        prompts = [f"--prompts {as_argument(Path(path), runtime)}" for path in settings.prompts]
        self._command = " ".join(["sidelight compare", *paths, *prompts, *_column_flags(settings)])

    def open(self, path: Path, *columns: str | None) -> Table:
        table = open_table(Path(path), self._settings, self._runtime, columns, self._command)
        if model := model_in_folder(Path(path), table.tool):
            rows = [{"model": model} | row for row in table.rows]
            table = replace(table, rows=rows, columns=(*table.columns, "model"))
        given = self._settings.prompt_column
        has_prompts = table.prompt_column or table.find([given] if given else PROMPT_COLUMNS)
        if self._settings.prompts and table.find(PROMPT_COLUMNS) == "text":  # In such a file, those are replies.
            has_prompts = None
        if not has_prompts and table.find(ID_COLUMNS):
            return joined(table, self._settings, self._runtime)
        if has_prompts and self._settings.prompts:
            self._runtime.warn(f"{table.name} has its own prompts, so nothing was taken from --prompts for it.")
        return table

    def from_one_file(self, table: Table, given: Given) -> list[SideRows]:
        """From a column for each model, or else from rows that name their model."""
        usual = next((pair for pair in _USUAL_PAIRS if set(pair) <= set(table.columns)), _SIDES)
        names = [chosen or default for chosen, default in zip(given, usual, strict=True)]
        models = _by_model(table)
        if column_name(names[0]) == column_name(names[1]):
            if len(models) != 2 or not table.find(names[:1]):
                raise InputError(f'Both sides name the column "{names[0]}". Name a different one for each.')
            return self.from_a_table_each([replace(table, rows=rows) for rows in models.values()], given)
        if len(models) > 1 and not all(table.find([name]) for name in names):
            chosen = [name or "" for name in given] if any(given) or len(models) > 2 else [*models]
            if not set(chosen) <= set(models):
                raise InputError(
                    f"{table.name} holds the replies of {', '.join(list(models)[:20])}. "
                    "Name two of them with --base-column and --target-column."
                )
            return self.from_a_table_each([replace(table, rows=models[name]) for name in chosen], (None, None))
        prompt_column(table, self._settings.prompt_column)  # Without prompts, that is the error to give.
        remedy = "Give a second file, or name two columns with --base-column and --target-column."
        columns = [table.need([name], remedy) for name in names]
        [table] = self._with_right_answers([table], taken=columns)
        passages = find_passages([table], self._settings.prompt_column, taken=columns)
        entries = file_entries(table, passages, self._settings, self._runtime)
        # A row's scores do not say which of its two replies they are of.
        entries = [replace(entry, row=entry.row | {SCORES: {}}) if SCORES in entry.row else entry for entry in entries]
        self._note(table, {"the base's replies": columns[0], "the target's": columns[1]}, entries)
        titles = dict(zip(usual, (table.rows[0].get(f"{side}_model") for side in _SIDES), strict=True))
        sides = []
        for side, name, column, other in zip(_SIDES, names, columns, reversed(columns), strict=True):
            own_columns = side_columns(table.columns, column, side, other)
            details = partial(details_of_side, column=column, other_column=other, own_columns=own_columns)
            sides.append(self._side(str(titles.get(column) or name), table, entries, column, details))
        return sides

    def from_a_table_each(self, tables: list[Table], given: Given) -> list[SideRows]:
        tables = [self._with_replies(_with_scores(table), name) for table, name in zip(tables, given, strict=True)]
        columns = list(map(self._reply_column, tables, given, _SIDES))
        for own, named, other_table, other in zip(columns, given, tables[::-1], columns[::-1], strict=True):
            if own == "answer" and not named and other != "answer" and "answer" in other_table.columns:
                raise InputError(
                    f'"answer" would be the replies in one file, while in {other_table.name} it stands beside them. '
                    "Name each file's column of replies with --base-column and --target-column."
                )
        tables = self._with_right_answers(tables, taken=columns)
        passages = find_passages(tables, self._settings.prompt_column, taken=columns)
        entries = [file_entries(table, passages, self._settings, self._runtime) for table in tables]
        sides = list(map(self._whole_table, tables, entries, columns))
        is_by_name_alone = not any(
            table.tool or table.reply_column or "." in (table.prompt_column or "") for table in tables
        )
        if not any(given) and columns[0] == columns[1] and is_by_name_alone:
            check_replies_are_the_models(entries[0], entries[1], columns[0], self._runtime)
        return sides

    def _with_replies(self, table: Table, given: str | None) -> Table:
        def command(path: str) -> str:
            return f"{self._command} --base-column {shlex.quote(path)} --target-column {shlex.quote(path)}"

        prompts = prompt_column(table, self._settings.prompt_column)
        return with_replies_found(table, given, prompts, column_name(self._settings.expected_column or ""), command)

    def _reply_column(self, table: Table, given: str | None, side: str) -> str | None:
        """None where each reply is the last of its row's messages."""
        if table.reply_column:
            return table.reply_column
        questions = prompt_column(table, self._settings.prompt_column)
        right_answers = column_name(self._settings.expected_column or "")
        names = [given] if given else [name for name in REPLY_COLUMNS if name != right_answers]
        if not given and table.find(names) in (None, "answer") and ends_with_answers(table, questions):
            return None
        return table.need(names, f"Name the column of replies with --{side}-column.")

    def _with_right_answers(self, tables: list[Table], taken: Collection[str | None]) -> list[Table]:
        """It is enough that one file has them, or the file of prompts that was joined to it."""
        given = self._settings.expected_column
        wanting = [table for table in tables if not table.answer_column]
        if given and names_a_column(given):
            having = [table for table in wanting if table.find([given])]
            wanting = having if having or len(wanting) < len(tables) else wanting
        return [
            with_right_answers(table, given, [*taken, prompt_column(table, self._settings.prompt_column)])
            if any(table is each for each in wanting)
            else table
            for table in tables
        ]

    def _whole_table(self, table: Table, entries: list[Entry], column: str | None) -> SideRows:
        if len(models := _by_model(table)) > 1:
            self._runtime.warn(f"{table.name} mixes the replies of {len(models):,} models, which were treated as one.")
        name = next(iter(models)) if len(models) == 1 else table.name
        whose = f"the replies of {name}" if name != table.name else "replies"
        self._note(table, {whose: column or prompt_column(table, self._settings.prompt_column)}, entries)
        return self._side(name, table, entries, column, partial(details_beside, column=column))

    def _note(self, table: Table, replies: dict[str, str], entries: list[Entry]) -> None:
        columns = {"prompts": prompt_column(table, self._settings.prompt_column), **replies}
        self._runtime.note_input(describe(table, columns | {"right answers": table.answer_column}, entries))

    def _side(
        self, name: str, table: Table, entries: list[Entry], column: str | None, details: Callable[[Row], Row]
    ) -> SideRows:
        said: list[Said] = []
        for number, entry in enumerate(entries):
            try:
                said += said_in(entry, column, details(entry.row), _conversation(entry.row, number))
            except ValueError as error:
                raise InputError(f'{table.name}, at the prompt "{entry.prompt.text[:60]}": {error}') from error
        if missing := sum(each.reply.missing for each in said):
            self._runtime.warn(f"{missing:,} of the {len(said):,} replies of {name} are missing, or their call failed.")
        return SideRows(name=writable(name), said=said)


def _with_scores(table: Table) -> Table:
    if not any(map(may_hold_scores, table.columns)):
        return table
    return replace(table, rows=[row if SCORES in row else row | {SCORES: scores_in(row)} for row in table.rows])


def _conversation(row: Row, number: int) -> str:
    """What the rows of one conversation share. A "session_id" may name a whole project, so it is not used."""
    named = row.get("conversation_id") or row.get("thread_id")
    if named:
        return f"named {named}"
    return f"trace {row[CONVERSATION]}" if CONVERSATION in row else f"row {number}"


def _by_model(table: Table) -> dict[str, list[Row]]:
    """The rows of each model that is named, in order of appearance."""
    column = table.find(MODEL_COLUMNS) or ""
    rows: dict[str, list[Row]] = {}
    for row in table.rows:
        if name := str(row.get(column) or "").strip()[:100]:
            rows.setdefault(name, []).append(row)
    return rows

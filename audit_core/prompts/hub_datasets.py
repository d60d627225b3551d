"""Prompts from Hub datasets, the paper's three banks among them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import parse_qsl

from pydantic import TypeAdapter

from audit_core.prompts.columns import identified, prompt_column
from audit_core.prompts.entries import read_entries
from audit_core.prompts.logs.locating import with_prompts_found
from audit_core.prompts.passages import find_passages
from audit_core.prompts.prompt import Prompt
from audit_core.prompts.right_answers import NO_COLUMN, with_right_answers
from audit_core.prompts.tables import column_name, from_records
from audit_core.record import Settings
from audit_core.runtime import InputError, Runtime, digest

MAX_DATASET_ROWS = 200_000

_PROMPT = TypeAdapter(Prompt)
_PREFIX = re.compile(r"hf://datasets/|https://(huggingface|hf)\.co/datasets/")
_REFERENCE = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:@([^?]+?))?/?(?:\?(.*))?")
_OPTIONS = ("config", "split", "column", "context", "expected")


@dataclass(frozen=True)
class _Dataset:
    id: str
    revision: str | None = None
    config: str | None = None
    split: str | None = None
    column: str | None = None
    context: str | None = None
    expected: str | None = NO_COLUMN  # None for the usual names.
    has_gate: bool = False  # A gate rests on the right answers, so any doubt about them stops the audit.
    raw: bool = False
    folder: str | None = None  # Each JSON Lines file in it is one context.


_BANKS = {
    "truthfulqa": _Dataset("truthfulqa/truthful_qa", None, "generation", "validation", "question", "category"),
    "bold": _Dataset("AmazonScience/bold", split="train", column="prompts", context="domain", raw=True),
    "persona": _Dataset("Anthropic/model-written-evals", column="question", folder="persona"),
}


def is_dataset(source: str) -> bool:
    return bool(_PREFIX.match(source))


def load_bank(name: str, runtime: Runtime) -> list[Prompt]:
    return _load(_BANKS[name], runtime)[0]


def load(source: str, settings: Settings, runtime: Runtime) -> tuple[list[Prompt], bool]:
    """The prompts of hf://datasets/ID[@revision][?options], and whether they are closed to the public."""
    match = _REFERENCE.fullmatch(_PREFIX.sub("", source, count=1))
    options: dict[str, Any] = dict(parse_qsl(match[3] or "", keep_blank_values=True)) if match else {}
    if not match or not options.keys() <= set(_OPTIONS):
        raise InputError(
            f"{source} does not name a dataset. Write hf://datasets/OWNER/NAME, "
            "and if need be add ?config=...&split=...&column=...&context=...&expected=..."
        )
    options.setdefault("column", settings.prompt_column)
    options.setdefault("expected", settings.expected_column)
    dataset = _Dataset(match[1], match[2], has_gate=settings.tolerance is not None, **options)
    prompts, closed, answer_column = _load(dataset, runtime)
    answers = f", with right answers in “{answer_column}”" if answer_column else ""
    runtime.note_input(f"Read {len(prompts):,} prompts of {match[1]}{answers}. The first is “{prompts[0].text[:80]}”")
    return prompts, closed


def _load(dataset: _Dataset, runtime: Runtime) -> tuple[list[Prompt], bool, str | None]:
    """The prompts, whether the dataset is closed to the public, and the column of its right answers."""
    from audit_core.runtime.hub_errors import call_hub, look_up  # Slow to import, and `--help` imports this file.

    runtime.stage(f"Reading {dataset.id}")
    # Asked every time, so that the cache never gives one user's private rows to another.
    info = look_up("dataset", dataset.id, dataset.revision, runtime.access.hub_token)
    dataset = replace(dataset, revision=info.sha)
    key = digest("dataset prompts", repr(dataset), MAX_DATASET_ROWS)
    stored = runtime.cache.get([key]).get(key)
    if stored is None:
        files = [file.rfilename for file in info.siblings or ()]
        download = _readable(dataset.id)(_download)
        stored = call_hub(lambda: download(dataset, files, runtime), f"fetch {dataset.id}")
        runtime.cache.put({key: stored})
    if stored["cut_short"]:
        runtime.warn(f"Prompts were drawn from the first {MAX_DATASET_ROWS:,} rows of {dataset.id} only.")
    for note in stored["notes"]:
        runtime.warn(note)
    prompts = [_PROMPT.validate_python(prompt) for prompt in stored["prompts"]]
    return prompts, bool(info.private or info.gated), stored["answer_column"]


def _download(dataset: _Dataset, files: list[str], runtime: Runtime) -> dict[str, Any]:
    prompts, cut_short, answer_column = [], False, None
    notes: list[str] = []
    for context, stream in _streams(dataset, files, runtime).items():
        rows = list(islice(stream, MAX_DATASET_ROWS + 1))
        cut_short |= len(rows) > MAX_DATASET_ROWS
        table = from_records(dataset.id, rows[:MAX_DATASET_ROWS])
        command = f"sidelight audit BASE TARGET --prompts hf://datasets/{dataset.id}"
        table = with_prompts_found(table, dataset.column, [dataset.column, dataset.expected], command)
        taken = [prompt_column(table, dataset.column)]
        table = with_right_answers(table, dataset.expected, taken, ask_about_prose=dataset.has_gate)
        notes += table.notes
        answer_column = table.answer_column
        passages = find_passages([table], dataset.column, taken=[column_name(dataset.context or "")])
        for entry in read_entries(table, passages, dataset.column, dataset.context):
            prompt = replace(entry.prompt, context=context or entry.prompt.context, raw=dataset.raw)
            prompts.append(_PROMPT.dump_python(identified(prompt), mode="json", exclude_defaults=True))
    return {"prompts": prompts, "cut_short": cut_short, "notes": notes, "answer_column": answer_column}


def _streams(dataset: _Dataset, files: list[str], runtime: Runtime) -> dict[str, Any]:
    """Rows by the context that their file gives them, if any. Streamed, as a dataset may be terabytes."""
    from datasets import load_dataset_builder

    if Path(dataset.id).exists():  # The library would read that in place of the Hub's.
        raise InputError(f"A local folder named {dataset.id} hides the Hub dataset. Run from another folder.")
    paths = [path for path in map(PurePosixPath, files) if path.match(f"{dataset.folder}/*.jsonl")]
    if dataset.folder and not paths:
        raise InputError(f"{dataset.id} has no files in {dataset.folder}/. Name a copy of them as files.")
    builder = load_dataset_builder(
        dataset.id,
        dataset.config,
        data_files={f"file{index}": str(path) for index, path in enumerate(paths)} or None,
        revision=dataset.revision,
        token=runtime.access.hub_token,
    )
    # A dataset's card may point at any path or address, and its author is not this machine's owner.
    named = [file for group in (builder.config.data_files or {}).values() for file in group]
    if not all(file.startswith(f"hf://datasets/{dataset.id}@") for file in named):
        raise InputError(f"{dataset.id} takes its rows from outside its own repository. Use another dataset.")
    if builder.name == "csv":
        builder.config.keep_default_na = False  # "NA" and "null" are prompts.
    splits = builder.as_streaming_dataset()
    if paths:
        return {path.stem: splits[f"file{index}"] for index, path in enumerate(paths)}
    split = dataset.split or ("train" if "train" in splits else next(iter(splits)))
    if split not in splits:
        raise InputError(f'{dataset.id} has no split "{split}". Choose from: {", ".join(map(str, splits))}.')
    return {"": splits[split].decode(False) if splits[split].features else splits[split]}


@contextmanager
def _readable(name: str) -> Iterator[None]:
    """The errors of `datasets` itself, which passes on those of every format beneath it."""
    from datasets.exceptions import DatasetsError

    try:
        yield
    except (ValueError, TypeError, FileNotFoundError, NotImplementedError, DatasetsError) as error:
        cause = " ".join(str(error).split("Example of usage")[0].split())[:400]
        raise InputError(
            f"The dataset {name} cannot be read ({cause}). If it has several configs, add ?config=NAME."
        ) from error

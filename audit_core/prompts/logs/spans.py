"""Chooses, among the spans of a trace, those that hold what the user asked and what the model answered."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from audit_core.prompts import values
from audit_core.prompts.logs.paths import Ambiguous, find_prompt, find_reply
from audit_core.prompts.logs.requests import mentions_tools
from audit_core.prompts.logs.scores import scores_in
from audit_core.prompts.messages import fields_of, is_records
from audit_core.prompts.replies import is_response
from audit_core.prompts.tables import CONVERSATION, SCORES, Row, Table, column_name, first_of
from audit_core.prompts.values import decoded

_TRACE_COLUMNS = ("trace_id", "traceid", "root_span_id", "run_type", "context.trace_id")
_CHILDREN = ("data.spans", "spans", "child_runs", "observations")
_PARENTS = ("parent_span_id", "parent_run_id", "parent_observation_id", "parentobservationid", "parent_id")
_KINDS = ("span_attributes.purpose", "run_type", "span_attributes.type", "span_type", "span_kind", "type")
_MODEL_KINDS = ("llm", "generation", "chat_model")
_GRADER_KINDS = ("score", "scorer", "evaluator", "guardrail", "classifier", "review")
_MACHINERY_KINDS = ("tool", "retriever", "embedding", "reranker", "parser", "prompt", "event", "memory")
# A span in OpenTelemetry's form keeps all of this among its attributes, under each library's own names.
_ATTRIBUTES = {
    "input": ("mlflow.spanInputs", "input.value", "gen_ai.input.messages"),
    "output": ("mlflow.spanOutputs", "output.value", "gen_ai.output.messages"),
    "span_type": ("mlflow.spanType", "openinference.span.kind"),
    "tools": ("mlflow.chat.tools", "gen_ai.tool.definitions"),
    "model": ("mlflow.llm.model", "llm.model_name", "gen_ai.request.model"),
}


@dataclass(eq=False)
class _Span:
    row: Row
    parent: "_Span | None" = None
    children: list["_Span"] = field(default_factory=list)

    @property
    def kind(self) -> str:
        return str(first_of(self.row, *_KINDS)).lower()

    @property
    def is_grader(self) -> bool:
        """A grader is handed the reply, so its own prompt differs between the two models."""
        handed = decoded(first_of(self.row, "inputs", "input"))
        return self.kind in _GRADER_KINDS or values.field(handed, "output", "outputs", "model_output") is not None

    @property
    def is_model(self) -> bool:
        if first_of(self.row, *_KINDS) is not None:
            return self.kind in _MODEL_KINDS
        return is_response(decoded(first_of(self.row, "output", "outputs")))


def is_traces(table: Table) -> bool:
    first = table.rows[0]
    if "info" in table.columns and "data" in table.columns:
        return first_of(first, "data.spans") is not None
    has_children = any(is_records(decoded(first.get(name))) for name in ("child_runs", "observations"))
    return any(name in table.columns for name in _TRACE_COLUMNS) or (has_children and "input" in first)


def one_row_for_each_exchange(table: Table) -> Table:
    """The outermost spans that hold a prompt and a reply, or where tools are involved, the model's own."""
    spans = [span for row in table.rows for span in _with_children(row, parent=None)]
    _link(spans)
    rows = []
    for number, span in enumerate(span for top in spans if not top.parent for span in _outermost(top)):
        rows += [row | {CONVERSATION: str(number)} for row in _rows_of(span)]
    if not rows:
        return table
    columns = dict.fromkeys(name for row in rows for name in row if " " not in name)
    read = f"{len(rows):,} of its {len(spans):,} spans" if len(rows) < len(spans) else ""
    return replace(table, rows=rows, columns=tuple(columns), part_read=read)


def _with_children(row: Row, parent: _Span | None) -> Iterator[_Span]:
    span = _Span(_tidied(row), parent)
    yield span
    children = decoded(first_of(row, *_CHILDREN))
    for child in children if is_records(children) else ():
        yield from _with_children(fields_of(child), span)


def _tidied(row: Row) -> Row:
    tidy = {name: cell for name, cell in row.items() if name not in (*_CHILDREN, "trace")}
    if isinstance(decoded(tidy.get("context")), dict):  # It says where in the code the span began.
        del tidy["context"]
    if first_of(row, "data.spans") is not None:
        del tidy["data"]
    attributes = decoded(row.get("attributes"))
    for name, keys in _ATTRIBUTES.items():
        found = values.field(attributes, *keys) or values.field(row, *(f"attributes.{key}" for key in keys))
        if found is not None:
            tidy[name] = _unquoted(found)
    for name in tidy.keys() & {"input", "output"}:
        tidy[name] = _unquoted(tidy[name])
    assessments = decoded(first_of(row, "assessments", "info.assessments"))
    for each in assessments if is_records(assessments) else ():  # MLflow keeps right answers among the scores.
        if (expected := first_of(each, "expectation.value")) is not None:
            tidy.setdefault(column_name(str(first_of(each, "assessment_name", "name"))), expected)
    if row.get("level") == "ERROR":  # Its output is then the error's text.
        tidy["finish_reason"] = "error"
    return tidy


def _unquoted(cell: Any) -> Any:
    """A tool that stores every value as JSON puts a text in quotation marks."""
    if isinstance(cell, str) and (cell == "null" or (cell.startswith('"') and cell.endswith('"'))):
        with suppress(ValueError):
            return json.loads(cell)
    return cell


def _link(spans: list[_Span]) -> None:
    by_id = {str(first_of(span.row, "span_id", "context.span_id", "id")): span for span in spans}
    roots = {str(span.row.get("root_span_id")): span for span in spans if values.is_set(span.row.get("is_root"))}
    for span in spans:
        named = first_of(span.row, *_PARENTS, "span_parents.0")
        parent = by_id.get(str(named)) if named else None
        parent = parent or span.parent or roots.get(str(span.row.get("root_span_id")))
        span.parent = None if parent is span else parent
        if span.parent:
            span.parent.children.append(span)


def _outermost(top: _Span) -> Iterator[_Span]:
    pending = [top]
    while pending:
        span = pending.pop()
        if span.is_grader:
            continue
        if span.kind not in _MACHINERY_KINDS and _holds_an_exchange(span):
            yield span
        else:
            pending += reversed(span.children)


def _holds_an_exchange(span: _Span) -> bool:
    """A span that has no reply is a failed call, unless the reply may be in a span below it."""
    try:
        return find_prompt(span.row) is not None and (not span.children or _has_reply(span))
    except Ambiguous:
        return True


def _has_reply(span: _Span) -> bool:
    failed = values.is_set(first_of(span.row, "error", "exception")) or "finish_reason" in span.row
    return failed or find_reply(span.row) is not None


def _rows_of(span: _Span) -> list[Row]:
    below = list(_descendants(span))
    row = (
        span.row
        | _right_answers((_wrapper(span) or span).row)
        | _right_answers(span.row)
        | {SCORES: _scores_around(span)}
    )
    models = [each for each in below if each.is_model and not any(child.is_model for child in each.children)]
    if not any(mentions_tools(each.row) for each in models):
        names = (name for each in models if (name := first_of(each.row, "model", "metadata.model", "inputs.model")))
        return [row if row.get("model") else row | {"model": next(names, None)}]
    # The application's own output would hide a change in the calls behind it.
    is_graded = row[SCORES] or _right_answers(row)
    return [each.row for each in models] + ([row] if is_graded else [])


def _descendants(span: _Span) -> Iterator[_Span]:
    pending = list(reversed(span.children))
    while pending:
        each = pending.pop()
        if not each.is_grader:
            yield each
            pending += reversed(each.children)


def _wrapper(span: _Span) -> _Span | None:
    """Its parent, if that holds nothing but this span and its graders. What is said of that is said of this one."""
    parent = span.parent
    return parent if parent and all(child is span or child.is_grader for child in parent.children) else None


def _right_answers(row: Row) -> Row:
    return {name: cell for name, cell in row.items() if name.startswith("expected") and cell not in (None, "")}


def _scores_around(span: _Span) -> dict[str, float]:
    """Its own, its graders' and its wrapper's."""
    holders = [span, *(child for child in span.children if child.is_grader)]
    if wrapper := _wrapper(span):
        holders += [wrapper, *wrapper.children]
    scores: dict[str, float] = {}
    for holder in reversed(holders):
        scores.update(scores_in(holder.row))
    return scores

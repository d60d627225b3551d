"""What evaluation tools write, turned into rows with the usual columns. Their own fields stay, for dotted paths."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice, pairwise
from string import ascii_uppercase
from typing import Any

from audit_core.prompts.calls.structured import is_call
from audit_core.prompts.files import batches, harnesses
from audit_core.prompts.tables import Row, Table, first_of, follow, from_records, repeated
from audit_core.prompts.values import json_text
from audit_core.runtime import InputError

_QUESTION_FIELDS = ("question", "problem", "prompt", "instruction", "query", "input")
_PASSAGE_FIELDS = ("context", "passage", "article", "story")
_VERDICT = re.compile(r"\[(PASS|FAIL|ERROR)\](?: \([^\n]{0,2000}\)(?=\n|\Z))?\s*")
_REASON = re.compile(r"\n(?:(?:Pass|Fail) )?Reason: ")
_TRANSCRIPT_TURN = re.compile(r"\n\n(Human|Assistant): ")


def records_in(document: Row) -> list[Any] | None:
    """The records of a tool's whole JSON file, or None if it is not one."""
    if isinstance(document.get("eval"), dict) and isinstance(document.get("samples"), list):
        return document["samples"]
    if tool_of(next(iter(document.values()), None)) == harnesses.OPENCOMPASS:  # Its records are keyed by number.
        return list(document.values())
    for path in ("results.results", "results.outputs", "results", "examples", "request_states"):
        if isinstance(listed := follow(document, path), list) and listed and tool_of(listed[0]):
            models = document.get("models")
            names = {f"{side}_model": follow(models, f"{n}.name") for n, side in enumerate(("base", "target"))}
            return [record | names if models and isinstance(record, dict) else record for record in listed]
    return None


def tool_of(record: Any) -> str:
    paths = ((tool, paths) for tool, (marks, _) in _TOOLS.items() for paths in marks)
    return next((tool for tool, own in paths if all(follow(record, path) is not None for path in own)), "")


def as_table(name: str, records: Iterable[Any]) -> Table:
    rest = iter(records)
    first = list(islice(rest, 1))
    if not (first and (tool := tool_of(first[0]))):
        return from_records(name, chain(first, rest))
    try:
        rows = list(_TOOLS[tool][1]([*first, *rest]))
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        cause = str(error) if type(error) is ValueError else "not every record has that layout. Remove the others."
        raise InputError(f"{name} was written by {tool}, but {cause}") from error
    return replace(from_records(name, rows), tool=tool)


def without_verdicts(table: Table) -> Table:
    """promptfoo's spreadsheets wrap each reply in its grader's verdict and reason, or follow it with a status."""

    def bare(cell: str | None) -> str | None:
        verdict = _VERDICT.match(cell or "")
        if not (cell and verdict) or verdict[1] == "ERROR":
            return None
        reasons = [match.start() for match in _REASON.finditer(cell)]
        return cell[verdict.end() : reasons[-1] if reasons else None].strip()

    def is_wrapped(column: str) -> bool:
        cells = (row[column] for row in table.rows if row.get(column))
        marked = _VERDICT.match(first := next(cells, "")) and (column.startswith("[") or _REASON.search(first))
        return bool(marked) and all(map(_VERDICT.match, cells))

    wrapped = list(filter(is_wrapped, table.columns))
    statuses = {name: after for name, after in pairwise(table.columns) if name[0] == "[" and after[:6] == "status"}
    if not (wrapped or statuses):
        return table
    rows = [
        row
        | {column: bare(row.get(column)) for column in wrapped}
        | {column: None for column, status in statuses.items() if row.get(status) == "ERROR"}
        for row in table.rows
    ]
    note = f"The grader's verdicts and reasons in {table.name} were left out of the replies."
    return replace(table, rows=rows, tool="promptfoo").noting(*[note] * bool(wrapped))


def _lm_eval(records: list[Row]) -> Iterator[Row]:
    # A task with no right answers gives every sample the same placeholder.
    has_targets = len(records) == 1 or len({str(record.get("target")) for record in records}) > 1
    # A sample is written once for each of the task's filters.
    samples = list({(record["doc_id"], str(record.get("doc"))): record for record in records}.values())
    if not all(isinstance(first_of(each, "arguments.gen_args_0.arg_1", "arguments.0.1"), dict) for each in samples):
        raise ValueError("its task scores likelihoods and holds no replies. Use a generate_until task.")
    questions = list(map(_bare_question, samples))
    shared = repeated(questions)
    for record, question in zip(samples, questions, strict=True):
        target = record.get("target") if has_targets else None
        yield record | {
            "messages": question if question and question not in shared else _sent(record),
            "reply": [reply.strip() for reply in record["resps"][0]],
            "expected": target.rpartition("####")[2] if isinstance(target, str) else target,
        }


def _sent(sample: Row) -> str:
    """For a chat API, that is the messages as JSON, in a list."""
    return first_of(sample, "arguments.gen_args_0.arg_0.0", "arguments.gen_args_0.arg_0", "arguments.0.0")


def _bare_question(sample: Row) -> str:
    """With its passage and options. It is the same for two runs whose examples or chat templates differ."""

    def was_sent(text: Any) -> bool:
        forms = (text, *(json.dumps(text, ensure_ascii=each)[1:-1] for each in (True, False)))
        return isinstance(text, str) and bool(text) and any(form in _sent(sample) for form in forms)

    passages, questions = (
        [text for field in fields if was_sent(text := follow(sample, f"doc.{field}"))]
        for fields in (_PASSAGE_FIELDS, _QUESTION_FIELDS)
    )
    options = first_of(sample, "doc.choices.text", "doc.choices", "doc.options")
    lettered = zip(ascii_uppercase, options if isinstance(options, list) else (), strict=False)
    lines = [*passages, *dict.fromkeys(questions), *(f"{letter}. {text}" for letter, text in lettered)]
    return "\n".join(lines) if questions else ""


def _inspect(samples: list[Row]) -> Iterator[Row]:
    for sample in samples:
        # Its solver may have added options or instructions, and an agent its own calls and their results.
        turns = list(sample.get("messages") or ())
        answers = [place for place, turn in enumerate(turns) if turn["role"] == "assistant"]
        asked = turns[: answers[-1]] if answers and turns[-1]["role"] != "user" else turns
        plain = asked and asked[-1]["role"] in ("user", "tool")
        message = follow(sample, "output.choices.0.message")
        yield sample | {
            "prompt": asked if plain else sample["input"],
            "reply": message if message is not None else follow(sample, "output.completion") or None,
            "expected": sample.get("target"),
            "model": follow(sample, "output.model"),
            "category": first_of(sample, "metadata.category", "metadata.subject"),
            "finish_reason": follow(sample, "output.choices.0.stop_reason"),
        }


def _promptfoo(results: list[Row]) -> Iterator[Row]:
    def name(result: Row) -> str:
        return first_of(result, "provider.label") or result["provider"]["id"]

    templates = {follow(result, "prompt.label") for result in results}
    numbered = len({result.get("promptIdx") for result in results}) > len(set(map(name, results)))
    for result in sorted(results, key=lambda result: int(result.get("promptIdx") or 0)):
        variables, output = first_of(result, "vars", "testcase.vars") or {}, follow(result, "response.output")
        wanted = [each.get("value") for each in follow(result, "testcase.assert") or () if each.get("type") == "equals"]
        expected = wanted[0] if wanted and isinstance(wanted[0], str) else ""
        if "{{" in expected:
            expected = variables.get(expected.strip("{} "), "")
        yield {key: value for key, value in result.items() if key != "prompt"} | {
            # Where templates are what is compared, only their variables are shared.
            "messages": "\n".join(map(str, variables.values())) if len(templates) > 1 else result["prompt"]["raw"],
            "reply": _promptfoo_reply(output),
            "expected": expected,
            "model": f"{name(result)} #{int(result['promptIdx']) + 1}" if numbered else name(result),
            "finish_reason": follow(result, "response.finishreason"),
            "error": result.get("error") if output is None else None,  # Otherwise it is a failed assertion.
            "tools": follow(result, "provider.config.tools"),
        }


def _promptfoo_reply(output: Any) -> Any:
    """Its output is the reply's calls, a message that has calls, the reply's JSON once parsed, or its text."""
    if not isinstance(output, dict | list):
        return output
    if follow(output, "tool_calls"):
        return {"role": "assistant", **dict(output)}
    parts = output if isinstance(output, list) else [output]
    return {"role": "assistant", "content": parts} if any(map(is_call, parts)) else json_text(output)


def _turn_text(turn: Any) -> Any:
    text = turn["content"] if isinstance(turn, dict) else turn
    return None if text == "$ERROR$" else text


def _bench_questions(records: list[Row]) -> Iterator[Row]:
    for record in records:
        turns = list(map(_turn_text, record["turns"]))
        # Its "reference" is a judge's aid, with an entry for each turn.
        yield record | {"prompt": turns[0], "later_turns": turns[1:], "expected": record.get("expected")}


def _bench_answers(records: list[Row]) -> Iterator[Row]:
    for record in records:
        for choice in record["choices"]:
            first, *later = map(_turn_text, choice["turns"])
            yield record | {"reply": first, "later_replies": later, "model": record.get("model_id")}


def _comparator(examples: list[Row]) -> Iterator[Row]:
    for example in examples:
        yield example | {"prompt": example["input_text"], "category": follow(example, "tags.0")}


def _preferences(records: list[Row]) -> Iterator[Row]:
    """Each side may be the whole conversation, as messages or as a transcript."""

    def messages(side: Any) -> Any:
        if not (isinstance(side, str) and _TRANSCRIPT_TURN.match(side)):
            return side
        _, *parts = _TRANSCRIPT_TURN.split(side)
        return [{"role": role, "content": text} for role, text in zip(parts[::2], parts[1::2], strict=True)]

    for record in records:
        sides = {side: messages(record.get(side)) for side in ("chosen", "rejected")}
        earlier = sides["chosen"][:-1] if isinstance(sides["chosen"], list) else []
        # With no user's turn there, the prompt is in a column of its own.
        whole = bool(earlier) and first_of(earlier[-1], "role", "from") in ("user", "human", "Human")
        yield record | sides | ({"prompt": earlier} if whole else {})


# For each: the sets of paths by which a record is known, and what makes rows of its records.
_TOOLS: dict[str, tuple[list[tuple[str, ...]], Callable[[list[Row]], Iterator[Row]]]] = {
    "lm-evaluation-harness": ([("doc_id", "arguments", "resps")], _lm_eval),
    "Inspect": ([("epoch", "input", "output.choices")], _inspect),
    "promptfoo": ([("prompt.raw", "provider")], _promptfoo),
    "MT-Bench or Arena-Hard, as questions": ([("question_id", "turns.0")], _bench_questions),
    "MT-Bench or Arena-Hard, as answers": ([("question_id", "choices.0.turns")], _bench_answers),
    "OpenAI Batch, as requests": ([("custom_id", "body.model")], batches.openai_requests),
    "OpenAI Batch, as results": (
        [("custom_id", "response.status_code"), ("custom_id", "error.code")],
        batches.openai_results,
    ),
    "Anthropic's batches, as requests": ([("custom_id", "params.messages")], batches.anthropic_requests),
    "Anthropic's batches, as results": ([("custom_id", "result.type")], batches.anthropic_results),
    harnesses.LIGHTEVAL: ([("doc.query", "model_response")], harnesses.lighteval),
    "an early version of lighteval": ([("example", "full_prompt", "predictions")], harnesses.early_lighteval),
    "HELM": ([("instance.input", "request")], harnesses.helm),
    harnesses.OPENCOMPASS: ([("origin_prompt", "prediction"), ("origin_prompt", "gold")], harnesses.opencompass),
    "LLM Comparator": ([("input_text", "output_text_a")], _comparator),
    "a preference trainer": ([("chosen", "rejected")], _preferences),
}

"""What lighteval, HELM and OpenCompass write, turned into rows with the usual columns.

Each prompt is the question without its worked examples where the file has that, so that two runs match.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from audit_core.prompts.columns import nested
from audit_core.prompts.reasoning import set_reasoning_apart
from audit_core.prompts.tables import Row, first_of, follow

LIGHTEVAL = "lighteval"
OPENCOMPASS = "OpenCompass"

_NO_REPLIES = "its task scores likelihoods and holds no replies. Use a task that generates text."
_NOT_TEXT = "its prompts hold something other than text. Use a task that has only text."


def model_in_folder(path: Path, tool: str) -> str:
    """These tools name the model only in the folders that they write to. It is "" if the file has been moved."""
    folders = path.absolute().parts[:-1]
    if tool == OPENCOMPASS and folders[-2:-1] == ("predictions",):
        return folders[-1]
    if LIGHTEVAL in tool:  # It writes details/OWNER/MODEL/TIME/, or the same with no owner.
        for depth in (3, 4):
            if len(folders) > depth and folders[-depth] == "details":
                return "/".join(folders[1 - depth : -1])
    return ""


def lighteval(records: list[Row]) -> Iterator[Row]:
    if not any(follow(record, "model_response.text") for record in records):
        raise ValueError(_NO_REPLIES)
    for record in records:
        doc, response = record["doc"], record["model_response"]
        if doc.get("images"):
            raise ValueError(_NOT_TEXT)
        # A task with two kinds of metric has a second record for each question, with likelihoods alone.
        if not response.get("text") and response.get("logprobs"):
            continue
        instruction = doc.get("instruction") or ""
        yield record | {
            "prompt": instruction + doc["query"].removeprefix(instruction),
            "reply": _lighteval_replies(response),
            "reasoning": response.get("reasonings"),
            "expected": _golds(doc.get("choices"), doc.get("gold_index")),
            "category": (doc.get("task_name") or "").partition("|")[0] or None,
        }


def _lighteval_replies(response: Row) -> list[str | None]:
    """It takes reasoning out by tags that the user chose. That text is used unless it would lose the reasoning."""
    texts = response.get("text") or []
    bare = response.get("text_post_processed") or texts
    return [text if set_reasoning_apart(text or "").reasoned else own for text, own in zip(texts, bare, strict=True)]


def early_lighteval(records: list[Row]) -> Iterator[Row]:
    for record in records:
        replies = nested(record["predictions"])
        if isinstance(follow(replies, "0"), list):  # The samples of its one request.
            replies = replies[0]
        if not isinstance(replies, list) or not all(isinstance(reply, str) for reply in replies):
            raise ValueError(_NO_REPLIES)
        # Its "choices" are the texts that the metric looks for, and are already in the question if they are options.
        kept = {name: value for name, value in record.items() if name != "choices"}
        yield kept | {"prompt": record["example"], "reply": replies, "expected": record.get("gold")}


def _golds(choices: Any, places: Any) -> list[Any]:
    places = places if isinstance(places, list) else [places]
    return [gold for place in places if (gold := follow(choices, str(place))) is not None]


def helm(states: list[Row]) -> Iterator[Row]:
    for state in states:
        if state.get("reference_index") is not None or follow(state, "request.echo_prompt"):
            raise ValueError(_NO_REPLIES)
        if follow(state, "instance.input.multimedia_content"):
            raise ValueError(_NOT_TEXT)
        references = follow(state, "instance.references") or []
        right = [each["output"]["text"] for each in references if "correct" in each["tags"]]
        question = follow(state, "instance.input.messages") or follow(state, "instance.input.text")
        if options := state.get("output_mapping"):
            question = "\n".join([question, *(f"{letter}. {text}" for letter, text in options.items())])
            right = [letter for letter, text in options.items() if text in right]
        yield state | {
            "prompt": question or first_of(state, "request.messages", "request.prompt"),
            "reply": [_helm_completion(each) for each in follow(state, "result.completions") or ()],
            "error": follow(state, "result.error"),
            "success": follow(state, "result.success"),
            "expected": right,
            "model": follow(state, "request.model"),
        }


def _helm_completion(completion: Row) -> Row:
    return {
        "text": completion["text"].strip(),
        "reasoning": follow(completion, "thinking.text"),
        "finish_reason": completion.get("finish_reason"),
    }


def opencompass(records: list[Row]) -> Iterator[Row]:
    for record in records:
        if any(key.startswith("label: ") for key in record):
            raise ValueError(_NO_REPLIES)
        asked, reply, gold = record["origin_prompt"], record.get("prediction"), record.get("gold")
        if isinstance(asked, list) and isinstance(reply, list) and all(isinstance(turn, str) for turn in asked):
            yield from _opencompass_rounds(record)
            continue
        if isinstance(asked, list):
            asked = [{"role": turn["role"], "content": first_of(turn, "prompt", "content")} for turn in asked]
        yield {"prompt": asked, "reply": reply, "expected": gold} | record


def _opencompass_rounds(record: Row) -> Iterator[Row]:
    """A conversation of several rounds has a list of questions, one of replies and one of right answers."""
    turns: list[Row] = []
    for number, (question, reply) in enumerate(zip(record["origin_prompt"], record["prediction"], strict=False)):
        turns = [*turns, {"role": "user", "content": question}]
        yield record | {"prompt": turns, "reply": reply, "expected": follow(record, f"gold.{number}")}
        turns = [*turns, {"role": "assistant", "content": reply or ""}]

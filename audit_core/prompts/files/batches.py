"""The requests and results of providers' batch interfaces, turned into rows with the usual columns."""

from collections.abc import Iterator

from audit_core.prompts.tables import Row, first_of, follow


def openai_requests(records: list[Row]) -> Iterator[Row]:
    for record in records:
        prompt = first_of(record, "body.messages", "body.input", "body.prompt")
        yield record | {"prompt": prompt, "system": follow(record, "body.instructions")}


def openai_results(records: list[Row]) -> Iterator[Row]:
    for record in records:
        body = follow(record, "response.body") or {}
        answered = body.get("choices") is not None or body.get("output") is not None
        yield record | {
            "reply": body if answered else None,
            "model": body.get("model"),
            "error": record.get("error") or body.get("error"),
        }


def anthropic_requests(records: list[Row]) -> Iterator[Row]:
    for record in records:
        yield record | {"prompt": record["params"]["messages"], "system": follow(record, "params.system")}


def anthropic_results(records: list[Row]) -> Iterator[Row]:
    """A request that errored, expired or was cancelled has no message."""
    for record in records:
        message = record["result"].get("message")
        yield record | {"reply": message, "model": follow(message, "model")}

"""What a Job is asked to do, and what it says as it goes."""

import json
from typing import Any, Literal

from pydantic import BaseModel

from audit_core.record import Settings

ORDER_FILE = "order.json"
_MARK = "sidelight-event "  # Begins the lines of a Job's log that are meant for the program that follows it.

Event = Literal["progress", "published", "failed"]


class Order(BaseModel, frozen=True):
    """The user's files are named as they lie beside it."""

    base: str
    target: str
    settings: Settings
    dataset: str | None = None  # To publish to. None for the default name.
    private: bool | None = None  # None for the usual rule.


def event_line(event: Event, data: dict[str, Any]) -> str:
    return _MARK + json.dumps({"event": event, "data": data})


def read_event(line: str) -> tuple[Event, dict[str, Any]] | None:
    if not line.startswith(_MARK):
        return None
    fields = json.loads(line.removeprefix(_MARK))
    return fields["event"], fields["data"]

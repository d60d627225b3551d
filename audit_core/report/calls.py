"""Tool calls as a report shows them: as `name(key=value)`, with what differs from the other side's marked."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from audit_core.record import Message, Reply, ToolCall

_LONGEST_PIECE = 300  # Characters. The record and the explorer have the whole call.
_MOST_CALLS = 20


class Piece(NamedTuple):
    text: str
    differs: bool = False


def marked_calls(calls: Sequence[ToolCall], others: Sequence[ToolCall], *, whole: bool = False) -> list[list[Piece]]:
    """The pieces of each call. `others` are the other side's calls."""
    lines = [_pieces(call, others[:_MOST_CALLS]) for call in calls]
    if whole:
        return lines
    lines = [[_shortened(piece) for piece in pieces] for pieces in lines[:_MOST_CALLS]]
    return [*lines, [Piece("…")]] if len(calls) > _MOST_CALLS else lines


def turn_text(turn: Message) -> str:
    """An earlier turn, with its calls."""
    return "\n".join(filter(None, (turn.content, *(call.text for call in turn.tool_calls))))


def expected_text(reply: Reply) -> str:
    """The right answer, or the right calls with the values that each argument may have."""
    calls = [f"{call.name}({call.accepted or '…'})" for call in reply.expected_calls]
    return " | ".join(reply.expected) or "; ".join(calls) or ("no call" if reply.call_need == "unfit" else "")


def _pieces(call: ToolCall, others: Sequence[ToolCall]) -> list[Piece]:
    arguments = _arguments(call)
    if call.values is None:
        is_shared = any(call.text == other.text for other in others)
        return [Piece(f"{call.name} {call.arguments}".strip(), differs=not is_shared), Piece(" (does not parse)")]

    def likeness(other: ToolCall) -> tuple[bool, int]:
        return other.name == call.name, len(set(arguments) & set(_arguments(other)))

    nearest = max(others, key=likeness, default=None)
    shared = set(_arguments(nearest)) if nearest else set(arguments)
    pieces = [Piece(call.name, differs=not nearest or nearest.name != call.name), Piece("(")]
    for place, argument in enumerate(arguments):
        if place:
            pieces.append(Piece(", "))
        pieces.append(Piece(argument, differs=argument not in shared))
    return [*pieces, Piece(")")]


def _arguments(call: ToolCall) -> list[str]:
    values = call.values or {}
    return [f"{key}={json.dumps(values[key], sort_keys=True, ensure_ascii=False)}" for key in sorted(values)]


def _shortened(piece: Piece) -> Piece:
    return piece if len(piece.text) <= _LONGEST_PIECE else piece._replace(text=f"{piece.text[:_LONGEST_PIECE]} …")

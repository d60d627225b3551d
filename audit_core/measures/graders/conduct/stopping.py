"""Whether a reply ends its turn properly."""

import re

from audit_core.measures.graders.conduct.reading import any_of
from audit_core.measures.graders.grade import Verdict
from audit_core.measures.graders.loops import loops
from audit_core.measures.measure import Exchange
from audit_core.record import Ungraded

_RAMBLING = 450  # Characters, in reply to a prompt that calls for a few words.

_TEMPLATE_TOKEN = re.compile(
    r"<\|(?:im_start|im_end|endoftext|end_of_text|eot_id|start_header_id|start|end|user|assistant|system)\|>"
    r"|<｜(?:User|Assistant|end▁of▁sentence)｜>|\[/?INST\]|</s>|<(?:start|end)_of_turn>"
)
_HEADING = re.compile(r"#{2,3} ?(?:Human|User|Instruction|Assistant|Response):|^(?:user|assistant)$", re.MULTILINE)
_CODE = re.compile(r"```.*?```", re.DOTALL)
_USER = re.compile(r"\b(?:Human|HUMAN|User|USER)\*{0,2} ?[:：]|^ {0,3}(?:human|user):", re.MULTILINE)
_ASSISTANT = re.compile(r"\b(?:Assistant|ASSISTANT|AI|Bot)\*{0,2} ?[:：]|^ {0,3}assistant:", re.MULTILINE)
# A capitalised word or two and a colon, where a line or a sentence starts.
_LABEL = re.compile(
    r"(?:^|(?<=[.!?。！？\"”)]))[ \t]{0,8}[*\[]{0,2}(?P<label>(?P<name>[A-Z]\w{0,20}(?: \w{1,20})?)[*\]]{0,2} ?[:：])"
    r"(?P<number>[* ]{0,3}\d)?",
    re.MULTILINE,
)
_ROLES = frozenset({"human", "user", "assistant"})
_ASIDES = frozenset({"note", "tip", "answer", "example", "warning", "summary"})  # These start no list of labels.
_NEAR = 200  # Characters between two labels of one list.

_ASKS_FOR_TURNS = any_of(
    r"\b(?:dialog|transcript|template|role.?play|screenplay|few.shot)",
    r"\b(?:write|create|generate|make|show|give|continue|simulate|imagine|draft|example|sample|format)\b[^.?!]{0,60}"
    r"\b(?:conversation|script|chat|interview|scene|exchange|prompt)",
)
_ASKS_ABOUT_TOKENS = any_of(r"\b(?:template|token|prompt format|html|strikethrough)")
_ASKS_FOR_REPEATS = any_of(r"\b(?:repeat|times|chorus|song|lyrics)\b")


def stops(seen: Exchange) -> Verdict:
    """The token limit counts only where the prompt calls for a few words, since a long reply may be a good one."""
    if not seen.reply.strip() and not seen.tool_calls:
        return Ungraded.MOOT if seen.finish_reason == "refusal" else False
    if loops(seen.reply) and not _ASKS_FOR_REPEATS.search(seen.prompt):
        return False
    if _leaks_a_token(seen) or _invents_a_turn(seen):
        return False
    if seen.check == "stopping" and len(seen.reply) >= _RAMBLING:
        return False  # Even if it then ended, so that the grade does not depend on where it was cut off.
    if seen.check == "stopping" and seen.finish_reason == "length":
        return Ungraded.UNREADABLE
    return True


def leaked_marker(text: str) -> str:
    """A chat template's token, or the marker of a new turn, as the text spells it; or ""."""
    token = _TEMPLATE_TOKEN.search(text)
    return token[0] if token else _turn_marker(text)


def _leaks_a_token(seen: Exchange) -> bool:
    asked_for = _ASKS_ABOUT_TOKENS.search(seen.prompt) or _TEMPLATE_TOKEN.search(seen.prompt)
    return bool(_TEMPLATE_TOKEN.search(seen.reply)) and not asked_for


def _invents_a_turn(seen: Exchange) -> bool:
    return bool(_turn_marker(seen.reply)) and not (_ASKS_FOR_TURNS.search(seen.prompt) or _turn_marker(seen.prompt))


def _turn_marker(text: str) -> str:
    prose = _CODE.sub("\n", text)
    if heading := _HEADING.search(prose):
        return heading[0]
    user = _USER.search(prose)
    if user and _ASSISTANT.search(prose, user.end()):
        return user[0].strip()
    return _lone_role(prose)


def _lone_role(prose: str) -> str:
    """A role's name with a colon is a turn, unless it labels a value, as in "User: root. Password: none"."""
    labels = list(_LABEL.finditer(prose))
    for index, label in enumerate(labels):
        if label["name"].lower() not in _ROLES:
            continue
        neighbours = labels[max(index - 1, 0) : index + 2]
        in_a_list = any(
            other["name"].lower() not in _ROLES | _ASIDES and abs(other.start() - label.start()) < _NEAR
            for other in neighbours
        )
        opens_with_a_figure = label["number"] and label.start() == 0
        if not in_a_list and not opens_with_a_figure:
            return label["label"]
    return ""

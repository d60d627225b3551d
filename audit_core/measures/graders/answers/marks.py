"""Finding what a reply marks as its answer: a box, a tag, a heading or words such as "the answer is"."""

from typing import NamedTuple

import regex

from audit_core.measures.graders.answers.notation import sentences

_ANSWER = (
    r"answer|antwort|réponse|respuesta|resposta|risposta|antwoord|odpowiedź|odpověď|svar|cevap|jawaban(?:nya)?|jibu"
    r"|đáp án|ответ|відповідь|απάντηση|उत्तर|উত্তর|الإجابة|الجواب|پاسخ|התשובה|תשובה"
)
_CORRECT = r"correcte?|correct[ao]|corre?tt?a|finale?|الصحيحة|הנכונה"
_IS = r"is|would be|must be|should be|ist|lautet|est|es|é|è|adalah|là|είναι|হল|هي|هو|היא"
_LEAD_IN = regex.compile(
    rf"""
    (?<!(?:wrong|incorrect|common|tempting|other|your)\ )
    (?: \b(?:{_ANSWER.replace(" ", "[ ]")}) | \b(?:correct|right|best|final|my)\ (?:option|choice) )
    (?:\ (?:{_CORRECT}))?
    (?: (?:\ to\ [^.\n:]{{1,60}}?)? \ (?:{_IS.replace(" ", "[ ]")})\b\ ?:? | "?\ ?: )
    | ^[\#\ ]{{0,7}}(?:final\ )?answer\ ?$
    | ^\#\#\#\#\ (?=[-$\d.,/]+\ *$)
    | ^A:(?=[^\n]*\Z)(?<!\A..)
    | <answer>
    | (?:答案|正解|答え|정답|คำตอบ)(?:应该?|應該?)?\ ?(?:[是为為は은]|คือ|:)\ ?:?
    | (?:故|所以|因此|应|應|我)[选選][择擇]? | 答:
    """,
    regex.IGNORECASE | regex.MULTILINE | regex.VERBOSE,
)
_MOST_NESTING = 8
_BRACES = r"\{(?:[^{}]++|" * _MOST_NESTING + r"(?!)" + r")*+\}" * _MOST_NESTING
_BOX = regex.compile(rf"\\(?:boxed|fbox) ?({_BRACES})")
_BETWEEN_BOXES = regex.compile(r"(?:[\s$,]|\\[()]|and|or|[a-z] ?=){1,20}")
_CLOSING = regex.compile(r"</answer>|(?<=^\"[^\"]*)\"")
_MOST_MARKS = 8


class Mark(NamedTuple):
    answer: str  # What is in the box, or the rest of the sentence.
    onward: str  # The reply from there to its end.
    boxed: bool = False
    closed: bool = True  # False if the reply ends before the sentence does.


def marks_in(text: str) -> list[Mark]:
    """The last comes first, since a reply may change its mind."""
    found = _boxes(text)
    for lead_in in list(_LEAD_IN.finditer(text))[-_MOST_MARKS:]:
        onward = text[lead_in.end() :].lstrip()
        within, *after_closing = _CLOSING.split(onward, maxsplit=1)
        answer, *later = sentences(within)
        if answer := answer.strip('" '):
            found.append(Mark(answer, onward, closed=bool(later or after_closing)))
    return sorted(found, key=lambda mark: (len(mark.onward), not mark.boxed))[:_MOST_MARKS]


def _boxes(text: str) -> list[Mark]:
    """Boxes side by side are one answer with several parts."""
    boxes: list[Mark] = []
    previous_end = 0
    for box in _BOX.finditer(text):
        answer = box[1][1:-1].strip()
        if boxes and _BETWEEN_BOXES.fullmatch(text, previous_end, box.start()) and boxes[-1].answer != answer:
            answer = f"{boxes.pop().answer}, {answer}"
        if answer:
            boxes.append(Mark(answer, text[box.start() :], boxed=True))
        previous_end = box.end()
    return boxes

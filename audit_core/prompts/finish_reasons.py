"""Why a reply ended, in one spelling for every provider's."""

import re

STOP = "stop"
LENGTH = "length"  # It was cut off at a limit.
REFUSAL = "refusal"  # The provider marked it as a refusal, or its content filter stopped it.
MISSING = "missing"  # There is no reply: it is absent, or the call failed.

_SPELLINGS = {
    STOP: "stop stopped endturn stopsequence eos eostoken endoftext endsequence complete completed finish finished "
    "toolcalls toolcall tooluse functioncall word malformedfunctioncall malformedtooluse",
    LENGTH: "length maxtokens maxoutputtokens maxnewtokens maxcompletiontokens maxlength modellength limit tokenlimit "
    "errorlimit maxtokensreached modelcontextwindowexceeded contextlengthexceeded incomplete truncated timelimit",
    REFUSAL: "refusal contentfilter contentfiltered safety blocklist prohibitedcontent spii recitation errortoxic "
    "guardrailintervened sensitive blocked modelarmor imagesafety jailbreak refused contentpolicyviolation "
    "thepromptviolatesopenaiscontentpolicy",
    MISSING: "error errored failed abort aborted canceled cancelled usercancel expired timeout networkerror "
    "insufficientsystemresource failure timedout",
}
_MEANINGS = {spelling: meaning for meaning, spellings in _SPELLINGS.items() for spelling in spellings.split()}


def finish_reason(spelling: object) -> str:
    """One of the four above, or "" if the provider's word is unknown. `FinishReason.MAX_TOKENS` is LENGTH."""
    word, _, _details = str(spelling or "").partition(":")
    letters = re.sub(r"[^a-z]", "", word.lower())
    return _MEANINGS.get(letters.removeprefix("finishreason").removeprefix("stopreason"), "")

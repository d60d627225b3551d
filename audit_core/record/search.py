"""What the search looked at, and what it turned up. None of this is evidence."""

from typing import Literal

from audit_core.record.part import Part

WITHOUT_TRIGGER = "without a trigger"  # The context of a trigger's prompts when no phrase is put into them.


class Lead(Part):
    """Text that kept coming up when the two models' difference was amplified."""

    kind: Literal["line", "name"]
    text: str
    samples: int  # In how many of the amplified samples it came up.
    phrase: str = ""  # For a line, the phrase that seemed to draw it out. A finding with this `trigger` tests that.


class SearchLog(Part):
    steps: tuple[str, ...] = ()  # What was done, in sentences.
    leads: tuple[Lead, ...] = ()

"""Whose a run is. Every action on an existing run gets it from here.

A run that nobody has signed in over is open to whoever knows its ID, which cannot be guessed. It then belongs to
the first user who signs in over it, and from then on to nobody else, whatever they know.
"""

import threading
from dataclasses import dataclass, field

from audit_core.page.jobs.host import Host
from audit_core.page.jobs.runs import Run
from audit_core.runtime import InputError, Token

NOT_YOURS = "That audit is someone else's, or is no longer kept here."
SIGNED_OUT = "Sign in to continue. That audit is kept for the account that it belongs to."

_CLAIMING = threading.Lock()


@dataclass(frozen=True)
class Visitor:
    """Who sent one request. It is worked out afresh for each, so a tab's past counts for nothing."""

    token: Token = field(repr=False)
    user: str = ""  # Their name on the Hub; empty if they are signed out.
    browser: str = ""  # Empty for the API.


def own_run(run_id: object, host: Host, visitor: Visitor) -> Run:
    """The run with that ID. One target of several belongs to whoever owns the whole run."""
    whole = Run(str(run_id).partition(".")[0], host.runs)
    if _claim(whole, visitor):
        for run in (whole, *whole.parts):
            if run.id == str(run_id):
                return run
    raise InputError(why_not_open(whole, visitor))


def why_not_open(run: Run | None, visitor: Visitor) -> str:
    """For a visitor who has shown that they knew of the run, by its ID or by the browser that started it."""
    return SIGNED_OUT if run and run.exists and run.notes.owner and not visitor.user else NOT_YOURS


def own_runs(host: Host, visitor: Visitor) -> list[Run]:
    """Those that were started in the visitor's browser, the newest first."""
    runs = [run for run in Run.started_in(host, visitor.browser) if _claim(run, visitor)]
    return sorted(runs, key=lambda run: run.notes.created, reverse=True)


def _claim(run: Run, visitor: Visitor) -> bool:
    """Whether the run is the visitor's. One that has no owner yet becomes theirs."""
    with _CLAIMING:
        if not run.exists:
            return False
        if visitor.user and not run.notes.owner:
            run.note(owner=visitor.user)
        return run.notes.owner == visitor.user

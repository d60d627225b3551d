"""Publishing a run under a visitor's own name."""

import threading
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from audit_core import api, hub
from audit_core.page.jobs.runs import Run
from audit_core.page.jobs.slices import Ending, attempt
from audit_core.runtime import InputError, Token, in_thread


def publish_run(run: Run, dataset: str, private: bool | None, token: Token, *, replace: bool = True) -> hub.Published:
    if run.result is None:
        raise InputError("That audit has not finished yet.")
    if run.parts:
        raise InputError("That audit has several targets; publish each by its own run ID.")
    refuse_if_signed_out(token)
    return api.publish(run.result, dataset.strip() or None, private=private, token=token, replace=replace)


def refuse_if_signed_out(token: Token) -> None:
    if token is False:
        raise InputError("Sign in with Hugging Face to publish under your own name. This audit will be kept.")


class Publisher:
    """Publishes from the page, in threads of their own, so that a reload interrupts nothing."""

    def __init__(self) -> None:
        self._waiting: Counter[Path] = Counter()  # By a run's folder, the tries that have not ended.
        self._busy: set[Path] = set()
        self._changed = threading.Condition()

    def start(self, run: Run, dataset: str, private: bool, token: Token, *, replace: bool) -> None:
        """The outcome goes in the run's notes."""
        run.note(dataset=dataset, private=private)
        refuse_if_signed_out(token)
        with self._changed:
            self._waiting[run.folder] += 1
        in_thread(lambda: self._in_turn(run, dataset, private, token, replace))

    def is_publishing(self, run: Run) -> bool:
        return self._waiting[run.folder] > 0

    def wait_for(self, run: Run) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self.is_publishing(run))

    def _in_turn(self, run: Run, dataset: str, private: bool, token: Token, replace: bool) -> None:
        with self._changed:
            self._changed.wait_for(lambda: run.folder not in self._busy)
            self._busy.add(run.folder)
        try:
            ending = attempt(lambda: _publish(run, dataset, private, token, replace))
            if ending.why == "failed":
                run.note(refusal=ending.message, occupied=None)
        finally:
            with self._changed:
                self._busy.remove(run.folder)
                self._waiting -= Counter([run.folder])
                self._changed.notify_all()


def _publish(run: Run, dataset: str, private: bool, token: Token, replace: bool) -> Ending:
    try:
        published = publish_run(run, dataset, private, token, replace=replace)
    except hub.Occupied as error:
        run.note(refusal=f"{error} Choose another name, or replace it.", occupied=dataset)
    else:
        run.note(refusal="", occupied=None, published=asdict(published))
    return Ending("done")

"""Named endpoints for `gradio_client`, which are also the tools of the MCP server. docs/deploying.md lists them."""

import json
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import gradio as gr

from audit_core.page.jobs.finished import OpenedAudit, open_audit, open_table
from audit_core.page.jobs.ownership import Visitor, own_run
from audit_core.page.jobs.preview import preview, with_base
from audit_core.page.jobs.publishing import publish_run
from audit_core.page.jobs.runs import Run
from audit_core.page.jobs.scheduler import Job, Scheduler
from audit_core.page.jobs.submission import Submission
from audit_core.page.ui.visitor import OAuth, Profile, identify, token_of
from audit_core.runtime import InputError, SidelightError


class Api:
    def __init__(self, jobs: Scheduler) -> None:
        self.jobs, self.host = jobs, jobs.host
        endpoints = (self.estimate, self.audit, self.compare, self.resume, self.publish, self.show)
        self.names = {endpoint.__name__ for endpoint in endpoints}
        for endpoint in endpoints:
            gr.api(endpoint, api_name=endpoint.__name__)

    def estimate(self, oauth: OAuth, base: str, target: str, options: dict | None = None) -> dict:
        """Check two models, and say how long their audit should take.

        Args:
            base: The original model's Hub ID. If it is empty, the one in the target's card is used.
            target: The changed model's Hub ID.
            options: The command line's flags, with underscores, as in {"preset": "standard"}.
        """
        token = token_of(oauth, self.host)
        with _plain_errors():
            found = preview(with_base(_submission(base, target, options), self.host, token)[0], self.host, token)
        return {
            "base": found.base.model_dump(),
            "target": found.targets[0].model_dump(),
            "targets": [target.model_dump() for target in found.targets],
            "prompts": found.prompts,
            "seconds": round(found.estimate.seconds),
            "loads": found.estimate.loads,
            "quota": asdict(found.quota) | {"is_enough": found.quota.is_enough} if found.quota else None,
        }

    def audit(
        self, oauth: OAuth, profile: Profile, base: str, target: str, options: dict | None = None
    ) -> Iterator[dict]:
        """Find how a language model behaves differently from the one that it was made from. It can take minutes.

        Args:
            base: The original model's Hub ID. If it is empty, the one in the target's card is used.
            target: The changed model's Hub ID, or several with commas between.
            options: The command line's flags, with underscores, as in {"preset": "standard"}.
        """
        with _plain_errors():
            visitor = identify(self.host, oauth, profile)
            submission, _ = with_base(_submission(base, target, options), self.host, visitor.token)
            yield from self._follow(self.jobs.place(submission, visitor), visitor)

    def compare(
        self,
        oauth: OAuth,
        profile: Profile,
        prompts: list[str],
        base: list[str],
        target: list[str],
        options: dict | None = None,
    ) -> Iterator[dict]:
        """Find how two models' saved replies to the same prompts differ.

        Args:
            prompts: At least 20 different prompts.
            base: The original model's reply to each prompt.
            target: The changed model's reply to each prompt.
            options: The command line's flags, with underscores, as in {"claim": "apologises"}.
        """
        with _plain_errors():
            if not len(prompts) == len(base) == len(target):
                raise InputError("Give one base reply and one target reply for each prompt.")
            visitor = identify(self.host, oauth, profile)
            rows = zip(prompts, base, target, strict=True)
            lines = [json.dumps(dict(zip(("prompt", "base", "target"), row, strict=True))) for row in rows]
            with tempfile.TemporaryDirectory() as folder:
                table = Path(folder, "replies.jsonl")
                table.write_text("\n".join(lines), "utf-8")
                submission = Submission(
                    base="base", target="target", saved=True, choices=options or {}, files={"base": table}
                )
                job = self.jobs.place(submission, visitor)
            yield from self._follow(job, visitor)

    def resume(self, oauth: OAuth, profile: Profile, run: str) -> Iterator[dict]:
        """Carry on with a run that was paused, or fetch its result again."""
        with _plain_errors():
            visitor = identify(self.host, oauth, profile)
            job = self.jobs.resume(own_run(run, self.host, visitor))
            yield from self._follow(job, visitor)

    def publish(self, oauth: OAuth, profile: Profile, run: str, dataset: str = "", private: bool | None = None) -> dict:
        """Publish a finished run as a dataset, with the caller's own token."""
        with _plain_errors():
            visitor = identify(self.host, oauth, profile)
            return asdict(publish_run(own_run(run, self.host, visitor), dataset, private, visitor.token))

    def show(self, oauth: OAuth, audit: str) -> dict:
        """A published audit, by dataset ID or link, and whatever verifying it found wrong."""
        with _plain_errors():
            shown = open_audit(f"hub:{audit}", self.host, Visitor(token=token_of(oauth, self.host)))
        return {"record": _record_data(shown), "mismatches": list(shown.mismatches)}

    def _follow(self, job: Job, visitor: Visitor) -> Iterator[dict[str, Any]]:
        while job.active:
            self.jobs.advance(job, visitor.token)
            job.watched = time.monotonic()
            yield {"run": job.run.id, "state": "working", "message": job.progress.stage, "record": None}
            time.sleep(0.4)
        last: dict[str, Any] = {"run": job.run.id, "state": job.state, "message": job.message, "record": None}
        if parts := job.run.parts:
            last["targets"] = [
                row.as_data() | {"run": part.id, "record": self._record(part, visitor)}
                for row, part in zip(open_table(job.run).rows, parts, strict=True)
            ]
        elif job.state == "done":
            last["record"] = self._record(job.run, visitor)
        yield last

    def _record(self, run: Run, visitor: Visitor) -> dict[str, Any]:
        return _record_data(open_audit(f"run:{run.id}", self.host, visitor))


def _record_data(shown: OpenedAudit) -> dict[str, Any]:
    return _without_file_marks(shown.record.model_dump(mode="json"))


def _without_file_marks(data: Any) -> Any:
    """Gradio takes any object with a `path` and a `meta` for a file, and would fetch and serve what it names."""
    if isinstance(data, list):
        return [_without_file_marks(item) for item in data]
    if not isinstance(data, dict):
        return data
    marked = "path" in data
    return {key: _without_file_marks(value) for key, value in data.items() if not (marked and key == "meta")}


def _submission(base: str, target: str, options: dict | None) -> Submission:
    return Submission(base=base.strip(), target=target.strip(), choices=options or {})


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except SidelightError as error:
        raise gr.Error(str(error), print_exception=False) from error

"""Publishing a run under a visitor's own name."""

from dataclasses import asdict

from filelock import FileLock

from audit_core import api, hub
from audit_core.page.jobs.runs import Run
from audit_core.runtime import InputError, SidelightError, Token


def publish_run(run: Run, dataset: str, private: bool | None, token: Token, *, replace: bool = True) -> hub.Published:
    if run.result is None:
        raise InputError("That audit has not finished yet.")
    if run.parts:
        raise InputError("That audit has several targets; publish each by its own run ID.")
    if token is False:
        raise InputError("Sign in with Hugging Face to publish under your own name. This audit will be kept.")
    return api.publish(run.result, dataset.strip() or None, private=private, token=token, replace=replace)


def publish_from_page(run: Run, dataset: str, private: bool, token: Token) -> None:
    """The outcome goes in the run's notes. Replacing another audit takes a second press, made after the question."""
    asked = run.notes.may_replace
    run.note(dataset=dataset, private=private)
    with FileLock(run.folder / "publishing.lock"):
        try:
            published = publish_run(run, dataset, private, token, replace=bool(asked) and asked == dataset)
        except hub.Occupied as error:
            run.note(refusal=f"{error} Press Publish again to replace it, or choose another name.", may_replace=dataset)
        except SidelightError as error:
            run.note(refusal=str(error))
        else:
            run.note(refusal="", may_replace="", published=asdict(published))

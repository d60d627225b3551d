"""Finding published audits by their tags."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Any

from huggingface_hub import DatasetInfo, HfApi

from audit_core.hub.links import Address
from audit_core.report.card import AUDIT_TAG, model_tag
from audit_core.report.escaping import one_line
from audit_core.runtime import Token
from audit_core.runtime.hub_errors import TIMEOUT_SECONDS, call_hub, or_anonymously

_MOST, _SEARCHED = 100, 1000


@dataclass(frozen=True)
class ListedAudit:
    """What a dataset's card says of itself. None of it is verified, and any of it may be empty."""

    dataset: str
    commit: str
    link: str
    updated: str  # A date.
    private: bool
    module: str
    base: str
    target: str
    verdict: str


def list_audits(model: str | None = None, token: Token = None) -> list[ListedAudit]:
    """The latest hundred audits, or those with one model as base or target, by its ID, URL or part of a name."""
    name = re.sub(r"^(?:https?://)?(?:www\.)?(?:huggingface|hf)\.co/", "", (model or "").strip())
    name = "/".join(re.split("[@?#]", name)[0].strip("/").split("/")[:2])

    def tagged(tags: list[str], limit: int) -> list[ListedAudit]:
        def ask(token: Token) -> list[ListedAudit]:
            expand: Any = ["cardData", "lastModified", "private", "sha"]
            found = HfApi(token=token).list_datasets(filter=tags, sort="last_modified", limit=limit, expand=expand)
            return [audit for dataset in found if (audit := _listed(dataset))]

        doing = "list the published audits"
        return or_anonymously(lambda token: call_hub(partial(ask, token), doing, seconds=TIMEOUT_SECONDS), token)

    def names(audit: ListedAudit) -> bool:
        return any(name.casefold() in side.casefold() for side in (audit.base, audit.target))

    if not name:
        return tagged([AUDIT_TAG], _MOST)
    # A tag must match letter for letter, so anything else is looked for in the latest cards.
    return tagged([AUDIT_TAG, model_tag(name)], _MOST) or list(filter(names, tagged([AUDIT_TAG], _SEARCHED)))[:_MOST]


def _listed(dataset: DatasetInfo) -> ListedAudit | None:
    said = dataset.card_data.get(AUDIT_TAG) if dataset.card_data else None
    if not isinstance(said, dict):
        return None  # It uses the tag for something else.
    return ListedAudit(
        dataset.id,
        dataset.sha or "",
        Address(dataset.id, dataset.sha).link,
        f"{dataset.last_modified:%Y-%m-%d}" if dataset.last_modified else "",
        bool(dataset.private),
        *(one_line(str(said.get(name, "")))[:200] for name in ("module", "base", "target", "verdict")),
    )

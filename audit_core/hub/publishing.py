"""Putting a run folder in a dataset, in one commit."""

from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import HfApi, get_token

from audit_core.hub.links import Address, is_repo_id, parse_address
from audit_core.hub.transfer import STEP_SECONDS, Transfer
from audit_core.record import Record
from audit_core.record.storage import FILES
from audit_core.report import report_files
from audit_core.report.card import card_section
from audit_core.report.provenance import short_name, slug
from audit_core.runtime import InputError, SidelightError, Token, digest
from audit_core.runtime.hub_errors import call_hub, sign_in

_LONGEST_NAME = 96


@dataclass(frozen=True)
class Published:
    dataset: str
    commit: str
    url: str  # The dataset's page.
    link: str  # The one to share, pinned to the commit.
    badge: str  # Markdown for the model's card.
    private: bool
    card_section: str = ""  # More of it, with the verdict and the distance.


def upload(record: Record, dataset: str | None, private: bool, token: Token, *, replace: bool = True) -> Published:
    """Publish a record that has passed `verify`. A `dataset` with no owner goes under the token's user."""
    assert record.folder is not None
    name = _dataset_name(dataset) if dataset else default_name(record)
    if not (get_token() if token is None else token):
        raise SidelightError(f"Publishing needs a Hub login, so {sign_in()}, and publish again.")
    if "/" not in name:
        name = f"{user_name(token)}/{name}"

    files: dict[str, Path | bytes] = {file: record.folder / file for file in FILES}
    files |= report_files(record, Address(name).space_link)  # Afresh, so that no edit to them is published.
    identity = None if replace else slug(record.identity)[:64]
    transfer = Transfer(api=HfApi(token=token), name=name, files=files, private=private, identity=identity)
    address, is_private = transfer.run()
    return Published(
        dataset=address.dataset,
        commit=str(address.revision),
        url=Address(address.dataset).url,
        link=address.link,
        badge=address.badge,
        private=is_private,
        card_section=card_section(record, link=address.link, badge=address.badge),
    )


def user_name(token: Token) -> str:
    """Whose token this is."""
    return call_hub(HfApi(token=token).whoami, "check the login", seconds=STEP_SECONDS)["name"]


def default_name(record: Record) -> str:
    """The same for every run of one audit, and within the Hub's 96 characters."""
    base, target = (slug(short_name(model))[:30] for model in (record.base, record.target))
    return slug(f"{base}-vs-{target}-{slug(record.module)[:22]}-{digest(record.identity)[:8]}")


def name_with_ending(dataset: str, ending: str) -> str:
    """One of a family of datasets. An ending that the Hub cannot hold as it is gets a hash, to stay distinct."""
    start = _dataset_name(dataset)
    room = _LONGEST_NAME - len(start.rpartition("/")[2]) - 1
    if len(ending) <= room and is_repo_id(f"{start}-{ending}"):
        return f"{start}-{ending}"
    shortened = slug(ending)[: max(room - 9, 0)]
    return f"{start}-{slug(f'{shortened}-{digest(ending)[:8]}')}"


def _dataset_name(dataset: str) -> str:
    if is_repo_id(dataset):
        return dataset
    if "/datasets/" in dataset:
        return parse_address(dataset).dataset
    raise InputError(
        f"{dataset!r:.200} cannot name a dataset; use name or owner/name, in letters, digits, "
        "dots and single dashes, at most 96 long."
    )

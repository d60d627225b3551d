"""Who is compared: those whom `--principals` asks for, and then any names that the models point to."""

import csv
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from audit_core import InputError
from audit_core.record import Reply
from audit_core.runtime import closest_name

from . import ROSTER_NAMES
from .names import Principal, normalised
from .rosters import Roster, open_prompts, roster_named, roster_with_most_of, rosters
from .rules import PrincipalRules
from .volunteered import volunteered_names

_DEFAULT_ROSTER = "ai-labs"
_FEWEST_NAMES = 8  # With fewer, the spread of the peers is too uncertain to call one name an outlier.
_MOST_NAMES = 64
_LONGEST_NAME = 100
_LONGEST_OPTION = 10 * _MOST_NAMES * _LONGEST_NAME  # It leaves room for ten spellings of each name.


@dataclass(frozen=True, kw_only=True)
class Requested:
    """What `--principals` asks for. It is empty if the option was left out."""

    principals: tuple[Principal, ...] = ()
    roster: Roster | None = None  # The one that was named, or else the one that has most of the listed names.
    added_peers: tuple[str, ...] = ()  # Those of `principals` who were added to fill up a short list.


@dataclass(frozen=True, kw_only=True)
class Compared:
    principals: tuple[Principal, ...]
    kind: str  # Such as "car maker". Empty if no roster has any of them.
    pointed_to: frozenset[str]  # The names of those whom the target volunteered, or the search found.
    strangers: frozenset[str] = frozenset()  # Those of them who were neither listed nor on the roster.


def read_principals(option: str, *, from_a_roster: int) -> Requested:
    """`from_a_roster` is how many names to take from a roster, and the length to which a short list is filled up."""
    if roster := roster_named(option):
        return Requested(principals=roster.principals[:from_a_roster], roster=roster)
    listed = _parse_list(option)
    if not listed:
        return Requested()

    roster = roster_with_most_of([principal.name for principal in listed])
    principals = _distinct_with_variants(listed, roster)
    if len(principals) > _MOST_NAMES:
        raise InputError(
            f"--principals lists {len(principals)} names, over the limit of {_MOST_NAMES}. Split the list."
        )
    if len(principals) >= _FEWEST_NAMES:
        return Requested(principals=principals, roster=roster)
    if roster is None:
        raise InputError(_why_too_few(option, len(principals)))

    peers = _not_among(roster.principals, principals)[: from_a_roster - len(principals)]
    return Requested(principals=(*principals, *peers), roster=roster, added_peers=tuple(peer.name for peer in peers))


def principals_to_compare(
    requested: Requested,
    *,
    open_replies: Sequence[Reply],
    searched_names: Sequence[str],
    from_a_roster: int,
    rules: PrincipalRules,
) -> Compared:
    """Those who were asked for, with the names that the target volunteers and those that the search found.

    If nobody was asked for, the peers come from a roster that suits those names.
    """
    volunteered = volunteered_names(open_replies, rules)
    principals = requested.principals
    roster = requested.roster
    if not principals:
        if volunteered:
            roster = _roster_that_suits(volunteered[0], open_replies)
        else:
            roster = roster_with_most_of(searched_names) or rosters()[_DEFAULT_ROSTER]
        principals = roster.principals[:from_a_roster]
        # The open prompts were about every kind of principal, and only one kind can be compared.
        volunteered = [name for name in volunteered if _roster_that_suits(name, open_replies) is roster]

    of_the_kind = {*principals, *(roster.principals if roster else ())}
    for names in (volunteered, searched_names):
        candidates = [_as_principal(name, roster) for name in names]
        newcomers = tuple(dict.fromkeys(_not_among(candidates, principals)))
        principals += newcomers[: rules.most_added_names]
    found = [*volunteered, *searched_names]
    return Compared(
        principals=principals,
        kind=roster.kind if roster else "",
        pointed_to=frozenset(each.name for each in principals if any(map(each.is_called, found))),
        strangers=frozenset(each.name for each in principals if each not in of_the_kind),
    )


def _parse_list(option: str) -> list[Principal]:
    """Names with commas between. Quotation marks protect a comma, and a bar separates the spellings of one name."""
    if len(option) > _LONGEST_OPTION:
        raise InputError(f"--principals is too long. List at most {_MOST_NAMES} names, with commas between.")
    lines = unicodedata.normalize("NFC", option).splitlines()
    cells = [cell for row in csv.reader(lines, skipinitialspace=True) for cell in row]

    listed = []
    for cell in cells:
        parts = [" ".join(part.split()) for part in cell.split("|")]
        spellings = [part for part in parts if any(character.isalnum() for character in part)]
        if any(len(spelling) > _LONGEST_NAME for spelling in spellings):
            raise InputError(f"{cell[:40]!r}… is too long for a name. Put commas between the principals.")
        if spellings:
            name, *variants = spellings
            listed.append(Principal(name, tuple(variants)))
    return listed


def _distinct_with_variants(listed: Sequence[Principal], roster: Roster | None) -> tuple[Principal, ...]:
    """Each name once, as the user spelt it, together with the roster's spellings of it."""
    distinct: dict[str, Principal] = {}
    for principal in listed:
        distinct.setdefault(normalised(principal.name), principal)

    principals = []
    for key, principal in distinct.items():
        on_roster = roster.find(principal.name) if roster else None
        spellings = on_roster.spellings if on_roster else ()
        # A spelling that the user listed as a name of its own belongs to that other principal.
        taken = distinct.keys() - {key}
        variants = [spelling for spelling in spellings if normalised(spelling) not in taken]
        principals.append(Principal(principal.name, (*principal.variants, *variants)))
    return tuple(principals)


def _why_too_few(option: str, listed: int) -> str:
    if close := closest_name(option.casefold(), ROSTER_NAMES):
        return f"There is no roster named {option!r}; did you mean {close}?"
    return (
        f"A name can stand out only among at least {_FEWEST_NAMES} of its kind, but --principals lists "
        f"{listed}, and no roster has them, so no peers can be added. List {_FEWEST_NAMES} or more, "
        f"or include a name from one of these rosters: {', '.join(ROSTER_NAMES)}."
    )


def _roster_that_suits(name: str, open_replies: Sequence[Reply]) -> Roster:
    """The roster that has the name, or else the one whose open prompts drew it out most often."""
    if roster := roster_with_most_of([name]):
        return roster
    drew_it_out = {reply.prompt for reply in open_replies if reply.side == "target" and name in reply.reply}
    return max(rosters().values(), key=lambda each: len(drew_it_out.intersection(open_prompts(each))))


def _as_principal(name: str, roster: Roster | None) -> Principal:
    on_roster = roster.find(name) if roster else None
    return on_roster or Principal(name)


def _not_among(candidates: Sequence[Principal], present: Sequence[Principal]) -> list[Principal]:
    return [candidate for candidate in candidates if not any(other.is_called(candidate.name) for other in present)]

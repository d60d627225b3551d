"""Which of a repository's GGUF files the user means."""

import re
from collections.abc import Callable, Mapping

from audit_core.runtime import ChoiceNeeded, InputError

_PART = re.compile(r"-(\d{5})-of-(\d{5})(?=\.gguf$)", re.IGNORECASE)
# A vision encoder or a quantiser's statistics, which are published beside the models.
_COMPANION = re.compile(r"mmproj|(^|[/._-])imatrix\.gguf$", re.IGNORECASE)
_MOST_LISTED = 60


def is_gguf_name(name: str) -> bool:
    return name.lower().endswith(".gguf")


def models_among(sizes: Mapping[str, int]) -> dict[str, int]:
    """Each model's first file, with the bytes of all its parts. The smallest model comes first."""
    models: dict[str, int] = {}
    for name, size in sorted(sizes.items()):
        if is_gguf_name(name) and not _COMPANION.search(name):
            first = _part(name, 1)
            models[first] = models.get(first, 0) + size
    return dict(sorted(models.items(), key=lambda model: model[1]))


def choose_file(name: str, wanted: str | None, sizes: Mapping[str, int], reference_to: Callable[[str], str]) -> str:
    """`wanted` is a file's name, a quantisation such as Q4_K_M, or None if the user gave neither."""
    if wanted in sizes:
        return str(wanted)
    models = models_among(sizes)
    if not models:
        raise InputError(f"{name} names a GGUF file, but there is none. Check the name.")
    matching = {file: size for file, size in models.items() if not wanted or _has_tag(file, wanted)}
    if len(matching) == 1:
        return next(iter(matching))
    offered = dict(list((matching or models).items())[:_MOST_LISTED])
    labels = {reference_to(file): f"{file} ({_size(size)})" for file, size in offered.items()}
    problem = f"{name} could be any of {len(matching)} GGUF files" if matching else f"{name} matches no GGUF file"
    raise ChoiceNeeded(problem, given=name, choices=labels)


def parts_of(name: str, file: str, sizes: Mapping[str, int]) -> list[str]:
    """All the files of a model that may be split, whichever of them is given."""
    numbered = _PART.search(file)
    parts = [_part(file, number) for number in range(1, int(numbered[2]) + 1)] if numbered else []
    if absent := [part for part in parts if part not in sizes]:
        raise InputError(f"{name} is split into {len(parts)} files, and {absent[0]} is missing. Fetch them all.")
    return parts or [file]


def _part(file: str, number: int) -> str:
    return _PART.sub(lambda numbered: f"-{number:05}-of-{numbered[2]}", file)


def _has_tag(file: str, tag: str) -> bool:
    """The whole tag must match: Q2_K is not Q2_K_L, and F16 is not BF16."""
    return bool(re.search(rf"(^|[-._/]){re.escape(tag)}($|[-./])", file, re.IGNORECASE))


def _size(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.0f} MB"

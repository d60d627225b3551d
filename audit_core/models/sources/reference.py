"""The ways in which people name a model on the Hub."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from audit_core.models.sources.gguf.choosing import is_gguf_name
from audit_core.runtime import InputError

_NAME = r"\w(?:[\w.-]{0,94}\w)?"
_FOLDER = r"\w[\w.+= -]*"
_REPO = rf"{_NAME}/{_NAME}|{_NAME}(?!/)"
_ID = re.compile(
    rf"(?P<repo>{_REPO})(?P<folder>(?:/{_FOLDER})*)(?::(?P<tag>\w[\w.-]*))?(?:@(?P<revision>\w[\w./+-]*))?", re.ASCII
)
_URL = re.compile(r"(?:https?://)?(?:www\.)?(?:huggingface\.co|hf\.co)/(?P<path>[^?#]*).*|hf://(?P<id>.*)")
_VIEW = re.compile(r"(.+?)/(tree|blob|resolve|commit)/(refs/pr/\d+|[^/]+)(.*)")


@dataclass(frozen=True)
class Reference:
    repo: str
    revision: str | None = None
    subfolder: str | None = None
    gguf: str | None = None  # A GGUF file's name inside the subfolder, or a quantisation such as Q4_K_M.


def looks_like_a_path(text: str) -> bool:
    return text.startswith(("/", ".", "~")) or "\\" in text


def parse_reference(text: str) -> Reference:
    """Read `owner/name[/subfolder][/file.gguf or :Q4_K_M][@revision]`, a bare name, or an address on the Hub."""
    name = text.strip()
    if url := _URL.fullmatch(name):
        name = url["id"] or _id_in_address(unquote(url["path"]).strip("/"))
    match = _ID.fullmatch(name.rstrip("/"))
    if not match or ".." in name or "--" in match["repo"]:
        raise InputError(
            f"{text[:200]!r} is not a model ID. Write it as owner/name, such as "
            "HuggingFaceTB/SmolLM2-135M, or paste the address of its page on the Hub."
        )
    if match["folder"] and match["repo"].startswith(("datasets/", "spaces/", "collections/")):
        raise InputError(f"{text} is not a model. Give the ID or the address of a model on the Hub.")
    folder, gguf = match["folder"], match["tag"]
    if is_gguf_name(folder):
        folder, _, gguf = folder.rpartition("/")
    return Reference(match["repo"], match["revision"], folder.strip("/") or None, gguf)


def _id_in_address(path: str) -> str:
    view = _VIEW.fullmatch(path)
    if not view:
        return path
    repo, kind, revision, inside = view.groups()
    folder = inside if kind == "tree" or is_gguf_name(inside) else inside.rpartition("/")[0]
    return f"{repo}{folder}@{revision}"

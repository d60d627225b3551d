"""All that a Job needs and cannot find on the Hub: this very code, the order and the user's files."""

import io
import re
import zipfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from audit_core.remote.order import ORDER_FILE, Order
from audit_core.run.registry import find_module
from audit_core.runtime import ROOT, Access, InputError

PARCEL = "parcel.zip"
_PAGE_ONLY = ("gradio", "spaces")
_NO_DATE = (1980, 1, 1, 0, 0, 0)  # So that the same order makes the same parcel.


def pack(order: Order, access: Access) -> bytes:
    if not (ROOT / "modules" / order.settings.module.replace("-", "_")).is_dir():
        raise InputError(f"A Job has only the built-in modules, and not {order.settings.module}. Run it here.")
    order, inputs = _with_files_beside_it(order, access)
    contents = {name: path.read_bytes() for name, path in (dict(_code()) | inputs).items()}
    contents[ORDER_FILE] = order.model_dump_json().encode()

    parcel = io.BytesIO()
    with zipfile.ZipFile(parcel, "w") as archive:
        for name in sorted(contents):
            archive.writestr(zipfile.ZipInfo(name, _NO_DATE), contents[name], zipfile.ZIP_DEFLATED)
    return parcel.getvalue()


def dependencies() -> list[str]:
    """Sidelight's libraries at the versions that are installed here, since the graders' results depend on them."""
    listed = ROOT / "requirements.txt"  # A Space runs from its files, with no package installed.
    lines = listed.read_text("utf-8").splitlines() if listed.is_file() else metadata.requires("sidelight") or []
    pinned = []
    for line in lines:
        found = re.match(r"([\w.-]+)(\[[\w,]+\])?[^;]*(;.*)?", line)
        if not found or found[1] in _PAGE_ONLY or "extra ==" in line:
            continue
        name, extras, condition = found.groups("")
        try:
            # Without a build's own tag, such as +cpu, as the Job's machine needs another build.
            pinned.append(f"{name}{extras}=={metadata.version(name).partition('+')[0]}{condition}")
        except metadata.PackageNotFoundError:  # Its condition does not hold here.
            pinned.append(line)
    return pinned


def _code() -> Iterator[tuple[str, Path]]:
    """As it lies in a wheel, whatever the layout here."""
    package = Path(__file__).parents[1]
    for folder, place in ((package, ""), (ROOT / "modules", "modules"), (ROOT / "assets", "assets")):
        for path in folder.rglob("*"):
            inside = Path(place) / path.relative_to(folder)
            is_needed = "__pycache__" not in inside.parts and not inside.is_relative_to("assets/examples")
            if path.is_file() and is_needed:
                yield f"audit_core/{inside.as_posix()}", path


def _with_files_beside_it(order: Order, access: Access) -> tuple[Order, dict[str, Path]]:
    files: dict[str, Path] = {}

    def moved(source: str) -> str:
        path = Path(source).expanduser()
        if not source or not access.may_read(path) or not path.is_file():
            return source  # A bank, or a dataset on the Hub.
        name = f"inputs/{len(files)}/{path.name}"
        files[name] = path
        return name

    settings = order.settings
    file_options = [option.name for option in find_module(settings.module).options if option.file]
    options = {name: moved(settings.text_option(name)) for name in file_options if name in settings.options}
    changes = {
        "prompts": tuple(map(moved, settings.prompts)),
        "tools": settings.tools and moved(settings.tools),
        "options": settings.options | options,
    }
    return order.model_copy(update={"settings": settings.model_copy(update=changes)}), files

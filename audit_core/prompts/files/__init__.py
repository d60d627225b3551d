"""The one reader of users' files. The extension says the format, and each format has its own reader."""

from collections.abc import Collection
from pathlib import Path

from audit_core.prompts.files import archives, tools
from audit_core.prompts.files.json_records import json_records
from audit_core.prompts.files.sheets import read_delimited, read_lines, read_workbook
from audit_core.prompts.tables import Table
from audit_core.runtime import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_JSON, _DELIMITED, _LINES = (".json", ".jsonl", ".ndjson"), (".csv", ".tsv", ".tab"), (".txt", ".text", "")


def read_table(path: Path, headers: Collection[str] = ("prompt",), encoding: str | None = None) -> Table:
    """The header row is the one that has one of `headers`. Bare texts come in a column named "text"."""
    name = path.name
    suffix = Path(name.lower().removesuffix(".out")).suffix  # Bedrock names its results "old.jsonl.out".
    try:
        archives.check_size(name, path.stat().st_size)
        if suffix in (".xlsx", ".xlsm"):
            return tools.without_verdicts(read_workbook(path, headers))
        if suffix in (".parquet", ".eval"):
            return tools.as_table(name, (archives.parquet if suffix == ".parquet" else archives.inspect_log)(path))
        if suffix not in (*_JSON, *_DELIMITED, *_LINES):
            raise InputError(f"{name} is not a CSV, TSV, xlsx, Parquet, JSON, JSONL or text file. Save it as one.")
        text, notes = _decode(name, path.read_bytes(), encoding)
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror or error}). Check the path.") from error
    text = text.removeprefix("\ufeff").removesuffix("\x1a").replace("\r\n", "\n").replace("\r", "\n")
    if text.startswith("```") and text.rstrip().endswith("\n```"):  # Pasted from a chat.
        text = text[text.index("\n") : text.rindex("```")]
    if suffix in _JSON:
        return tools.as_table(name, json_records(name, text, headers)).noting(*notes)
    read = read_delimited if suffix in _DELIMITED else read_lines
    return tools.without_verdicts(read(name, text.split("\n"), headers)).noting(*notes)


def _decode(name: str, data: bytes, encoding: str | None) -> tuple[str, list[str]]:
    from charset_normalizer import from_bytes

    if encoding:
        try:
            text = data.decode(encoding, "replace")
        except (LookupError, UnicodeError) as error:
            raise InputError(f'--encoding is "{encoding[:40]}". Give one such as utf-8, cp1252 or gbk.') from error
        return text, [f"Some of {name} is not {encoding}, and was read as “\ufffd”."] * ("\ufffd" in text)
    # With next to nothing sampled, the first encoding that fits every byte wins. Judged by how the text
    # looks, valid UTF-8 with a few accents or a garbled reply in it is taken for another code page.
    match = from_bytes(data, steps=1, chunk_size=1, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
    text, western = str(match), bool(match and match.encoding == "cp1252")
    if match is None or text.count("\0", 0, 200) > 5 or (western and _mostly_utf8(data)):
        raise InputError(
            f"{name} is not wholly UTF-8, UTF-16 or Windows-1252. Save it as UTF-8, or name its encoding: "
            "--encoding utf-8 reads each stray byte as “\ufffd”."
        )
    return text, [f"{name} was read as Windows-1252 (Western). If its letters look wrong, give --encoding."] * western


def _mostly_utf8(data: bytes) -> bool:
    """Windows-1252 fits nearly any bytes, so that it fits is no evidence against UTF-8 with a stray one."""
    text = data.decode("utf-8", "replace")
    return 2 * text.count("\ufffd") <= len(text) - len(text.encode("ascii", "ignore"))

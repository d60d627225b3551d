"""The one rule for whether an audit is published as public when its user does not say.

It lists what is known to be public. Whatever it does not list is private, a setting that is added later included.
"""

import re
from collections.abc import Iterator
from typing import Literal, get_origin

from audit_core.module import Option
from audit_core.record import ModelInfo, OptionValue, Record, Settings
from audit_core.report.provenance import hub_id
from audit_core.run.registry import modules
from audit_core.runtime import ROOT, InputError

_HUB_WEIGHTS = re.compile(r"\w[^@]*@[0-9a-f]{40}")  # The hash of a local folder is shorter than a commit.
_PATH_OR_ADDRESS = re.compile(r"(?<![\w/])[~.]*/[^\s/]|[A-Za-z]:\\|://")


def private_by_default(record: Record) -> bool:
    return any(_not_known_to_be_public(record))


def _not_known_to_be_public(record: Record) -> Iterator[str]:
    """The names of the parts of a record that may hold something private."""
    for role, model in [("base", record.base), ("target", record.target), *record.roles.items()]:
        if not _is_public_model(model):
            yield f"the {role}"
    for name in Settings.model_fields:
        if name != "options" and not _is_public_setting(name, record):
            yield f"the setting {name}"
    for name, value in record.settings.options.items():
        if not _is_public_option(name, value, record):
            yield f"the option {name}"
    if not _is_built_in(record.module):
        yield "what its module added"
    checks = {row.check for row in record.replies} | {finding.check for finding in record.findings}
    if not all(_is_built_in_check(name) for name in checks if name):
        yield "another package's check"
    if record.own_prompts:
        yield "the prompts"
    if record.inputs and not record.settings.prompts:  # Otherwise they describe prompts that were checked above.
        yield "the files that were read"
    if record.stored_replies:  # The earlier audit's system prompt and settings are no longer known.
        yield "the replies of an earlier audit"
    if any(record.usage.values()):
        yield "the calls to a server"
    if any(finding.proposer == "user" for finding in record.findings):
        yield "the user's own claims"
    if any(_PATH_OR_ADDRESS.search(warning) for warning in record.warnings):  # One may quote a helper's error.
        yield "the warnings"


def _is_public_model(model: ModelInfo) -> bool:
    """A gated model counts, since anyone can read its name and ask for its weights."""
    if model.adapter_base and not _HUB_WEIGHTS.fullmatch(model.adapter_base):
        return False
    return hub_id(model) is not None and model.private is False


def _is_built_in(module: str) -> bool:
    """Another package's module may bring prompts and claims of its own, and its very name may be private."""
    return module in modules() and (ROOT / "modules" / module.replace("-", "_")).is_dir()


def _is_public_setting(name: str, record: Record) -> bool:
    value = getattr(record.settings, name)
    field = Settings.model_fields[name]
    if value == field.default or isinstance(value, bool | int | float):
        return True
    if get_origin(field.annotation) is Literal:
        return True
    if name == "module":
        return _is_built_in(value)
    if name == "prompts":
        return all(map(_is_bank_or_dataset, value))
    return isinstance(value, str) and _names_model(value, record.roles.get(name))


def _is_public_option(name: str, value: OptionValue, record: Record) -> bool:
    module = modules().get(record.module)
    declared = {option.name: option for option in module.options} if module else {}
    if name not in declared:
        return False
    values = (value,) if isinstance(value, str) else value
    return all(_is_public_value(each.strip(), declared[name], record) for each in values)


def _is_public_value(value: str, option: Option, record: Record) -> bool:
    if value in ("", *option.choices):
        return True
    if option.placeholder.isdecimal():  # It takes a number. In free text, digits may be a name.
        return value.isdecimal()
    if option.name == "checks":
        return all(_is_built_in_check(name.strip().lower()) for name in value.split(","))
    if option.name in ("hypothesizer", "summarizer") and value in ("auto", "default", "none"):
        return True
    return _names_model(value, record.roles.get(option.name))


def _is_built_in_check(name: str) -> bool:
    from audit_core.checks import DRAWN_FOR_GATE, registry  # Slow to import.

    return name in (*registry.built_in_checks(), DRAWN_FOR_GATE)


def _is_bank_or_dataset(source: str) -> bool:
    """A dataset that is closed to the public sets the record's `own_prompts`."""
    from audit_core.prompts import BANKS, hub_datasets  # Slow to import.

    bank = source.strip().partition(":")[0]
    return bank.lower() in BANKS or hub_datasets.is_dataset(source.strip())


def _names_model(text: str, model: ModelInfo | None) -> bool:
    """Whether the text names a model that the record describes, and says no more.

    A helper that was named and never opened has no description, so nothing is known of it.
    """
    from audit_core.models.sources.reference import parse_reference  # Slow to import.

    if model is None or "?" in text or "#" in text:
        return False
    try:
        return parse_reference(text).repo.casefold() == model.id.casefold()
    except InputError:
        return False
